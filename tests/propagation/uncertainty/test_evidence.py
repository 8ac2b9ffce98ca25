"""The effective number of labels behind each node."""

import numpy as np
import pytest

import kernelmean as km
from kernelmean.propagation.uncertainty import evidence
from tests.propagation.problems import TALK, random_problem


def slow(graph, known):
    members = graph.incidence.toarray()
    step = (members * graph.weights / np.maximum(members.sum(axis=0) - 1, 1)) @ members.T
    np.fill_diagonal(step, 0)
    step /= step.sum(axis=1, keepdims=True)
    share = np.linalg.solve(2 * np.eye(len(step)) - step, step @ known)
    return np.minimum(known + share / (step**2).sum(axis=1), known.sum())


def test_evidence_follows_its_definition_and_its_sketch_is_close(rng, monkeypatch):
    graph, labels = random_problem(rng, nodes=200, labelled=50)
    expected = slow(graph, np.arange(200) < 50)
    np.testing.assert_allclose(km.propagate(graph, labels, **TALK).evidence, expected, atol=1e-9)
    monkeypatch.setattr(evidence, "_WORK", 1)
    sketched = km.propagate(graph, labels, **TALK).evidence
    assert 1e-9 < np.abs(sketched / expected - 1)[expected > 1e-6].mean() < 0.05


@pytest.mark.parametrize("copies", [1, 3])
def test_evidence_counts_the_labels_in_a_nodes_group(copies):
    groups = [range(30), range(30, 60), range(60, 63)] * copies
    known = [0, *range(30, 50)]
    labels = km.Distributions.from_classes(np.arange(21) % 2, index=known)
    found = km.propagate(km.Hypergraph(groups, nodes=range(64)), labels, **TALK).evidence
    np.testing.assert_allclose(found[[29, 59, 60, 63, 0, 30]], [1, 20, 0, 0, 1, 20], rtol=0.02)


def test_evidence_falls_with_distance_from_the_labels():
    graph = km.Hypergraph([range(6), *([i, i + 1] for i in range(5, 20))])
    found = km.propagate(graph, km.Distributions.from_classes(list("ababa")), **TALK).evidence
    assert np.all(np.diff(found[5:]) < 0)


def test_one_large_label_does_not_change_the_evidence_elsewhere(rng):
    counts = rng.multinomial([10_000] + [2] * 59, rng.dirichlet([3, 3], 60))
    graph = km.Hypergraph([[0, 60], range(1, 57), [57, 58, 59, 61]])
    found = km.propagate(graph, km.Distributions.from_counts(counts), rng=0).evidence
    np.testing.assert_allclose(found[60:], [2 / 3, 18 / 7])
