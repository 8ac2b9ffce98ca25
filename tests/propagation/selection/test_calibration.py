"""Calibrated predictions are sharp where the labels allow it."""

import json
import pickle

import numpy as np
import pytest

import kernelmean as km
from tests.propagation.problems import (
    MODELS,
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
