"""From the values of a statistic on every relabelling to p-values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.relabellings import Relabellings

SCORE_ROUNDING = 1e-5  # of a statistic on the scale of z-scores or of log p-values


def permutation_pvalue(values: Array, observed: float, tolerance: float = SCORE_ROUNDING) -> float:
    """The share of the values that reach the observed one, counting near ties.

    `values` includes the statistic under the observed labels, so the p-value is never 0.
    """
    return float(np.mean(values >= observed - tolerance))


def extrapolated_pvalue(null: Array, observed: float) -> float:
    """A permutation p-value for a maximum of many statistics, which may be below 1 / (count + 1).

    `null` holds the `count` permuted values, without the observed one. The p-value is the exact one
    unless the observed value exceeds them all. It then falls by a factor of e for each standard
    deviation of its lead. The tail of a Gumbel distribution falls 1.28 times as fast.
    """
    pvalue = permutation_pvalue(np.append(null, observed), observed)
    lead, spread = observed - null.max(), null.std()
    return pvalue * float(np.exp(-lead / spread)) if lead > SCORE_ROUNDING < spread else pvalue


def step_down_pvalues(statistics: Array) -> Array:
    """Westfall and Young's step-down max-T p-values, which control the family-wise error rate.

    `statistics` has a row for each relabelling, the observed one first, and a column for each
    hypothesis.
    """
    order = np.argsort(statistics[0], kind="stable")
    largest, steps = np.full(len(statistics), -np.inf, statistics.dtype), []
    for column in order.tolist():
        np.maximum(largest, statistics[:, column], out=largest)
        steps.append(np.count_nonzero(largest >= largest[0] - SCORE_ROUNDING) / len(largest))
    return np.maximum.accumulate(steps[::-1])[::-1][np.argsort(order)]


def holm(pvalues: Sequence[float] | Array) -> Array:
    """Holm's adjusted p-values, which control the family-wise error rate under any dependence."""
    order = np.argsort(pvalues)
    steps = np.asarray(pvalues, dtype=float)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(steps).clip(max=1)[np.argsort(order)]


def benjamini_hochberg(pvalues: Sequence[float] | Array) -> Array:
    """Benjamini and Hochberg's adjusted p-values, which control the false discovery rate."""
    order = np.argsort(pvalues)[::-1]
    steps = np.asarray(pvalues, dtype=float)[order] * (len(order) / np.arange(len(order), 0, -1))
    return np.minimum.accumulate(steps)[np.argsort(order)]


@dataclass(frozen=True, eq=False)
class Permuted:
    """A statistic on each relabelling, the observed one first.

    Values that are within `tolerance` of each other differ only by rounding, and count as ties.
    """

    values: Array
    tolerance: float = SCORE_ROUNDING

    @property
    def pvalue(self) -> float:
        return permutation_pvalue(self.values, self.values[0], self.tolerance)

    def evidence(self) -> Array:
        """About −ln p for each relabelling, from its rank among all of them.

        Ranks cannot tell a narrow lead from a huge one, so the top two values also gain their lead
        over the third, in standard deviations. Every relabelling is treated alike, which keeps the
        level of a combined test exact.
        """
        ordered = np.sort(self.values)
        below = np.searchsorted(ordered, self.values - self.tolerance)
        evidence = -np.log1p(-below / len(ordered))
        if below.any():
            lead = np.maximum(ordered[below] - ordered[-3:][0], 0) / (ordered[-1] - ordered[0])
            evidence += lead / np.std((ordered - ordered[0]) / (ordered[-1] - ordered[0]))
        return evidence


def combine(members: Sequence[Permuted], weights: Sequence[float]) -> Permuted:
    """Combine statistics into ln Σ wⱼ/pⱼ, with the weights scaled to sum to 1."""
    evidence = np.array([member.evidence() for member in members])
    return Permuted(log_mean_exp(evidence.T, np.array(weights)))


def log_mean_exp(values: Array, weights: Array | None = None) -> Array:
    """The logarithm of the weighted mean of eᵛ along axis 1. By default the weights are equal."""
    top = values.max(axis=1)
    powers = values - top[:, None]
    np.exp(powers, out=powers)
    weights = np.ones(values.shape[1]) if weights is None else weights
    means = np.einsum("ij...,j->i...", powers, weights / np.sum(weights))
    return top + np.log(means)


def normal_evidence(z: Array) -> Array:
    """About −ln P(|Z| > |z|), for a standard normal Z."""
    return z * z / 2 + np.log(1 + np.abs(z))


def chi_squared_evidence(squares: Array, degrees: Array | float) -> Array:
    """About −ln P(χ² > squares), from the signed root of the deviance, corrected for its bias."""
    ratio = np.maximum(squares / degrees, 1e-9)
    deviance = np.maximum(degrees * (ratio - 1 - np.log(ratio)), 0)
    z = np.maximum(np.copysign(np.sqrt(deviance), ratio - 1) + np.sqrt(2 / degrees) / 3, 0)
    return z * z / 2 + np.log(1 + 2 * z)


def z_scores(relabellings: Relabellings, sums: Array, label: int = 0) -> Array:
    """One sample's total of each column of `sums`, standardised over the relabellings.

    `sums` has a row for each bin. If it is in single precision, so is the result.

    When the samples differ in size, a rare value gives a total z of skewness γ, whose long tail
    would drown the other columns. Such a z is replaced by the signed root of a Poisson deviance,
    √(2h(γz))/γ with h(u) = (1 + u) ln(1 + u) − u.
    """
    moves, strata = relabellings.moves, relabellings.bin_strata
    moving = sums[moves].astype(float)
    size = np.bincount(strata)[strata]
    own = np.bincount(strata, relabellings.labels[0, moves] == label)[strata]
    # The moments of a total that is drawn without replacement, added up over the strata.
    second = own * (size - own) / (size * (size - 1))
    third = second * (size - 2 * own) / np.maximum(size - 2, 1)
    centred = centred_within(moving, strata)
    squares = centred * centred
    varies = squares.sum(axis=0) > 1e-12 * np.einsum("ij,ij->j", moving, moving)
    scales = varies / np.sqrt(np.where(varies, second @ squares, 1.0))
    standardised = np.zeros(sums.shape, np.float32 if sums.dtype == np.float32 else float)
    standardised[: len(centred)] = centred * scales
    z = relabellings.totals(standardised, label)
    if third.any():
        skewness = third @ (squares * centred) * scales**3
        skewed = np.abs(skewness) > 0.02
        u = np.maximum(z[:, skewed] * skewness[skewed], 1e-4)
        z[:, skewed] *= np.sqrt(2 * ((1 + u) * np.log1p(u) - u)) / u
    return z


def centred_within(values: Array, strata: Array) -> Array:
    """Subtract from each row of a matrix the mean of the rows in its stratum."""
    if np.all(strata == strata[:1]):
        return values - values.sum(axis=0) / max(len(values), 1)
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    totals = np.add.reduceat(values[np.argsort(strata, kind="stable")], np.cumsum(sizes) - sizes)
    return values - (totals / sizes[:, None])[strata]
