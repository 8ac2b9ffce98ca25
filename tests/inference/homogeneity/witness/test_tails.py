"""The tail probabilities against exact integer arithmetic and SciPy."""

import math
from itertools import accumulate

import numpy as np
import pytest
from scipy import stats

from kernelmean.inference.homogeneity.witness.tails import RankLaw, hypergeometric_tail


def mann_whitney_cdf(n, m):
    """The Gaussian binomial coefficient, in Python's integers."""
    counts = np.array([1] + [0] * (n * m), dtype=object)
    for i in range(1, n + 1):
        counts[m + i :] = counts[m + i :] - counts[: -(m + i)]
        padded = np.append(counts, [0] * (-len(counts) % i)).reshape(-1, i)
        counts = np.cumsum(padded, axis=0).ravel()[: len(counts)]
    total = math.comb(n + m, n)
    return np.array([count / total for count in accumulate(counts)])


def signed_rank_cdf(n):
    chances = np.array([1.0])
    for i in range(1, n + 1):
        chances = (np.pad(chances, (0, i)) + np.pad(chances, (i, 0))) / 2
    return np.cumsum(chances)


def check_tail(law, n, m, exact, slack):
    values = np.unique(np.linspace(0, len(exact) - 1, 200).astype(int))
    found, exact = law.tail(values, np.array(n), np.array(m)), exact[values]
    assert np.all(found >= exact * (1 - 1e-11))
    assert np.all(found <= exact + slack)
    assert np.all(found <= 200 * exact)


@pytest.mark.parametrize(("n", "m"), [(1, 1), (3, 3), (2, 40), (10, 9), (40, 45), (110, 120)])
def test_rank_tail_is_exact_and_never_too_small(n, m):
    check_tail(RankLaw(n, m), n, m, mann_whitney_cdf(n, m), 1e-9)


@pytest.mark.parametrize(
    ("n", "m", "slack"), [(100, 95, 1e-9), (55, 60, 1e-6), (3, 100, 1), (0, 5, 0)]
)
def test_one_table_serves_smaller_sizes(n, m, slack):
    check_tail(RankLaw(110, 120), n, m, mann_whitney_cdf(n, m), slack)


def test_rank_tail_with_very_unequal_sizes():
    check_tail(RankLaw(8, 2000), 8, 2000, mann_whitney_cdf(8, 2000), 3e-3)


@pytest.mark.parametrize(("most", "n"), [(1, 1), (7, 7), (7, 0), (60, 55), (400, 400), (400, 250)])
def test_signed_rank_tail(most, n):
    check_tail(RankLaw(most, None), n, 0, signed_rank_cdf(n), 1e-7)


def test_rank_tail_nears_the_normal_one_on_large_samples():
    n, z = 2000, np.array([-3, -1.645, 0, 1])
    values = np.round(n * n / 2 + z * math.sqrt(n * n * (2 * n + 1) / 12)).astype(int)
    found = RankLaw(n, n).tail(values, np.array(n), np.array(n))
    assert found == pytest.approx(stats.norm.cdf(z), rel=0.01)


@pytest.mark.parametrize("size", [1, 4, 30, 2000, 200_000])
def test_hypergeometric_tail(size, rng):
    marked, other = rng.integers(size + 1, size=(2, 60))
    draws = rng.integers(marked + other + 1)
    counts = rng.hypergeometric(marked, other, draws) - rng.integers(math.isqrt(size) + 1, size=60)
    counts = np.maximum(counts, np.maximum(draws - other, 0))
    exact = np.nan_to_num(stats.hypergeom.cdf(counts, marked + other, marked, draws), nan=1)
    found = hypergeometric_tail(counts, marked, other, draws)
    assert found == pytest.approx(exact, rel=1e-6, abs=1e-290)
