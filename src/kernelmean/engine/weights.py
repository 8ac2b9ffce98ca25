"""The weight matrices A and B of AᵀKB, and their products with tiles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from kernelmean.core.config import settings
from kernelmean.core.types import Array, Matrix, Sparse
from kernelmean.engine.items import Items


@dataclass(frozen=True, eq=False)
class Blocks:
    """A matrix of `count` columns whose row i holds only `weights[i]`, in column `labels[i]`.

    Multiplying by it costs one addition for each kernel value, however many columns it has, and an
    overflow affects only its own blocks. A row labelled -1 is zero. `weights` defaults to ones.
    """

    labels: Array
    count: int
    weights: Array | None = None

    @classmethod
    def column(cls, weights: Array) -> Blocks:
        """The one-column matrix of these weights."""
        return cls(np.where(weights == 0, -1, 0), 1, weights)

    @classmethod
    def means(cls, labels: Array, count: int) -> Blocks:
        """The matrix that averages each block."""
        return cls(labels, count, 1 / np.bincount(labels + 1)[labels + 1])

    def __getitem__(self, rows: slice | Array) -> Blocks:
        weights = None if self.weights is None else self.weights[rows]
        return Blocks(self.labels[rows], self.count, weights)


# None is the identity.
Weights: TypeAlias = Blocks | Array | None


def cut(rows: slice, count: int) -> list[slice]:
    """Split a range of rows into `count` slices of nearly equal length."""
    start, total = rows.start, rows.stop - rows.start
    return [
        slice(start + total * i // count, start + total * (i + 1) // count) for i in range(count)
    ]


class Side:
    """Items with their weight matrix A, ordered so that neighbouring rows share columns of A."""

    def __init__(self, items: Items, weights: Weights) -> None:
        self.labels: Array | None = None
        if isinstance(weights, Blocks):
            if np.any(np.diff(weights.labels, prepend=0) < 0):
                order = np.argsort(weights.labels, kind="stable")[np.sum(weights.labels < 0) :]
                items, weights = items[order], weights[order]
            self.labels = np.ascontiguousarray(weights.labels, dtype=np.int64)
            self.width = weights.count
            weights = np.ones(len(items)) if weights.weights is None else weights.weights
            weights = np.ascontiguousarray(weights, dtype=float)
        else:
            self.width = len(items) if weights is None else weights.shape[1]
        self.items = items
        self.weights: Array | None = weights

    def cuts(self, size: int) -> list[slice]:
        """Split the rows into slices of at most `size` rows."""
        return cut(slice(0, len(self.items)), -(-len(self.items) // size))

    def span(self, rows: slice) -> slice:
        """The columns of A in which these rows can be non-zero."""
        if self.labels is not None:
            return slice(self.labels[rows.start], self.labels[rows.stop - 1] + 1)
        return rows if self.weights is None else slice(0, self.width)

    def reduce(self, rows: slice, matrix: Array) -> Array:
        """Compute A[rows, span]ᵀ · matrix."""
        if self.weights is None:
            return matrix
        if self.labels is None:
            return self.weights[rows].T @ matrix
        if settings().small_job:
            return self._sparse(rows, self.span(rows)) @ matrix
        from kernelmean.engine.row_sums import sum_rows

        matrix = np.ascontiguousarray(matrix, dtype=float)
        return sum_rows(matrix, self.labels[rows], self.weights[rows])

    def fetch(self, result: Array) -> Array:
        """Convert a reduced tile to a NumPy array."""
        return result

    def reduce_sparse(self, matrix: Sparse) -> Matrix:
        """Compute Aᵀ · matrix, for a sparse matrix with a row for every item."""
        if self.weights is None:
            return matrix
        if self.labels is None:
            return (matrix.T @ self.weights).T
        return self._sparse(slice(None), slice(0, self.width)) @ matrix

    def _sparse(self, rows: slice, span: slice) -> Sparse:
        """A[rows, span]ᵀ, for `Blocks`."""
        from scipy import sparse

        assert self.labels is not None
        assert self.weights is not None
        labels = self.labels[rows]
        starts = np.searchsorted(labels, np.arange(span.start, span.stop + 1))
        entries = self.weights[rows], np.arange(len(labels)), starts
        return sparse.csr_array(entries, (span.stop - span.start, len(labels)))
