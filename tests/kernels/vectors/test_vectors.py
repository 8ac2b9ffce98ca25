import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.gaussian_process.kernels import Matern

import kernelmean as km
from kernelmean import kernels
from kernelmean.core.compiled.jit import exp

norm = np.linalg.norm
DEFINITIONS = [
    (kernels.Gaussian(1.7), lambda a, b: math.exp(-(norm(a - b) ** 2) / (2 * 1.7**2))),
    (kernels.Laplace(1.7), lambda a, b: math.exp(-norm(a - b) / 1.7)),
    (kernels.InverseMultiquadric(1.7), lambda a, b: (1 + (norm(a - b) / 1.7) ** 2) ** -0.5),
    (kernels.Matern(1.7, nu=0.5), lambda a, b: Matern(1.7, nu=0.5)([a], [b]).item()),
    (kernels.Matern(1.7), lambda a, b: Matern(1.7, nu=1.5)([a], [b]).item()),
    (kernels.Matern(1.7, nu=2.5), lambda a, b: Matern(1.7, nu=2.5)([a], [b]).item()),
    (kernels.Energy(), lambda a, b: (norm(a) + norm(b) - norm(a - b)) / 2),
    (kernels.Linear(), np.dot),
    (kernels.Polynomial(), lambda a, b: (a @ b + 1) ** 2),
    (kernels.Polynomial(3, 0.5), lambda a, b: (a @ b + 0.5) ** 3),
    (kernels.Exponential(0.3), lambda a, b: math.exp(0.3 * a @ b)),
]


@pytest.mark.parametrize("width", [1, 5, 40])
@pytest.mark.parametrize(
    ("kernel", "definition"), DEFINITIONS, ids=[repr(k) for k, _ in DEFINITIONS]
)
def test_equals_its_definition(kernel, definition, width, rng):
    z = rng.normal(size=(12, width)) / width**0.5
    z[1], z[2] = z[0], z[0] + 1e-7
    expected = [[definition(a, b) for b in z] for a in z]
    np.testing.assert_allclose(kernel(z), expected, rtol=1e-11, atol=1e-14)
    kernels.check_kernel(kernel, z)


@given(st.floats(-689, 700))
def test_the_compiled_exponential_is_accurate(x):
    assert exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)


def test_the_compiled_exponential_keeps_special_values():
    assert (exp(0.0), exp(-1e4), exp(-math.inf)) == (1, 0, 0)
    assert math.isnan(exp(math.nan))


@pytest.mark.parametrize("width", [1, 40])
@pytest.mark.parametrize(("start", "dtype"), [(1.7e9, float), (10_000, np.float32)])
def test_large_offsets_lose_nothing(start, dtype, width, rng):
    z = rng.normal(size=(30, width)).astype(dtype)
    z[:2] = start
    z[1, 0] += 1
    for sample in (z[:2], z):
        assert kernels.Gaussian(1.0)(sample)[0, 1] == pytest.approx(math.exp(-0.5), rel=1e-12)


@pytest.mark.parametrize(
    "kernel", [kernels.Gaussian(200.0), kernels.Linear(), kernels.Polynomial()]
)
@pytest.mark.parametrize(("far", "dtype"), [(255, np.uint8), (4e9, np.int64), (1, bool)])
def test_integers_behave_as_floats(kernel, far, dtype):
    x, y = np.array([0], dtype), np.array([far], dtype)
    assert km.mmd(x, y, kernel) == km.mmd([0.0], [float(far)], kernel) > 0


@pytest.mark.parametrize("width", [2, 40])
@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1, 1e9), (1e-200, 0), (1e200, 0)])
def test_the_default_kernel_ignores_units(scale, shift, width, rng):
    x, y = rng.normal(size=(2, 60, width))
    assert km.mmd(x * scale + shift, y * scale + shift) == pytest.approx(km.mmd(x, y), rel=1e-6)


@pytest.mark.parametrize("width", [1, 40])
@pytest.mark.parametrize("kernel", [kernels.Gaussian(1e-3), kernels.Matern(1.0, nu=2.5)])
def test_wild_rows_are_far_from_everything(kernel, width):
    z = np.outer([0, 1e308, -1e308, 1e160], np.ones(width))
    np.testing.assert_array_equal(kernel(z), np.eye(4))


def test_the_bandwidth_is_the_median_distance(rng):
    z = rng.normal(size=(101, 3))
    assert kernels.Gaussian().fit(z).bandwidth == pytest.approx(np.median(pdist(z)))


def test_fitting_ignores_row_order(rng):
    z = rng.normal(size=(3000, 3))
    kernel = kernels.Gaussian().fit(z)
    assert kernel == kernels.Gaussian().fit(rng.permutation(z))
    assert kernel.bandwidth == pytest.approx(np.median(pdist(z)), rel=0.04)


@pytest.mark.parametrize(("z", "expected"), [([0] * 5000 + [3], 3), ([7] * 9, 1)])
def test_identical_rows_give_a_positive_bandwidth(z, expected):
    assert kernels.Gaussian().fit(z).bandwidth == pytest.approx(expected)


def test_dataframes_are_matched_by_column_name(rng):
    x, y = rng.normal(size=(2, 20, 2))
    frames = pd.DataFrame(x, columns=["a", "b"]), pd.DataFrame(y[:, ::-1], columns=["b", "a"])
    assert km.mmd(*frames, kernels.Laplace()) == pytest.approx(km.mmd(x, y, kernels.Laplace()))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: kernels.Gaussian(0), "bandwidth must be"),
        (lambda: kernels.Gaussian(math.nan), "bandwidth must be"),
        (lambda: kernels.Matern(nu=2), "nu must be"),
        (lambda: kernels.Polynomial(1.5), "degree must be"),
        (lambda: kernels.Polynomial(2, -1), "offset must be"),
        (lambda: kernels.Gaussian()([1.0]), "fit"),
        (lambda: kernels.Linear()([[1, 2], [3, None]]), "None at row 1, column 1"),
        (lambda: kernels.Linear()([[1, 2], [3]]), "row 1 of x has 1 value"),
        (lambda: kernels.Linear()(np.ones((2, 2, 2))), "shape"),
        (lambda: kernels.Linear()(pd.DataFrame({"c": ["u"]})), "'c' of x holds categories"),
        (lambda: kernels.Exponential()([2000.0]), "overflows"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(km.InputError, match=message):
        make()


@given(st.integers(1, 20), st.integers(1, 40), st.floats(0.03, 30))
def test_tiles_of_every_shape_are_accurate_down_to_the_smallest_values(n, m, bandwidth):
    x, y = np.linspace(0, 1, n), np.linspace(0, 1.1, m)
    expected = np.exp(-0.5 * (np.subtract.outer(x, y) / bandwidth) ** 2)
    np.testing.assert_allclose(kernels.Gaussian(bandwidth)(x, y), expected, rtol=1e-12)
