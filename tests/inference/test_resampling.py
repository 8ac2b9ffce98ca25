import numpy as np
import pytest
from scipy import stats

from kernelmean import kernels
from kernelmean.design.design import Design
from kernelmean.inference.resampling import (
    Permuted,
    benjamini_hochberg,
    combine,
    holm,
    step_down_pvalues,
    z_scores,
)
from tests.pooling import pool, relabel


def zeros(n, m):
    return pool(np.zeros(n), np.zeros(m), kernels.Delta())


def test_step_down_pvalues_equal_their_definition(rng):
    values = rng.normal(size=(200, 6))
    values[0] += np.linspace(0, 3, 6)
    steps = [np.mean(values[:, values[0] <= t].max(axis=1) >= t) for t in values[0]]
    expected = [max(np.compress(values[0] >= t, steps)) for t in values[0]]
    assert step_down_pvalues(values) == pytest.approx(expected)


@pytest.mark.parametrize("count", [0, 1, 40])
def test_adjusted_pvalues_equal_their_definitions(rng, count):
    p = (rng.random(count) ** 4).round(2)
    steps = [min(1, t * np.sum(p >= t)) for t in p]
    assert holm(list(p)) == pytest.approx([max(np.compress(p <= t, steps)) for t in p])
    assert benjamini_hochberg(list(p)) == pytest.approx(stats.false_discovery_control(p))


def test_one_member_with_a_plain_lead_decides(rng):
    values = rng.normal(size=(30, 1000))
    values[:10] = values[0]
    values[-1, 0] = 15
    assert combine([Permuted(row) for row in values], np.ones(30)).pvalue == 0.001


@pytest.mark.parametrize("strata", [[0] * 5, [0, 1, 2, 3, 4], [0, 0, 1, 1, 1]])
def test_scores_are_standardised_over_the_relabellings(rng, strata):
    relabellings = Design(np.arange(10), np.tile(strata, 2)).relabellings(zeros(5, 5), 999, rng)
    scores = z_scores(relabellings, rng.exponential(size=(12, 3)))
    assert scores.mean(axis=0) == pytest.approx(0)
    assert scores.std(axis=0) == pytest.approx(1)


def test_a_rare_value_in_a_small_sample_has_a_modest_score(rng):
    scores = z_scores(relabel(zeros(20, 980), 9, rng), np.eye(1002, 1))
    assert scores[0, 0] == pytest.approx(stats.norm.isf(20 / 1000), abs=0.5)
