"""Each model against its definition."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import kernelmean as km
from kernelmean.propagation.graph import solver
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.models import atoms, incidence, transductive
from kernelmean.propagation.models.atoms import choose_atoms
from kernelmean.propagation.models.problem import Problem
from kernelmean.propagation.models.regression import NodeFeatures
from tests.propagation.problems import (
    TALK,
    centred_ridge,
    least_squares,
    planted,
    random_problem,
    smoothness_rows,
)


@pytest.mark.parametrize("outcomes", [2, 8, 19])
@pytest.mark.parametrize(("gamma", "prior"), [(0.7, 0), (30.0, 0.2), (1e-3, 5.0)])
def test_transductive_is_the_least_squares_solution(rng, gamma, prior, outcomes):
    graph, labels = random_problem(rng, outcomes=outcomes)
    result = km.propagate(graph, labels, **TALK | {"gamma": gamma, "prior": prior})
    expected = least_squares(graph, labels, gamma, gamma * prior)
    assert result.converged
    np.testing.assert_allclose(result.distributions.probabilities(), expected, atol=1e-9)


def test_bags_get_the_same_weights_as_classes(rng):
    graph, _ = random_problem(rng)
    bags = [rng.normal(size=(rng.integers(4, 9), 2)) for _ in range(10)]
    result = km.propagate(graph, km.Distributions.from_samples(bags), gamma=0.5, **TALK)
    weights = least_squares(graph, km.Distributions.from_classes(range(10)), 0.5)
    means = np.array([bag.mean(axis=0) for bag in bags])
    np.testing.assert_allclose(result.distributions.mean(), weights @ means, atol=1e-9)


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


def weighted_problem(rng):
    graph, labels = random_problem(rng)
    basis, values = choose_atoms(labels, None, 30, rng)
    weights, log = rng.uniform(0.2, 1, 10), solver.Convergence()
    rows = np.arange(10)
    return Problem(Laplacian(graph), 0.4, 0.1, basis, rows, values, weights, rows, log, rng)


@pytest.mark.parametrize("model", ["transductive", "folds", "operator", "features"])
def test_held_out_fields_equal_refitting_without_the_label(rng, monkeypatch, model):
    monkeypatch.setattr("kernelmean.propagation.models.problem._FEWEST_TARGETS", 1)
    problem = weighted_problem(rng)
    features = NodeFeatures(rng.normal(size=(30, 3)), None, problem.laplacian, problem.log, rng)
    monkeypatch.setattr(
        "kernelmean.propagation.models.ridge.Ridge.usual_ridges", lambda self: [0.3]
    )
    fit = {
        "operator": lambda problem: features.operator(problem, 0.3)[0],
        "features": lambda problem: features.plain(problem)[0],
    }.get(model, lambda problem: transductive.transductive(problem, False)[0])
    held = transductive._folds(problem) if model == "folds" else fit(problem).held_out()
    for i in range(10):
        rest = np.delete(np.arange(10), i)
        own = {"values": problem.values[rest], "weights": problem.weights[rest]}
        refit = fit(replace(problem, rows=rest, scored=np.arange(9), **own))
        field = refit.readout(refit.inputs(np.arange(30)))
        own = refit.readout.calibrated(held.fields, held.means, held.averages, None)
        np.testing.assert_allclose(own[i], field[i], atol=1e-8)
        np.testing.assert_allclose(held.means[i], refit.readout.mean, atol=1e-12)
        np.testing.assert_allclose(held.averages[i], field[10:].mean(axis=0), atol=1e-8)


def path(length, **options):
    graph = km.Hypergraph([[i, i + 1] for i in range(length - 1)], **options)
    return graph, km.Distributions.from_classes([0, 1], index=[0, length - 1])


@pytest.mark.parametrize("length", [101, 3001])
def test_a_path_with_a_tiny_gamma_is_a_straight_line(length):
    result = km.propagate(*path(length), gamma=1e-9, **TALK)
    assert result.converged
    np.testing.assert_allclose(result.distributions.mean(), np.linspace(0, 1, length), atol=1e-8)


@pytest.mark.parametrize("prior", [0, 1e-6])
def test_a_solve_that_is_cut_short_says_so(monkeypatch, prior):
    monkeypatch.setattr(solver, "MOST_STEPS", 20)
    with pytest.warns(km.KernelMeanWarning, match="did not converge"):
        result = km.propagate(*path(101), gamma=1e-9, **TALK | {"prior": prior})
    assert not result.converged
    assert "did not converge" in repr(result)
    np.testing.assert_allclose(result.distributions.probabilities().sum(axis=1), 1)


def test_a_bridge_too_weak_to_solve_is_never_silently_wrong():
    graph = km.Hypergraph([[0, 1], [1, 2], [2, 3], [3, 4, 5]], weights=[1, 1, 1e-18, 1])
    labels = km.Distributions.from_classes([0, 1], index=[0, 2])
    with pytest.warns(km.KernelMeanWarning, match="did not converge"):
        assert not km.propagate(graph, labels, gamma=1e-3, **TALK).converged


def test_too_many_classes_keep_the_likeliest_ones(rng, monkeypatch):
    graph, truth = planted(rng, 600, classes=60, purity=1)
    labels = km.Distributions.from_classes(truth[:300])
    whole = km.propagate(graph, labels, rng=0).distributions.probabilities()
    monkeypatch.setattr(atoms, "MOST_CELLS", 1000)
    monkeypatch.setattr(atoms, "_KEPT_CELLS", 600 * 10)
    result = km.propagate(graph, labels, rng=0)
    assert "10 likeliest" in repr(result)
    np.testing.assert_allclose(result.distributions.expect(np.ones(60)), 1)
    np.testing.assert_allclose(result.distributions.probabilities(), whole, atol=0.01)


def test_too_many_bags_are_pooled(rng, monkeypatch):
    graph, truth = planted(rng)
    labels = km.Distributions.from_samples([rng.normal(3 * c, size=5) for c in truth[:150]])
    whole = km.propagate(graph, labels, rng=0).distributions.mean()[150:]
    monkeypatch.setattr(atoms, "MOST_CELLS", 1000)
    result = km.propagate(graph, labels, rng=0)
    assert "pooled" in repr(result)
    errors = [
        np.abs(m - 3 * truth[150:]).mean() for m in (result.distributions.mean()[150:], whole)
    ]
    assert errors[0] < errors[1] + 0.1 < 0.7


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
