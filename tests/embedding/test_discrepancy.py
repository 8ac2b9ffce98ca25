import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from kernelmean import kernels

KERNELS = [kernels.Gaussian(1.0), kernels.Energy(), kernels.Linear(), kernels.Polynomial(3)]


@given(st.sampled_from(KERNELS), st.integers(2, 30), st.integers(2, 30), st.integers(0, 99))
def test_both_statistics_equal_their_definitions(kernel, n, m, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(n, 2)), rng.normal(1, size=(m, 2))
    xx, yy, across = kernel(x), kernel(y), 2 * kernel(x, y).mean()
    assert km.mmd(x, y, kernel) ** 2 == pytest.approx(xx.mean() + yy.mean() - across)
    within = sum(gram[~np.eye(len(gram), dtype=bool)].mean() for gram in (xx, yy))
    assert km.unbiased_mmd_squared(x, y, kernel) == pytest.approx(within - across)


@pytest.mark.parametrize(
    ("x", "y", "kernel", "biased", "unbiased"),
    [
        ([0, 0], [3, 3], kernels.Linear(), 3, 9),
        ([0, 1], [0, 1], kernels.Gaussian(1.0), 0, -0.393469),
        ([0, 1, 2, 3, 4], [1, 2, 6], kernels.Linear(), 1, -11 / 6),
    ],
)
def test_known_values(x, y, kernel, biased, unbiased):
    assert km.mmd(x, y, kernel) == pytest.approx(biased, abs=1e-9)
    assert km.unbiased_mmd_squared(x, y, kernel) == pytest.approx(unbiased, abs=1e-6)


@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.Energy(), 2 * kernels.Linear()])
@pytest.mark.parametrize("estimate", [km.mmd, km.unbiased_mmd_squared])
def test_a_large_offset_does_not_cancel(estimate, kernel, rng):
    x, y = rng.integers(9, size=(2, 50, 2)) + np.array([0, 1])[:, None, None]
    assert estimate(x + 1e12, y + 1e12, kernel) == pytest.approx(estimate(x, y, kernel), rel=1e-9)


def test_one_column_is_the_same_in_any_container():
    expected = km.mmd([1.0, 2.0], [2.0, 5.0])
    for y in (np.array([[2], [5]]), pd.Series([2, 5]), (v for v in (2, 5)), range(2, 6, 3)):
        assert km.mmd((1, 2), y) == expected


def test_an_embedding_is_a_function_and_a_vector(rng):
    x, y, new = rng.normal(size=(3, 15, 2))
    kernel, weights = kernels.Laplace(2.0), rng.normal(size=15)
    mu, nu = km.embed(x, kernel), km.embed(y, kernel, weights=weights)
    np.testing.assert_allclose(mu(new), kernel(new, x).mean(axis=1))
    np.testing.assert_allclose((2 * mu - nu / 4)(new), 2 * mu(new) - kernel(new, y) @ weights / 4)
    assert mu.inner(nu) == pytest.approx(mu(y) @ weights)
    assert nu.norm() == pytest.approx(nu.inner(nu) ** 0.5)
    assert (mu - km.embed(y, kernel)).norm() == pytest.approx(km.mmd(x, y, kernel))


def test_an_embedding_keeps_its_own_copy_of_the_points():
    x = np.array([1.0, 3.0])
    mu = km.embed(x, kernels.Linear())
    x[:] = 0
    assert mu([1.0]) == pytest.approx([2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: km.embed([0, 1]) - km.embed([0, 2]), "different kernels"),
        (lambda: km.embed([0, 1]).inner(km.embed([0, 2])), "different kernels"),
        (lambda: km.embed([0, 1], weights=[1]), r"shape \(1,\), for 2 rows"),
        (lambda: km.embed([0, 1], weights=[1, np.nan]), "not finite at row 1"),
        (lambda: km.mmd([], [1]), "x is empty"),
        (lambda: km.mmd("abc", [1]), "ordered collection"),
        (lambda: km.mmd([1j], [1]), "complex"),
        (lambda: km.mmd(np.ones((2, 3)), np.ones((2, 4))), "x has 3 columns but y has 4"),
        (lambda: km.mmd([[1, 2]], [[1, 2], [3, np.nan]]), "y has a NaN at row 1, column 1"),
        (lambda: km.mmd([1, -np.inf], [1]), "x has an infinity at row 1, column 0"),
        (lambda: km.mmd(np.ma.masked_equal([1, 9], 9), [1]), "x has a NaN at row 1"),
        (lambda: km.unbiased_mmd_squared([1], [1, 2]), "x has 1 and y has 2"),
        (lambda: km.mmd([0, 2000], [0, 1], kernels.Exponential()), "robust_mmd"),
        (lambda: km.unbiased_mmd_squared([0, 1e200], [0, 1], kernels.Linear()), "robust_mmd"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(km.InputError, match=message):
        call()


def test_embeddings_can_be_summed():
    total = sum(km.embed([value], kernels.Linear()) for value in (1, 2, 4))
    assert total([1.0]) == pytest.approx([7])


@pytest.mark.parametrize(
    "estimate",
    [
        km.mmd,
        km.unbiased_mmd_squared,
        km.monk_mmd,
        km.robust_mmd,
        lambda x, y, kernel: (km.embed(x, kernel) - km.embed(y, kernel)).norm(),
    ],
)
def test_a_distance_is_not_taken_for_a_kernel(estimate):
    with pytest.raises(km.InputError, match="not positive semidefinite"):
        estimate(np.arange(9), np.arange(9) + 5, kernels.Function(lambda a, b: abs(a - b)))


def test_rounding_below_zero_is_not_refused(rng):
    for x in rng.normal(size=(12, 7)):
        assert km.mmd(x, x[::-1], kernels.Function(lambda a, b: -abs(a - b))) < 1e-7
