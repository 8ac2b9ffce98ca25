"""Tail probabilities for many rank tests at once, whose samples have any sizes.

A test whose z-score is below 1 gets the p-value 1. That is safe, and saves most of the work.
"""

from functools import lru_cache

import numpy as np

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.witness.tails import RankLaw, hypergeometric_tail

_MOST_EXACT = 1024  # units in either sample, for the exact law of Mann–Whitney's count
_MOST_COUNTED = 32  # units in the smaller sample; up to here, a Fourier sum converges slowly
_CHUNK = 2048  # tests whose tails are computed at once


def mann_whitney_tail(count: Array, n: Array, m: Array) -> Array:
    """P(U ≤ count) for Mann–Whitney's count U between n and m units without ties, or a bound.

    The bound for large samples is exp(−z²/2). It holds because the logarithm of U's moment
    generating function is a sum of terms g((n + i)t) − g(it), where g(x) = ln(sinh x / x) grows
    no faster than x²/6.
    """
    count, n, m = np.broadcast_arrays(count, n, m)
    z = (n * m / 2 - count) / np.sqrt(np.maximum(n * (m * (n + m + 1.0)), 1) / 12)
    tails = np.where(z < 1, 1.0, np.exp(-z * z / 2))
    exact = (z >= 1) & (np.maximum(n, m) <= _MOST_EXACT)
    shape = _MOST_EXACT**2, _MOST_EXACT + 1, _MOST_EXACT + 1
    cases = count[exact], np.minimum(n, m)[exact], np.maximum(n, m)[exact]
    keys, case = np.unique(
        np.ravel_multi_index([own.astype(int) for own in cases], shape), return_inverse=True
    )
    count, n, m = np.unravel_index(keys, shape)
    found, few = np.empty(len(keys)), n <= _MOST_COUNTED
    for size in np.unique(m[few]).tolist():
        own = few & (m == size)
        found[own] = _counted_tail(count[own], n[own], size)
    laws = 2 ** np.ceil(np.log2([n, m])).astype(int).T  # each serves sizes down to half its own
    for sizes in np.unique(laws[~few], axis=0):
        for own in _chunks(np.flatnonzero((laws == sizes).all(axis=1))):
            found[own] = _law(*sizes.tolist()).tail(count[own], n[own], m[own])
    tails[exact] = np.minimum(tails[exact], found[case])
    return tails


def fisher_pvalues(a: Array, b: Array, n: Array, m: Array, bad_a: Array, bad_b: Array) -> Array:
    """Fisher's two-sided test that a of n units and b of m are the same share.

    The sample with the larger share first loses its bad units from those that were counted, and
    the other from the rest. The p-value is twice the one-sided one, and so may be as much as 2.
    """
    higher = a * m > b * n
    n, m = np.maximum(n - bad_a, 0), np.maximum(m - bad_b, 0)
    a = np.where(higher, np.maximum(a - bad_a, 0), np.minimum(a, n))
    b = np.where(higher, np.minimum(b, m), np.maximum(b - bad_b, 0))
    low, size, other = np.where(higher, b, a), np.where(higher, m, n), np.where(higher, n, m)
    share, balance = (a + b) / np.maximum(n + m, 1), n * m / np.maximum(n + m, 1)
    wanted = share * size - low > np.sqrt(balance * share * (1 - share)) + 1e-9
    cases = [own[wanted] for own in (low, size, other, a + b)]
    found, pvalues = np.empty(len(cases[0])), np.full(low.shape, 2.0)
    for chunk in _chunks(np.argsort(cases[3])):  # the work grows with a chunk's largest count
        found[chunk] = hypergeometric_tail(*(own[chunk] for own in cases))
    pvalues[wanted] = 2 * found
    return pvalues


def _counted_tail(count: Array, n: Array, m: int) -> Array:
    """The exact tail, from the leading terms of U's generating function Π (1 − zᵐ⁺ⁱ)/(1 − zⁱ)."""
    length, tails = int(count.max()) + 1, np.empty(len(count))
    law = np.ones(length + _MOST_COUNTED)  # P(U ≤ c) for each c, against no units at first
    for i in range(1, n.max() + 1):
        law[m + i :] -= law[: -(m + i)].copy()
        steps = law[: -(-length // i) * i].reshape(-1, i)
        steps[:] = steps.cumsum(axis=0) * (i / (m + i))
        tails[n == i] = law[count[n == i]]
    return tails


@lru_cache(maxsize=16)
def _law(n: int, m: int) -> RankLaw:
    return RankLaw(n, m)


def _chunks(positions: Array) -> list[Array]:
    return [positions[start : start + _CHUNK] for start in range(0, len(positions), _CHUNK)]
