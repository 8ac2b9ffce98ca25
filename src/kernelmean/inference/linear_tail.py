"""The far tail of the permutation distribution of a total, by a saddlepoint approximation.

The total is that of one sample's scores, and the labels are permuted within strata. Its moment
generating function is computed exactly, so the approximation also holds for pairs, for small or
unequal samples and for skewed scores.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, exprel

from kernelmean.core.types import Array

_TIE = 1e-7  # totals that differ by this share of the range of the scores count as equal
_STEPS = 60  # of Newton's method or bisection; about five are usual


class Tails(NamedTuple):
    """For each of some totals, the chance of one as far out as was observed.

    Attributes:
        pvalue: Twice the one-sided probability.
        deviance: −2 ln of the Chernoff bound on that probability. For a normal total it is z².
    """

    pvalue: Array
    deviance: Array


def linear_tails(scores: Array, chosen: Array, strata: Array) -> Tails:
    """The tail for the total of the `chosen` scores of each row, which has mean 0 in each stratum.

    The one-sided probability is the Chernoff bound times a factor of at most 1. The factor is that
    of a normal distribution on a lattice whose step is the widest gap between the scores, so it
    errs on the safe side for scores with ties. For the most extreme labelling the bound is exact.
    """
    tails, varies = Tails(np.ones(len(scores)), np.zeros(len(scores))), scores.any(axis=1)
    scores = scores[varies]
    scores = scores / np.copysign(np.ptp(scores, axis=1), scores[:, chosen].sum(axis=1))[:, None]
    order = np.lexsort([-scores, np.broadcast_to(strata, scores.shape)])
    ordered = np.take_along_axis(scores, order, axis=1)
    sizes, picks = np.bincount(strata), np.bincount(strata, chosen).astype(int)
    starts = np.cumsum(sizes) - sizes
    places = np.arange(len(strata)) - np.repeat(starts, sizes)
    largest = ordered[:, places < np.repeat(picks, sizes)].sum(axis=1)
    shortfall = largest - scores[:, chosen].sum(axis=1) + _TIE
    tilt, log_mgf, variance = _saddlepoints(ordered, sizes, picks, shortfall)
    log_bound = np.minimum(log_mgf + tilt * shortfall, 0.0)
    steps = np.where(places, np.roll(ordered, 1, axis=1) - ordered, 0)
    gaps = np.maximum.reduceat(steps, starts, axis=1)
    step = np.array([np.median(own[own >= min(_TIE, own.max())]) for own in gaps])
    factor = erfcx(tilt * np.sqrt(variance / 2)) / 2 / exprel(-tilt * step)
    tails.pvalue[varies] = np.minimum(2 * np.exp(log_bound) * np.minimum(factor, 1.0), 1.0)
    tails.deviance[varies] = -2 * log_bound
    return tails


def _saddlepoints(ordered: Array, sizes: Array, picks: Array, shortfall: Array) -> Array:
    """The tilts at which these are the mean shortfalls, with the log MGF and the variance there."""
    found, rows = np.zeros((3, len(ordered))), np.arange(len(ordered))  # `rows` are still sought
    low, high, tilt = np.zeros(len(rows)), np.full(len(rows), np.inf), np.zeros(len(rows))
    for _ in range(_STEPS):
        if not len(rows):
            break
        log_mgf, mean, variance = _tilted(ordered[rows], sizes, picks, tilt)
        found[:, rows], wanted = (tilt, log_mgf, variance), shortfall[rows]
        goes_on = ((mean - wanted) ** 2 > 1e-4 * variance) & ((tilt > 0) | (mean > wanted))
        low, high = np.where(mean > wanted, (tilt, high), (low, tilt))
        with np.errstate(all="ignore"):  # Newton's step for the logarithm of the mean
            tilt = tilt + np.log(mean / wanted) * mean / variance
        bisected = np.minimum((low + high) / 2, 2 * low + 1)
        tilt = np.where((low < tilt) & (tilt < high), tilt, bisected)
        rows, low, high, tilt = (own[goes_on] for own in (rows, low, high, tilt))
    return found


def _tilted(ordered: Array, sizes: Array, picks: Array, tilt: Array) -> Array:
    """For each row, ln E e^(−tilt·D), and the tilted mean and variance of D, its total's shortfall.

    D is the largest possible total minus the total. The scores descend within each stratum. If the
    j-th pick comes after s scores were skipped, it adds ordered[j] − ordered[j + s] to D.
    `moments[p, ..., s]` holds the sum of Dᵖe^(−tilt·D) over the ways to make the picks so far with
    at most s skips. Strata of one composition are computed together.
    """
    found, starts = np.zeros((3, len(ordered))), np.cumsum(sizes) - sizes
    for size, count in sorted({*zip(sizes.tolist(), picks.tolist(), strict=True)}):
        scores = ordered[:, starts[(sizes == size) & (picks == count), None] + np.arange(size)]
        skips, log_mgf = size - count, -math.log(math.comb(size, count))
        moments = np.zeros((3, *scores.shape[:2], skips + 1))
        zeroth, first, second = moments
        zeroth[:] = 1.0
        for j in range(count):
            loss = scores[..., j, None] - scores[..., j : j + skips + 1]
            added = loss * zeroth
            second += loss * (2 * first + added)
            first += added
            moments *= np.exp(-tilt[:, None, None] * loss) / zeroth[..., -1:]  # so none overflows
            np.cumsum(moments, axis=-1, out=moments)
            log_mgf = log_mgf + np.log(zeroth[..., -1])
        mean, square = moments[1:, ..., -1] / zeroth[..., -1]
        found += np.sum(np.broadcast_arrays(log_mgf, mean, (square - mean**2).clip(0)), axis=2)
    return found
