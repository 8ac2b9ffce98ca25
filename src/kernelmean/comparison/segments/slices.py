"""The slices that are searched: one condition on a column, or conditions on two columns.

They depend on the segment columns and on how many rows each sample has in them, and never on the
columns that are tested.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals
from kernelmean.data.equality import dense_ranks
from kernelmean.data.table.frame import Column, Frame

Sizes = tuple[int, int]  # a count for each sample

_CUTS = np.array([0.05, *np.arange(1, 10) / 10, 0.95])  # the quantiles at which a range may end


@dataclass(frozen=True, eq=False)
class Axis:
    """A column cut into bins, and the conditions on it. Each selects some consecutive bins.

    Attributes:
        bins: The bin of each row, from 0.
        spans: A row for each condition, with its first and last bin.
    """

    name: str
    bins: Array
    spans: Array

    @classmethod
    def of_values(cls, name: str, column: Column, fewest: int) -> Axis:
        """A condition for each value that `fewest` rows hold. Being missing counts as a value."""
        codes = dense_ranks(column.values)
        common = np.bincount(codes) >= fewest
        own = np.arange(1, common.sum() + 1)  # bin 0 holds all the rare values
        return cls(name, (np.cumsum(common) * common)[codes], np.column_stack([own, own]))

    @classmethod
    def of_ranges(cls, name: str, column: Column) -> Axis:
        """A condition for each range between two cuts."""
        bins = quantile_bins(column, _CUTS)
        count = bins[~column.missing].max(initial=-1) + 1
        return cls(name, bins, np.column_stack(np.triu_indices(count)))

    def holds(self, condition: int) -> Array:
        first, last = self.spans[condition]
        return (self.bins >= first) & (self.bins <= last)

    def membership(self) -> sparse.csr_array:
        """The 0/1 matrix with a row for each bin and a column for each condition."""
        lengths = self.spans[:, 1] - self.spans[:, 0] + 1
        conditions, steps = _repeated(lengths)
        cells = self.spans[conditions, 0] + steps, conditions
        return sparse.csr_array((np.ones(len(steps)), cells), (self.bins.max() + 1, len(lengths)))


@dataclass(frozen=True, eq=False)
class Grid:
    """All the slices that take one condition from each of some axes.

    A tile is a combination of bins that some row has. A slice is a union of tiles, so the totals of
    all the slices take one pass over the rows.

    Attributes:
        tiles: The tile of each row.
        members: The 0/1 matrix with a row for each slice and a column for each tile.
        conditions: A row for each slice, with its condition on each axis.
    """

    axes: Sequence[Axis]
    tiles: Array
    members: sparse.csr_array
    conditions: Array

    @classmethod
    def of(cls, axes: Sequence[Axis], labels: Array, fewest: Sizes) -> Grid:
        """The slices that hold at least `fewest` rows of each sample."""
        shape = [axis.bins.max() + 1 for axis in axes]
        tiles = dense_ranks(np.ravel_multi_index([axis.bins for axis in axes], shape))
        examples = np.empty(tiles.max() + 1, dtype=int)
        examples[tiles] = np.arange(len(tiles))
        # Each entry pairs a tile with one of the slices that hold it.
        entries, slices = np.arange(len(examples)), np.zeros(len(examples), dtype=int)
        for axis in axes:
            chosen = axis.membership()[axis.bins[examples[entries]]].tocoo()
            entries, slices = entries[chosen.row], slices[chosen.row] * len(axis.spans) + chosen.col
        numbers, slices = np.unique(slices, return_inverse=True)
        size = len(numbers), len(examples)
        members = sparse.csr_array((np.ones(len(entries)), (slices, entries)), size)
        counts = members @ np.bincount(2 * tiles + labels, None, 2 * size[1]).reshape(-1, 2)
        large = np.flatnonzero(np.all(counts >= fewest, axis=1))
        conditions = np.unravel_index(numbers[large], [len(axis.spans) for axis in axes])
        tiles = tiles.astype(np.min_scalar_type(len(examples)))
        return cls(axes, tiles, members[large], np.column_stack(conditions))

    def __len__(self) -> int:
        return len(self.conditions)

    def totals(self, values: Sequence[Array]) -> Array:
        """For each array with a value for each row, its total over each slice."""
        tiles, count = self.tiles.astype(np.intp), self.members.shape[1]
        return np.array([self.members @ np.bincount(tiles, own, count) for own in values])

    def masks(self, position: int) -> dict[str, Array]:
        """For each column that defines this slice, the rows that meet the condition on it."""
        chosen = zip(self.axes, self.conditions[position], strict=True)
        return {axis.name: axis.holds(condition) for axis, condition in chosen}


def grids_of(segments: Frame, labels: Array, fewest: Sizes) -> list[Grid]:
    """The slices with one or two conditions that hold at least `fewest` rows of each sample."""
    axes = [axis for axis in _axes(segments, sum(fewest)) if len(axis.spans)]
    chosen = [[axis] for axis in axes]
    chosen += [[a, b] for a, b in combinations(axes, 2) if a.name != b.name]
    return [grid for own in chosen if len(grid := Grid.of(own, labels, fewest))]


def quantile_bins(column: Column, levels: Array) -> Array:
    """Cut a column of numbers at these quantiles. Any missing cells are in the last bin."""
    intervals = Intervals.at_quantiles(np.sort(column.values), levels)
    return dense_ranks(intervals.cells(column.values).astype(int))


def _axes(segments: Frame, fewest: int) -> Iterator[Axis]:
    for name, column in sorted(segments.columns.items()):
        yield Axis.of_values(name, column, fewest)
        if column.kind != "category" and len(np.unique(column.values[~column.missing])) > 2:
            yield Axis.of_ranges(name, column)


def _repeated(lengths: Array) -> tuple[Array, Array]:
    """Each position i repeated `lengths[i]` times, and a count from 0 within each repetition."""
    positions = np.repeat(np.arange(len(lengths)), lengths)
    return positions, np.arange(len(positions)) - (np.cumsum(lengths) - lengths)[positions]
