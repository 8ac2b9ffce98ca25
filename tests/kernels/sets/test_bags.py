import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kernelmean as km
from kernelmean import kernels
from kernelmean.kernels import GaussianMeanMap, MeanMap
from kernelmean.kernels.sets import bags


def vectors(rng, size):
    return rng.normal(size=(size, 2)) + rng.normal()


def words(rng, size):
    return ["".join(rng.choice(list("ab"), 4)) for _ in range(size)]


def table(rng, size):
    return pd.DataFrame({"v": rng.normal(size=size), "c": rng.choice(list("xyz"), size)})


CASES = [
    (kernels.Gaussian(), vectors),
    (kernels.Energy(), vectors),
    (kernels.Polynomial(), vectors),
    (kernels.Delta(), words),
    (kernels.Function(lambda a, b: float(a[0] == b[0])), words),
    (kernels.Table(), table),
    (MeanMap(kernels.Gaussian()), lambda rng, size: [vectors(rng, 2) for _ in range(size)]),
]


@pytest.mark.parametrize(("base", "make"), CASES)
def test_both_kernels_equal_their_definitions(rng, base, make):
    sample = [make(rng, size) for size in (1, 4, 2, 7, 3, 3)]
    kernel = GaussianMeanMap(base).fit(sample)
    inner = np.array([[kernel.base(a, b).mean() for b in sample] for a in sample])
    squares = np.add.outer(np.diag(inner), np.diag(inner)) - 2 * inner
    assert_allclose(MeanMap(base).fit(sample)(sample), inner, atol=1e-12)
    assert_allclose(kernel(sample), np.exp(-squares / 2 / kernel.bandwidth**2), atol=1e-10)
    assert kernel.bandwidth == pytest.approx(np.median(np.sqrt(squares[squares > 1e-12])))
    kernels.check_kernel(MeanMap(base), sample)
    kernels.check_kernel(kernel, sample)


@pytest.mark.parametrize("shape", [(5, 3), (5, 3, 2), (3, 2500)])
def test_arrays_are_bags(rng, shape):
    sample, base = rng.normal(size=shape), kernels.Gaussian(1.0)
    expected = [[km.embed(a, base).inner(km.embed(b, base)) for b in sample] for a in sample]
    assert_allclose(MeanMap(base)(sample), expected)
    assert_allclose(MeanMap(base).diagonal(sample), np.diag(expected))


def test_the_mmd_of_bags_is_that_of_their_points(rng):
    x, y, base = rng.normal(size=(6, 4)), rng.normal(size=(5, 7)), kernels.Gaussian(1.0)
    assert km.mmd(x, y, MeanMap(base)) == pytest.approx(km.mmd(x.ravel(), y.ravel(), base))
    kernel = GaussianMeanMap(kernels.Linear())
    assert km.mmd(x + 1e8, y + 1e8, kernel) == pytest.approx(km.mmd(x, y, kernel), rel=1e-5)


@pytest.mark.parametrize(("base", "make"), [CASES[0], CASES[3]])
def test_fitting_ignores_order(rng, monkeypatch, base, make):
    monkeypatch.setattr(bags, "_FIT_POINTS", 1)
    sample = [make(rng, size) for size in rng.integers(5, 12, 50)]
    shuffled = [sample[i][::-1] for i in rng.permutation(50)]
    first, second = (GaussianMeanMap(base).fit(s).bandwidth for s in (sample, shuffled))
    assert first == pytest.approx(second, rel=1e-9)


def test_equal_bags_get_a_bandwidth():
    sample = [[0.1, 0.7, 0.3], [0.7, 0.3, 0.1], [0.3, 0.1, 0.7] * 3]
    assert_allclose(GaussianMeanMap(kernels.Gaussian()).fit(sample)(sample), 1)


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ([[1.0], []], "bag 1 of x is empty"),
        ([1.0, 2.0], "single numbers"),
        ([pd.Series([1.0]), pd.Series([1, np.nan])], "Bag 1 .* NaN"),
        ([np.ones((2, 2)), np.ones((3, 3))], "3 values"),
        ([["a"], ["b"]], "needs rows of numbers"),
    ],
)
def test_bad_bags_are_named(sample, message):
    with pytest.raises(km.InputError, match=message):
        MeanMap(kernels.Gaussian(1.0))(sample)
