"""Held-out predictions against fitting again without the label."""

from dataclasses import replace

import numpy as np
import pytest

from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.models import labelled_graph, transductive
from kernelmean.propagation.models.atoms import choose_atoms
from kernelmean.propagation.models.feature_vectors import fit_features
from kernelmean.propagation.models.labelled_graph import LabelledGraph
from kernelmean.propagation.models.regression import Regression
from kernelmean.propagation.models.with_features import FeatureModels
from tests.propagation.problems import (
    random_problem,
)


def weighted_problem(rng):
    graph, labels = random_problem(rng)
    basis, values = choose_atoms(labels, None, 30, rng)
    weights, rows = rng.uniform(0.2, 1, 10), np.arange(10)
    return LabelledGraph(Laplacian(graph), 0.4, 0.1, basis, rows, values, weights, rows, rng)


@pytest.mark.parametrize("model", ["transductive", "folds", "operator", "features"])
def test_held_out_fields_equal_refitting_without_the_label(rng, monkeypatch, model):
    monkeypatch.setattr(labelled_graph, "_FEWEST_AVERAGED", 1)
    problem = weighted_problem(rng)
    features = FeatureModels(
        *fit_features(rng.normal(size=(30, 3)), None, 30, rng), problem.laplacian
    )
    monkeypatch.setattr(Regression, "usual_ridges", lambda self: [0.3])
    fit = {
        "operator": lambda problem: features.operator(problem, 0.3)[0],
        "features": lambda problem: features.plain(problem)[0],
    }.get(model, transductive.transductive)
    held = transductive._folds(problem) if model == "folds" else fit(problem).held_out()
    for i in range(10):
        rest = np.delete(np.arange(10), i)
        own = {"values": problem.values[rest], "weights": problem.weights[rest]}
        smaller = replace(problem, rows=rest, scored=np.arange(9), **own)
        refit = fit(smaller)
        field = refit.readout(refit.inputs(np.arange(30)))
        own = refit.readout.calibrated(held.outputs, held.means, held.averages, 1.0)
        np.testing.assert_allclose(own[i], field[i], atol=1e-8)
        np.testing.assert_allclose(held.means[i], refit.readout.mean, atol=1e-12)
        np.testing.assert_allclose(held.averages[i], field[10:].mean(axis=0), atol=1e-8)
