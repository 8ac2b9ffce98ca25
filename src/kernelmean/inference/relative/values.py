"""Kernel values between sets of pooled rows, in bounded memory and about linear time."""

import math
from functools import cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.permutations import subset
from kernelmean.embedding.samples import Samples
from kernelmean.engine import explicit
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import finite

_HELD_ROWS = 2048  # the most pooled rows whose Gram matrix is kept
# The most rows of each sample for exact sums, and for a matrix of kernel values. A slow kernel gets
# fewer, but at least `_FEWEST_PARTNERS`.
_EXACT_ROWS, _MATRIX_ROWS, _FEWEST_PARTNERS = 8000, 400, 50


class KernelValues:
    """The kernel values of some `Samples`. Rows are given by their increasing positions."""

    def __init__(self, samples: Samples, rng: np.random.Generator) -> None:
        self.samples, self.kernel, self.rng = samples, samples.kernel, rng
        self._exact_rows = max(samples.affordable_rows(_EXACT_ROWS), _FEWEST_PARTNERS)
        held = len(samples) <= min(_HELD_ROWS, len(samples.sizes) * self._exact_rows)
        self._gram = finite(samples.sums(None), self.kernel) if held else None

    @cached_property
    def diagonal(self) -> Array:
        return self.samples.diagonal()

    def blocks(self, a: Array, b: Array) -> int:
        """The number of blocks into which two sets of rows are cut. With 1, every pair is used."""
        if self._gram is not None or explicit.suits(self.kernel, self.samples.items):
            return 1
        wanted = math.ceil(len(a) * len(b) / self._exact_rows**2)
        return max(1, min(wanted, min(len(a), len(b)) // _FEWEST_PARTNERS))

    def means_within(self, rows: Array) -> Array:
        """Each row's mean kernel value with the other rows of its block."""
        means = np.empty(len(rows))
        for block in self._dealt(len(rows), self.blocks(rows, rows)):
            own = rows[block]
            means[block] = (self._sums(own, own) - self.diagonal[own]) / (len(own) - 1)
        return means

    def means_across(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Each row of a's mean kernel value with the rows of b in its block, and the reverse."""
        of_a, of_b, count = np.empty(len(a)), np.empty(len(b)), self.blocks(a, b)
        for i, j in zip(self._dealt(len(a), count), self._dealt(len(b), count), strict=True):
            of_a[i], of_b[j] = self._sums(a[i], b[j]) / len(j), self._sums(b[j], a[i]) / len(i)
        return of_a, of_b

    def few(self, rows: Array) -> Array:
        """As many of the rows, chosen at random, as suit a `matrix`."""
        count = max(self.samples.affordable_rows(_MATRIX_ROWS), _FEWEST_PARTNERS)
        return rows if self._gram is not None else subset(rows, count, self.rng)

    def matrix(self, a: Array, b: Array) -> Array:
        if self._gram is not None:
            return self._gram[np.ix_(a, b)]
        return kernel_sums(self.kernel, self.samples.items[a], self.samples.items[b])

    def _sums(self, rows: Array, others: Array) -> Array:
        if self._gram is not None:
            return self.matrix(rows, others).sum(axis=1)
        items, ones = self.samples.items, Blocks.column(np.ones(len(others)))
        return finite(
            kernel_sums(self.kernel, items[others], items[rows], left=ones)[0], self.kernel
        )

    def _dealt(self, size: int, count: int) -> list[Array]:
        return [np.sort(block) for block in np.array_split(self.rng.permutation(size), count)]
