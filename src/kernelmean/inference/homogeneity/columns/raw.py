"""Unadjusted p-values of single columns, which go below the resolution of the permutations."""

import math
import sys
from collections.abc import Callable

import numpy as np
from scipy.special import betainc, chdtrc, gammaln

from kernelmean.core.types import Array
from kernelmean.design.relabellings import Relabellings
from kernelmean.inference.homogeneity.columns.scores import ColumnScores
from kernelmean.inference.linear_tail import linear_tail
from kernelmean.inference.resampling import (
    SCORE_ROUNDING,
    centred_within,
    normal_evidence,
    permutation_pvalue,
)


def refined_pvalues(
    statistics: Array, relabellings: Relabellings, tail: Callable[[int], float]
) -> list[float]:
    """A permutation p-value for each column of `statistics`, which has a row for each relabelling.

    Random relabellings give only multiples of 1 over their number. So a statistic is placed
    between the two permuted values on either side of it. If it exceeds them all, it is placed by
    `tail`, which gives another p-value for the column at a position.
    """
    if relabellings.enumerated:
        return [permutation_pvalue(values, values[0]) for values in statistics.T]
    # One copy of the observed labels, drawn by chance, would keep every column from its tail.
    copies, least = _copies(relabellings)
    pvalues = []
    for position, values in enumerate(statistics.T):
        others = values[~copies]
        if (share := _interpolated_share(values[0], others)) is None:
            # The chance that a uniform p-value is this small and also beats all the others.
            excess, count = max(tail(position) - least, 0.0), len(others) + 1
            share = betainc(1, count, excess) / count
        pvalues.append(least + (1 - least) * share)
    return pvalues


def _copies(relabellings: Relabellings) -> tuple[Array, float]:
    """Which relabellings repeat or mirror the observed one, and the chance of drawing one."""
    strata, labels = relabellings.bin_strata, relabellings.labels[:, relabellings.moves]
    sizes, picks = np.bincount(strata), np.bincount(strata, labels[0] == 0)
    copies = (labels == labels[0]).all(axis=1) | (labels != labels[0]).all(axis=1)
    log_count = np.sum(gammaln(sizes + 1) - gammaln(picks + 1) - gammaln(sizes - picks + 1))
    return copies, (1 + np.all(2 * picks == sizes)) * math.exp(-log_count)


def _interpolated_share(observed: float, others: Array) -> float | None:
    """The share of the values that reach the observed one, or None if no other value does."""
    reached = others >= observed - SCORE_ROUNDING
    if not reached.any():
        return None
    above, own = others[reached].min(), 1.0
    if above > observed + SCORE_ROUNDING and not reached.all():
        own = (above - observed) / (above - others[~reached].max())
    return float((reached.sum() + own) / (len(others) + 1))


def tail_pvalue(column: ColumnScores, sums: Array, relabellings: Relabellings) -> float:
    """A p-value without resampling, given each bin's sums of the column's scores.

    It is the weighted harmonic mean of the p-values of the single scores and of their joint test.
    To save time, all the single scores but the strongest count as no evidence.
    """
    strata, moves = relabellings.bin_strata, relabellings.moves
    chosen, sums = relabellings.labels[0, moves] == 0, sums[moves]
    centred = centred_within(sums, strata)
    centred *= (centred**2).sum(axis=0) > 1e-12 * (sums**2).sum(axis=0)  # the rest is rounding
    sizes, picks = np.bincount(strata)[strata], np.bincount(strata, chosen)[strata]
    covariance = centred.T * (picks * (sizes - picks) / (sizes * (sizes - 1))) @ centred
    deviations = np.sqrt(covariance.diagonal()).clip(1e-100)
    scores, correlation = centred / deviations, covariance / np.outer(deviations, deviations)

    weights, used = column.weights / column.weights.sum(), column.joint > 0
    z = scores[chosen, : len(weights) - 1].sum(axis=0)
    best = np.argmax(normal_evidence(z) + np.log(weights[:-1]))
    single = linear_tail(scores[:, best], chosen, strata).pvalue
    joint = _joint_pvalue(scores[:, used], correlation[np.ix_(used, used)], chosen, strata)
    pvalues = np.maximum([single, joint], sys.float_info.min)
    return min(1.0, float(1 / np.sum(weights[[best, -1]] / pvalues)))


def _joint_pvalue(scores: Array, correlation: Array, chosen: Array, strata: Array) -> float:
    """The χ² test of all the totals, given their correlation over the relabellings.

    Its statistic is the z² of the best combination of the scores. Rare values give that a long
    tail, so it is capped at the combination's deviance. The p-value is also no smaller than if the
    combination had been chosen in advance.
    """
    variances, axes = np.linalg.eigh(correlation)
    varies = variances > 1e-9
    whitened = scores @ (axes[:, varies] / np.sqrt(variances[varies]))
    z = whitened[chosen].sum(axis=0)
    best = linear_tail(whitened @ z, chosen, strata)
    return max(best.pvalue, chdtrc(max(len(z), 1), min(z @ z, best.deviance)))
