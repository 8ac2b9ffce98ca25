"""Finds a column that is rounded more coarsely in one sample than in another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp

from kernelmean.core.errors import counted
from kernelmean.core.types import Array
from kernelmean.data import digits
from kernelmean.data.scaling import LARGEST, robust_scale

_PICKS = 1000  # the quantiles of a larger sample that stand for it
_BAD = 0.05  # the share of a rounded sample that may be off its grid
_MOST_ALIKE = 0.7  # a larger share on the grid, or at one value, is not what rounding leaves
_CHANCE, _CHANCE_DISTINCT = 1e-6, 1e-3  # the levels of the tests on rows and on distinct values
_COARSEST = 1.5  # the largest step, in robust standard deviations
_SCALE_RATIO = 3.0  # samples whose spreads differ by more are in different units


@dataclass(frozen=True)
class Rounding:
    """The grid of the sample that is rounded more coarsely.

    Attributes:
        sample: Which sample that is, 0 or 1.
        decimals: The decimals that it keeps (0 for whole numbers, −1 for tens), or None.
        significant: The significant digits of its longest values. They define the grid if
            `decimals` is None.
    """

    sample: int
    decimals: int | None
    significant: int

    @classmethod
    def of(cls, sample: int, values: Array) -> Rounding | None:
        """The coarsest grid that holds all but a few of these non-zero values, if there is one."""
        lengths, places = digits.digits_and_places(values)
        spared = min(max(int(_BAD * len(values)), 1), len(values) - 1)
        length, place = int(np.sort(lengths)[-1 - spared]), int(np.sort(places)[spared])
        if length == digits.FULL:
            return None
        # Either the digits or the decimals are fixed: whichever leave fewer trailing zeros.
        by_digits = np.mean(length - lengths) < np.mean(places - place) - 2 * _BAD
        return cls(sample, None, length) if by_digits else cls(sample, -place, length)

    @property
    def is_storage(self) -> bool:
        """Whether the grid is so fine that it comes from a file format, and not from a choice."""
        if self.decimals is None:
            return self.significant >= 7
        return self.decimals >= 10 or (self.decimals > 3 and self.significant >= 7)

    def step(self, value: float) -> float:
        """The distance between the points of the grid near this value."""
        leading = int(digits.leading_places(np.array(value)))
        return 10.0 ** (leading - self.significant + 1 if self.decimals is None else -self.decimals)

    @property
    def description(self) -> str:
        """The words that follow 'rounded to'."""
        if self.decimals is None:
            return counted(self.significant, "significant digit")
        if self.decimals < 0:
            return f"multiples of {10**-self.decimals:,}"
        return counted(self.decimals, "decimal") if self.decimals else "whole numbers"

    def apply(self, values: Array) -> Array:
        """The values of either sample on this grid. NaNs and infinities are kept."""
        if self.decimals is None:
            return digits.to_digits(values, self.significant)
        return digits.to_places(values, -self.decimals)


def coarser_rounding(a: Array, b: Array) -> Rounding | None:
    """The rounding of one sample of a column, if the other sample is clearly finer.

    The grid must be fine compared with the spread, so a column that was overwritten with a few
    values is not rounded. Nor is one that was shifted, or that changed its units. The
    grids that storage leaves are noise, and are not reported.
    """
    picks = _picks(a), _picks(b)
    if not (len(picks[0]) and len(picks[1])):
        return None
    for sample in 0, 1:
        coarse, fine = picks[sample], picks[1 - sample]
        rounding = Rounding.of(sample, coarse)
        if rounding and not rounding.is_storage and _is_finer(fine, coarse, rounding):
            return rounding if _is_fine_for(rounding, *((a, b), (b, a))[sample]) else None
    return None


def quantiles(ordered: Array, count: int) -> Array:
    """Up to `count` quantiles of sorted values. They skip zeros, which lie on every grid."""
    values = ordered[(np.abs(ordered) < LARGEST) & (ordered != 0)]
    count = min(count, len(values))
    return values[(2 * np.arange(count) + 1) * len(values) // max(2 * count, 1)]


def _picks(values: Array) -> Array:
    """The quantiles, as short decimals where only arithmetic or float32 has lengthened them."""
    values = quantiles(np.sort(values.astype(float, copy=False)), _PICKS)
    short = digits.to_digits(values, 8)
    values = np.where(np.isclose(values, short, rtol=1e-10, atol=0), short, values)
    return np.where(digits.nearest_float32(values) == values, digits.to_float32(values), values)


def _is_finer(fine: Array, coarse: Array, rounding: Rounding) -> bool:
    """Whether far fewer of the fine values lie on the grid, and not because they were shifted."""

    def on_grid(values: Array) -> Array:
        return np.abs(rounding.apply(values) - values) <= 1e-15 * np.abs(values)

    if on_grid(fine).mean() > _MOST_ALIKE:
        return False
    offsets = digits.to_digits(np.abs(fine - rounding.apply(fine)), 3)
    return (
        max(_commonest_share(offsets), _commonest_share(coarse)) <= _MOST_ALIKE
        and _fisher(on_grid(coarse), on_grid(fine)) < _CHANCE
        and _fisher(on_grid(np.unique(coarse)), on_grid(np.unique(fine))) < _CHANCE_DISTINCT
    )


def _is_fine_for(rounding: Rounding, coarse: Array, fine: Array) -> bool:
    """Whether the grid is fine beside the spread, and the samples' spreads agree on it."""
    centre, scale = robust_scale(fine)
    ratio = robust_scale(coarse)[1] / robust_scale(rounding.apply(fine))[1]
    return rounding.step(centre) <= _COARSEST * scale and 1 / _SCALE_RATIO <= ratio <= _SCALE_RATIO


def _commonest_share(values: Array) -> float:
    return float(np.unique(values, return_counts=True)[1].max() / len(values))


def _fisher(first: Array, second: Array) -> float:
    """The p-value of Fisher's exact test that the first mask is true more often than the second."""
    total = first.sum() + second.sum()
    own = np.arange(max(total - len(second), 0), min(total, len(first)) + 1)
    cells = own, len(first) - own, total - own, len(second) - total + own
    weights = -gammaln(np.array(cells) + 1).sum(axis=0)
    return float(np.exp(logsumexp(weights[own >= first.sum()]) - logsumexp(weights)))
