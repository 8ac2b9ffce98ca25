"""The mixture of models when the labels are few."""

import numpy as np
import pytest

import kernelmean as km
from tests.propagation.problems import (
    planted,
)


@pytest.mark.parametrize("classes", [2, 5])
def test_one_label_for_each_class_is_enough(rng, classes):
    graph, truth = planted(rng, 150, classes, purity=0.98)
    result = km.propagate(graph, km.Distributions.from_classes(truth[:classes]))
    assert np.mean(result.distributions.mode() == truth) > 0.95


def test_one_label_in_each_edge_is_no_evidence_against_the_edges():
    classes = [0] * 15 + [1] * 5
    graph = km.Hypergraph([range(g, 100, 20) for g in range(20)])
    result = km.propagate(graph, km.Distributions.from_classes(classes), rng=0)
    assert result.distributions.mode().tolist() == classes * 5


@pytest.mark.parametrize("seed", [12, 16, 18, 19])
def test_a_model_with_almost_no_held_out_error_can_be_stacked(seed):
    graph, truth = planted(np.random.default_rng(seed), 400, classes=4)
    result = km.propagate(graph, km.Distributions.from_classes(truth[:20]), rng=0)
    assert min(member.get("held_out_error", 1) for member in result.settings["members"]) < 1e-300
    assert np.mean(result.distributions.mode() == truth) > 0.95
