from itertools import product

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from kernelmean.core.errors import InputError
from kernelmean.kernels import (
    GaussianMixture,
    HiddenMarkovModel,
    LinearDynamicalSystem,
    Normal,
    ProbabilityProduct,
)
from tests.kernels.domains import assert_works_everywhere, gram

AXIS = np.linspace(-16, 16, 161)
GRID, CELL = np.dstack(np.meshgrid(AXIS, AXIS)).reshape(-1, 2), (AXIS[1] - AXIS[0]) ** 2


def covariance(rng, size):
    root = rng.normal(size=(size, size)) / 2
    return root @ root.T + 0.3 * np.eye(size)


def normal(rng, size=2):
    return Normal(rng.normal(size=size), covariance(rng, size))


def mixture(rng, count):
    covariances = [covariance(rng, 2) for _ in range(count)]
    return GaussianMixture(rng.dirichlet(np.ones(count)), rng.normal(size=(count, 2)), covariances)


def chain(rng, states, gaussian=False):
    emission = rng.dirichlet(np.ones(3), states)
    if gaussian:
        emission = [normal(rng, 1) for _ in range(states)]
    rows = rng.dirichlet(np.ones(states), states + 1)
    return HiddenMarkovModel(rows[0], rows[1:], emission)


def system(rng, states, outputs=2):
    return LinearDynamicalSystem(
        rng.normal(size=(states, states)) / 2,
        rng.normal(size=(outputs, states)),
        covariance(rng, states),
        covariance(rng, outputs),
        rng.normal(size=states),
        covariance(rng, states),
    )


def integrals(densities, rho=1):
    powers = np.array(densities) ** rho
    return powers @ powers.T * CELL


def density(mean, covariance, points=GRID):
    return multivariate_normal(mean, covariance).pdf(points)


def sequence_probability(model, emitted):
    """The sum over all paths; emitted[t][s] is the probability of observation t in state s."""
    total = 0
    for path in product(range(len(model.initial)), repeat=len(emitted)):
        weight = model.initial[path[0]] * np.prod(model.transition[path[:-1], path[1:]])
        total = total + weight * np.prod([emitted[t][s] for t, s in enumerate(path)], axis=0)
    return total


def test_works_everywhere(rng):
    for items in [
        [normal(rng, 3) for _ in range(40)],
        [normal(rng), *(mixture(rng, count) for count in (1, 2, 3))],
        [chain(rng, states) for states in (1, 2, 3, 2)],
        [chain(rng, states, gaussian=True) for states in (1, 2, 3, 2)],
        [system(rng, states) for states in (1, 2, 3, 2)],
    ]:
        assert_works_everywhere(ProbabilityProduct(), items)


@pytest.mark.parametrize("rho", [0.5, 1, 2])
def test_normals_match_integration(rho, rng):
    items = [normal(rng) for _ in range(4)]
    expected = integrals([density(item.mean, item.covariance) for item in items], rho)
    np.testing.assert_allclose(ProbabilityProduct(rho)(items), expected, rtol=1e-8)


def test_mixtures_match_integration(rng):
    items = [mixture(rng, count) for count in (1, 3, 2)]
    densities = [m.weights @ np.array(list(map(density, m.means, m.covariances))) for m in items]
    np.testing.assert_allclose(ProbabilityProduct()(items), integrals(densities), rtol=1e-8)


def test_hidden_markov_models_match_enumeration(rng):
    items, sequences = [chain(rng, s) for s in (1, 3, 2)], list(product(range(3), repeat=3))
    table = [[sequence_probability(m, m.emission.T[list(s)]) for s in sequences] for m in items]
    np.testing.assert_allclose(ProbabilityProduct(length=3)(items), gram(np.dot, table))


def test_gaussian_hidden_markov_models_match_integration(rng):
    items = [chain(rng, states, gaussian=True) for states in (1, 3, 2)]
    densities = [
        sequence_probability(
            m, [[density(e.mean, e.covariance, axis) for e in m.emission] for axis in GRID.T]
        )
        for m in items
    ]
    np.testing.assert_allclose(ProbabilityProduct(length=2)(items), integrals(densities), rtol=1e-8)


@pytest.mark.parametrize("rho", [0.5, 1])
def test_a_linear_system_is_the_normal_of_its_outputs(rho, rng):
    def outputs(s, length=4):
        """The outputs are a linear map of the first state and of the noises."""
        powers = [s.observation @ np.linalg.matrix_power(s.transition, t) for t in range(length)]
        gains = np.block([[powers[t - u] * (u <= t) for u in range(length)] for t in range(length)])
        sources = block_diag(s.initial_covariance, *[s.state_noise] * (length - 1))
        noise = block_diag(*[s.observation_noise] * length)
        return Normal(np.vstack(powers) @ s.initial_mean, gains @ sources @ gains.T + noise)

    items, kernel = [system(rng, states) for states in (1, 3, 2)], ProbabilityProduct(rho, 4)
    np.testing.assert_allclose(kernel(items), kernel(list(map(outputs, items))), rtol=1e-9)


def test_models_keep_copies_and_are_equal_by_value():
    mean = np.zeros(2)
    same = {Normal(mean, 2), Normal([0, 0], [2, 2]), Normal(mean, 2 * np.eye(2))}
    mean[0] = 1
    assert same == {Normal([0, 0], 2)} != {Normal(mean, 2)}
    assert LinearDynamicalSystem(0.5, 1) == LinearDynamicalSystem([[0.5]], [[1]], 1, 1, [0], 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Normal(0, 0), "not positive definite"),
        (lambda: Normal([0, 0], [[1, 2], [2, 1]]), "not positive definite"),
        (lambda: Normal([0, 0], [[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: Normal([0, 0], np.eye(3)), r"shape \(2, 2\)"),
        (lambda: Normal(np.nan, 1), "finite numbers"),
        (lambda: GaussianMixture([0.5, 0.4], [0, 1], [1, 1]), "add up to 0.9"),
        (lambda: GaussianMixture([0.5, 0.5], [0], [1, 1]), "each of the 2 weights"),
        (lambda: GaussianMixture([0.5, 0.5], [0, [1, 1]], [1, 1]), "mixes the dimensions"),
        (lambda: HiddenMarkovModel([1, 0], [[1, 1], [0, 0]], np.eye(2)), "transition .* each row"),
        (lambda: HiddenMarkovModel([1, 0], np.eye(2), [Normal(0, 1)]), "each of the 2 states"),
        (lambda: LinearDynamicalSystem(np.eye(2), np.eye(3)), "observation must have"),
        (lambda: ProbabilityProduct()([Normal(0, 1)], [Normal([0, 0], 1)]), "y is a density in 2"),
        (lambda: ProbabilityProduct()([Normal(0, 1)], [[1, 2]]), "row 0 of y is"),
        (lambda: ProbabilityProduct(0.5)([GaussianMixture([1], [0], [1])]), "no closed form"),
        (lambda: ProbabilityProduct()([Normal(np.zeros(100), 1e8)]), "too small"),
        (lambda: ProbabilityProduct(1, 40)([LinearDynamicalSystem(3, 1)]), "Lower length"),
        (lambda: ProbabilityProduct(1, 10**9)([LinearDynamicalSystem(0, 1)]), "up to 1,000"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
