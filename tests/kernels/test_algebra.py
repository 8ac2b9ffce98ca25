"""The base class, its algebra, and the kernels for anything."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import kernelmean as km
from kernelmean import kernels
from kernelmean.data.equality import equality_codes


class Overlap(kernels.Kernel):
    def evaluate(self, a, b):
        return len(set(a) & set(b))


def test_a_subclass_with_one_method_works_everywhere():
    x, y = ["ab", "abc"] * 10, ["cd", "d"] * 10
    np.testing.assert_array_equal(Overlap()(x[:2], y[:2]), [[0, 0], [1, 0]])
    kernels.check_kernel(Overlap(), x + y)
    assert km.mmd(x, y, Overlap()) == pytest.approx(3**0.5)
    assert (km.embed(x, Overlap()) - km.embed(y, Overlap())).norm() == pytest.approx(3**0.5)
    assert km.two_sample_test(x, y, Overlap(), rng=0).reject


def test_sums_products_and_multiples(rng):
    z, a, b = rng.normal(size=(20, 2)), kernels.Gaussian(), kernels.Polynomial()
    first, second = a.fit(z)(z), b(z)
    cases = [
        (a + b, first + second),
        (a * b, first * second),
        (np.float64(2) * a + b * 3, 2 * first + 3 * second),
        (2.0 * b + kernels.Delta(), 2 * second + np.eye(20)),
        (kernels.Normalized(b), second / np.sqrt(np.outer(np.diag(second), np.diag(second)))),
    ]
    for kernel, expected in cases:
        np.testing.assert_allclose(kernel.fit(z)(z), expected)
        kernels.check_kernel(kernel, z)


def test_bounds_follow_the_algebra():
    cosine = kernels.Normalized(kernels.Linear())
    assert (2 * kernels.Gaussian() + cosine).bounds == (-1, 3)
    assert (cosine * (3 * kernels.Delta())).bounds == (-3, 3)
    assert (cosine + kernels.Linear()).bounds is None


@pytest.mark.parametrize("base", [kernels.Linear(), kernels.Function(np.dot)])
def test_normalising_a_zero_vector_gives_no_nan(base):
    z = [[0, 0], [0, 0], [3, 4]]
    np.testing.assert_allclose(kernels.Normalized(base)(z), [[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    kernels.check_kernel(kernels.Normalized(base), z)


def test_kernels_are_immutable_values():
    kernel = kernels.Gaussian()
    assert kernel.fit([0, 2]) == kernels.Gaussian(2) != kernels.Laplace(2)
    assert kernel.bandwidth is None
    assert pickle.loads(pickle.dumps(kernel + kernel)) == kernel + kernel
    assert repr(2 * kernel) == "2.0 * Gaussian(bandwidth=None)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        kernel.bandwidth = 1


@pytest.mark.parametrize(
    "sample",
    [
        ["a", "b", "a"],
        [[1, 2], [2, 1], [1, 2]],
        [0.0, 1.0, -0.0],
        [{1, 2}, (1, 2), {2, 1}],
        [1, "1", 1],
        pd.DataFrame({"u": [np.nan, 1, np.nan], "v": ["a", "a", "a"]}),
    ],
)
def test_delta_is_equality(sample):
    np.testing.assert_array_equal(kernels.Delta()(sample), [[1, 0, 1], [0, 1, 0], [1, 0, 1]])


@given(st.integers(0, 999), st.integers(1, 6))
def test_equality_codes_match_comparing_every_pair(seed, width):
    z = np.random.default_rng(seed).integers(2, size=(25, width))
    codes = equality_codes(z)
    np.testing.assert_array_equal(codes[:, None] == codes, (z[:, None] == z).all(axis=2))


def test_precomputed_takes_row_indices(rng):
    z, base = rng.normal(size=30), kernels.Gaussian(1.0)
    found = km.mmd(range(10), range(10, 30), kernels.Precomputed(base(z)))
    assert found == pytest.approx(km.mmd(z[:10], z[10:], base))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: -1 * kernels.Linear(), "multiplier"),
        (lambda: km.mmd([1], [2], kernels.Linear), "instance"),
        (lambda: km.mmd([1], [2], "rbf"), "must be a kernel"),
        (lambda: kernels.Precomputed(np.ones((2, 3))), "square"),
        (lambda: kernels.Precomputed([[1, 0], [1, 1]]), "symmetric"),
        (lambda: kernels.Precomputed([[0, 1], [1, 0]]), "distances"),
        (lambda: kernels.Precomputed(np.eye(2))([0, -1]), "row 1 of x is -1"),
        (lambda: kernels.check_kernel(kernels.Function(lambda a, b: a), [1, 2]), "symmetric"),
        (lambda: kernels.check_kernel(kernels.Function(max), [1, 2]), "semidefinite"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(km.InputError, match=message):
        make()


def test_check_kernel_catches_a_route_that_disagrees():
    class Mistaken(kernels.Polynomial):
        def features(self, items):
            return items

    with pytest.raises(km.InputError, match="match its Gram matrix"):
        kernels.check_kernel(Mistaken(), [1.0, 2.0, 3.0])


def test_check_kernel_holds_a_fast_route_to_evaluate():
    class Mistaken(kernels.Kernel):
        def evaluate(self, a, b):
            return a * b + 1

        def tile(self, a, b):
            return np.outer(a, b)

    with pytest.raises(km.InputError, match="evaluate matches"):
        kernels.check_kernel(Mistaken(), [1.0, 2.0, 3.0])


def test_what_a_function_or_a_matrix_may_hold():
    column = np.array([[1.0], [2.0], [3.0]])
    np.testing.assert_array_equal(kernels.Function(np.multiply)(column), column @ column.T)
    for wrong in np.multiply, lambda a, b: None:
        with pytest.raises(km.InputError, match="one real number"):
            kernels.Function(wrong)(np.eye(2))
    assert kernels.Precomputed(sparse.eye_array(2)) == kernels.Precomputed(np.eye(2))
    with pytest.raises(km.InputError, match="matrix of numbers"):
        kernels.Precomputed([[1, 0], [1]])


def test_a_list_of_kernels_can_be_summed():
    assert sum([kernels.Linear(), kernels.Delta()]) == kernels.Linear() + kernels.Delta()


def test_an_evaluate_that_would_be_ignored_is_refused():
    with pytest.raises(TypeError, match="Subclass Kernel"):
        type("Mine", (kernels.Gaussian,), {"evaluate": lambda self, a, b: 1.0})
