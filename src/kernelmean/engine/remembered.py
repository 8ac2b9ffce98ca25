"""Keeps the values of a slow kernel, so that the tests and descriptions of a call share them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kernelmean.core.types import Array
from kernelmean.engine.items import Items, Tiler
from kernelmean.engine.weights import Side, Weights

MOST_ITEMS = 4096  # at which each bandwidth's matrix takes up to 134 MB, and a sum as much again


@dataclass(frozen=True, eq=False)
class Remembered:
    """A selection from some prepared items, which shares their Gram matrices with every other.

    A row of a Gram matrix is computed when it is first needed, and only once.

    Attributes:
        every: All the prepared items.
        positions: The positions of the selected ones.
        grams: For each kernel so far, its Gram matrix and a mask of the rows that are known. A
            user's kernel may not be hashable, so the key is its `id`, and the entry keeps it alive.
        rescaled: The kernels at other bandwidths, by the `id` of the original and the factor.
    """

    every: Items
    positions: Array
    grams: dict[int, tuple[Tiler, Array, Array]] = field(default_factory=dict)
    rescaled: dict[tuple[int, float], Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, positions=self.positions[rows])

    def sums(
        self,
        compute: Callable[..., Array],
        kernel: Tiler,
        others: Remembered,
        left: Weights,
        right: Weights,
    ) -> Array:
        """Aᵀ K(self, others) B. `compute` is `kernel_sums`, which supplies the missing rows."""
        if len(others) < len(self):
            return others.sums(compute, kernel, self, right, left).T
        rows, columns = Side(self.positions, left), Side(others.positions, right)
        out = np.zeros((rows.width, columns.width))
        if len(rows.items) and len(columns.items):
            own, other = np.asarray(rows.items), np.asarray(columns.items)
            tile = self._gram(compute, kernel, own)[np.ix_(own, other)]
            i, j = slice(0, len(own)), slice(0, len(other))
            out[rows.span(i), columns.span(j)] = columns.reduce(j, rows.reduce(i, tile).T).T
        return out

    def _gram(self, compute: Callable[..., Array], kernel: Tiler, wanted: Array) -> Array:
        """The Gram matrix of all the items, in which at least the `wanted` rows are filled in."""
        if id(kernel) not in self.grams:
            count = len(self.every)
            self.grams[id(kernel)] = kernel, np.empty((count, count)), np.zeros(count, dtype=bool)
        _, gram, known = self.grams[id(kernel)]
        if len(new := np.unique(wanted[~known[wanted]])):
            old, rest = np.flatnonzero(known), np.setdiff1d(np.flatnonzero(~known), new)
            gram[np.ix_(new, old)] = gram[np.ix_(old, new)].T
            gram[np.ix_(new, new)] = compute(kernel, self.every[new])
            if len(rest):
                gram[np.ix_(new, rest)] = compute(kernel, self.every[new], self.every[rest])
            known[new] = True
        return gram


def plain(items: Items) -> Items:
    """The items as their kernel prepared them."""
    return items.every[items.positions] if isinstance(items, Remembered) else items
