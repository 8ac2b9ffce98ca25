"""The transductive model against its definition."""

import numpy as np
import pytest

import kernelmean as km
from tests.propagation.problems import (
    TALK,
    least_squares,
    planted,
    random_problem,
)


@pytest.mark.parametrize("outcomes", [2, 8, 19])
@pytest.mark.parametrize(("gamma", "prior"), [(0.7, 0), (30.0, 0.2), (1e-3, 5.0)])
def test_transductive_is_the_least_squares_solution(rng, gamma, prior, outcomes):
    graph, labels = random_problem(rng, outcomes=outcomes)
    result = km.propagate(graph, labels, **TALK | {"gamma": gamma, "prior": prior})
    expected = least_squares(graph, labels, gamma, gamma * prior)
    assert result.converged
    np.testing.assert_allclose(result.distributions.probabilities(), expected, atol=1e-9)


def test_bags_get_the_same_weights_as_classes(rng):
    graph, _ = random_problem(rng)
    bags = [rng.normal(size=(rng.integers(4, 9), 2)) for _ in range(10)]
    result = km.propagate(graph, km.Distributions.from_samples(bags), gamma=0.5, **TALK)
    weights = least_squares(graph, km.Distributions.from_classes(range(10)), 0.5)
    means = np.array([bag.mean(axis=0) for bag in bags])
    np.testing.assert_allclose(result.distributions.mean(), weights @ means, atol=1e-9)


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
