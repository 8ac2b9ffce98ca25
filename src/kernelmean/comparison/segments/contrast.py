"""The test of one score in some rows: a stratified comparison of its means in the two samples.

With ranks as the score this is van Elteren's test, and with an indicator it is the test of Cochran,
Mantel and Haenszel. When each stratum is a pair, they become the sign test and McNemar's test.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks

Score = Callable[["Rows"], Array]  # a value for each of some rows, or NaN where it has none


@dataclass(frozen=True, eq=False)
class Rows:
    """Some of the pooled rows. Each field has an entry for each of them.

    Attributes:
        positions: Where they are among all the rows of the search.
        labels: 0 for the first sample, and 1 for the second.
        strata: Rows are compared only with the others of their stratum.
        units: The row, group or run. Different units are independent.
    """

    positions: Array
    labels: Array
    weights: Array
    strata: Array
    units: Array
    paired: bool = False

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, mask: Array) -> Rows:
        strata, units = dense_ranks(self.strata[mask]), dense_ranks(self.units[mask])
        labels, weights = self.labels[mask], self.weights[mask]
        return Rows(self.positions[mask], labels, weights, strata, units, self.paired)

    def stratum_means(self, values: Array, weights: Array) -> Array:
        """For each row, the weighted mean of the values in its stratum."""
        totals = np.bincount(self.strata, weights)
        means = np.bincount(self.strata, weights * values) / np.where(totals, totals, 1)
        return means[self.strata]

    @cached_property
    def _unit_parts(self) -> Array:
        """For each row, a number for its unit's part of its stratum."""
        if len(self) == self.units.max() + 1:
            return self.units
        return dense_ranks(self.units * (self.strata.max() + 1) + self.strata)

    def leverages(self, weights: Array) -> Array:
        """For each row, its unit's share of the weight of its stratum."""
        own = np.bincount(self._unit_parts, weights)[self._unit_parts]
        return own / np.bincount(self.strata, weights).clip(1e-300)[self.strata]


@dataclass(frozen=True, eq=False)
class Contrast:
    """The terms of the statistic Σ w (L − p)(s − m), with an entry for each row.

    A row has the weight w, the label L and the score s. In its stratum, L has the weighted mean p
    and s has the weighted mean m. The sum of the terms over the sum of the masses estimates the
    mean score of the second sample minus that of the first.

    Attributes:
        terms: w (L − p)(s − m).
        masses: w p (1 − p).
        observed: The terms, enlarged by what estimating m took from them.
        permuted: The same, with the standard deviation of L in place of L − p.
    """

    rows: Rows
    terms: Array
    masses: Array
    observed: Array
    permuted: Array

    @classmethod
    def of(cls, rows: Rows, score: Score) -> Contrast:
        scores = score(rows)
        weights, scores = rows.weights * ~np.isnan(scores), np.nan_to_num(scores)
        share = rows.stratum_means(rows.labels, weights)
        residuals = scores - rows.stratum_means(scores, weights)
        residuals = weights * residuals * (np.abs(residuals) > 1e-9)  # and not a rounding error
        terms, variances = (rows.labels - share) * residuals, (share * (1 - share)).clip(0)
        gains = 1 / np.sqrt((1 - rows.leverages(weights)).clip(1e-9))
        permuted = np.sqrt(variances) * residuals * gains
        return cls(rows, terms, weights * variances, terms * gains, permuted)

    @cached_property
    def variance(self) -> float:
        """The larger of the cluster-robust variance of the total and its permutation variance.

        The first holds for any weights. With samples of unequal size and a rare value, each is too
        small in one tail of the statistic, and the other is then too large.
        """
        sums = (np.bincount(self.rows.units, own) for own in (self.observed, self.permuted))
        return max(float(own @ own) for own in sums)

    @property
    def totals(self) -> Array:
        """The total of the terms, that of the masses, and the variance of the first."""
        return np.array([self.terms.sum(), self.masses.sum(), self.variance])

    @property
    def z(self) -> float:
        return float(self.terms.sum() / np.sqrt(self.variance or np.inf))

    def most_favourable(self, counts: tuple[int, int]) -> Array:
        """A mask of the rows in the units of each sample that add most to the difference.

        Either row can spoil a pair, so for pairs the two counts are added.
        """
        rows, mask = self.rows, np.zeros(len(self.rows), dtype=bool)
        owners = rows.strata if rows.paired else rows.units
        gains = np.bincount(owners, self.terms) * np.sign(self.terms.sum())
        for label, count in enumerate([sum(counts)] if rows.paired else counts):
            own = np.unique(owners[rows.labels == label])
            mask |= np.isin(owners, own[np.argsort(-gains[own], kind="stable")[:count]])
        return mask
