"""Every model's held-out predictions and weights, against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.models import additive, labelled_graph, transductive
from kernelmean.propagation.models.atoms import choose_atoms
from kernelmean.propagation.models.feature_vectors import fit_features
from kernelmean.propagation.models.labelled_graph import LabelledGraph
from kernelmean.propagation.models.regression import Regression
from kernelmean.propagation.models.with_features import FeatureModels
from kernelmean.propagation.selection.held_out import held_out
from kernelmean.propagation.selection.hiding import Hiding
from tests.propagation.problems import (
    random_problem,
)


def weighted_problem(rng):
    graph, labels = random_problem(rng)
    basis, values = choose_atoms(labels, None, 30, rng)
    weights, rows = rng.uniform(0.2, 1, 10), np.arange(10)
    labelled = basis, rows, values, weights, np.ones(10), rows
    return LabelledGraph(Laplacian(graph), 0.4, 0.1, *labelled, rng, tolerance=1e-12)


def fitter(rng, monkeypatch, problem, model):
    """A function that fits one kind of model, with a fixed ridge."""
    vectors = fit_features(rng.normal(size=(30, 3)), None, 30, rng)
    features = FeatureModels(*vectors, problem.laplacian)
    monkeypatch.setattr(Regression, "usual_ridges", lambda self: [0.3])
    monkeypatch.setattr(additive, "RIDGES", [0.1])
    monkeypatch.setattr(labelled_graph, "HELD_OUT_TOLERANCE", 1e-12)
    return {
        "operator": lambda own: features.operator(own, 0.3),
        "features": features.plain,
        "additive": additive.additive,
        "transductive": lambda own: [transductive.transductive(own)],
    }[model]


MODELS = ["transductive", "operator", "features", "additive"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("blocks", [np.arange(10), np.arange(10) // 2])
def test_held_out_fields_equal_refitting_without_the_block(rng, monkeypatch, model, blocks):
    # F̄ is then taken over the same nodes, whichever labels are hidden.
    monkeypatch.setattr(LabelledGraph, "averaged_nodes", lambda self, mask: np.arange(10, 30))
    problem = weighted_problem(rng)
    fit = fitter(rng, monkeypatch, problem, model)
    (held,) = held_out(problem, Hiding(blocks, np.ones(10)), fit, fit(problem))
    for i in range(10):
        rest = np.flatnonzero(blocks != blocks[i])
        own = {name: getattr(problem, name)[rest] for name in ("values", "precisions", "credences")}
        (refit,) = fit(replace(problem, rows=rest, scored=np.arange(len(rest)), **own))
        field = refit.readout(refit.inputs(np.arange(30)))
        found = refit.readout.calibrated(held.outputs, held.means, held.averages, 1.0)
        np.testing.assert_allclose(found[i], field[i], atol=1e-8)
        np.testing.assert_allclose(held.means[i], refit.readout.mean, atol=1e-12)
        np.testing.assert_allclose(held.averages[i], field[10:].mean(axis=0), atol=1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_a_nodes_field_is_the_sum_of_its_labels_influences(rng, monkeypatch, model):
    problem = weighted_problem(rng)
    (fitted,) = fitter(rng, monkeypatch, problem, model)(problem)
    weights = np.array([fitted.influence(node) for node in range(30)])
    expected = problem.mean + weights @ (problem.values.toarray() - problem.mean)
    np.testing.assert_allclose(fitted.readout(fitted.inputs(np.arange(30))), expected, atol=1e-8)


def test_the_additive_model_is_weighted_ridge_regression_on_the_edges(rng):
    problem = weighted_problem(rng)
    design = problem.laplacian.incidence.toarray() * np.sqrt(problem.laplacian.weights)
    for model in additive.additive(problem):
        peer = Ridge(model.settings["ridge"])
        peer.fit(design[:10], problem.values.toarray(), problem.weights)
        found = model.readout(model.inputs(np.arange(30)))
        np.testing.assert_allclose(found, peer.predict(design), atol=1e-8)
