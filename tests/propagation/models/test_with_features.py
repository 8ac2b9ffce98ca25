"""The operator and smoothed models against their definitions."""

import numpy as np
import pytest

import kernelmean as km
from tests.propagation.problems import (
    centred_ridge,
    least_squares,
    random_problem,
    smoothness_rows,
)


@pytest.mark.parametrize("prior", [0, 0.4])
def test_operator_is_the_least_squares_solution(rng, prior):
    graph, labels = random_problem(rng)
    x = rng.normal(size=(30, 4))
    options = {"model": "operator", "gamma": 0.5, "prior": prior, "calibrate": False}
    result = km.propagate(graph, labels, features=x, kernel=km.kernels.Linear(), **options)
    expected = least_squares(graph, labels, 0.5, 0.5 * prior, x)
    np.testing.assert_allclose(result.distributions.weights, expected, atol=1e-9)
    np.testing.assert_allclose(result.predict(x[:7]).weights, expected[:7], atol=1e-9)


def test_operator_under_a_kernel_follows_its_formula(rng):
    graph, labels = random_problem(rng)
    x, kernel = rng.normal(size=(35, 3)), km.kernels.Gaussian(1.5)
    result = km.propagate(
        graph, labels, features=x[:30], kernel=kernel, model="operator", calibrate=False
    )
    rows, known, chosen = smoothness_rows(graph), labels.probabilities(), result.settings
    system = np.diag(np.arange(30) < 10) + chosen["gamma"] * rows.T @ rows
    right = np.vstack([known - known.mean(axis=0), np.zeros((20, 3))])
    alpha = np.linalg.solve(system @ kernel(x[:30]) + chosen["ridge"] * np.eye(30), right)
    expected = known.mean(axis=0) + kernel(x, x[:30]) @ alpha
    np.testing.assert_allclose(result.distributions.weights, expected[:30], atol=1e-8)
    np.testing.assert_allclose(result.predict(x[30:]).weights, expected[30:], atol=1e-8)


@pytest.mark.parametrize("columns", [3, 50])
def test_smoothed_is_ridge_regression_under_the_smoothed_kernel(rng, columns):
    graph, labels = random_problem(rng)
    x = rng.normal(size=(30, columns))
    result = km.propagate(
        graph, labels, features=x, kernel=km.kernels.Linear(), model="smoothed", calibrate=False
    )
    rows = smoothness_rows(graph)
    smooth = np.linalg.solve(np.eye(30) + result.settings["rho"] * rows.T @ rows, x)
    smooth /= np.linalg.norm(smooth, axis=1, keepdims=True)
    expected = centred_ridge(
        smooth @ smooth.T, np.arange(10), labels.probabilities(), result.settings["ridge"]
    )
    np.testing.assert_allclose(result.distributions.weights, expected, atol=1e-7)
