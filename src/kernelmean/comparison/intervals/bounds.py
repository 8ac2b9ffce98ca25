"""Confidence bounds on the distance between the samples in one column.

A distance is a norm of P − Q, and the usual bootstrap of a norm fails at 0. But by the triangle
inequality its error is at most the norm of (P̂ − P) − (Q̂ − Q), which can be bootstrapped anywhere.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, rel_entr

from kernelmean.comparison.intervals import scan
from kernelmean.comparison.intervals.rows import WeightedRows
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.design.bootstrap import Bootstrap

REPLICATES = 399
_FEWEST_BEYOND = 8  # replicates beyond a quantile; a more extreme one is extrapolated
_CELLS = 128  # of a numeric column in each stratum, for the lower bound


def upper_quantile(norms: Array, alpha: float) -> float:
    """The 1 − alpha quantile of replicates of the norm of a Gaussian error.

    No such norm has a heavier tail than the absolute value of one normal variable, so that is used
    to extrapolate.
    """
    beyond = max(math.floor(alpha * (len(norms) + 1)), _FEWEST_BEYOND)
    reached = beyond / (len(norms) + 1)
    factor = ndtri(min(alpha, reached) / 2) / ndtri(reached / 2)
    return float(np.partition(norms, -beyond)[-beyond] * factor)


def kuiper_floor(distance: float, trials: float, alpha: float) -> float:
    """A lower bound on Kuiper's distance that holds for any distributions, and is good near 1.

    For one interval, (1 + the difference in its share) / 2 has the tails of a mean of `trials`
    terms in [0, 1], so Hoeffding's inequality bounds it by way of the Kullback-Leibler divergence.
    The search over all intervals replaces log(1/α) by the c at which Kuiper's tail,
    2(2c − 1)exp(−c), is α/2. The other half of α is for the sets that add the missing values.
    """
    critical = math.log(4 / alpha)
    for _ in range(8):
        critical = math.log(4 * (2 * critical - 1) / alpha)
    seen = min((1 + distance) / 2, 1.0)

    def is_ruled_out(mean: float) -> bool:
        return bool(trials * (rel_entr(seen, mean) + rel_entr(1 - seen, 1 - mean)) > critical)

    low, high = 0.5, seen
    for _ in range(24 if is_ruled_out(low) else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if is_ruled_out(middle) else (low, middle)
    return 2 * low - 1


@dataclass(frozen=True, eq=False)
class Bounds:
    """The observed distance in a column, and what is known of its error.

    Attributes:
        distance: The distance between the samples, with no correction for noise.
        coarse: The distance on a few cells, less the error that the bootstrap cannot see in rare
            categories. The lower bound starts from it.
        errors: Bootstrap replicates of the norm of the error.
        error: Their quantile at the level 1 − alpha.
        trials: For numbers without strata, the argument of `kuiper_floor`. Otherwise 0.
    """

    rows: WeightedRows
    alpha: float
    distance: float
    coarse: float
    errors: Array
    error: float
    trials: float

    @property
    def lower(self) -> float:
        return self.lower_among(1, 1.0)

    def lower_among(self, count: int, factor: float) -> float:
        """The lower bound as one of `count`, which hold at once if `error` grows by `factor`."""
        alpha = self.alpha / count
        from_bootstrap = self.coarse - self.rows.widened(factor * self.error, alpha)
        return max(from_bootstrap, kuiper_floor(self.coarse, self.trials, alpha))

    @property
    def upper(self) -> float:
        """The upper end of the interval. It gets the part of alpha that the lower end leaves."""
        used = min(ndtr(-self.error / self.rows.largest_error), self.alpha / 2)
        return self.one_sided(self.alpha - used)

    def one_sided(self, alpha: float) -> float:
        """An upper bound at a level of 1 − alpha, or of 1 − `self.alpha` / 2 if that is lower."""
        from_bootstrap = self.rows.widened(self.error, self.alpha)
        return self.distance + min(from_bootstrap, self.rows.shortfall(alpha))


class Bounder:
    """Computes the `Bounds` of any column on some rows, always with the same multipliers."""

    def __init__(self, rows: WeightedRows, bootstrap: Bootstrap, alpha: float) -> None:
        self.rows, self.alpha, self.multipliers = rows, alpha, bootstrap.multipliers
        self.bins, self.inflation = bootstrap.bins[rows.rows], rows.inflation(bootstrap, alpha)

    def bounds(self, values: Array, *, ordered: bool, widening: float = 1.0) -> Bounds:
        """The bounds for numbers or, unless `ordered`, for category codes, listed by given row.

        The error is taken to be `widening` times what the bootstrap finds.
        """
        rows = self.rows
        values = values[rows.rows].astype(float, copy=False)
        order = np.argsort(values)
        if rows.strata[-1]:
            order = order[np.argsort(rows.strata[order], kind="stable")]
        column, share = (values[order], rows.weights[order], rows.starts), ordered / _CELLS
        draws = self.bins[order], self.multipliers, widening * self.inflation
        errors = scan.errors(*column, ordered, share, *draws)
        distance = scan.distance(*column, ordered, 0.0)
        if ordered:
            coarse = scan.distance(*column, ordered, share)
        else:
            coarse = distance - scan.unseen_share(*column, rows.unit_weights) / 2
        trials = 2 / rows.heaviest / widening**2 if ordered and not rows.strata[-1] else 0.0
        error = upper_quantile(errors, self.alpha)
        return Bounds(rows, self.alpha, distance, coarse, errors, error, trials)


def lower_of_largest(candidates: Sequence[Bounds]) -> float:
    """A lower bound on the largest of several true distances, which allows for their number.

    The errors are widened by one factor, until all of them hold at once in the replicates. That is
    done twice, the second time without the candidates that are clearly not the largest.
    """
    first = _simultaneous_lower(candidates)
    return max(first, _simultaneous_lower([own for own in candidates if own.upper >= first]))


def _simultaneous_lower(candidates: Sequence[Bounds]) -> float:
    if not candidates:
        return 0.0
    alpha, worst = candidates[0].alpha, np.zeros(len(candidates[0].errors))
    for own in candidates:
        if own.error:
            worst = np.maximum(worst, own.errors / own.error)
    factor = upper_quantile(worst, alpha)
    return max(own.lower_among(len(candidates), factor) for own in candidates)


def around(estimate: float, low: float, high: float, most: float = 1.0) -> Interval:
    """The interval, cut to the possible values and stretched to hold the reported estimate."""
    return float(min(max(low, 0.0), estimate)), float(max(min(high, most), estimate))
