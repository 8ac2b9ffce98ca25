"""The variance of a weighted mean whose rows may come in strata and in dependent units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from kernelmean.comparison.explain.sides import Sides
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.data.ordered import effective_size

_ONE_UNIT = 1e-3  # stands for the 0 degrees of freedom of a single unit


@dataclass(frozen=True, eq=False)
class Rows:
    """One sample's known values of a column.

    Attributes:
        weights: The weight of each row, which is 1 if there are none.
        strata: The stratum of each row, from 0. Without strata, all are in the first.
        units: The group or run of each row, or None if the rows are independent.
    """

    values: Array
    weights: Array
    strata: Array
    units: Array | None = None

    @classmethod
    def of(cls, sides: Sides, side: int) -> Rows:
        """The rows of sample a (0) or b (1). Both have every stratum, so they number them alike."""
        layout, values = sides.layout, sides.values[side]
        weights = layout.weights[side]
        return cls(
            values,
            np.ones(len(values)) if weights is None else weights,
            dense_ranks(layout.strata[side]) if layout.strata else np.zeros(len(values), int),
            layout.units[side] if layout.units else None,
        )

    def sorted(self) -> Rows:
        """The rows in order of stratum, and then of value."""
        order = np.argsort(self.values)
        if self.strata.any():
            order = order[np.argsort(self.strata[order], kind="stable")]
        units = None if self.units is None else self.units[order]
        return Rows(self.values[order], self.weights[order], self.strata[order], units)

    @cached_property
    def totals(self) -> Array:
        """The weight of each stratum."""
        return np.bincount(self.strata, self.weights)

    @cached_property
    def sizes(self) -> Array:
        """The effective number of rows in each stratum."""
        return self.totals**2 / np.bincount(self.strata, self.weights**2)

    @cached_property
    def unit_sizes(self) -> Array:
        """The effective number of units in each stratum."""
        if self.units is None:
            return self.sizes
        of_unit = np.bincount(self.units, self.weights)[self.units]
        return self.totals**2 / np.bincount(self.strata, self.weights * of_unit)

    @cached_property
    def unit_weights(self) -> Array:
        return self.weights if self.units is None else np.bincount(self.units, self.weights)

    @cached_property
    def unit_count(self) -> float:
        """The effective number of units in the whole sample."""
        return effective_size(self.unit_weights)

    def mean(self, values: Array) -> float:
        return float((values * self.weights).sum() / self.totals.sum())

    def row_variance(self, residuals: Array) -> float:
        """The variance of a weighted mean with these residuals, if the rows were independent."""
        return float(np.sum((self.weights * residuals) ** 2) / self.totals.sum() ** 2)

    def unit_variance(self, residuals: Array) -> float:
        """The same if only the units are independent, which is the cluster-robust variance."""
        if self.units is None:
            return self.row_variance(residuals)
        sums = np.bincount(self.units, self.weights * residuals) / self.totals.sum()
        return float(np.sum(sums**2)) * self.unit_count / max(self.unit_count - 1, _ONE_UNIT)


def critical_value(alpha: float, samples: Sequence[Rows], variances: Sequence[float]) -> float:
    """The standard errors on each side of an interval, given each sample's part of the variance.

    For independent rows of equal weight it comes from the normal distribution. Otherwise a few
    units may decide the variance, so it comes from Student's t with Welch's degrees of freedom.
    """
    if all(own.units is None and np.ptp(own.weights) < 1e-9 for own in samples):
        return float(-ndtri(alpha / 2))
    freedoms = np.array(
        [min(own.unit_count - 1, effective_size(own.unit_weights**2)) for own in samples]
    )
    if freedoms.min() < _ONE_UNIT:
        return np.inf
    parts = np.array(variances) / sum(variances) if any(variances) else np.array([0.5, 0.5])
    return float(-stdtrit(1 / np.sum(parts**2 / freedoms), alpha / 2))
