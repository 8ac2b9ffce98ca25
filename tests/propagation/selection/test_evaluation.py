"""Cross-validation of the whole procedure."""

import numpy as np
import pytest

import kernelmean as km
from tests.propagation.problems import (
    planted,
    random_problem,
)


@pytest.mark.parametrize("kind", ["classes", "histograms", "bags"])
def test_edges_without_signal_cost_little_and_evaluation_says_so(rng, kind):
    graph, _ = planted(rng, 200, purity=0)
    labels = {
        "classes": km.Distributions.from_classes(rng.integers(40, size=150)),
        "histograms": km.Distributions.from_counts(rng.dirichlet(np.ones(4), 150)),
        "bags": km.Distributions.from_samples(rng.normal(size=(60, 3))),
    }[kind]
    evaluation = km.propagate(graph, labels, evaluate=True, rng=0).evaluation
    assert not evaluation.informative
    assert evaluation.improvement > -0.02


def test_evaluation_equals_propagating_without_the_hidden_label(rng):
    graph, _ = random_problem(rng)
    labels = km.Distributions.from_samples(rng.normal(size=(5, 8, 2)), index=[0, 1, 2, 28, 29])
    errors, misses = [], []
    for i, node in enumerate(labels.index):
        rest = km.propagate(graph, labels[np.arange(5) != i])
        guesses = rest.distributions[node], rest.labelled_mean[0]
        errors.append([(guess - labels[i]).norm() ** 2 for guess in guesses])
        means = rest.distributions.mean()[node], rest.labelled_mean.mean()[0]
        misses.append(np.abs(means - labels.mean()[i]))
    found = km.propagate(graph, labels, evaluate=True, rng=0).evaluation
    np.testing.assert_allclose([found.error, found.baseline_error], np.mean(errors, 0), rtol=1e-5)
    absolute = [found.absolute_error, found.baseline_absolute_error]
    np.testing.assert_allclose(absolute, np.mean(misses, 0), rtol=1e-4)
    assert found.accuracy is None


def test_the_absolute_error_of_histograms_is_the_misplaced_probability():
    labels = km.Distributions.from_counts([[6, 3, 1], [2, 4, 4]], support=["a", "b", "c"])
    found = km.propagate(km.Hypergraph([[0, 1]]), labels, evaluate=True, rng=0).evaluation
    assert found.absolute_error + found.baseline_absolute_error == pytest.approx((0.4, 0.4))
