"""Kernels that are inner products of counts, and the matrices of those counts."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix, Sparse
from kernelmean.engine.explicit import inner_products
from kernelmean.engine.items import Bundle
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.cost import CHEAP_STEPS


class Counts(NamedTuple):
    """A sparse matrix of features, and a name for what each column counts, such as a word.

    Only `kernels.apart` reads the names. They come from a generator, so other calls skip the work.
    """

    matrix: sparse.csr_array
    names: Iterable[Hashable]


def count_matrix(keys: Array, width: int, lengths: Array) -> Sparse:
    """Count the keys in consecutive runs of these lengths, giving a sparse row for each run."""
    width = max(width, 1)
    if len(lengths) * width <= 2 * len(keys):
        cells = np.repeat(np.arange(len(lengths)) * width, lengths) + keys
        counts = np.bincount(cells, minlength=len(lengths) * width)
        return sparse.csr_array(counts.reshape(-1, width), dtype=float)
    ends = np.concatenate([[0], np.cumsum(lengths)])
    matrix = sparse.csr_array((np.ones(len(keys)), keys, ends), (len(lengths), width), copy=True)
    matrix.sum_duplicates()
    return matrix


def feature_items(matrix: Sparse) -> Bundle:
    """Wrap a sparse feature matrix as items. It is made dense if that costs little memory."""
    return Bundle(matrix.toarray() if math.prod(matrix.shape) <= 3 * matrix.nnz else matrix)


def side_by_side(parts: Sequence[Counts]) -> Counts:
    """Join the columns of all the parts."""
    names = ((i, name) for i, part in enumerate(parts) for name in part.names)
    return Counts(sparse.hstack([part.matrix for part in parts], format="csr"), names)


def root_frequencies(parts: Sequence[Counts], totals: Array) -> Counts:
    """Join count matrices whose rows sum to `totals` into √frequency features of norm 1."""
    matrix, names = side_by_side(parts)
    matrix.data = np.sqrt(matrix.data / np.repeat(totals * len(parts), np.diff(matrix.indptr)))
    return Counts(matrix, names)


def one_of_each(numbers: Array, count: int) -> Array:
    """For each number below `count`, find a position at which it occurs."""
    places = np.empty(count, np.int64)
    places[numbers] = np.arange(len(numbers))
    return places


def products(a: Matrix, b: Matrix) -> Array:
    """Compute a·bᵀ, through BLAS unless the rows are very sparse."""
    if not isinstance(a, np.ndarray) and math.prod(a.shape) <= 25 * a.nnz:
        return a.toarray() @ sparse.csr_array(b).toarray().T
    return inner_products(a, b)


def product_steps(matrix: Matrix) -> float:
    """Estimate the nanoseconds that `products` takes for one pair of this matrix's rows."""
    each = _entries(matrix) / (3 if sparse.issparse(matrix) else 40)
    return max(each, 16 / 9 * CHEAP_STEPS)


def rows_that_fit(matrix: Matrix) -> int:
    """The most rows of this matrix that a tile should copy."""
    return int(2**23 / _entries(matrix))


def _entries(matrix: Matrix) -> float:
    return 1 + matrix.size / max(matrix.shape[0], 1)  # a sparse matrix's size is what it stores


class ProductKernel(Kernel[Array, Bundle]):
    """A kernel whose prepared items are a matrix Φ with K = ΦΦᵀ, or a pair with K = ΦΨᵀ."""

    def features(self, items: Bundle) -> Matrix | None:
        return items.parts[0] if len(items.parts) == 1 else None

    def tile(self, a: Bundle, b: Bundle) -> Array:
        return products(a.parts[0], b.parts[-1])

    def tile_diagonal(self, items: Bundle) -> Array:
        return np.asarray((items.parts[0] * items.parts[-1]).sum(axis=1)).ravel()

    def tile_size(self, items: Bundle) -> int:
        return max(min(super().tile_size(items), rows_that_fit(items.parts[0])), 8)

    def _nanoseconds_per_pair(self, items: Bundle) -> float:
        return product_steps(items.parts[0])


class CountKernel(ProductKernel):
    """The inner product of two items' counts of words, subtrees or other substructures."""

    def _counts(self, sample: Array) -> Counts:
        raise NotImplementedError

    def prepare(self, sample: Array) -> Bundle:
        return feature_items(self._counts(sample).matrix)
