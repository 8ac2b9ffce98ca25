from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from kernelmean import kernels
from kernelmean.inference.goodness import models
from kernelmean.inference.goodness.discrepancy import trimmed_norm
from kernelmean.inference.goodness.stein import SteinKernel, items_within_range, stein_items


@pytest.mark.parametrize("base", [kernels.Gaussian(1.3), kernels.InverseMultiquadric(0.7)])
def test_the_stein_kernel_matches_numerical_derivatives(rng, base):
    """It is Σ ∂ₓ∂ᵧ [p(x)h(x) k(x, y) h(y)p(y)] / p(x)p(y), over the coordinates."""
    x, step = rng.normal(size=(5, 2)), 1e-4

    def density(rows):
        return np.exp(-np.sum(rows**4, axis=1) / 4)

    def items(rows):
        return stein_items(rows, -(rows**3), np.sin(rows), np.cos(rows))

    expected = np.zeros((5, 5))
    for column, move in enumerate(step * np.eye(2)):
        ends = np.vstack([x + move, x - move])
        weights = density(ends) * items(ends)[:, 2 + column]
        difference = np.hstack([np.diag(1 / density(x)), -np.diag(1 / density(x))]) * weights
        expected += difference @ base(ends) @ difference.T / (2 * step) ** 2
    assert_allclose(SteinKernel(base).tile(items(x), items(x)), expected, atol=1e-4)


def test_the_stein_features_have_mean_zero_on_a_bounded_support():
    x = stats.truncexpon(2).ppf(np.linspace(0, 1, 4001))[:, None]
    items = items_within_range(x, -np.ones_like(x), bad=200)
    values = SteinKernel(kernels.Gaussian(1.0)).tile(items[::500], items)
    assert_allclose(values.mean(axis=1), 0, atol=1e-3)


def test_the_trimmed_norm_is_a_close_lower_bound(rng):
    for shift in 0, 0, 0, 2, 2, 2:
        features, metric = rng.normal(shift, 1, (7, 3)), rng.normal(size=(3, 2))
        counts = rng.integers(0, 4, 7) + (np.arange(7) < 4)
        rows = np.repeat(features @ metric, counts, axis=0)
        total = rows.sum(axis=0)
        least = min(np.linalg.norm(total - a - b) for a, b in combinations(rows, 2))
        found = trimmed_norm(features, metric, counts, total, 2)
        assert (0.9 * least if shift else 0) <= found <= least + 1e-9


@pytest.mark.parametrize(
    "law",
    [
        stats.bernoulli(0.2),
        stats.geom(0.3),
        stats.rv_discrete(values=([0.5, 2], [0.3, 0.7])),
        stats.beta(0.05, 0.05),
        stats.pareto(0.5),
    ],
)
def test_normal_scores_are_standard_normal(rng, law):
    values, impossible = models.normal_scores(law, law.ppf(rng.random((3000, 1))), rng)
    assert stats.kstest(values, "norm").pvalue > 0.001
    assert np.abs(values).max() < 5
    assert not impossible.any()


def test_a_multivariate_t_becomes_standard_normal(rng):
    law = stats.multivariate_t([1, 2], [[2, 1], [1, 1]], df=1)
    rows, lengths = models.spherical_scores(law, law.rvs(3000, random_state=rng))
    for values in *rows.T, rows.sum(axis=1) / 2**0.5, lengths:
        assert stats.kstest(values, "norm").pvalue > 0.001
