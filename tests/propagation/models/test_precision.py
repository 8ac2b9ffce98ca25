"""A label counts by the amount of data behind it."""

import numpy as np
import pytest

import kernelmean as km
from kernelmean.propagation.models import precision
from kernelmean.propagation.models.atoms import outcome_coordinates
from tests.propagation.problems import catalogue


def test_the_two_variances_are_recovered_from_bags(rng):
    sizes = rng.choice([1, 4, 50], 1500)
    bags = [rng.normal(rng.normal(0, 1), 2, size).round(0) for size in sizes]
    labels = km.Distributions.from_samples(bags, km.kernels.Linear())
    variances = precision._UNEXPLAINED * 1 + 4 / sizes
    found = precision.precisions(labels, outcome_coordinates(labels, rng))
    np.testing.assert_allclose(found, variances.min() / variances, rtol=0.15)


def test_counts_weigh_as_the_same_votes_in_bags_do(rng):
    counts = rng.multinomial(rng.integers(1, 40, 30), rng.dirichlet(np.ones(3), 30))
    bags = km.Distributions.from_samples([np.repeat(list("abc"), row) for row in counts])
    found = precision.precisions(km.Distributions.from_counts(counts), None)
    np.testing.assert_allclose(found, precision.precisions(bags, outcome_coordinates(bags, rng)))
    assert np.all(np.diff(found[np.argsort(counts.sum(axis=1))]) >= 0)


@pytest.mark.parametrize(
    "counts", [[[0.33, 0.66], [0.5, 0.51], [1, 0]], [[9, 0], [0, 1], [300, 0]], [[1, 1], [7, 7]]]
)
def test_probabilities_unanimous_votes_and_equal_labels_have_equal_weights(counts):
    assert np.all(precision.precisions(km.Distributions.from_counts(counts), None) == 1)


def test_small_histograms_no_longer_drown_large_ones(rng):
    graph, truth, _ = catalogue(rng)
    known = rng.permutation(len(truth))[:200]
    counts = rng.multinomial(rng.choice([1, 1, 2, 500], 200), truth[known])
    errors = []
    for given in counts, counts / counts.sum(axis=1, keepdims=True):
        labels = km.Distributions.from_counts(given, index=known)
        result = km.propagate(graph, labels, rng=0)
        shares = result.distributions.probabilities()
        np.testing.assert_allclose(shares[known], labels.probabilities())
        assert np.all(result.label_weights == 1)
        errors.append(((shares - truth)[~result.labelled] ** 2).sum())
    assert errors[0] < 0.85 * errors[1]
