"""Cross-validation of the whole procedure."""

import numpy as np
import pytest

import kernelmean as km
from tests.propagation.problems import (
    catalogue,
    labels_at,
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
    assert "40.0 percentage points" in str(found)


def test_numbered_outcomes_also_give_the_error_of_the_mean():
    labels = km.Distributions.from_counts([[6, 3, 1], [2, 4, 4]], support=["s1", "s2", "s5"])
    found = km.propagate(km.Hypergraph([[0, 1]]), labels, evaluate=True, rng=0).evaluation
    assert found.scale_error == pytest.approx(3.0 - 1.7)
    assert "mean is off by 1.3 on average" in str(found)


@pytest.mark.parametrize(("authors", "books"), [(0.5, 1), (0.5, 0.7), (1, 0.5)])
def test_the_claimed_gain_is_the_real_one_however_labels_are_missing(rng, authors, books):
    graph, truth, author = catalogue(rng, authors=150, books=8)
    known = (rng.random(150) < authors)[author] & (rng.random(len(author)) < books)
    result = km.propagate(
        graph, labels_at(known, truth), model="transductive", evaluate=True, rng=0
    )
    guesses = result.distributions.probabilities()[~known], truth[known].mean(axis=0)
    own, baseline = (((guess - truth[~known]) ** 2).sum() for guess in guesses)
    assert result.evaluation.improvement == pytest.approx(1 - own / baseline, abs=0.12)
    assert result.evaluation.in_blocks == (authors < 1)
    assert result.evaluation.bias is None


def test_nodes_that_no_label_reaches_count_at_the_baseline():
    group = np.arange(100) // 5
    graph = km.Hypergraph([np.flatnonzero(group == g) for g in range(20)])
    labels = km.Distributions.from_classes(group[:50] % 2)
    found = km.propagate(graph, labels, evaluate=True, rng=0).evaluation
    assert found.improvement == pytest.approx(0, abs=1e-12)
    assert (found.unreachable_share, found.informative) == (1, False)
    assert "100% of unlabelled items that no label reaches" in str(found)


def test_the_folds_are_calibrated_for_the_same_nodes_as_the_final_fit(rng):
    """Publishers say nothing, and each has two labelled authors, who would seem to disagree."""
    author = np.arange(600) // 10
    graph = km.Hypergraph([*np.arange(600).reshape(60, 10), *np.arange(600).reshape(12, 50)])
    shares = np.eye(3)[rng.integers(3, size=60)[author]]
    found = km.propagate(graph, labels_at(author % 5 < 2, shares), evaluate=True, rng=0).evaluation
    assert abs(found.improvement) < 0.1
