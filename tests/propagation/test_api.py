"""What `propagate` promises at its defaults."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from tests.propagation.problems import (
    MODELS,
    TALK,
    random_problem,
)


@pytest.mark.parametrize("options", [{}, TALK, {"prior": 0}, {"model": "incidence"}])
def test_unreachable_nodes_get_the_labelled_mean(options):
    graph = km.Hypergraph([["a", "b"], ["c", "d"]])
    labels = km.Distributions.from_counts([[1, 3]], index=["a"])
    result = km.propagate(graph, labels, **options)
    assert result.reachable.tolist() == [True, True, False, False]
    assert result.labelled.tolist() == [True, False, False, False]
    np.testing.assert_allclose(result.distributions.probabilities(), [[0.25, 0.75]] * 4)
    assert "2 nodes of 4" in result.notes[0]


def test_an_edge_of_weight_zero_is_no_path():
    graph = km.Hypergraph([[0, 1], [1, 2]], weights=[1, 0])
    result = km.propagate(graph, km.Distributions.from_classes(["x"]), **TALK)
    assert result.reachable.tolist() == [True, True, False]


def test_a_seed_gives_one_answer_for_any_threads_and_any_scale_of_weights(rng):
    graph, labels = random_problem(rng, 60, 30, outcomes=20)
    scaled = km.Hypergraph.from_incidence(graph.incidence, weights=graph.weights * 1e9)
    results = []
    for threads, own in [(1, graph), (3, graph), (1, scaled)]:
        with km.config(threads=threads):
            results.append(km.propagate(own, labels, rng=1).distributions.probabilities())
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_allclose(results[0], results[2], atol=1e-6)


@given(
    edges=st.lists(st.lists(st.integers(0, 7), max_size=5), max_size=6),
    classes=st.dictionaries(st.integers(0, 7), st.sampled_from("xyz"), min_size=1),
    model=st.sampled_from(MODELS),
    prior=st.sampled_from([None, 0]),
    levels=st.integers(1, 8),
)
def test_any_small_problem_gives_distributions(edges, classes, model, prior, levels):
    graph, labels = km.Hypergraph(edges, nodes=range(8)), km.Distributions.from_classes(classes)
    result = km.propagate(
        graph, labels, features=np.arange(8) % levels, model=model, prior=prior, rng=0
    )
    assert result.converged
    assert result.distributions.weights.min() > -1e-12
    np.testing.assert_allclose(result.distributions.weights.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": km.Distributions.from_classes(["x"], index=["zed"])}, "unknown node: 'zed'"),
        ({"labels": km.Distributions.from_classes(["x"], index=["3"])}, "differs from '3' in type"),
        ({"labels": {0: "x"}}, "must be a Distributions"),
        ({"graph": [[0, 1]]}, "must be a Hypergraph"),
        ({"gamma": 0}, "gamma"),
        ({"prior": -1}, "prior"),
        ({"model": "best"}, "model must be one of"),
        ({"model": "operator"}, "needs features"),
        ({"kernel": km.kernels.Linear()}, "kernel on features"),
        ({"features": np.ones((29, 2))}, "29 rows for 30 nodes"),
        ({"features": np.full((30, 2), np.nan)}, "NaN at row 0"),
    ],
)
def test_bad_input_is_named(rng, options, message):
    graph, labels = random_problem(rng)
    with pytest.raises(km.InputError, match=message):
        km.propagate(**{"graph": graph, "labels": labels} | options)


def test_predict_needs_features(rng):
    with pytest.raises(km.InputError, match="features="):
        km.propagate(*random_problem(rng)).predict([[1.0]])


def test_features_indexed_in_another_order_get_a_warning():
    graph = km.Hypergraph([["b", "a"], ["c", "a"]])
    labels = km.Distributions.from_classes({"a": 0, "b": 1})
    features = pd.DataFrame({"size": [1.0, 2, 3]}, index=["b", "a", "c"])
    km.propagate(graph, labels, features=features.loc[list(graph.nodes)])
    with pytest.warns(km.KernelMeanWarning, match="another order"):
        km.propagate(graph, labels, features=features)
