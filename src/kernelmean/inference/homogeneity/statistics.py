"""Statistics on every split: the U-statistic, p-values, and the rule that combines several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.relabellings import Splits
from kernelmean.embedding.samples import Pooled
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import finite

ROUNDING = 1e-12  # of a mean of kernel values, relative to the kernel's diagonal
SCORE_ROUNDING = 1e-5  # of a statistic on the scale of normal scores or of log p-values
_GROUP_ROWS = 512  # the rows whose groups' norms are taken in one call


@dataclass(frozen=True, eq=False)
class Permuted:
    """A statistic on each split, the observed one first. Values within `tolerance` are tied."""

    values: Array
    tolerance: float = SCORE_ROUNDING

    @property
    def pvalue(self) -> float:
        return float(np.mean(self.values >= self.values[0] - self.tolerance))

    def evidence(self) -> Array:
        """About −ln p for each split, from its rank among all of them.

        Ranks cannot tell a narrow lead from a huge one, so the top two also gain their lead over
        the third, in standard deviations. Every split is treated alike, which keeps tests exact.
        """
        ordered = np.sort(self.values)
        below = np.searchsorted(ordered, self.values - self.tolerance)
        evidence = -np.log1p(-below / len(ordered))
        if below.any():
            lead = np.maximum(ordered[below] - ordered[-3:][0], 0) / (ordered[-1] - ordered[0])
            evidence += lead / np.std((ordered - ordered[0]) / (ordered[-1] - ordered[0]))
        return evidence


def combine(members: Sequence[Permuted], weights: Sequence[float]) -> Permuted:
    """ln Σ wⱼ/pⱼ, with the weights scaled to sum to 1."""
    evidence = np.array([member.evidence() for member in members])
    return Permuted(log_mean_exp(evidence.T, np.array(weights)))


def log_mean_exp(values: Array, weights: Array) -> Array:
    """The logarithm of the weighted mean of eᵛ along each row."""
    top = values.max(axis=1)
    return top + np.log(np.exp(values - top[:, None]) @ (weights / weights.sum()))


def exact_statistic(pooled: Pooled, splits: Splits) -> Permuted:
    """The U-statistic of the squared MMD, from one pass over the kernel."""
    own = finite(_own_terms(pooled, splits), pooled.kernel)
    with np.errstate(all="ignore"):
        scale = np.abs(own).sum() / splits.counts.sum()
        gram, own = centred_gram(pooled, splits, own)
        values = u_statistics(splits, splits.squares(gram), own, splits.counts)
    return Permuted(finite(values, pooled.kernel), ROUNDING * scale)


def centred_gram(pooled: Pooled, splits: Splits, own: Array | float = 0.0) -> tuple[Array, Array]:
    """The bins' Gram matrix, and sums of units' squared norms, about the pooled mean feature."""
    gram, counts = finite(pooled.sums(splits.bins), pooled.kernel), splits.counts
    with_mean = gram.sum(axis=1) / counts.sum()
    with_mean -= counts * with_mean.sum() / counts.sum() / 2
    gram -= np.outer(with_mean, counts)
    gram -= np.outer(counts, with_mean)
    return gram, own - 2 * with_mean


def u_statistics(splits: Splits, squares: Array, own: Array, left_out: Array) -> Array:
    """(S − Dₓ)/(n² − Pₓ) + (S − Dᵧ)/(m² − Pᵧ) + 2S/nm, for centred features.

    S (`squares`) is the squared norm of x's total, and so of y's. D adds up the kernel terms that
    are left out of each bin (`own`), and P their number (`left_out`).
    """
    (n, m), own_x = splits.sizes, splits.totals(own)
    left_x = left_out[splits.in_x[0]].sum()
    within_x = (squares - own_x) / (n * n - left_x)
    within_y = (squares - (own.sum() - own_x)) / (m * m - (left_out.sum() - left_x))
    return within_x + within_y + 2 * squares / (n * m)


def _own_terms(pooled: Pooled, splits: Splits) -> Array:
    """For each bin, the sum of the squared norms of its rows, or of its groups' means."""
    bins, unit = splits.bins, splits.unit
    if bins.weights is None:
        return np.bincount(bins.labels, pooled.diagonal(), bins.count)
    sizes = np.bincount(unit)
    batch = ((np.cumsum(sizes) - sizes) // _GROUP_ROWS)[unit]
    order = np.argsort(batch, kind="stable")
    own = np.zeros(bins.count)
    for rows in np.split(order, np.flatnonzero(np.diff(batch[order])) + 1):
        _, first, labels = np.unique(unit[rows], return_index=True, return_inverse=True)
        norms = pooled.take(rows).sums(Blocks(labels, len(first), bins.weights[rows])).diagonal()
        own += np.bincount(bins.labels[rows[first]], norms, bins.count)
    return own
