"""The Hodges–Lehmann shift of a block of columns, whose rows are independent and count equally.

The shift is the median of the differences y − x between all rows. The interval holds the shifts
that a rank test would not reject, so its ends are differences too. Values are halved first, so that
their differences cannot overflow.
"""

import math

import numpy as np
from scipy.special import ndtri

from kernelmean.comparison.explain.rank_tails import EXACT_DIFFERENCES, rank_sum_tail
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.data.binning import present
from kernelmean.data.blocks import SortedBlock
from kernelmean.data.scaling import LARGEST

ROUNDING = 1e-13  # of a sum of weights, relative to their total
_LISTED = 2**16  # the most differences of one column that are listed
_HELD = 2**18  # differences that are listed at once
_QUANTILES = 50  # times the square root of the number of rows


def plain_shifts(a: SortedBlock, b: SortedBlock, alpha: float) -> list[tuple[float, Interval]]:
    """Each column's shift from a to b and its interval. Both samples must have a known value."""
    count, found = a.size * b.size, []
    step = max(1, _HELD // count) if count <= _LISTED else 1
    for start in range(0, len(a.values), step):
        x, y = (SortedBlock(own.values[start : start + step] / 2) for own in (a, b))
        n, m = (own.known[start : start + step] for own in (a, b))
        differences = _Listed(x, y) if count <= _LISTED else _Searched(x, y)
        medians = (differences.inside(np.full(n.shape, 0.5)) / 2).sum(axis=1, keepdims=True)
        tails = _tails(differences, medians, n, m, alpha)
        ends = np.where(tails > ROUNDING, differences.inside(tails), [-np.inf, np.inf])
        found += np.hstack([medians, ends]).tolist()
    return [(doubled(median), (doubled(low), doubled(high))) for median, low, high in found]


def doubled(half: float) -> float:
    """The largest float stands for an infinity, and so does its difference from another value."""
    return math.copysign(math.inf, half) if abs(half) >= LARGEST / 2 else 2 * half


class _Listed:
    """All the differences of a few short columns."""

    def __init__(self, x: SortedBlock, y: SortedBlock) -> None:
        self.x, self.y = x, y
        self.every = y.values[:, None, :] - x.values[:, :, None]
        self.ordered = SortedBlock.of(self.every.reshape(len(self.every), -1))

    def inside(self, tails: Array) -> Array:
        """The two differences that have this share of them at or beyond each."""
        return self.ordered.at(np.ceil(_masses(tails, self.x.known * self.y.known)).astype(int) - 1)

    def placements(self, shifts: Array) -> tuple[Array, Array]:
        """The share of each row's differences that is below the shift. Ties count half."""
        below = (self.every < shifts[:, None]).astype(np.int8) + (self.every <= shifts[:, None])
        return (
            np.where(np.isnan(self.x.values), np.nan, below.sum(axis=2) / (2 * self.y.known)),
            np.where(np.isnan(self.y.values), np.nan, below.sum(axis=1) / (2 * self.x.known)),
        )


class _Searched:
    """The same for one long column, whose differences are searched without listing them."""

    def __init__(self, x: SortedBlock, y: SortedBlock) -> None:
        from kernelmean.comparison.explain import pairwise  # it loads the compiler

        self.loops = pairwise
        self.x, self.y = (
            pairwise.Sorted(own, np.ones(len(own)), np.array([len(own)]))
            for own in (_thinned(present(x.values[0])), _thinned(present(y.values[0])))
        )

    def inside(self, tails: Array) -> Array:
        masses = _masses(tails, self.x.ends * self.y.ends)
        return self.loops.smallest_with(self.x, self.y, masses[0])[None]

    def placements(self, shifts: Array) -> tuple[Array, Array]:
        x, y, shift = self.x, self.y, shifts.item()
        first, second = self.loops.placements(x, y, shift), self.loops.placements(y, x, -shift)
        return first[None] / y.ends, 1 - second[None] / x.ends


def _masses(tails: Array, count: Array) -> Array:
    tails = np.maximum(tails, 2 * ROUNDING)
    return count * np.hstack([tails - ROUNDING, 1 - tails + ROUNDING])


def _thinned(ordered: Array) -> Array:
    """Evenly spaced quantiles of a large sample.

    They move the share of the differences below any value by a small part of its standard error.
    """
    count = int(_QUANTILES * math.sqrt(len(ordered)))
    if len(ordered) <= 2 * count:
        return ordered
    return ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int)]


def _tails(
    differences: _Listed | _Searched, medians: Array, n: Array, m: Array, alpha: float
) -> Array:
    """The share of the differences at or beyond each end of the interval.

    In larger samples it comes from the normal approximation. The rank test's own variance assumes
    a pure shift. That of the rows' placements does not, and the larger of the two is used.
    """
    tails, exact = np.empty(n.shape), n * m <= EXACT_DIFFERENCES
    if not exact.all():
        first, second = (np.nanvar(own, axis=1)[:, None] for own in differences.placements(medians))
        variance = np.maximum((n + m + 1) / (12 * n * m), first / n + second / m)
        tails = 0.5 + ndtri(alpha / 2) * np.sqrt(variance) - 0.5 / (n * m)
    sizes = zip(np.minimum(n, m)[exact].tolist(), np.maximum(n, m)[exact].tolist(), strict=True)
    tails[exact] = [rank_sum_tail(few, many, alpha) / (few * many) for few, many in sizes]
    return tails
