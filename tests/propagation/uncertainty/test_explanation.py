"""The labels and the edges behind a prediction."""

import json

import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean.embedding import weight_rows
from tests.propagation.problems import TALK, catalogue, labels_at, least_squares, random_problem


def test_label_weights_are_those_of_the_least_squares_solution(rng):
    graph, labels = random_problem(rng)
    found = km.propagate(graph, labels, gamma=0.5, **TALK).explain(20, count=3)
    row = least_squares(graph, km.Distributions.from_classes(range(10)), 0.5)[20]
    assert [own.node for own in found.labels] == np.argsort(-row)[:3].tolist()
    np.testing.assert_allclose([own.weight for own in found.labels], -np.sort(-row)[:3], atol=1e-8)


@pytest.mark.parametrize("bags", [False, True])
def test_edge_weights_follow_their_definition(rng, monkeypatch, bags):
    monkeypatch.setattr(weight_rows, "CHUNK_CELLS", 8)
    graph, labels = random_problem(rng)
    labels = km.Distributions.from_samples(rng.normal(size=(10, 4))) if bags else labels
    result = km.propagate(graph, labels, gamma=0.5, **TALK)
    members, mean = graph.incidence.toarray(), labels.probabilities().mean(axis=0)
    degree = (members @ (graph.weights * (members.sum(axis=0) > 1))).mean()
    field = least_squares(graph, labels, 0.5, 0.5 * 10 * degree) - mean
    direction = labels.kernel(labels.support) @ (result.distributions.probabilities()[11] - mean)
    others = members.T @ field - field[11]
    pulls = members[11] * graph.weights * (others @ direction) / members.sum(axis=0)
    found = {edge.name: edge.weight for edge in result.explain(11, count=99).edges}
    expected = pulls[list(found)] / np.abs(pulls).sum()
    np.testing.assert_allclose(list(found.values()), expected, atol=1e-5)
    assert np.abs(expected).sum() == pytest.approx(1)


def test_a_known_author_explains_a_book_and_a_new_one_does_not(rng):
    graph, truth, author = catalogue(rng)
    known = (np.arange(360) % 6 < 4) & (author > 0)
    result = km.propagate(graph, labels_at(known, truth), rng=0)
    unusual = np.argmax(np.abs(truth - truth.mean(axis=0)).sum(axis=1) * ~known * (author > 0))
    found = result.explain(unusual)
    assert (found.edges[0].name, found.edges[0].labelled) == (f"author {author[unusual]}", 4)
    assert {author[own.node] for own in found.labels[:4]} == {author[unusual]}
    assert result.explain(0).edges[0].name.startswith("genre")
    assert json.loads(json.dumps(found.to_dict()))["edges"][0]["others"] == 5


def test_edges_get_no_credit_for_what_the_features_predict(rng):
    x = rng.uniform(-1, 1, 200)
    table = pd.DataFrame({"shop": rng.integers(10, size=200)})
    labels = km.Distributions.from_classes(x[:120] > 0)
    result = km.propagate(km.Hypergraph.from_table(table, "shop"), labels, features=x, rng=0)
    found = result.explain(120 + int(x[120:].argmax()))
    assert found.feature_share > 0.8
    assert found.edges[0].name.startswith("shop: ")
    assert abs(found.edges[0].weight) < 0.2
    assert all(x[own.node] > 0.5 for own in found.labels)


def test_labelled_unreachable_and_unknown_nodes():
    graph = km.Hypergraph([["a", "b"], ["c", "d"]], nodes=list("abcde"))
    result = km.propagate(graph, km.Distributions.from_classes({"a": 1}))
    assert [(own.node, own.weight) for own in result.explain("a").labels] == [("a", 1)]
    for node in "ce":
        assert (result.explain(node).labels, result.explain(node).mean_share) == ((), 1)
    assert "edge 0 (1 of 1 others labelled): 100%" in repr(result.explain("b"))
    with pytest.raises(km.InputError, match="No node has the id 'z'"):
        result.explain("z")


def test_a_symmetric_node_gets_a_symmetric_explanation():
    labels = km.Distributions.from_classes({1: "x", 2: "x", 3: "y", 4: "y"})
    found = km.propagate(km.Hypergraph([[0, 1, 2], [0, 3, 4]]), labels, rng=0).explain(0)
    assert np.ptp([own.weight for own in found.labels]) < 1e-9
    assert found.edges[0].weight == found.edges[1].weight > 0


def test_a_label_of_a_common_class_still_supports_that_class():
    graph = km.Hypergraph(np.arange(40).reshape(10, 4).tolist())
    labels = km.Distributions.from_classes(np.arange(10) == 0, index=range(0, 40, 4))
    result = km.propagate(graph, labels, rng=0)
    assert result.distributions.probabilities()[7, 0] > 0.9
    assert result.explain(7).edges[0].weight > 0
