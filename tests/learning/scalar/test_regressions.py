import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from kernelmean import kernels
from kernelmean.data.sample import as_sample
from kernelmean.learning.ridge import KernelRidge
from kernelmean.learning.scalar import length_scales
from kernelmean.learning.scalar.encoding import Encoding
from kernelmean.learning.scalar.fitting import training_rows

K = kernels.Matern(1.5)


def gaussian_process(gram, prior, train, query, y, noise):
    """The mean and the variance over the noise, for a process with a flat prior on its constant."""
    system = np.ones((len(train) + 1, len(train) + 1))
    system[:-1, :-1], system[-1, -1] = gram[np.ix_(train, train)] + noise * np.eye(len(train)), 0
    right = np.append(gram[train, query], 1)
    solution = np.linalg.solve(system, right)
    return solution[:-1] @ y[train], 1 + (prior[query] - solution @ right) / noise


@pytest.mark.parametrize("landmarks", [20, 8])
def test_residuals_and_variances_are_those_of_a_gaussian_process(rng, landmarks):
    x, y, rows = rng.normal(size=(25, 2)), rng.normal(size=25), np.arange(20)
    solver = KernelRidge(K, x[:20], True, landmarks, rng)
    z = solver.inputs.landmarks
    # The features are measured from the first landmark, and projected on the span of the others.
    moved = K(np.r_[z, x]) - K(np.r_[z, x], z[:1]) - K(z[:1], np.r_[z, x]) + 1
    gram, across = moved[len(z) :, len(z) :], moved[len(z) :, 1 : len(z)]
    prior = gram.diagonal()
    gram = across @ np.linalg.solve(moved[1 : len(z), 1 : len(z)], across.T)

    left = np.array([gaussian_process(gram, prior, np.delete(rows, i), i, y, 0.3) for i in rows])
    residuals, variances = solver.left_out(y[:20, None], 0.3, rows)
    assert_allclose(residuals[:, 0], y[:20] - left[:, 0])
    assert_allclose(variances, left[:, 1])
    new = [gaussian_process(gram, prior, rows, i, y, 0.3)[1] for i in range(20, 25)]
    assert_allclose(solver.variances(x[20:], 0.3), new)
    missed = (prior - gram.diagonal())[:20].mean()
    assert solver.missed_variance() == pytest.approx(missed, abs=1e-9)


def test_the_objective_is_the_log_posterior_and_has_its_gradient(rng):
    blocks = [(rng.normal(size=(size, 3)), rng.normal(size=size)) for size in (9, 11)]
    groups = np.array([0, 1, 1])

    def slow(logs):
        grams = [length_scales.KERNEL(x * np.exp(logs[groups])) + 1 for x, _ in blocks]
        pairs = [
            (gram + np.exp(logs[-1]) * np.eye(len(y)), y)
            for gram, (_, y) in zip(grams, blocks, strict=True)
        ]
        variance = sum(y @ np.linalg.solve(c, y) for c, y in pairs) / 20
        likelihood = sum(multivariate_normal.logpdf(y, cov=variance * c) for c, y in pairs)
        prior = 2 * logs[:2].var() / 1.5**2 + (logs[:2].mean() + np.log(2)) ** 2
        return (prior / 2 - likelihood) * 10 / 20

    a, b = rng.normal(size=(2, 3))
    (at_a, gradient), (at_b, _) = (length_scales.objective(t, blocks, groups) for t in (a, b))
    assert at_a - at_b == pytest.approx(slow(a) - slow(b))
    assert_allclose(gradient, approx_fprime(a, slow), atol=1e-5)


def test_an_irrelevant_column_gets_a_small_weight(rng):
    x = rng.normal(size=(100, 2))
    y = np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=100)
    weights, _ = length_scales.learn_weights(x, np.arange(2), y, rng)
    assert weights[0] > 10 * weights[1]


def test_a_row_is_encoded_alike_in_any_table():
    table = pd.DataFrame({"kind": ["b", "c", "c", None], "size": [1, np.nan, 5, 90], "same": 1})
    encoding = Encoding.fit(as_sample(table, "x"))
    matrix = encoding(as_sample(table, "x"))
    assert_array_equal(encoding.groups, [0, 0, 1, 2, 3])
    assert_allclose(np.bincount(encoding.groups, matrix.var(axis=0)), 1)
    later = pd.DataFrame({"size": [5, 90], "kind": ["c", "a"]})
    assert_array_equal(encoding(as_sample(later, "x")), matrix[2:])


def test_only_rare_inputs_with_one_output_are_merged():
    x = np.r_[np.arange(30.0).repeat(2), [40] * 3, [50] * 11]
    y = np.r_[x[:60], 1, 1, 2, [3] * 11]
    assert sorted(x[training_rows(K, x, y)]) == [*range(30), *[40] * 3, *[50] * 11]
    assert len(training_rows(K, x[:10], y[:10])) == 10
    assert len(training_rows(kernels.Delta(), x, y)) == len(x)


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_common_outputs_are_merged_only_if_chance_cannot_explain_them(rng, rate):
    x, events = np.arange(100.0).repeat(5), rng.random(500) < rate
    for y in events * 1.0, events * rng.lognormal(size=500):
        assert len(training_rows(K, x, y)) == 500
    assert len(training_rows(K, x, events[:100].repeat(5) * 1.0)) == 100
