"""The scan statistic: how far apart the mean features are on the two sides of a cut.

For a window with a rows before the cut and b rows after it, the statistic is
‖mean after − mean before‖² · ab / (a + b). On a window that covers the whole stretch, this is the
usual cumulative sum statistic. Shorter windows find a change that has others near it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.compiled.jit import jit_reduction
from kernelmean.core.types import Array

_GROWTH = 1.7  # from one length of window to the next
_SHIFTS = 3  # a cut is tried at this many places within the length of its shorter side
_SHAPES = (1, 1), (1, 4), (4, 1)  # the sides of a window; lopsided ones suit a short segment
_SCALE = 4  # the ratio of the longest to the shortest window in a group
SPARSE_POWER = 4

Window = tuple[int, int, int]  # where it starts, is cut and stops


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows in a stretch of blocks.

    Short windows are many and their statistics have long tails, so they would drown the long ones.
    The windows are therefore put in groups of like length, which are calibrated separately.

    Attributes:
        ends: For each window, the block at which it starts, is cut and stops.
        groups: The group of each window. Group 0 holds the central cuts of the whole stretch.
    """

    ends: Array
    groups: Array

    @classmethod
    def of(cls, edges: Array, shortest: int, *, local: bool) -> Windows:
        """Every cut of the whole stretch and, with `local`, a grid of windows of all lengths.

        `edges` holds the row at which each block starts, and last the end of the stretch. Each side
        of a window has at least `shortest` rows.
        """
        count = len(edges) - 1
        found = [_windows(count, 1, count, count)]
        for size in _sizes(count) if local else ():
            for before, after in _SHAPES:
                found.append(_windows(count, max(1, size // _SHIFTS), before * size, after * size))
        ends = np.unique(np.vstack(found), axis=0)
        ends = ends[np.diff(edges[ends]).min(axis=1) >= shortest]
        scales = (np.log(count / 2 / np.diff(ends).min(axis=1)) / np.log(_SCALE)).astype(int)
        is_central = (ends[:, 2] - ends[:, 0] == count) & (scales <= 1)
        return cls(ends, np.unique(np.where(is_central, -1, scales), return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.ends)

    def statistics(self, rows: Array, sparse: bool) -> Array:
        """The statistic of each window, given the features of each block."""
        return self._maxima(rows, np.arange(len(rows))[None], np.arange(len(self)), sparse)[0]

    def maxima(self, rows: Array, orders: Array, sparse: bool) -> Array:
        """The largest statistic of each group, with the blocks in each of these orders."""
        return self._maxima(rows, orders, self.groups, sparse)

    def _maxima(self, rows: Array, orders: Array, groups: Array, sparse: bool) -> Array:
        sizes = np.diff(self.ends)
        weights = np.sqrt(sizes[:, ::-1] / sizes / sizes.sum(axis=1, keepdims=True))
        rows, weights = (np.ascontiguousarray(own, dtype=np.float32) for own in (rows, weights))
        maxima = np.zeros((len(orders), groups.max() + 1))
        _scan(rows, orders.astype(np.int32), self.ends, weights, groups, sparse, maxima)
        return maxima ** (1 / SPARSE_POWER) if sparse else maxima


def _sizes(count: int) -> list[int]:
    """Lengths from 2 to a third of `count`, in a geometric progression."""
    sizes = np.round(2 * _GROWTH ** np.arange(np.log(count) / np.log(_GROWTH))).astype(int)
    return sizes[sizes <= count / 3].tolist()


def _windows(count: int, stride: int, before: int, after: int) -> Array:
    cuts = np.arange(stride, count, stride)
    return np.column_stack([cuts - before, cuts, cuts + after]).clip(0, count)


@jit_reduction
def _scan(
    rows: Array, orders: Array, ends: Array, weights: Array, groups: Array, sparse: bool, out: Array
) -> None:
    """With `sparse`, the squares are raised to `SPARSE_POWER`, so that the largest dominate."""
    count, width = rows.shape
    sums = np.zeros((count + 1, width), dtype=np.float32)
    for k in range(len(orders)):
        for t in range(count):
            row, done, following = rows[orders[k, t]], sums[t], sums[t + 1]
            for j in range(width):
                following[j] = done[j] + row[j]
        for i in range(len(ends)):
            start, cut, stop = sums[ends[i, 0]], sums[ends[i, 1]], sums[ends[i, 2]]
            before, after, total = weights[i, 0], weights[i, 1], np.float32(0)
            for j in range(width):
                gap = after * (stop[j] - cut[j]) - before * (cut[j] - start[j])
                square = gap * gap
                total += (square * square) * (square * square) if sparse else square
            out[k, groups[i]] = max(out[k, groups[i]], total)
