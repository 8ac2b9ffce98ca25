"""Every route of the engine against AᵀKB written out."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from kernelmean import kernels
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from tests.engine.plain import KINDS, gaussian_gram, weights_of


@dataclass(frozen=True, eq=False)
class SmallTiles(kernels.Gaussian):
    size: int = 1

    def tile_size(self, items):
        return self.size


@dataclass(frozen=True, eq=False)
class TiledLinear(kernels.Kernel):
    size: int

    def tile(self, a, b):
        return np.outer(a, b).astype(float)

    def tile_size(self, items):
        return self.size


sizes, kinds = st.integers(1, 60), st.sampled_from(KINDS)


@given(sizes, sizes, st.integers(1, 9), kinds, kinds, st.integers(0, 99))
def test_tiles_equal_the_definition(n, m, size, left_kind, right_kind, seed):
    rng = np.random.default_rng(seed)
    z, kernel = rng.normal(size=(n + m, 2)), SmallTiles(1.0, size)
    (left, a), (right, b) = weights_of(left_kind, n, rng), weights_of(right_kind, m, rng)
    items, gram = kernel.prepare(z), gaussian_gram(z)
    found = kernel_sums(kernel, items[:n], items[n:], left=left, right=right)
    np.testing.assert_allclose(found, a.T @ gram[:n, n:] @ b, atol=1e-11)
    found = kernel_sums(kernel, items[:n], left=left)
    np.testing.assert_allclose(found, a.T @ gram[:n, :n] @ a, atol=1e-11)


@pytest.mark.parametrize("left_kind", KINDS)
@pytest.mark.parametrize("right_kind", KINDS)
@pytest.mark.parametrize("kernel", [kernels.Polynomial(), kernels.Delta()], ids=["dense", "sparse"])
def test_features_equal_the_definition(kernel, left_kind, right_kind, rng, monkeypatch):
    monkeypatch.setattr("kernelmean.engine.explicit._CHUNK_CELLS", 6)
    z = rng.integers(3, size=(700, 2)) / 3
    (left, a), (right, b) = weights_of(left_kind, 600, rng), weights_of(right_kind, 100, rng)
    items = kernel.prepare(z)
    gram = kernel.tile(items[:600], items[600:])
    found = kernel_sums(kernel, items[:600], items[600:], left=left, right=right)
    np.testing.assert_allclose(found, a.T @ gram @ b, atol=1e-8)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8, 100])
def test_the_tile_size_does_not_change_the_answer(size):
    x, y = [0, 1, 2, 3, 4], [1, 2, 6]
    assert km.mmd(x, y, TiledLinear(size)) == pytest.approx(1)
    assert km.unbiased_mmd_squared(x, y, TiledLinear(size)) == pytest.approx(-11 / 6)


@pytest.mark.parametrize("kernel", [kernels.Exponential(), kernels.Polynomial()])
def test_an_overflow_stays_in_its_own_block(kernel):
    items = kernel.prepare(np.array([0.1, 1e200, 0.2, 0.3]))
    sums = kernel_sums(kernel, items, left=Blocks(np.array([0, 1, 2, 0]), 3))
    assert not np.isfinite(sums[1, 1])
    assert np.isfinite(sums[np.ix_([0, 2], [0, 2])]).all()


def test_features_take_linear_time(rng):
    x = rng.normal(size=(400_000, 2))  # 3e11 kernel values, were they computed
    assert km.mmd(x, x + np.array([3, 4]), kernels.Linear()) == pytest.approx(5)


@pytest.mark.parametrize("count", [1, 7, 700])
def test_sums_of_unheld_tiles_equal_the_definition(count, rng):
    z, kernel = rng.normal(size=(1100, 3)), kernels.Gaussian(1.0)
    labels, weights, items = rng.integers(count, size=700), rng.normal(size=700), kernel.prepare(z)
    found = kernel_sums(kernel, items[:700], items[700:], left=Blocks(labels, count, weights))
    expected = (np.eye(count)[labels].T * weights) @ gaussian_gram(z)[:700, 700:]
    np.testing.assert_allclose(found, expected, atol=1e-11)
