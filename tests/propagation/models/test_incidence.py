"""The incidence model against its definition."""

import numpy as np
import pytest

import kernelmean as km
from kernelmean.propagation.models import incidence
from tests.propagation.problems import (
    centred_ridge,
    random_problem,
)


@pytest.mark.parametrize("sparse_cost", [0, 10**6])
def test_incidence_is_ridge_regression_under_its_gaussian_kernel(rng, monkeypatch, sparse_cost):
    monkeypatch.setattr(incidence, "_SPARSE_COST", sparse_cost)
    graph, labels = random_problem(rng)
    result = km.propagate(graph, labels, model="incidence", calibrate=False)
    matrix = graph.incidence.toarray()
    rows = (matrix * np.sqrt(graph.weights))[:, matrix.sum(axis=0) > 1]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    squares = 2 - 2 * rows @ rows.T
    gram = np.exp(-squares / (4 * squares[:10, :10].sum() / 90))
    expected = centred_ridge(gram, np.arange(10), labels.probabilities(), result.settings["ridge"])
    np.testing.assert_allclose(result.distributions.weights, expected, atol=1e-9)


def test_incidence_on_landmarks_still_learns(rng, monkeypatch):
    monkeypatch.setattr(incidence, "MOST_EXACT", 50)
    monkeypatch.setattr(incidence, "LANDMARKS", 40)
    cells = rng.integers(3, size=(400, 4))
    graph = km.Hypergraph([np.flatnonzero(c == v) for c in cells.T for v in range(3)])
    labels = km.Distributions.from_classes(cells[:200, 0])
    result = km.propagate(graph, labels, model="incidence", rng=0)
    assert result.settings["landmarks"] == 40
    assert np.mean(result.distributions.mode() == cells[:, 0]) > 0.97
