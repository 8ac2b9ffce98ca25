"""`push_forward`, against closed forms and a loop over all the combinations."""

from collections import Counter
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import kernelmean as km
from kernelmean import kernels
from kernelmean.learning.compression import push_forward as module

GAUSSIAN = kernels.Gaussian(1.0)
DIE = km.embed(np.arange(1, 7))


def normal(mean, sd, count=60):
    """A normal distribution by Gauss–Hermite quadrature, which is exact for smooth functions."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return km.embed(mean + sd * nodes, GAUSSIAN, weights=weights / weights.sum())


def normal_embedding(mean, variance, at):
    return np.exp(-((at - mean) ** 2) / (2 + 2 * variance)) / np.sqrt(1 + variance)


def total(*values):
    return sum(values)


def test_two_dice():
    result = km.push_forward(np.add, DIE, DIE)
    assert result.points.tolist() == list(range(2, 13))
    np.testing.assert_allclose(36 * result.weights, [1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1])


weighted = st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=1, max_size=4)


@given(st.lists(weighted, min_size=1, max_size=3))
def test_signed_weights_multiply_and_equal_values_merge(inputs):
    def f(*values):
        return sum(place * value for place, value in enumerate(values, 1))

    expected = Counter()
    for pairs in product(*inputs):
        expected[f(*(point for point, _ in pairs))] += np.prod([weight for _, weight in pairs])
    columns = (np.transpose(pairs) for pairs in inputs)
    embeddings = [km.embed(points, GAUSSIAN, weights=weights) for points, weights in columns]
    result = km.push_forward(f, *embeddings, kernel=GAUSSIAN)
    assert Counter(dict(zip(result.points, result.weights, strict=True))) == expected


@pytest.mark.parametrize(("size", "tolerance"), [(None, 1e-9), (30, 2e-3)])
def test_a_sum_of_normals_is_normal(size, tolerance):
    result = km.push_forward(np.add, normal(1, 0.6), normal(2, 0.8), size=size, kernel=GAUSSIAN)
    at = np.linspace(-1, 7, 9)
    np.testing.assert_allclose(result(at), normal_embedding(3, 1, at), atol=tolerance)
    assert len(result.points) <= (size or 3600)
    assert result.weights.min() > 0
    assert result.weights.sum() == pytest.approx(1)


def test_a_compressed_product_of_normals_keeps_its_characteristic_function():
    result = km.push_forward(np.multiply, normal(0, 1), normal(0, 1), size=50)
    found = np.cos(np.outer([0.5, 1], result.points)) @ result.weights
    np.testing.assert_allclose(found, 1 / np.sqrt([1.25, 2]), atol=0.005)
    assert result.weights @ result.points**2 == pytest.approx(1, abs=0.05)


def test_too_many_combinations_are_drawn(monkeypatch):
    monkeypatch.setattr(module, "_DRAWS", 2**13)
    coin = km.embed([0, 1], weights=[0.7, 0.3])
    with pytest.warns(km.KernelMeanWarning, match="8,192 were drawn"):
        result = km.push_forward(total, *[coin] * 70, rng=0)
    expected = stats.binom(70, 0.3).cdf(result.points)
    np.testing.assert_allclose(result.weights.cumsum(), expected, atol=0.02)


def test_wide_rows_allow_fewer_combinations_and_signs_survive_the_draws(monkeypatch):
    monkeypatch.setattr(module, "_MOST_CELLS", 6 * 2048)
    signed = 2 * normal(0, 1) - normal(1, 1, 59)
    with pytest.warns(km.KernelMeanWarning, match="2,048 were drawn"):
        result = km.push_forward(lambda x, y: np.c_[x + y, x, y, y], signed, normal(3, 1), rng=0)
    np.testing.assert_allclose(result.weights @ result.points, [2, -1, 3, 3], atol=0.05)


def test_signed_weights_are_compressed():
    signed = 2 * normal(0, 0.6) - normal(2, 0.6)
    result = km.push_forward(np.add, signed, normal(0, 0.8), size=40, kernel=GAUSSIAN)
    at = np.linspace(-3, 5, 9)
    expected = 2 * normal_embedding(0, 1, at) - normal_embedding(2, 1, at)
    np.testing.assert_allclose(result(at), expected, atol=0.01)
    assert len(result.points) <= 40
    assert result.weights.sum() == pytest.approx(1)


def test_compression_does_not_fall_in_step_with_a_grid():
    side = km.embed(np.linspace(0, 1, 400))
    result = km.push_forward(lambda x, y: np.c_[x, y], side, side, size=10)
    np.testing.assert_allclose(result.weights @ result.points, 0.5, atol=0.01)


def test_strings_tables_and_booleans():
    words = km.push_forward(np.add, km.embed(["re", "un"]), km.embed(["do", "do", "tie"]))
    assert words.points.tolist() == ["redo", "retie", "undo", "untie"]
    np.testing.assert_allclose(6 * words.weights, [2, 1, 2, 1])
    table = km.embed(pl.DataFrame({"price": [1.5, 2.5, 2.5], "shop": ["a", "b", "b"]}))
    bills = km.push_forward(lambda t, n: t.with_columns(t["price"] * n), table, DIE, size=12)
    dear = km.push_forward(lambda t: (t["price"] > 10) & (t["shop"] == "b"), bills)
    assert dear.kernel == kernels.Delta()
    np.testing.assert_allclose(dear.weights, [7 / 9, 2 / 9])


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, y: np.where(x - y == 4, np.nan, x), r"NaN.* f\(\d, \d\)"),
        (lambda x, y: [None if a == 6 else "low" for a in x], r"missing value, as in f\(6, "),
        (lambda x, y: pl.DataFrame({"z": np.where(x == 6, np.nan, y)}), "NaN"),
        (lambda x, y: np.mean(x + y), "row for every combination"),
        (lambda x, y: None, "row for every combination"),
        (lambda x, y: np.array([x, y, x]), "3 rows for 2 combinations"),
        (lambda x, y: (x, y), "tuple"),
        (DIE, "f must be a function"),
    ],
)
def test_a_bad_function_is_explained(f, message):
    with pytest.raises(km.InputError, match=message):
        km.push_forward(f, DIE, DIE)


def test_bad_arguments_are_explained():
    with pytest.raises(km.InputError, match="Input 2 must be an Embedding"):
        km.push_forward(np.add, DIE, [1, 2])
    with pytest.raises(km.InputError, match="needs an embedding"):
        km.push_forward(np.add)
    with pytest.raises(km.InputError, match="size must be 2 or more"):
        km.push_forward(np.negative, normal(0, 1) - normal(1, 1), size=1)
    with pytest.raises(ValueError, match=r"np\.vectorize"):
        km.push_forward(max, DIE, DIE)


@pytest.mark.parametrize("f", [np.add, lambda v, _: v / v.sum(), lambda v, _: v[::-1]])
def test_a_function_that_mixes_rows_is_refused(f):
    with pytest.raises(km.InputError, match="changed with the other rows"):
        km.push_forward(f, km.embed([[1.0], [2.0], [4.0]]), km.embed([10.0, 20.0]))


def test_small_integers_do_not_overflow():
    large = km.embed(np.array([100_000], dtype=np.int32))
    assert km.push_forward(np.multiply, large, large).points.tolist() == [10**10]
