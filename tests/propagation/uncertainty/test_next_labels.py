"""The choice of nodes to label, against greedy selection with the whole covariance matrix."""

import numpy as np
import pytest

import kernelmean as km
from kernelmean.propagation.uncertainty import next_labels
from tests.propagation.problems import TALK, random_problem, smoothness_rows


def test_each_choice_is_nearly_the_greedy_one(rng, monkeypatch):
    monkeypatch.setattr(next_labels, "_JITTER", 0)
    graph, labels = random_problem(rng, nodes=80)
    chosen = km.propagate(graph, labels, **TALK | {"gamma": 0.3, "prior": 0.1}, rng=0).label_next(
        20
    )
    smoothness, anchor = smoothness_rows(graph), 5 * 0.3 * 0.1 + (np.arange(80) < 10)
    for i, node in enumerate(chosen):
        covariance = np.linalg.inv(np.diag(anchor) + 0.3 * smoothness.T @ smoothness)
        gains = covariance[10:].sum(axis=0) ** 2 / (covariance.diagonal() + 5)
        gains[[*range(10), *chosen[:i]]] = 0
        assert gains[node] > 0.93 * gains.max()
        anchor[node] += 1


@pytest.mark.parametrize("options", [{"rng": 0}, TALK | {"rng": 0}])
def test_each_large_group_without_labels_gets_one_before_any_gets_two(options):
    groups = [range(40), range(40, 70), range(70, 95), range(95, 115)]
    graph = km.Hypergraph(groups, nodes=range(120))
    result = km.propagate(graph, km.Distributions.from_classes(np.arange(20) % 2), **options)
    chosen = result.label_next(500)
    assert sorted(np.digitize(chosen[:3], [40, 70, 95, 115])) == [1, 2, 3]
    assert sorted(chosen) == list(range(20, 120))


def test_nothing_is_left_to_label():
    result = km.propagate(km.Hypergraph([[0, 1]]), km.Distributions.from_classes(["a", "b"]))
    assert result.label_next(3) == []
    with pytest.raises(km.InputError, match="count must be"):
        result.label_next(0)
