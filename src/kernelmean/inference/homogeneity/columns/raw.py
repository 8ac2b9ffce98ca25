"""Unadjusted p-values of single columns, which go below the resolution of the permutations."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, chdtrc, gammaln

from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock, map_columns
from kernelmean.design.relabellings import Relabellings
from kernelmean.inference.homogeneity.columns.scores import ColumnScores
from kernelmean.inference.linear_tail import linear_tails
from kernelmean.inference.resampling import (
    SCORE_ROUNDING,
    centred_within,
    normal_evidence,
)

_ROWS_PER_BIN = 6  # the tails of a column hold this many numbers for each bin


def refined_pvalues(
    statistics: Array, relabellings: Relabellings, tails: Callable[[Sequence[int]], Array]
) -> Array:
    """A permutation p-value for each column of `statistics`, which has a row for each relabelling.

    Random relabellings give only multiples of 1 over their number. So a statistic is placed
    between the two permuted values on either side of it. If it exceeds them all, it is placed by
    `tails`, which gives other p-values for the columns at some positions.
    """
    if relabellings.enumerated:
        return np.mean(statistics >= statistics[0] - SCORE_ROUNDING, axis=0)
    # One copy of the observed labels, drawn by chance, would keep every column from its tail.
    copies, least = _copies(relabellings)
    others, count = np.flatnonzero(~copies), np.count_nonzero(~copies) + 1

    def interpolated(positions: Sequence[int]) -> Array:
        block = statistics.T[positions[0] : positions[-1] + 1]
        ordered = SortedBlock(np.sort(block.take(others, axis=1)).astype(float))
        return _interpolated_shares(block[:, :1].astype(float), ordered)

    shares = np.array(map_columns(interpolated, range(statistics.shape[1]), len(statistics)))
    beyond = np.flatnonzero(np.isnan(shares)).tolist()
    excess = np.array(map_columns(tails, beyond, _ROWS_PER_BIN * relabellings.bins.count)) - least
    # The chance that a uniform p-value is this small and also beats all the others.
    shares[beyond] = betainc(1, count, excess.clip(0)) / count
    return least + (1 - least) * shares


def _copies(relabellings: Relabellings) -> tuple[Array, float]:
    """Which relabellings repeat or mirror the observed one, and the chance of drawing one."""
    strata, labels = relabellings.bin_strata, relabellings.labels[:, relabellings.moves]
    sizes, picks = np.bincount(strata), np.bincount(strata, labels[0] == 0)
    copies = (labels == labels[0]).all(axis=1) | (labels != labels[0]).all(axis=1)
    log_count = np.sum(gammaln(sizes + 1) - gammaln(picks + 1) - gammaln(sizes - picks + 1))
    return copies, (1 + np.all(2 * picks == sizes)) * math.exp(-log_count)


def _interpolated_shares(observed: Array, others: SortedBlock) -> Array:
    """The share of the values that reach each observed one, or NaN if no other value does."""
    if not others.size:
        return np.full(len(observed), np.nan)
    short = others.count(observed - SCORE_ROUNDING, "below")
    below, above = others.at(short - 1), others.at(short)
    between = (above > observed + SCORE_ROUNDING) & (short > 0)
    own = np.divide(above - observed, above - below, out=np.ones(observed.shape), where=between)
    shares = (others.size - short + own) / (others.size + 1)
    return np.where(short < others.size, shares, np.nan)[:, 0]


def tail_pvalues(
    columns: Sequence[ColumnScores], sums: Sequence[Array], relabellings: Relabellings
) -> Array:
    """P-values without resampling, given each bin's sums of each column's scores.

    Each is the weighted harmonic mean of the p-values of the single scores and of their joint test.
    To save time, all the single scores but the strongest count as no evidence.

    The joint test is the χ² test of all the totals. Its statistic is the z² of the best combination
    of the scores. Rare values give that a long tail, so it is capped at the combination's deviance.
    Its p-value is also no smaller than if the combination had been chosen in advance.
    """
    strata, moves = relabellings.bin_strata, relabellings.moves
    chosen = relabellings.labels[0, moves] == 0
    each = zip(columns, sums, strict=True)
    found = [_strongest(column, own[moves], chosen, strata) for column, own in each]
    scores, weights, squares, degrees = map(np.array, zip(*found, strict=True))
    tails = linear_tails(scores.reshape(-1, len(strata)), chosen, strata)
    pvalues, deviances = tails.pvalue.reshape(-1, 2), tails.deviance[1::2]
    pvalues[:, 1] = np.maximum(pvalues[:, 1], chdtrc(degrees, np.minimum(squares, deviances)))
    return np.minimum(1 / np.sum(weights / pvalues.clip(sys.float_info.min), axis=1), 1.0)


class _Strongest(NamedTuple):
    """A column's strongest single score, and the best combination of its scores."""

    scores: Array  # a row for each of the two, and a column for each bin
    weights: Array  # their shares of the level
    square: float  # the combination's z²
    degrees: int  # the number of independent scores that it combines


def _strongest(column: ColumnScores, sums: Array, chosen: Array, strata: Array) -> _Strongest:
    centred = centred_within(sums, strata)
    centred *= (centred**2).sum(axis=0) > 1e-12 * (sums**2).sum(axis=0)  # the rest is rounding
    sizes, picks = np.bincount(strata)[strata], np.bincount(strata, chosen)[strata]
    covariance = centred.T * (picks * (sizes - picks) / (sizes * (sizes - 1))) @ centred
    deviations = np.sqrt(covariance.diagonal()).clip(1e-100)
    scores, correlation = centred / deviations, covariance / np.outer(deviations, deviations)

    weights, used = column.weights / column.weights.sum(), column.joint > 0
    singles = scores[chosen, : len(weights) - 1].sum(axis=0)
    best = np.argmax(normal_evidence(singles) + np.log(weights[:-1]))
    variances, axes = np.linalg.eigh(correlation[np.ix_(used, used)])
    varies = variances > 1e-9
    whitened = scores[:, used] @ (axes[:, varies] / np.sqrt(variances[varies]))
    z = whitened[chosen].sum(axis=0)
    both = np.array([scores[:, best], whitened @ z])
    return _Strongest(both, weights[[best, -1]], z @ z, max(len(z), 1))
