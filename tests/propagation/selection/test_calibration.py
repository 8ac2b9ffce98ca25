"""Calibrated predictions are sharp where the labels allow it."""

import json
import pickle

import numpy as np
import pytest

import kernelmean as km
from kernelmean.propagation.selection.tempering import Tempering
from tests.propagation.problems import (
    MODELS,
    catalogue,
    labels_at,
    planted,
)


@pytest.mark.parametrize("model", MODELS)
def test_calibrated_models_beat_the_mean_and_keep_the_labels(rng, model):
    graph, truth = planted(rng)
    x, labels = rng.normal(truth[:, None], size=(300, 3)), km.Distributions.from_classes(truth[:90])
    result = km.propagate(graph, labels, features=x, model=model, rng=0)
    shares = result.distributions.probabilities()
    assert ((shares - np.eye(3)[truth])[90:] ** 2).sum(axis=1).mean() < 0.6 * 2 / 3
    np.testing.assert_allclose(shares[:90], labels.probabilities())
    assert sum(m["weight"] for m in result.settings["members"]) == pytest.approx(1)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["settings"]["seed"] == 0
    unseen = pickle.loads(pickle.dumps(result)).predict([[-1, -1, -1], [3, 3, 3]])
    assert unseen.mode().tolist() == [0, 2]


def test_a_smooth_field_is_recovered_far_from_its_few_labels(rng):
    x = rng.random((1000, 2))
    truth = np.exp(-((np.arange(5) - 2 - np.sin(5 * x[:, :1]) - np.cos(4 * x[:, 1:])) ** 2) / 2)
    truth /= truth.sum(axis=1, keepdims=True)
    labels = km.Distributions.from_counts(truth[:30])
    result = km.propagate(km.Hypergraph.from_neighbors(x, 6), labels, rng=0)
    error = ((result.distributions.probabilities() - truth) ** 2).sum()
    assert error < 0.2 * ((truth[:30].mean(axis=0) - truth) ** 2).sum()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("new", [1, 3, 200])
def test_unlabelled_nodes_that_all_share_one_edge_get_its_class(model, new):
    group = np.concatenate([np.repeat(np.arange(12), 5), np.zeros(new, int)])
    graph = km.Hypergraph([np.flatnonzero(group == g) for g in range(12)])
    labels = km.Distributions.from_classes(group[:60] % 3)
    features = np.eye(3)[group % 3] if model in ("operator", "smoothed") else None
    result = km.propagate(graph, labels, model=model, features=features, rng=0)
    assert result.distributions.probabilities()[60:, 0].min() > 0.9


def test_no_class_is_more_certain_than_the_number_of_labels_supports():
    graph = km.Hypergraph([range(0, 60, 2), range(1, 60, 2)])
    result = km.propagate(graph, km.Distributions.from_classes(np.arange(40) % 2), rng=0)
    top = result.distributions.probabilities()[40:].max(axis=1)
    np.testing.assert_allclose(top, 41 / 42, atol=2e-3)
    assert top.max() <= 41 / 42 + 1e-12


@pytest.mark.parametrize(("claimed", "real"), [(0.999, 0.8), (0.7, 0.83)])
def test_tempering_makes_the_confidence_match_the_accuracy(claimed, real):
    predictions = np.tile([claimed, 1 - claimed], (1000, 1))
    truth = np.eye(2)[(np.arange(1000) >= 1000 * real).astype(int)] / 1000
    tempering = Tempering.for_labels(1000).fitted(predictions, truth, trust=1)
    assert tempering(predictions)[0, 0] == pytest.approx(real, abs=0.015)


def test_tempering_keeps_the_order_of_the_classes(rng):
    shares = rng.dirichlet(np.ones(6), 50)
    found = Tempering(0.1, power=1.7, smoothing=0.3)(shares)
    np.testing.assert_array_equal(found.argsort(axis=1), shares.argsort(axis=1))
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_new_authors_are_not_predicted_as_boldly_as_known_ones(rng):
    graph, truth, author = catalogue(rng, authors=100)
    result = km.propagate(graph, labels_at(author < 50, truth), rng=0)
    guesses = result.distributions.probabilities()[author >= 50], truth[author < 50].mean(axis=0)
    own, baseline = (((guess - truth[author >= 50]) ** 2).sum() for guess in guesses)
    assert own < baseline
