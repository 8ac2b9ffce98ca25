"""Large matrices of weights, processed in runs: slices of consecutive rows that fit in memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.simplex import project_to_simplex

CHUNK_CELLS = 2**21
_ROUNDING = 1e-9


class Rows(Protocol):
    """A matrix whose rows may be computed only when they are indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, rows: slice | Array, /) -> Matrix: ...


@dataclass(frozen=True, eq=False)
class WeightRows:
    """The matrix `mixing @ basis`, kept as its two factors. None stands for the identity."""

    basis: Matrix
    mixing: Rows | None = None

    def __len__(self) -> int:
        return int((self.basis if self.mixing is None else self.mixing).shape[0])

    def take(self, rows: slice | Array) -> WeightRows:
        if self.mixing is None:
            return WeightRows(self.basis[rows])
        return WeightRows(self.basis, self.mixing[rows])

    def matrix(self, rows: slice | Array = slice(None)) -> Matrix:
        """These rows of the matrix. They are sparse if both factors are."""
        return self.basis[rows] if self.mixing is None else self.mixing[rows] @ self.basis

    def mix(self, values: Array) -> Iterator[tuple[slice, Array]]:
        """Yield the rows of `mixing @ values`, one run at a time."""
        for rows in runs(len(self), max(values.shape) if self.mixing is not None else 1):
            yield rows, values[rows] if self.mixing is None else self.mixing[rows] @ values

    def times(self, values: Array) -> Array:
        """The matrix times `values`, which has any shape after its first axis."""
        parts = self.mix(self.basis @ values.reshape(len(values), -1))
        return np.concatenate([part for _, part in parts]).reshape(len(self), *values.shape[1:])

    def probabilities(self) -> Iterator[tuple[slice, Array, Array]]:
        """Yield (rows, columns, probabilities) for each run, projected onto the simplex.

        For dense weights, `columns` is one row that lists every column. Sparse weights list only
        each row's own columns, padded with zeros.
        """
        basis = self.basis
        if self.mixing is None and not isinstance(basis, np.ndarray) and is_proper(basis):
            for rows in runs(len(self), np.diff(basis.indptr).max()):
                yield rows, *_padded(basis[rows])
            return
        columns = np.arange(basis.shape[1])[None]
        for rows in runs(len(self), columns.size if self.mixing is None else max(basis.shape)):
            part = dense(self.matrix(rows)).copy()
            off = (part.min(axis=1) < 0) | (np.abs(part.sum(axis=1) - 1) > _ROUNDING)
            part[off] = project_to_simplex(part[off])
            yield rows, columns, part


def runs(count: int, width: int) -> list[slice]:
    """Cut `count` rows of this width into slices of about `CHUNK_CELLS` cells."""
    step = max(1, CHUNK_CELLS // max(1, int(width)))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def bag_weights(codes: Array, sizes: Array, width: int) -> Matrix:
    """The share of each outcome in each bag. The matrix is sparse if it is large and mostly 0."""
    bags = np.repeat(np.arange(len(sizes)), sizes)
    matrix = sparse.csr_array((np.ones(len(codes)), (bags, codes)), shape=(len(sizes), width))
    matrix.data /= np.repeat(sizes, np.diff(matrix.indptr))
    return matrix.toarray() if len(sizes) * width <= max(2**18, 16 * matrix.nnz) else matrix


def is_proper(matrix: Matrix) -> bool:
    """Whether every row is a probability distribution."""
    entries = matrix if isinstance(matrix, np.ndarray) else matrix.data
    return bool(entries.min(initial=0) >= 0 and np.abs(matrix.sum(axis=1) - 1).max() <= _ROUNDING)


def _padded(matrix: sparse.csr_array) -> tuple[Array, Array]:
    """The columns and the values of each row's entries, padded with zeros to one length."""
    matrix.sum_duplicates()
    sizes = np.diff(matrix.indptr)
    filled = np.arange(sizes.max()) < sizes[:, None]
    columns, values = np.zeros(filled.shape, np.intp), np.zeros(filled.shape)
    columns[filled], values[filled] = matrix.indices, matrix.data
    return columns, values
