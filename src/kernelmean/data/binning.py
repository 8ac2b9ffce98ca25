"""Cutting a column into cells: intervals of numbers, or sets of categories.

Cells depend only on the order of the numbers or the frequencies of the categories. Whatever is
computed from them ignores units of measurement, wild values and the names of categories.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock, searched, to_front
from kernelmean.data.ordered import Ordered


@dataclass(frozen=True, eq=False)
class Intervals:
    """Cell i holds the numbers in (edges[i − 1], edges[i]]. A last cell holds missing values."""

    edges: Array

    @classmethod
    def at_quantiles(
        cls, ordered: Array | Ordered, levels: Array, isolated: Array | None = None
    ) -> Intervals:
        """Cut sorted values at their quantiles.

        A value that spans several quantiles gets a cell to itself, as does each one in `isolated`.
        """
        known = (ordered if isinstance(ordered, Ordered) else Ordered(ordered)).present
        marks = known.at(levels) if len(known) else known.values
        alone = np.append(marks[1:][marks[1:] == marks[:-1]], [] if isolated is None else isolated)
        return cls(np.union1d(marks, cls.around(alone).edges))

    @classmethod
    def around(cls, marks: Array) -> Intervals:
        """Give each sorted mark a cell: cell 2i + 1 holds the values equal to `marks[i]`."""
        with np.errstate(all="ignore"):
            below = np.nextafter(marks, -np.inf)
        return cls(np.append(np.column_stack([below, marks]), np.inf))

    def cells(self, values: Array) -> Array:
        """The cell of each value. NaN sorts after infinity, and so falls into the last cell."""
        kind = np.min_scalar_type(len(self.edges))
        return searched(self.edges[None], values.reshape(1, -1), kind=kind).reshape(values.shape)

    def counts(self, ordered: Array) -> Array:
        """The number of sorted values in each cell, the missing ones last."""
        return np.diff([0, *np.searchsorted(ordered, self.edges, side="right"), len(ordered)])


def quantile_cells(block: SortedBlock, levels: Array, isolated: Array) -> tuple[Array, Array]:
    """For each column, the edges of `Intervals.at_quantiles` and the count in each finite cell.

    `isolated` has one value for each column, or NaN. A column's edges end with at least one
    infinity, and any further ones only pad it with empty cells.
    """
    marks = block.at((levels * block.known).astype(int))
    alone = np.hstack([np.where(marks[:, 1:] == marks[:, :-1], marks[:, 1:], np.nan), isolated])
    with np.errstate(all="ignore"):
        edges = np.hstack([marks, isolated, np.nextafter(alone, -np.inf), np.nan * isolated])
    edges = np.sort(np.fmin(edges, np.inf), axis=1)  # a NaN becomes an infinity
    is_new = np.ones(edges.shape, dtype=bool)
    is_new[:, 1:] = edges[:, 1:] != edges[:, :-1]
    is_new, edges = to_front(is_new, edges)
    edges[~is_new] = np.inf
    return edges, np.diff(block.count(edges, "up to"), axis=1, prepend=0)


def present(ordered: Array) -> Array:
    """Sorted values without the NaNs at their end."""
    return ordered[: np.searchsorted(ordered, np.nan)]


def category_cells(codes: Array, levels: int, lots: Array, own: int, shared: int) -> Array:
    """The cell of each of `levels` codes, and last that of the missing code, −1.

    The `own` commonest codes get a cell each, and the rest are spread over `shared` further cells
    in order of frequency. Codes that are equally frequent are ordered by `lots`, a random number
    for each row. Codes that do not occur go into a cell after all the others.
    """
    codes = np.where(codes < 0, levels, codes)
    counts = np.bincount(codes, minlength=levels + 1)
    order = np.lexsort([np.bincount(codes, lots, levels + 1), -counts])[: np.count_nonzero(counts)]
    rare = max(len(order) - own, 0)
    pooled = own + np.arange(rare) * min(rare, shared) // max(rare, 1)
    cells = np.append(np.arange(len(order) - rare), pooled)
    table = np.full(levels + 1, cells[-1] + 1, dtype=np.uint8)
    table[order] = cells
    return table
