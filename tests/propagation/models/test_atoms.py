"""The approximations that save memory when outcomes or labels are many."""

import numpy as np

import kernelmean as km
from kernelmean.propagation.models import atoms
from tests.propagation.problems import (
    planted,
)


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
