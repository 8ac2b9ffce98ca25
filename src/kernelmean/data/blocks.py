"""Work on many columns at once, as a *block*: a matrix with a row for each column.

A NumPy call costs about as much as a thousand numbers do. So short columns are handled a few
hundred at a time, and long ones singly, and the threads share the blocks out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from kernelmean.core.threads import map_tasks
from kernelmean.core.types import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_CELLS = 2**17  # of a block, so that it stays in the processor's cache
_MOST_COLUMNS = 256  # of a block, as the work on a short column takes far more than its cells
_FEWEST_ROWS = 256  # that are cut from each column at once, to repay the cost of cutting
_THREADED_ROWS = 1000  # of a column, from which threads help light work
_MANY_SEARCHES, _LONG_SEARCH = 32, 4096  # columns or marks, from which compiled code pays


def map_columns(
    work: Callable[[Sequence[Item]], Iterable[Result]],
    columns: Sequence[Item],
    rows: int,
    *,
    heavy: bool = False,
) -> list[Result]:
    """Give `work` a few of the columns at a time, which have this many rows. Join its results.

    Short columns stay on one thread, because two would mostly wait for the GIL. That does not hold
    for `heavy` work, which takes many steps for each cell.
    """
    step = min(max(_CELLS // max(rows, 1), 1), _MOST_COLUMNS)
    parts = [columns[start : start + step] for start in range(0, len(columns), step)]
    threaded = heavy or rows >= _THREADED_ROWS
    found = map_tasks(lambda own: list(work(own)), parts, description="Columns", threaded=threaded)
    return [result for part in found for result in part]


def map_rows(work: Callable[[slice], Result], rows: int, columns: int) -> list[Result]:
    """Give `work` a few of the rows at a time, which have this many columns. List its results."""
    step = max(_CELLS // max(columns, 1), _FEWEST_ROWS)
    parts = [slice(start, start + step) for start in range(0, rows, step)]
    return map_tasks(work, parts, description="Rows")


def searched(ordered: Array, marks: Array, *, right: bool = False, kind: DTypeLike = int) -> Array:
    """`np.searchsorted` of each row of `marks` in the same row of `ordered`, as this `kind`."""
    out = np.empty(marks.shape, kind)
    if len(marks) < _MANY_SEARCHES and marks.shape[1] < _LONG_SEARCH:
        for row, (values, own) in enumerate(zip(ordered, marks, strict=True)):
            out[row] = values.searchsorted(own, "right" if right else "left")
        return out
    from kernelmean.data.search import search_rows

    ordered, marks = (np.require(own, float, ["C", "W"]) for own in (ordered, marks))
    search_rows(ordered, marks, right, out)
    return out


def padded(arrays: Sequence[Array], filling: float = 0.0) -> Array:
    """Stack arrays that differ only in length. The shorter ones are filled up at their end."""
    lengths = np.array([*map(len, arrays)])
    stack = np.full((len(arrays), lengths.max(), *arrays[0].shape[1:]), filling)
    stack[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(arrays)
    return stack


def to_front(kept: Array, *blocks: Array) -> tuple[Array, ...]:
    """Move the entries of a mask to the front of each row, in the mask and in each block.

    The results are cut to the length of the longest row of kept entries.
    """
    order = np.argsort(~kept, axis=1, kind="stable")[:, : kept.sum(axis=1).max()]
    return tuple(np.take_along_axis(own, order, axis=1) for own in (kept, *blocks))


@dataclass(frozen=True, eq=False)
class SortedBlock:
    """A block of numbers in which each column is sorted, with any NaN last.

    Arguments and results have a row for each column too. One number for each column is a matrix of
    width 1, so that it broadcasts against the block.
    """

    values: Array

    @classmethod
    def of(cls, block: Array) -> SortedBlock:
        return cls(np.sort(np.asarray(block, dtype=float), axis=1))

    @property
    def size(self) -> int:
        """The length of each column, with its missing values."""
        return self.values.shape[1]

    @cached_property
    def known(self) -> Array:
        """The number of values that are not missing."""
        return self.count(np.nan, "below")

    @cached_property
    def finite(self) -> tuple[Array, Array]:
        """Where the finite values start and stop. The largest float counts as an infinity."""
        largest = np.finfo(float).max
        return self.count(-largest, "up to"), self.count(largest, "below")

    def count(self, marks: Array | float, which: Literal["below", "up to"]) -> Array:
        """The number of values below each mark, or up to and including it. NaN is above all."""
        marks = np.full((len(self.values), 1), marks) if np.ndim(marks) == 0 else marks
        return searched(self.values, np.asarray(marks), right=which == "up to")

    def at(self, positions: Array) -> Array:
        """The values at these positions. One that is out of range gives the nearest value."""
        starts = self.size * np.arange(len(self.values))[:, None]
        return self.values.take(starts + np.minimum(np.maximum(positions, 0), self.size - 1))

    def quantiles(self, levels: Sequence[float]) -> Array:
        """NumPy's default quantiles of the known values."""
        places = (self.known - 1) * np.array(levels)
        lower = places.astype(int)
        # Values are halved first so that their sums and differences cannot overflow.
        low, high = self.at(lower) / 2, self.at(np.minimum(lower + 1, self.known - 1)) / 2
        step, share = high - low, places - lower
        return 2 * np.where(share < 0.5, low + step * share, high - step * (1 - share))
