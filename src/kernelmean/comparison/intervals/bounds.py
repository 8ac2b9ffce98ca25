"""Confidence bounds on the distance between the samples in one column.

A distance is a norm of P − Q, and the usual bootstrap of a norm fails at 0. But by the triangle
inequality its error is at most the norm of (P̂ − P) − (Q̂ − Q), which can be bootstrapped anywhere.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from kernelmean.comparison.intervals.rows import WeightedRows
from kernelmean.comparison.intervals.scan import CELLS, Scanner
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.design.bootstrap import Bootstrap

REPLICATES = 399
_FEWEST_BEYOND = 8  # replicates beyond a quantile; a more extreme one is extrapolated
_SCANNED_CELLS = 2**12  # of the strata that are scanned together


def upper_quantile(norms: Array, alpha: float) -> Array:
    """The 1 − alpha quantile of replicates of the norm of a Gaussian error, along the last axis.

    No such norm has a heavier tail than the absolute value of one normal variable, so that is used
    to extrapolate.
    """
    beyond = max(math.floor(alpha * (norms.shape[-1] + 1)), _FEWEST_BEYOND)
    reached = beyond / (norms.shape[-1] + 1)
    factor = ndtri(min(alpha, reached) / 2) / ndtri(reached / 2)
    return np.partition(norms, -beyond)[..., -beyond].astype(float) * factor


def kuiper_floor(distance: float, trials: float, alpha: float) -> float:
    """A lower bound on Kuiper's distance that holds for any distributions, and is good near 1.

    For one interval, (1 + the difference in its share) / 2 has the tails of a mean of `trials`
    terms in [0, 1], so Hoeffding's inequality bounds it by way of the Kullback-Leibler divergence.
    The search over all intervals replaces log(1/α) by the c at which Kuiper's tail,
    2(2c − 1)exp(−c), is α/2. The other half of α is for the sets that add the missing values.
    """
    critical, seen = _kuiper_critical(alpha), min((1 + distance) / 2, 1.0)

    def is_ruled_out(mean: float) -> bool:
        rest = (1 - seen) * math.log((1 - seen) / (1 - mean)) if seen < 1 else 0.0
        return trials * (seen * math.log(seen / mean) + rest) > critical

    low, high = 0.5, seen
    for _ in range(24 if is_ruled_out(low) else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if is_ruled_out(middle) else (low, middle)
    return 2 * low - 1


@lru_cache
def _kuiper_critical(alpha: float) -> float:
    critical = math.log(4 / alpha)
    for _ in range(8):
        critical = math.log(4 * (2 * critical - 1) / alpha)
    return critical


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

    @cached_property
    def upper(self) -> float:
        """The upper end of the interval. It gets the part of alpha that the lower end leaves."""
        used = min(float(ndtr(-self.error / self.rows.largest_error)), self.alpha / 2)
        return self.one_sided(self.alpha - used)

    def one_sided(self, alpha: float) -> float:
        """An upper bound at a level of 1 − alpha, or of 1 − `self.alpha` / 2 if that is lower."""
        from_bootstrap = self.rows.widened(self.error, self.alpha)
        return self.distance + min(from_bootstrap, self.rows.shortfall(alpha))


class Bounder:
    """Computes the `Bounds` of any columns on some rows, always with the same multipliers.

    The errors are taken to be `widening` times what the bootstrap finds.
    """

    def __init__(
        self, rows: WeightedRows, bootstrap: Bootstrap, alpha: float, widening: float = 1.0
    ) -> None:
        self.rows, self.alpha, self.widening = rows, alpha, widening
        inflation, self._scanners = widening * rows.inflation(bootstrap, alpha), []
        sizes = np.diff(rows.starts)
        for strata in _similar_strata(sizes):
            spans = [slice(*rows.starts[i : i + 2]) for i in strata]
            own = spans[0] if len(spans) == 1 else np.r_[tuple(spans)]  # a slice copies nothing
            self._scanners.append(
                Scanner(
                    rows.rows[own],
                    rows.weights[own],
                    np.repeat(np.arange(len(strata)), sizes[strata]),
                    bootstrap.bins[rows.rows[own]],
                    bootstrap.multipliers,
                    inflation[strata],
                    rows.unit_weights[strata],
                )
            )

    def bounds(self, values: Array, *, ordered: bool) -> Bounds:
        """The bounds for numbers or, unless `ordered`, for category codes, listed by given row."""
        return self.of_block(values[None].astype(float, copy=False), ordered=ordered)[0]

    def of_block(self, block: Array, *, ordered: bool) -> list[Bounds]:
        """The same for each of a block of columns."""
        rows, alpha = self.rows, self.alpha
        parts = [scanner.scan(block, ordered=ordered) for scanner in self._scanners]
        distances, coarse, errors = (np.sum(own, axis=0) for own in zip(*parts, strict=True))
        trials = 2 / rows.heaviest / self.widening**2 if ordered and not rows.strata[-1] else 0.0
        quantiles = upper_quantile(errors, alpha).tolist()
        each = zip(distances.tolist(), coarse.tolist(), errors, quantiles, strict=True)
        return [Bounds(rows, alpha, *own, trials) for own in each]


def _similar_strata(sizes: Array) -> Iterator[Array]:
    """Groups of strata that are scanned together. The first of a group is its largest."""
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        count = _SCANNED_CELLS // min(sizes[order[0]], 2 * CELLS)
        group = order[:count][2 * sizes[order[:count]] >= sizes[order[0]]]
        yield group
        order = order[len(group) :]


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
    scales = np.array([own.error or math.inf for own in candidates], np.float32)
    worst = (np.array([own.errors for own in candidates]) / scales[:, None]).max(axis=0)
    factor = float(upper_quantile(worst, candidates[0].alpha))
    best = -math.inf
    for own in sorted(candidates, key=lambda own: -own.coarse):
        if max(own.coarse, 0) <= best:  # no bound exceeds its own distance
            break
        best = max(best, own.lower_among(len(candidates), factor))
    return best


def around(estimate: float, low: float, high: float, most: float = 1.0) -> Interval:
    """The interval, cut to the possible values and stretched to hold the reported estimate."""
    return float(min(max(low, 0.0), estimate)), float(max(min(high, most), estimate))
