"""The Hodges–Lehmann shift between two samples that have weights, strata, groups or pairs.

The shift is the weighted median of the differences y − x between all rows of one stratum. Its
interval comes from a rank test, as in `plain_shifts.py`.
"""

import math

import numpy as np
from scipy.special import ndtri

from kernelmean.comparison.explain.pairwise import Sorted, placements, smallest_with
from kernelmean.comparison.explain.plain_shifts import ROUNDING, doubled
from kernelmean.comparison.explain.rank_tails import EXACT_DIFFERENCES, signed_rank_tail
from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.explain.variances import Rows, critical_value
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.data.ordered import Ordered


def shift(sides: Sides, alpha: float) -> tuple[float, Interval]:
    """The shift from a to b and its interval, for a column without missing cells."""
    if sides.layout.paired:
        return _paired_shift(sides, alpha)
    a, b = Rows.of(sides, 0).sorted(), Rows.of(sides, 1).sorted()
    # Values are halved so that their differences cannot overflow.
    x, y = (Sorted(own.values / 2, own.weights, np.bincount(own.strata).cumsum()) for own in (a, b))
    # The differences in a stratum must weigh as much as the stratum. Weights of 1 stay exact.
    factors = b.totals.max() / b.totals
    differences = _Differences(x._replace(weights=a.weights * factors[a.strata]), y)
    median = differences.median()
    shares = (
        placements(x, y, median) / b.totals[a.strata],
        placements(y, x, -median) / a.totals[b.strata],
    )
    count = int(np.bincount(a.strata) @ np.bincount(b.strata))
    tail = 0.5 - _half_width(a, b, shares, alpha) - 0.5 / count
    return doubled(median), differences.interval(tail)


def _half_width(a: Rows, b: Rows, shares: tuple[Array, Array], alpha: float) -> float:
    """How far chance can move the share of the differences that lie below the true shift.

    The rank test's own variance assumes a pure shift. The variance of the rows' placements in the
    other sample (`shares`) does not, and the wider of the two results is used. With groups, the
    variance grows by the design effect: that of the groups' sums over that of single rows.
    """
    n, m = a.sizes, b.sizes
    null = np.sum((a.totals / a.totals.sum()) ** 2 * (n + m + 1) / (12 * n * m))
    by_row, by_unit = 0.0, []
    for rows, own in zip((a, b), shares, strict=True):
        residuals = own - rows.mean(own)
        by_row += rows.row_variance(residuals * _overlap(n + m)[rows.strata])
        overlap = _overlap(a.unit_sizes + b.unit_sizes)
        by_unit.append(rows.unit_variance(residuals * overlap[rows.strata]))
    variance = by_row
    if a.units is not None:
        variance = max(null, by_row) * (max(1.0, sum(by_unit) / by_row) if by_row else 1.0)
    return _wider(alpha, null, variance, critical_value(alpha, (a, b), by_unit))


def _wider(alpha: float, null: float, estimated: float, critical: float) -> float:
    """The larger half-width: from the variance under the null hypothesis, or the estimated one."""
    return max(-ndtri(alpha / 2) * math.sqrt(null), estimated and critical * math.sqrt(estimated))


def _overlap(sizes: Array) -> Array:
    """A factor on the residuals of each stratum, as both samples' placements hold its noise.

    It makes the variance unbiased under a pure shift. One stratum needs none, because its own mean
    was taken from the residuals.
    """
    return np.sqrt((sizes + 1) / (sizes + 4)) if len(sizes) > 1 else np.ones(1)


def _paired_shift(sides: Sides, alpha: float) -> tuple[float, Interval]:
    """The median of the Walsh averages (dᵢ + dⱼ) / 2, for i ≤ j, with the signed-rank interval."""
    steps = Ordered.of(sides.b.values / 4 - sides.a.values / 4, sides.layout.weights[0])
    n, size = len(steps), steps.effective_size
    rows = Rows(
        steps.values, np.ones(n) if steps.weights is None else steps.weights, np.zeros(n, int)
    )
    # The first block holds each average with i ≠ j twice. A block for each i adds i = j once more.
    ends = np.arange(n, 2 * n + 1)
    x = Sorted(np.tile(-rows.values[::-1], 2), np.tile(rows.weights[::-1], 2), ends)
    y = Sorted(
        np.append(rows.values, rows.values[::-1]), np.append(rows.weights, x.weights[n:]), ends
    )
    differences, count = _Differences(x, y), n * (n + 1) // 2
    median = differences.median()
    if steps.weights is None and count <= EXACT_DIFFERENCES:
        tail = signed_rank_tail(n, alpha) / count
    else:
        shares = placements(x, y, median)[:n][::-1] / rows.totals[0]
        null = (2 * size + 1) / (6 * size * (size + 1))
        variance = 4 * rows.row_variance(shares - rows.mean(shares))
        critical = critical_value(alpha, [rows], [variance])
        tail = 0.5 - _wider(alpha, null, variance, critical) - 0.5 / count
    return doubled(median), differences.interval(tail)


class _Differences:
    """The weighted distribution of the halved differences y − x within blocks."""

    def __init__(self, x: Sorted, y: Sorted) -> None:
        self.x, self.y = x, y
        a, b = (np.add.reduceat(own.weights, np.append(0, own.ends[:-1])) for own in (x, y))
        self.total = float(np.sum(a * b))

    def median(self) -> float:
        low, high = self._inside(0.5)
        return low / 2 + high / 2

    def interval(self, tail: float) -> Interval:
        """The doubled differences that have this share of the weight at or beyond each of them."""
        if tail <= ROUNDING:
            return -math.inf, math.inf
        low, high = self._inside(tail)
        return doubled(low), doubled(high)

    def _inside(self, tail: float) -> list[float]:
        masses = self.total * np.array([tail - ROUNDING, 1 - tail + ROUNDING])
        return smallest_with(self.x, self.y, masses).tolist()
