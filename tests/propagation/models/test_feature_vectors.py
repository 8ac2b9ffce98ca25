"""Features that are sparse, wide or approximated."""

import numpy as np
import pytest
from scipy import sparse

import kernelmean as km
from tests.propagation.problems import (
    least_squares,
    random_problem,
)


def test_sparse_and_dense_features_agree(rng):
    graph, labels = random_problem(rng)
    for x in (rng.normal(size=(30, 3)), rng.poisson(0.1, size=(30, 40))):
        dense, thin = (
            km.propagate(graph, labels, features=f, rng=0) for f in (x, sparse.csr_matrix(x))
        )
        np.testing.assert_allclose(dense.distributions.weights, thin.distributions.weights)
        np.testing.assert_allclose(
            dense.predict(sparse.csr_array(x)).weights, thin.predict(x).weights
        )


def test_very_wide_features_lose_nothing_on_few_nodes(rng):
    graph, labels = random_problem(rng)
    x = sparse.random_array((30, 3000), density=0.01, rng=rng)
    options = {"model": "operator", "gamma": 1.0, "prior": 0.5, "calibrate": False}
    result = km.propagate(graph, labels, features=x, kernel=km.kernels.Linear(), **options)
    expected = least_squares(graph, labels, 1.0, 0.5, np.linalg.cholesky((x @ x.T).toarray()))
    np.testing.assert_allclose(result.distributions.weights, expected, atol=1e-8)


@pytest.mark.parametrize("kernel", [km.kernels.Gaussian(), km.kernels.Linear()])
def test_an_approximate_kernel_on_features_is_noted(kernel, monkeypatch, rng):
    graph, labels = km.Hypergraph([range(30)]), km.Distributions.from_classes([0, 1])
    options = {"features": rng.normal(size=(30, 40)), "kernel": kernel, "model": "operator"}
    assert not km.propagate(graph, labels, **options).notes
    monkeypatch.setattr("kernelmean.propagation.models.feature_vectors.MOST_EXACT", 20)
    monkeypatch.setattr("kernelmean.propagation.models.feature_vectors.LANDMARKS", 10)
    assert "cut to 10 dimensions" in km.propagate(graph, labels, **options).notes[0]
