"""The far tail of the permutation distribution of a total, by a saddlepoint approximation.

The total is that of one sample's scores, and the labels are permuted within strata. Its moment
generating function is computed exactly, so the approximation also holds for pairs, for small or
unequal samples and for skewed scores.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, exprel

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array

_TIE = 1e-7  # totals that differ by this share of the range of the scores count as equal
_STEPS = 60  # of Newton's method or bisection; about five are usual


class Tail(NamedTuple):
    """The chance of a total as far out as the observed one.

    Attributes:
        pvalue: Twice the one-sided probability.
        deviance: −2 ln of the Chernoff bound on that probability. For a normal total it is z².
    """

    pvalue: float
    deviance: float


def linear_tail(scores: Array, chosen: Array, strata: Array) -> Tail:
    """The tail for the total of the `chosen` scores. The scores have mean 0 in each stratum.

    The one-sided probability is the Chernoff bound times a factor of at most 1. The factor is that
    of a normal distribution on a lattice whose step is the widest gap between the scores, so it
    errs on the safe side for scores with ties. For the most extreme labelling the bound is exact.
    """
    if not scores.any():
        return Tail(1.0, 0.0)
    scores = scores / math.copysign(np.ptp(scores), scores[chosen].sum())
    ordered = scores[np.lexsort([-scores, strata])]
    sizes, picks = np.bincount(strata), np.bincount(strata, chosen).astype(np.int64)
    starts = np.cumsum(sizes) - sizes
    places = np.arange(len(scores)) - np.repeat(starts, sizes)
    largest = ordered[places < np.repeat(picks, sizes)].sum()
    shortfall = largest - scores[chosen].sum() + _TIE
    tilt, log_mgf, variance = _saddlepoint(ordered, sizes, picks, shortfall)
    log_bound = min(log_mgf + tilt * shortfall, 0.0)
    gaps = np.maximum.reduceat(np.where(places, np.roll(ordered, 1) - ordered, 0), starts)
    step = np.median(gaps[gaps >= min(_TIE, gaps.max())])
    factor = erfcx(tilt * math.sqrt(variance / 2)) / 2 / exprel(-tilt * step)
    return Tail(min(2 * math.exp(log_bound) * min(factor, 1.0), 1.0), -2 * log_bound)


def _saddlepoint(
    ordered: Array, sizes: Array, picks: Array, shortfall: float
) -> tuple[float, float, float]:
    """The tilt at which this is the mean shortfall, with the log MGF and the variance there."""
    low, high, proposal = 0.0, math.inf, 0.0
    for _ in range(_STEPS):
        tilt = proposal
        log_mgf, mean, variance = _tilted(ordered, sizes, picks, tilt)
        if (mean - shortfall) ** 2 <= 1e-4 * variance or (not tilt and mean <= shortfall):
            break
        low, high = (tilt, high) if mean > shortfall else (low, tilt)
        if variance > 0:  # Newton's step for the logarithm of the mean
            proposal += math.log(mean / shortfall) * mean / variance
        if not low < proposal < high:
            proposal = min((low + high) / 2, 2 * low + 1)
    return tilt, log_mgf, variance


@jit
def _tilted(ordered: Array, sizes: Array, picks: Array, tilt: float) -> tuple[float, float, float]:
    """ln E e^(−tilt·D), and the tilted mean and variance of D, the shortfall of the total.

    D is the largest possible total minus the total. The scores descend within each stratum. If the
    j-th pick comes after s scores were skipped, it adds ordered[j] − ordered[j + s] to D.
    `moments[s]` holds the sums of Dᵖe^(−tilt·D), for p up to 2, over the ways to make the picks so
    far with at most s skips.
    """
    decay = np.exp(tilt * np.minimum(ordered[1:] - ordered[:-1], 0.0))
    log_mgf, mean, variance, start = 0.0, 0.0, 0.0, 0
    for stratum in range(len(sizes)):
        skips = sizes[stratum] - picks[stratum]
        moments = np.zeros((skips + 1, 3))
        moments[:, 0] = 1.0
        for pick in range(picks[stratum]):
            j, weight = start + pick, 1 / moments[skips, 0]  # rescaled, so that nothing overflows
            log_mgf += math.log(moments[skips, 0] * (pick + 1) / (skips + pick + 1))
            zeroth, first, second = 0.0, 0.0, 0.0
            for s in range(skips + 1):
                if s:
                    weight *= decay[j + s - 1]
                loss, a, b = ordered[j] - ordered[j + s], moments[s, 0], moments[s, 1]
                zeroth += weight * a
                first += weight * (b + loss * a)
                second += weight * (moments[s, 2] + loss * (2 * b + loss * a))
                moments[s, 0], moments[s, 1], moments[s, 2] = zeroth, first, second
        zeroth, first, second = moments[skips]
        log_mgf += math.log(zeroth)
        mean += first / zeroth
        variance += max(second / zeroth - (first / zeroth) ** 2, 0.0)
        start += sizes[stratum]
    return log_mgf, mean, variance
