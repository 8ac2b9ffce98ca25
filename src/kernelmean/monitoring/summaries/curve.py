"""A distribution function, kept at a few dozen of its values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array

# The levels are evenly spaced on the arcsine scale, on which shares are compared.
_CANDIDATES = np.sin(np.linspace(0, np.pi / 2, 1001)) ** 2
_LEVELS = _CANDIDATES[::25]
_COMMONEST = 8  # values that are kept because they repeat most
_REFINEMENTS = 8  # values that are kept because a straight line would misplace them most


@dataclass(frozen=True)
class Curve:
    """The distribution of some numbers. It is exact at the `values`, and linear between them.

    Attributes:
        values: Increasing values, from the least to the greatest.
        counts: How often each of them occurs.
        between: How many numbers lie between each value and the next. The last is 0.
    """

    values: tuple[float, ...]
    counts: tuple[int, ...]
    between: tuple[int, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.values) == len(self.counts) == len(self.between):
            raise ValueError("A curve's lists are empty or differ in length")
        if min(self.counts) < 1 or min(self.between) < 0 or any(np.diff(self.values) <= 0):
            raise ValueError("A curve does not increase")

    @classmethod
    def of(cls, distinct: Array, counts: Array) -> Curve:
        """Summarise sorted distinct values that occur this often."""
        at_most = np.cumsum(counts)
        is_short = len(distinct) <= len(_LEVELS) + _COMMONEST + _REFINEMENTS
        kept = np.arange(len(distinct)) if is_short else _chosen(distinct, counts, at_most)
        between = np.append((at_most - counts)[kept[1:]] - at_most[kept[:-1]], 0)
        return cls(*(tuple(own.tolist()) for own in (distinct[kept], counts[kept], between)))

    def at_most(self, cuts: Array) -> Array:
        """The share of the numbers that are at or below each cut."""
        values, between = np.array(self.values), np.array(self.between)
        through = np.cumsum(self.counts + between)
        last = np.searchsorted(values, cuts, side="right") - 1
        part = np.interp(cuts, values, np.arange(len(values))) - last
        return np.where(last < 0, 0, through[last] - (1 - part) * between[last]) / through[-1]

    def quantiles(self, levels: Array) -> Array:
        """For each level, the kept value whose ranks are nearest to it."""
        through = np.cumsum(np.add(self.counts, self.between))
        borders = (through - np.divide(self.between, 2))[:-1]
        return np.array(self.values)[np.searchsorted(borders, levels * through[-1])]

    @property
    def size(self) -> int:
        return sum(self.counts) + sum(self.between)

    @property
    def commonest(self) -> float:
        return self.values[int(np.argmax(self.counts))]


def _chosen(distinct: Array, counts: Array, at_most: Array) -> Array:
    """The positions of the values to keep.

    The refinements find the edges of gaps. Without them, the good rows next to a cluster of far
    values would be spread over the gap, and be counted as far too.
    """
    repeated = np.flatnonzero(counts > 1)
    commonest = repeated[np.argsort(-counts[repeated], kind="stable")[:_COMMONEST]]
    kept = np.union1d(np.searchsorted(at_most, _LEVELS * at_most[-1]), commonest)
    candidates = np.unique(np.searchsorted(at_most, _CANDIDATES * at_most[-1]))
    angles = np.arcsin(np.sqrt(at_most[candidates] / at_most[-1]))
    for _ in range(_REFINEMENTS):
        line = np.interp(distinct[candidates], distinct[kept], at_most[kept] / at_most[-1])
        kept = np.union1d(kept, candidates[np.abs(np.arcsin(np.sqrt(line)) - angles).argmax()])
    return kept
