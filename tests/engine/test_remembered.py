"""Sums over remembered kernel values, against the same sums computed afresh."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

import kernelmean as km
from kernelmean.embedding.samples import Samples
from kernelmean.engine.remembered import Remembered
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks


class Counted(km.kernels.Kernel):
    """A Gaussian kernel on numbers that counts its evaluations of each pair."""

    def __init__(self):
        self._calls = Counter()

    def evaluate(self, a, b):
        self._calls[a, b] += 1
        return np.exp(-((a - b) ** 2))


def weights_of(kind, count, rng):
    blocks = Blocks(rng.integers(-1, 3, count), 5, rng.normal(size=count))
    return {"none": None, "dense": rng.normal(size=(count, 2)), "blocks": blocks}[kind]


@pytest.mark.parametrize("left", ["none", "dense", "blocks"])
@pytest.mark.parametrize("right", ["none", "dense", "blocks"])
def test_any_selections_in_any_order_give_the_plain_sums(rng, left, right):
    kernel, items = Counted(), rng.normal(size=30)
    remembered = Remembered(items, np.arange(30))
    for n, m in (4, 12), (9, 3), (25, 25), (0, 5):
        i, j = rng.integers(30, size=n), rng.integers(30, size=m)
        both = {"left": weights_of(left, n, rng), "right": weights_of(right, m, rng)}
        found = kernel_sums(kernel, remembered[i], remembered[j], **both)
        assert found == pytest.approx(kernel_sums(kernel, items[i], items[j], **both))
        found = kernel_sums(kernel, remembered[i], left=both["left"])
        assert found == pytest.approx(kernel_sums(kernel, items[i], left=both["left"]))
    assert kernel_diagonal(kernel, remembered[:3]).tolist() == [1, 1, 1]


def test_a_kernel_need_not_be_hashable(rng):
    @dataclass
    class Weighted(km.kernels.Kernel):
        weights: np.ndarray

        def evaluate(self, a, b):
            return np.exp(-self.weights @ (a - b) ** 2)

    x, y = rng.normal(size=(2, 15, 2))
    result = km.compare(x, y + 3, Weighted(np.ones(2)), rng=0)
    assert result.mmd == pytest.approx(km.mmd(x, y + 3, km.kernels.Gaussian(0.5**0.5)))


def test_each_bandwidth_has_one_matrix(rng):
    samples = Samples.of({"x": list(rng.normal(size=(6, 9, 1)))}, None).remembering()
    first, again = (samples.take(np.arange(size)).rescaled(0.5) for size in (6, 4))
    assert np.array_equal(first.sums(None)[:4, :4], again.sums(None))
    assert first.sums(None) == pytest.approx(first.kernel(samples.values))
    assert len(samples.items.grams) == 1


def test_compare_evaluates_a_slow_kernel_once_on_each_pair(rng):
    kernel = Counted()
    km.compare(rng.normal(size=40), rng.normal(1, size=40), kernel, rng=0)
    assert {count for (a, b), count in kernel._calls.items() if a != b} == {1}
