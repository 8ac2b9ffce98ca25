"""The solver is accurate on hard systems, or says that it is not."""

import numpy as np
import pytest

import kernelmean as km
from kernelmean.propagation.graph import solver
from tests.propagation.problems import (
    TALK,
)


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
