"""What `propagate` promises at its defaults."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from tests.propagation.problems import TALK, planted, random_problem

MODELS = ["auto", "transductive", "operator", "smoothed", "incidence"]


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


@pytest.mark.parametrize("classes", [2, 5])
def test_one_label_for_each_class_is_enough(rng, classes):
    graph, truth = planted(rng, 150, classes, purity=0.98)
    result = km.propagate(graph, km.Distributions.from_classes(truth[:classes]))
    assert np.mean(result.distributions.mode() == truth) > 0.95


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


@pytest.mark.parametrize("kind", ["classes", "histograms", "bags"])
def test_edges_without_signal_cost_little_and_evaluation_says_so(rng, kind):
    graph, _ = planted(rng, 200, purity=0)
    labels = {
        "classes": km.Distributions.from_classes(rng.integers(40, size=150)),
        "histograms": km.Distributions.from_counts(rng.dirichlet(np.ones(4), 150)),
        "bags": km.Distributions.from_samples(rng.normal(size=(60, 3))),
    }[kind]
    evaluation = km.propagate(graph, labels, evaluate=True, rng=0).evaluation
    assert not evaluation.informative
    assert evaluation.improvement > -0.02


def test_evaluation_equals_propagating_without_the_hidden_label(rng):
    graph, _ = random_problem(rng)
    labels = km.Distributions.from_samples(rng.normal(size=(5, 8, 2)), index=[0, 1, 2, 28, 29])
    errors = []
    for i, node in enumerate(labels.index):
        rest = km.propagate(graph, labels[np.arange(5) != i])
        guesses = rest.distributions[node], rest.labelled_mean[0]
        errors.append([(guess - labels[i]).norm() ** 2 for guess in guesses])
    found = km.propagate(graph, labels, evaluate=True, rng=0).evaluation
    np.testing.assert_allclose([found.error, found.baseline_error], np.mean(errors, 0), rtol=1e-5)
    assert found.accuracy is None


def test_robust_weights_single_out_spam(rng):
    graph, truth = planted(rng)
    clean = np.array([[5, 3, 2], [3, 5, 2], [3, 3, 4]])[truth] / 10
    given = np.array([rng.dirichlet(200 * row) for row in clean[:100]])
    given[:25] = np.eye(3)[rng.integers(3, size=25)]
    labels = km.Distributions.from_counts(given)
    plain, robust = (
        km.propagate(graph, labels, model="transductive", calibrate=False, robust=flag)
        for flag in (False, True)
    )
    assert set(np.argsort(robust.label_weights)[:25]) == set(range(25))
    assert np.all(plain.label_weights == 1)
    errors = [((r.distributions.probabilities() - clean) ** 2).sum() for r in (robust, plain)]
    assert errors[0] < 0.7 * errors[1]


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


def test_a_smooth_field_is_recovered_far_from_its_few_labels(rng):
    x = rng.random((1000, 2))
    truth = np.exp(-((np.arange(5) - 2 - np.sin(5 * x[:, :1]) - np.cos(4 * x[:, 1:])) ** 2) / 2)
    truth /= truth.sum(axis=1, keepdims=True)
    labels = km.Distributions.from_counts(truth[:30])
    result = km.propagate(km.Hypergraph.from_neighbors(x, 6), labels, rng=0)
    error = ((result.distributions.probabilities() - truth) ** 2).sum()
    assert error < 0.2 * ((truth[:30].mean(axis=0) - truth) ** 2).sum()


def test_features_indexed_in_another_order_get_a_warning():
    graph = km.Hypergraph([["b", "a"], ["c", "a"]])
    labels = km.Distributions.from_classes({"a": 0, "b": 1})
    features = pd.DataFrame({"size": [1.0, 2, 3]}, index=["b", "a", "c"])
    km.propagate(graph, labels, features=features.loc[list(graph.nodes)])
    with pytest.warns(km.KernelMeanWarning, match="another order"):
        km.propagate(graph, labels, features=features)


@pytest.mark.parametrize("kernel", [km.kernels.Gaussian(), km.kernels.Linear()])
def test_an_approximate_kernel_on_features_is_noted(kernel, monkeypatch, rng):
    graph, labels = km.Hypergraph([range(30)]), km.Distributions.from_classes([0, 1])
    options = {"features": rng.normal(size=(30, 40)), "kernel": kernel, "model": "operator"}
    assert not km.propagate(graph, labels, **options).notes
    monkeypatch.setattr("kernelmean.propagation.models.kernel_rows.MOST_EXACT", 20)
    monkeypatch.setattr("kernelmean.propagation.models.kernel_rows.LANDMARKS", 10)
    assert "cut to 10 dimensions" in km.propagate(graph, labels, **options).notes[0]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("new", [1, 3, 200])
def test_unlabelled_nodes_that_all_share_one_edge_get_its_class(model, new):
    group = np.concatenate([np.repeat(np.arange(12), 5), np.zeros(new, int)])
    graph = km.Hypergraph([np.flatnonzero(group == g) for g in range(12)])
    labels = km.Distributions.from_classes(group[:60] % 3)
    features = np.eye(3)[group % 3] if model in ("operator", "smoothed") else None
    result = km.propagate(graph, labels, model=model, features=features, rng=0)
    assert result.distributions.probabilities()[60:, 0].min() > 0.9


def test_one_label_in_each_edge_is_no_evidence_against_the_edges():
    classes = [0] * 15 + [1] * 5
    graph = km.Hypergraph([range(g, 100, 20) for g in range(20)])
    result = km.propagate(graph, km.Distributions.from_classes(classes), rng=0)
    assert result.distributions.mode().tolist() == classes * 5
