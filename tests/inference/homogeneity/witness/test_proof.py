"""The steps of the proof in docs/robust-test.md, each checked by enumeration."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.witness import ranks as witness_ranks
from kernelmean.inference.homogeneity.witness.level import Draw, robust_pvalue
from kernelmean.inference.homogeneity.witness.ranks import (
    Run,
    fisher,
    mann_whitney,
    sign,
    signed_rank,
)
from kernelmean.inference.homogeneity.witness.score import learn_score
from tests.pooling import pool

TESTS = {
    "ranks": lambda above, m, high: mann_whitney(above, m),
    "threshold": lambda above, m, high: fisher(*high, len(above), m),
    "top run": lambda above, m, high: Run(1 - 1e-12, True, 0.3).beside(never, above, m),
    "bottom run": lambda above, m, high: Run(1 - 1e-12, False, 0.3).beside(never, above, m),
}


def never(kx, ky):
    return np.inf


def is_valid(pvalues):
    """Whether equally likely p-values fall at or below each level at most that often."""
    pvalues = np.sort(pvalues)
    return np.all(pvalues >= np.arange(1, len(pvalues) + 1) / len(pvalues) - 1e-9)


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize(("kx", "ky"), [(0, 0), (1, 0), (0, 2), (1, 1)])
def test_an_unpaired_test_is_valid_wherever_the_bad_units_rank(name, kx, ky):
    """Even if they are placed after the good ones' labels are known."""
    n, m, worst = 3, 3, []
    for chosen in combinations(range(n + m), n):
        good, pvalues = np.isin(np.arange(n + m), chosen), []
        for places in product([-0.5, 1.5, 3.5, 9], repeat=kx + ky):
            depths = np.append(np.arange(n + m), places)
            in_x = np.append(good, np.arange(kx + ky) < kx)
            high = np.sum(in_x & (depths < 3)), np.sum(~in_x & (depths < 3))
            in_x = in_x[np.argsort(depths)]
            test = TESTS[name](np.cumsum(~in_x)[in_x], m + ky, high)
            pvalues.append(test(np.array([kx]), np.array([ky]))[0])
        worst.append(min(pvalues))
    assert is_valid(worst)
    assert min(worst) <= 0.2 + 1e-9


@pytest.mark.parametrize("place", [0, 3, 6])
def test_paired_tests_are_valid_beside_a_bad_pair(place):
    ranks, signs = [], []
    for good in product([0, 1], repeat=6):
        negative = np.insert(good, place, 0)
        bad = np.array([1]), np.array([0])
        ranks.append(signed_rank(int(negative @ np.arange(7, 0, -1)), 7)(*bad)[0])
        signs.append(sign(int(negative[:5].sum()), 5)(*bad)[0])
    assert is_valid(ranks)
    assert is_valid(signs)


def test_deleting_scores_matches_scipy(rng):
    x, y = np.sort(rng.normal(0.5, size=12)), np.sort(rng.normal(size=9))
    above = (y > x[::-1, None]).sum(axis=1)
    ranks = mann_whitney(above, 9)(np.arange(5)[:, None], np.arange(5))
    counts = fisher(np.sum(x > 0), np.sum(y > 0), 12, 9)(np.arange(5)[:, None], np.arange(5))
    for kx, ky in product(range(5), repeat=2):
        a, b = x[: 12 - kx], y[ky:]
        expected = stats.mannwhitneyu(a, b, alternative="greater", method="exact").pvalue
        assert ranks[kx, ky] == pytest.approx(expected, abs=1e-9)
        table = [[np.sum(side > 0), np.sum(side <= 0)] for side in (a, b)]
        assert counts[kx, ky] == pytest.approx(stats.fisher_exact(table, "greater").pvalue)


@pytest.mark.parametrize("draw", [(10, 5, 0), (19, 10, 1), (500, 250, 25), (10**6, 984_000, 10**4)])
def test_rounded_counts_follow_the_hypergeometric_law(draw):
    counts, chances, tails = Draw(*draw).law()
    size, second, bad = draw
    assert np.cumsum(chances) == pytest.approx(stats.hypergeom.cdf(counts, size, bad, second))
    assert tails[1:] == pytest.approx(stats.hypergeom.sf(counts[:-1], size, bad, second), rel=1e-6)


@pytest.mark.parametrize("draws", [[(20, 10, 1), (20, 10, 1)], [(500, 250, 25), (80, 40, 4)]])
@pytest.mark.parametrize("level", [0.2, 0.05, 1e-4])
def test_the_level_holds_when_the_statistic_is_chosen_knowing_the_counts(draws, level):
    """The worst case: at the true counts the p-value is uniform, and at all others it is 0."""
    x, y = (Draw(*draw) for draw in draws)
    rejected = 0.0
    for (i, chance_x), (j, chance_y) in product(
        zip(*x.law()[:2], strict=True), zip(*y.law()[:2], strict=True)
    ):

        def combined(p, i=i, j=j):
            return robust_pvalue(lambda kx, ky: p * (kx == i) * (ky == j), x, y)

        largest = 1 if combined(1) <= level else level * 1e-20 / combined(1e-20)
        rejected += chance_x * chance_y * largest
    assert 0.8 * level <= rejected <= level * (1 + 1e-9)


def test_the_score_ignores_which_sample_the_second_part_came_from(rng):
    rows = rng.normal(size=(120, 3))
    samples = pool(rows[:60], rows[60:])
    second, first = Design.of_rows(samples).holdout(samples, [(30, 30)], rng)
    moved, order = rows.copy(), rng.permutation(second.rows)
    moved[order] = rows[second.rows]
    scores = []
    for sample, tested in (rows, second.rows), (moved, order):
        family = Family.of(pool(sample[:60], sample[60:]), None)
        scores.append(learn_score(family, first, np.random.default_rng(1))(tested))
    assert np.array_equal(*scores)


def test_tied_scores_are_ranked_without_regard_to_their_order(rng):
    scores, in_x = np.append(np.linspace(0.6, 0.4, 40), np.full(40, 0.5)), np.arange(80) < 60
    in_x[:40] = np.arange(40) % 2
    shares = [witness_ranks.unpaired(scores, in_x, np.zeros(2), None, rng)[0] for _ in range(30)]
    assert np.mean(shares) == pytest.approx(0.5, abs=0.03)
