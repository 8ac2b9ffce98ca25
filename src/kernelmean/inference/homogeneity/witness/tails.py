"""Lower tails of the witness test's statistics: exact, or bounded from above, at any size."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammaln, xlogy

from kernelmean.core.types import Array

_ROUNDING = 1e-10  # above the rounding error of a Fourier sum
_TABLE_CELLS = 2**22


def log_choose(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def hypergeometric_tail(count: Array, marked: Array, other: Array, draws: Array) -> Array:
    """P(at most `count` of the `draws` are marked), for a count that is possible.

    The terms fall away from the mean, each ratio smaller than the last. Below the mean, the ones
    left out are bounded by a geometric series; above it, they are left out of the complement.
    """
    count, marked, other, draws = np.broadcast_arrays(count, marked, other, draws)
    low = count * (marked + other) < draws * marked
    count = np.where(low, count, draws - count - 1)
    marked, other = np.where(low, marked, other), np.where(low, other, marked)
    first = log_choose(marked, count) + log_choose(other, draws - count)
    first = np.exp(first - log_choose(marked + other, draws))

    def ratio(j: Array) -> Array:
        """The term for j − 1 over the term for j."""
        rising = j.clip(0) * ((other - draws)[..., None] + j).clip(0)
        return rising / (((marked + 1)[..., None] - j) * ((draws + 1)[..., None] - j))

    length = min(3 * math.sqrt(draws.max()), 16 / (1 - ratio(count[..., None]).max()))
    ratios = ratio(count[..., None] - np.arange(10 + int(length)))
    terms = np.cumprod(ratios, axis=-1)
    total = 1 + terms.sum(axis=-1)
    rest = terms[..., -1] * ratios[..., -1] / (1 - ratios[..., -1])
    return np.where(low, first * (total + rest), 1 - first * total)


class RankLaw:
    """The null distribution of the Mann–Whitney statistic, for any sizes up to n and m.

    If m is None, it is that of Wilcoxon's signed-rank statistic, for up to n pairs.

    Their generating functions are [n + m]! / [n]! [m]!, with [i] = (1 − zⁱ)/i, and Π (1 + zⁱ)/2,
    so one table of running products serves every smaller size. A tail is the smaller of
    Chernoff's bound and the finite Fourier sum, which is exact: what its high frequencies could
    add is bounded and added.
    """

    def __init__(self, n: int, m: int | None) -> None:
        self.paired = m is None
        sizes = np.array(n), np.array(m or 0)
        self.period = 2 ** max(1, int(self._largest(*sizes)).bit_length())
        self.nodes = min(16, self.period // 2)
        halves, most = (sizes[0] // 2, sizes[1] // 2), _TABLE_CELLS / sum(sizes)
        while self._left_out(*halves) > 1e-7 and 2 * self.nodes <= most:
            self.nodes *= 2
        i = np.arange(1, sum(sizes) + 1)[:, None]
        self.angles = np.pi * (np.arange(self.nodes) + 0.5) / self.period  # ω/2
        self.tilts = np.geomspace(len(i) ** -1.5, 40, 30 + 8 * int(math.log(len(i))))
        if self.paired:
            waves, decays = np.cos(i * self.angles), (1 + np.exp(-i * self.tilts)) / 2
        else:
            waves = np.sin(i * self.angles) / (i * np.sin(self.angles))
            decays = -np.expm1(-i * self.tilts) / i
        self.turns = _running(waves < 0, np.int8)  # only its parity is used
        self.waves, self.decays = _running(np.log(np.abs(waves))), _running(np.log(decays))

    def tail(self, value: Array, n: Array, m: Array) -> Array:
        """P(statistic ≤ value) at these sizes. For signed ranks m is 0."""
        value, n, m = np.broadcast_arrays(value, n, m)
        chernoff = self._combine(self.decays, n, m) + value[..., None] * self.tilts
        bound = np.exp(np.minimum(chernoff.min(axis=-1), 0))
        wanted = (bound > _ROUNDING) & (value < self._largest(n, m))
        value, n, m = value[wanted], n[wanted], m[wanted]
        waves = np.exp(self._combine(self.waves, n, m))
        waves *= 1 - 2 * (self._combine(self.turns, n, m) & 1)
        waves *= np.sin(np.outer(2 * value + 1 - self._largest(n, m), self.angles))
        exact = 0.5 + waves @ (1 / np.sin(self.angles)) / self.period
        bound[wanted] = np.minimum(bound[wanted], exact + self._left_out(n, m) + _ROUNDING)
        return bound

    def _largest(self, n: Array, m: Array) -> Array:
        return n * (n + 1) // 2 if self.paired else n * m

    def _combine(self, table: Array, n: Array, m: Array) -> Array:
        return table[n] if self.paired else table[n + m] - table[n] - table[m]

    def _left_out(self, n: Array, m: Array) -> Array:
        """A bound on the Fourier terms past the table; docs/robust-test.md derives it."""
        if 2 * self.nodes == self.period:
            return np.zeros(n.shape)
        size, angle = np.maximum(n + m, 1), np.pi * self.nodes / self.period
        coherence = np.minimum(np.sin(np.minimum(size * angle, np.pi / 2)) / np.sin(angle), size)
        share = 0.5 if self.paired else n / size
        log_wave = size / 2 * np.log1p(-2 * share * (1 - share) * (1 - coherence / size))
        if not self.paired:
            log_wave -= log_choose(n + m, n) + xlogy(n, share) + xlogy(m, 1 - share)
        return np.exp(log_wave) * (1 + math.log(self.period / (2 * self.nodes))) / 2


@lru_cache(maxsize=4)
def rank_law(n: int, m: int | None) -> RankLaw:
    """Keep the last few laws, whose tables take longer to build than to read, and may be large."""
    return RankLaw(n, m)


def _running(factors: Array, dtype: type = float) -> Array:
    """The sums of the first 0, 1, 2, ... rows."""
    sums: Array = np.zeros((len(factors) + 1, factors.shape[1]), dtype)
    np.cumsum(factors, axis=0, dtype=dtype, out=sums[1:])
    return sums
