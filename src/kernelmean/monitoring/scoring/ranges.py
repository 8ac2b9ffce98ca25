"""The usual range of each figure among the reference batches, and how far a batch is from it."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtri

from kernelmean.core.types import Array

# Batches are taken to vary by at least this standard deviation, which is 2 points of a share near a
# half. A few weeks of reference cannot show the slow drift that large batches would be flagged for.
DRIFT = 0.02
_FARTHEST = 1e6  # the distance of any change in a figure that has never varied
_EXTREME = 0.04  # the share of batches at each end of a figure that its usual range leaves out
_FEWEST_TO_TRIM = 8  # batches


@dataclass(frozen=True, eq=False)
class Figures:
    """A row for each batch and a column for each figure, with NaN where a batch lacks one.

    Attributes:
        shown: The figures in their own units.
        value: The same on a scale where sampling noise does not depend on the value.
        least, most: How far down and up that could move if the bad rows were mended.
        noise: The least variance that it has between batches, which is mostly from sampling.
    """

    shown: Array
    value: Array
    least: Array
    most: Array
    noise: Array

    @classmethod
    def of_shares(cls, shares: Array, rows: Array, allowance: Array | float) -> Figures:
        """Shares of so many rows, on the scale arcsin √p, on which their variance is 1 / 4n."""
        rows = np.where(rows > 0, rows, np.nan)[:, None]
        shares = np.where(np.isnan(rows), np.nan, shares)
        slack = allowance + 0.5 / rows  # half a row is the correction for continuity
        value, least, most = (
            np.arcsin(np.sqrt(np.clip(shares + own, 0, 1))) for own in (0, -slack, slack)
        )
        return cls(shares, value, least, most, np.zeros_like(shares) + 0.25 / rows + DRIFT**2)

    @classmethod
    def beside(cls, parts: list[Figures]) -> Figures:
        return cls(*(np.hstack([getattr(part, own.name) for part in parts]) for own in fields(cls)))

    def __getitem__(self, batches: Array) -> Figures:
        return Figures(*(getattr(self, own.name)[batches] for own in fields(self)))


@dataclass(frozen=True, eq=False)
class Ranges:
    """How each figure varies among the reference batches.

    Attributes:
        low, high: Its centre. The two differ if accepted batches lie away from the others.
        below, above: Its variance between batches on each side, beyond the noise.
        error: The variance of the estimate of its centre.
    """

    low: Array
    high: Array
    below: Array
    above: Array
    error: Array

    @classmethod
    def of(cls, figures: Figures, accepted: Array) -> Ranges:
        """Estimate the ranges so that a few faulty batches, which are not `accepted`, do no harm.

        The spread on each side is the larger of two estimates. One is the winsorised standard
        deviation. The other is the σ of a normal distribution that reaches as far as the usual
        range does, which suits a figure that is skewed or that has a weekly cycle.
        """
        known = ~np.isnan(figures.value)
        counts = np.where(known.sum(axis=0) > 1, known.sum(axis=0), np.nan)
        low, high = usual_range(figures.value)
        clipped = np.clip(figures.value, low, high)
        centre = np.nansum(clipped, axis=0) / counts
        variance = np.nansum((clipped - centre) ** 2, axis=0) / (counts - 1)
        reach = ndtri((counts - _trimmed(counts) - 0.375) / (counts + 0.25))  # Blom's formula
        noise = np.nansum(figures.noise * known, axis=0) / counts
        below, above = (np.maximum(variance, ((end - centre) / reach) ** 2) for end in (low, high))
        centres = np.vstack([centre, figures.value[accepted]])
        return cls(
            np.where(np.isnan(centre), np.nan, np.fmin.reduce(centres)),
            np.where(np.isnan(centre), np.nan, np.fmax.reduce(centres)),
            np.maximum(below - noise, 0),
            np.maximum(above - noise, 0),
            np.maximum(variance, noise) / counts,
        )

    def distances(self, figures: Figures) -> Array:
        """How many standard deviations each figure is from its centre, or 0 if it is unknown."""
        noise = figures.noise + self.error
        with np.errstate(invalid="ignore", divide="ignore"):
            up = (figures.least - self.high) / np.sqrt(self.above + noise)
            down = (self.low - figures.most) / np.sqrt(self.below + noise)
        return np.clip(np.fmax(np.fmax(up, down), 0), 0, _FARTHEST)


def usual_range(values: Array) -> tuple[Array, Array]:
    """The least and the greatest value in each column, apart from the most extreme few."""
    counts, ordered = np.sum(~np.isnan(values), axis=0), np.sort(values, axis=0)
    first, columns = _trimmed(counts).astype(int), np.arange(values.shape[1])
    return ordered[first, columns], ordered[counts - 1 - first, columns]


def _trimmed(counts: Array) -> Array:
    return np.maximum(np.floor(_EXTREME * counts), counts >= _FEWEST_TO_TRIM)
