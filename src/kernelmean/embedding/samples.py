"""`Samples`: the rows of k samples, pooled and prepared once. Tests and estimators start here."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import cast

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.partitioned import Partitioned
from kernelmean.data.precision import without_noise
from kernelmean.data.sample import (
    AnySample,
    Sample,
    as_sample,
    head,
    is_numeric,
    nonfinite_rows,
    require_finite,
    stack,
)
from kernelmean.data.single_columns import as_columns
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.embedding import Embedding
from kernelmean.engine import explicit
from kernelmean.engine.items import Bundle, Items, rows_of
from kernelmean.engine.remembered import MOST_ITEMS, Remembered, plain
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Weights
from kernelmean.kernels.adapting import adapted
from kernelmean.kernels.base import Composite, Kernel, prepared, validated
from kernelmean.kernels.cost import pair_cost
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.vectors.distances import row_sums, spread_rows
from kernelmean.kernels.vectors.kernels import VectorKernel
from kernelmean.kernels.vectors.table import Table

_GATHERED_ROWS = 20_000  # of a partitioned table, to fit the kernel on
_ADVICE = "Remove or mend such rows, or use robust_mmd, compare or a test with contamination."


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """The rows in use of k samples, one sample after another.

    A *given row* is a position in the user's samples laid end to end. Methods that leave rows out
    return a new `Samples`, whose `rows` still lead back to the given rows.

    Attributes:
        names: What messages call each sample.
        given_sizes: The number of rows that the user gave in each sample.
        rows: The given row of each row in use. Within a sample, they may come in any order.
        unusable: The given rows that were dropped because they are not finite.
        values: The rows in use, as one array, table or collection of items.
        kernel: The kernel, fitted on the pooled rows without regard to their labels.
        items: The rows as `kernel.prepare_centred` returns them. They give correct differences
            of means and distances in feature space, but not correct single kernel values.
        weights: A sampling weight for each row in use, or None if all rows count equally.
        column_names: The names of an array's columns, if they are not 0, 1, 2 and so on.
    """

    names: tuple[str, ...]
    given_sizes: tuple[int, ...]
    rows: Array
    unusable: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    values: AnySample
    kernel: Kernel
    items: Items
    weights: Array | None = None
    column_names: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls,
        data: Mapping[str, Data],
        kernel: Kernel | None,
        *,
        drop_nonfinite: bool = False,
        partitioned: bool = False,
        denoise: bool = False,
    ) -> Samples:
        """Check and pool the named samples, fit the kernel, and prepare the rows.

        Rows that are not finite are an error unless `drop_nonfinite` is set. With `partitioned`,
        Dask collections are not gathered, and the rows can only be indexed and summed. With
        `denoise`, samples that are on this machine are put on one numerical grid, and an infinity
        that all of them have in a column is a value.
        """
        data = as_columns(data) if kernel is None and len(data) > 1 else data
        given = {name: as_sample(own, name, partitioned=partitioned) for name, own in data.items()}
        if len(given) > 1 and not any(isinstance(own, Partitioned) for own in given.values()):
            given = {**adapted(cast("dict[str, Sample]", given), kernel, infinities=denoise)}
        kernel = resolve_kernel(kernel, head(next(iter(given.values()))))
        sizes = {name: len(sample) for name, sample in given.items()}
        values = stack(validated(kernel, given))
        if denoise and not isinstance(values, Partitioned):
            values = without_noise(values, tuple(sizes.values()))
        return cls.of_stacked(values, sizes, kernel, drop_nonfinite=drop_nonfinite)

    @classmethod
    def of_stacked(
        cls, values: AnySample, sizes: Mapping[str, int], kernel: Kernel, *, drop_nonfinite: bool
    ) -> Samples:
        """As `of`, for samples that are already stacked and that the kernel has validated."""
        bad = nonfinite_rows(values)
        for name, rows in zip(sizes, _slices(tuple(sizes.values())), strict=True):
            if not drop_nonfinite and bad[rows].any():
                require_finite(values[rows], name, _ADVICE)
            if bad[rows].all():
                raise InputError(
                    f"Every row of {name} holds a NaN or an infinity. Check its columns."
                )
        kept = np.flatnonzero(~bad)
        values = values[kept] if bad.any() else values
        kernel = _fitted(kernel, values)
        return cls(
            names=tuple(sizes),
            given_sizes=tuple(sizes.values()),
            rows=kept,
            unusable=np.flatnonzero(bad),
            values=values,
            kernel=kernel,
            items=prepared(kernel, values, centred=True),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def local(self) -> Sample:
        """The `values`, for methods that did not ask for partitions."""
        assert not isinstance(self.values, Partitioned)
        return self.values

    # Which sample each row belongs to.

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of rows in use in each sample."""
        ends = [np.count_nonzero(self.rows < end) for end in np.cumsum(self.given_sizes)]
        return tuple(np.diff(ends, prepend=0).tolist())

    @cached_property
    def labels(self) -> Array:
        """The sample of each row in use, from 0 to k − 1."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def slices(self) -> list[slice]:
        """The rows in use of each sample."""
        return _slices(self.sizes)

    def split(self, values: Array) -> list[Array]:
        """Cut an array with an entry for each row in use into one array for each sample."""
        return [values[rows] for rows in self.slices]

    def locate(self, given_row: int) -> tuple[int, int]:
        """The label of a given row, and its position within its own sample."""
        label = int(np.searchsorted(np.cumsum(self.given_sizes), given_row, side="right"))
        return label, int(given_row) - sum(self.given_sizes[:label])

    def positions(self, given_rows: Array) -> list[Array]:
        """For each sample, the positions within it of those given rows that belong to it."""
        return [
            given_rows[(rows.start <= given_rows) & (given_rows < rows.stop)] - rows.start
            for rows in _slices(self.given_sizes)
        ]

    # Other rows, or another kernel.

    def take(self, keep: Array) -> Samples:
        """Keep the rows of a mask, or those at increasing positions. The kernel is not refitted."""
        keep = np.flatnonzero(keep) if keep.dtype == bool else keep
        return self if len(keep) == len(self) else self._cut(keep)

    def at(self, given_rows: Array) -> Samples:
        """These given rows, in this order. They must be in use, and come sample by sample."""
        if np.array_equal(given_rows, self.rows):
            return self
        positions = np.empty(sum(self.given_sizes), dtype=int)
        positions[self.rows] = np.arange(len(self))
        moved = self._cut(positions[given_rows])
        if len(moved) == len(self) and isinstance(self.values, Frame):
            self.values.share_summaries(cast(Frame, moved.values))
        return moved

    def without_unusable(self, unusable: Array) -> Samples:
        """Drop the rows of a mask, and record them as unusable."""
        if not unusable.any():
            return self
        return replace(
            self.take(~unusable), unusable=np.union1d(self.unusable, self.rows[unusable])
        )

    @cached_property
    def each(self) -> list[Samples]:
        """For each sample, a `Samples` in which only its rows are in use."""
        return [self._cut(rows) for rows in self.slices]

    def with_kernel(self, kernel: Kernel) -> Samples:
        """The same rows under another kernel, which is fitted on them if it needs to be."""
        own = (head(self.values[rows]) for rows in self.slices)
        kernel.validate(dict(zip(self.names, own, strict=True)))
        kernel = _fitted(kernel, self.values)
        return replace(self, kernel=kernel, items=prepared(kernel, self.values, centred=True))

    def rescaled(self, factor: float) -> Samples | None:
        """The same rows at `factor` times the bandwidth, or None if the kernel has none."""
        if factor == 1:
            return self
        kernel = self.kernel.rescaled(factor)
        if isinstance(self.items, Remembered):  # every caller must get the same kernel object
            kernel = self.items.rescaled.setdefault((id(self.kernel), factor), kernel)
        return None if kernel is None else replace(self, kernel=kernel)

    def remembering(self) -> Samples:
        """The same rows, such that no value of a slow kernel between them is computed twice."""
        kernel, items = self.kernel, self.items
        if len(self) > MOST_ITEMS or isinstance(items, Partitioned | Remembered):
            return self
        if pair_cost(kernel, items) <= 1 or explicit.suits(kernel, items):
            return self
        return replace(self, items=Remembered(items, np.arange(len(self))))

    def _cut(self, rows: slice | Array) -> Samples:
        values = rows_of(self.values, rows)
        return replace(
            self,
            rows=self.rows[rows],
            values=values,
            items=_cut_items(self.items, rows, self.values, values),
            weights=None if self.weights is None else self.weights[rows],
        )

    # Typed columns.

    @cached_property
    def columns(self) -> Frame | None:
        """The user's own columns: those of a table, or of an array whose rows are vectors."""
        return columns_of(self.values, self.kernel, self.column_names)

    @cached_property
    def measures(self) -> Frame | None:
        """The columns that the kernel reads, or computes from each item. None if it has none."""
        if self.columns is not None and isinstance(self.kernel, Table):
            return self.columns.select(self.kernel.columns or ())
        if self.columns is not None and is_numeric(self.values):
            return self.columns
        if isinstance(self.values, Frame) and isinstance(self.kernel, VectorKernel):
            return self.values.select(sorted(self.values.columns))
        matrix = self.kernel.coordinates(self.values)
        return None if matrix is None else Frame.of_matrix(matrix)

    @property
    def unread(self) -> set[str]:
        """The names of a table's columns that the kernel leaves out, such as ids and dates."""
        table = head(self.values)
        return _unread(self.kernel, set(table.columns)) if isinstance(table, Frame) else set()

    # Sums of kernel values.

    def mean_weights(self) -> Array:
        """Each row's weight in the mean embedding of its own sample."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights / np.bincount(self.labels, weights)[self.labels]

    def contrast(self, first: int = 0, second: int = 1) -> Array:
        """The weights of the first sample's mean embedding minus the second's."""
        signs = np.zeros(len(self.sizes))
        signs[[first, second]] = 1, -1
        return signs[self.labels] * self.mean_weights()

    def sums(self, weights: Weights) -> Array:
        """AᵀKA, for the Gram matrix K of the rows and a weight matrix A."""
        return kernel_sums(self.kernel, self.items, left=weights)

    def diagonal(self) -> Array:
        """k(x, x) for each row."""
        return kernel_diagonal(self.kernel, self.items)

    def embedding(self, weights: Array) -> Embedding:
        """The embedding with these weights. Rows of weight 0, which may overflow, are left out."""
        used = np.flatnonzero(weights) if weights.any() else np.arange(1)
        return Embedding(self.values[used], weights[used], self.kernel)

    def affordable_rows(self, gaussian_rows: int) -> int:
        """How many rows have a Gram matrix as costly as `gaussian_rows` under a Gaussian kernel."""
        return int(gaussian_rows / math.sqrt(pair_cost(self.kernel, plain(self.items))))


def columns_of(values: AnySample, kernel: Kernel, names: tuple[str, ...] | None) -> Frame | None:
    """A table itself, or an array as a table if the kernel reads its columns as they are.

    Under other kernels an array's numbers are indices, tokens or the steps of a series.
    """
    if isinstance(values, Frame):
        return values
    if not is_numeric(values) or values.ndim > 2:
        return None
    read = kernel.coordinates(values[:1])
    if read is None or not np.array_equal(read.ravel(), values[:1].ravel(), equal_nan=True):
        return None
    return Frame.of_matrix(values, names)


def _unread(kernel: Kernel, names: set[str]) -> set[str]:
    if isinstance(kernel, Composite):
        return set.intersection(*(_unread(part, names) for part in kernel.parts))
    return names.difference(kernel.columns or names) if isinstance(kernel, Table) else set()


def _cut_items(items: Items, rows: slice | Array, values: AnySample, cut: AnySample) -> Items:
    """These rows of the items. A part that is the `values` array shares the `cut` one too."""
    if not (type(items) is Bundle and is_numeric(values)):
        return items[rows]
    parts = (cut if _is_same_array(part, values) else rows_of(part, rows) for part in items.parts)
    return Bundle(*parts)


def _is_same_array(a: object, b: Array) -> bool:
    return isinstance(a, np.ndarray) and a.__array_interface__ == b.__array_interface__


def _slices(sizes: tuple[int, ...]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(np.cumsum([0, *sizes]).tolist())]


def _fitted(kernel: Kernel, values: AnySample) -> Kernel:
    if not isinstance(values, Partitioned):
        return kernel.choose(values)
    if kernel.fitted and isinstance(kernel, VectorKernel):  # others may still count an alphabet
        return kernel
    if is_numeric(head(values)):  # the rows that a vector kernel would pick from the whole
        return kernel.choose(values[spread_rows(values.map(row_sums))].gather())
    rows = np.linspace(0, len(values) - 1, min(len(values), _GATHERED_ROWS)).astype(int)
    return kernel.choose(values[rows].gather())
