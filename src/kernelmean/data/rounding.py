"""Finds a column that is rounded more coarsely in one sample than in another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp

from kernelmean.core.errors import counted
from kernelmean.core.types import Array
from kernelmean.data import digits
from kernelmean.data.binning import present
from kernelmean.data.blocks import SortedBlock
from kernelmean.data.scaling import robust_scale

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
        spared = _spared(np.array(len(values)))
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
    return coarser_roundings(SortedBlock.of(a[None]), SortedBlock.of(b[None]))[0]


def coarser_roundings(a: SortedBlock, b: SortedBlock) -> list[Rounding | None]:
    """The `coarser_rounding` of each column."""
    found: list[Rounding | None] = [None] * len(a.values)
    if not (a.size and b.size):
        return found
    picks = _picks(a), _picks(b)
    for j in np.flatnonzero(_may_differ(*picks)).tolist():
        for sample in 0, 1:
            coarse, fine = present(picks[sample][j]), present(picks[1 - sample][j])
            rounding = Rounding.of(sample, coarse)
            if rounding and not rounding.is_storage and _is_finer(fine, coarse, rounding):
                values = [a.values[j], b.values[j]]
                if _is_fine_for(rounding, values[sample], values[1 - sample]):
                    found[j] = rounding
                break
    return found


def quantiles(block: SortedBlock, most: int) -> Array:
    """Up to `most` quantiles of each column, and then NaN. They skip zeros, as on every grid."""
    (start, stop), negative = block.finite, block.count(0.0, "below")
    zeros = block.count(0.0, "up to") - negative
    size, places = stop - start - zeros, np.arange(min(most, block.size))
    count = np.minimum(size, most)
    positions = start + (2 * places + 1) * size // np.maximum(2 * count, 1)
    return np.where(places < count, block.at(positions + zeros * (positions >= negative)), np.nan)


def _picks(block: SortedBlock) -> Array:
    """The quantiles, as short decimals where only arithmetic or float32 has lengthened them."""
    values = quantiles(block, _PICKS)
    short = digits.to_digits(values, 8)
    values = np.where(np.abs(values - short) <= 1e-10 * np.abs(short), short, values)
    single = digits.nearest_float32(values) == values
    values[single] = digits.to_float32(values[single])
    return values


def _may_differ(first: Array, second: Array) -> Array:
    """A quick check that most columns fail: do many picks go beyond the other sample's grid?"""
    counts = [np.count_nonzero(~np.isnan(own), axis=1, keepdims=True) for own in (first, second)]
    # In terms of digits and of decimals, larger is finer. The padding is coarser than any value.
    fineness = []
    for picks in first, second:
        lengths, places = digits.digits_and_places(picks)
        fineness.append(np.where(np.isnan(picks), -np.inf, [lengths, -places]))
    found = np.zeros(counts[0].shape, dtype=bool)
    for coarse, fine in (0, 1), (1, 0):
        ordered, place = np.sort(fineness[coarse]), -1 - _spared(counts[coarse])
        grid = np.take_along_axis(ordered, place[None], axis=2)
        beyond = np.count_nonzero((fineness[fine] > grid).any(axis=0), axis=1, keepdims=True)
        is_grid = (grid[0] > 0) & (grid[0] < digits.FULL)
        found |= is_grid & (beyond > (1 - _MOST_ALIKE - _BAD) * counts[fine])
    return found


def _spared(count: Array) -> Array:
    """How many of this many values may be off their sample's grid."""
    return np.minimum(np.maximum((_BAD * count).astype(int), 1), np.maximum(count - 1, 0))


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
