import math
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from kernelmean.inference.linear_tail import Tails, linear_tails
from kernelmean.inference.resampling import centred_within


def linear_tail(scores, chosen, strata):
    return Tails(*(own.item() for own in linear_tails(scores[None], chosen, strata)))


SCORES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.exponential(size=n) ** 2,
    "tied": lambda rng, n: rng.integers(3, size=n) * 1.0,
    "mostly zero": lambda rng, n: (np.arange(n) % 3 == 0) * rng.uniform(2, 3, n),
}
# The size of each stratum, and how many of its units are chosen.
DESIGNS = {
    "equal": [(16, 8)],
    "unequal": [(40, 3)],
    "pairs": [(2, 1)] * 14,
    "strata": [(7, 2), (6, 3), (8, 6)],
}


def every_labelling(design):
    each = [[np.isin(np.arange(n), own) for own in combinations(range(n), k)] for n, k in design]
    return np.array([np.concatenate(parts) for parts in product(*each)])


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", SCORES)
def test_the_tail_errs_on_the_safe_side_of_the_exact_one(rng, kind, design):
    labellings = every_labelling(DESIGNS[design])
    strata = np.repeat(np.arange(len(DESIGNS[design])), [n for n, _ in DESIGNS[design]])
    scores = centred_within(SCORES[kind](rng, len(strata))[:, None], strata)[:, 0]
    totals = labellings @ scores
    for place in np.argsort(-totals)[[0, 1, 3, 10, 30, 100]]:
        exact = 2 * np.mean(totals >= totals[place] - 1e-9)
        tail = linear_tail(scores, labellings[place], strata)
        assert 0.8 * exact <= tail.pvalue <= 10 * exact
        assert 2 * math.exp(-tail.deviance / 2) >= exact * (1 - 1e-9)
        assert linear_tail(-7 * scores, labellings[place], strata) == pytest.approx(tail)


@pytest.mark.parametrize("hits", [60, 90, 100])
def test_counts_have_the_hypergeometric_tail(hits):
    scores, chosen = (np.arange(700) < 100) - 1 / 7, np.roll(np.arange(700) < 200, 100 - hits)
    exact = 2 * stats.hypergeom.sf(hits - 1, 700, 100, 200)
    found = linear_tail(scores, chosen, np.zeros(700, dtype=int)).pvalue
    assert found == pytest.approx(exact, rel=0.1, abs=0)


@pytest.mark.parametrize("scores", [[0.0, 0, 0, 0], [1.0, -1, 1, -1]])
def test_a_total_at_its_mean_is_no_evidence(scores):
    tail = linear_tail(np.array(scores), np.arange(4) < 2, np.zeros(4, dtype=int))
    assert tail == pytest.approx((1, 0))


def test_several_rows_of_scores_get_the_tails_that_each_has_alone(rng):
    strata, chosen = np.repeat([0, 1, 2], [6, 6, 9]), np.arange(21) % 3 == 0
    scores = rng.exponential(size=(5, 21)) + np.arange(5)[:, None] * chosen
    scores = centred_within(scores.T, strata).T * (np.arange(5) != 2)[:, None]
    alone = [linear_tail(own, chosen, strata) for own in scores]
    assert np.transpose(linear_tails(scores, chosen, strata)) == pytest.approx(np.array(alone))
