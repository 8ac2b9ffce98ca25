"""The one-sided tests on the second part's scores, with the most favourable units deleted.

Each is chosen without looking at which sample a score came from. A score estimates the chance
that its unit is from x, so the scores alone predict how well each statistic would do.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, expit, rel_entr

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.witness.level import Pvalues
from kernelmean.inference.homogeneity.witness.tails import hypergeometric_tail, rank_law

Count = int | Array  # an array holds a count for each of several tests

_MOST_RANKED = 10_000  # with more units, the null distribution of ranks is too slow to compute
_FEWEST_RANKED = 8  # in one sample, when the other is too large for the whole Fourier sum
_CLOSE = 2.0  # statistics are compared at the signal that gives this z-score
_DOUBT = 0.9  # discounts a threshold's predicted signal, which relies more on calibrated scores
_FEWEST_FOR_RUN = 60
_FITTED = 0.75  # discounts the evidence for ranks, because the score was fitted to the same units
_RUN_ODDS = -1.5  # the log prior odds of a small cluster against a broad difference


@dataclass(frozen=True)
class Run:
    """A second test, for a small cluster, against which ranks have little power.

    It counts the x that score above all but a few of the y, or the y below all but a few of the x.

    Attributes:
        weight: The share of the level that it gets.
        top: Whether it is the run of x.
        strays: The share of the other sample that may lie within the run.
    """

    weight: float
    top: bool
    strays: float

    @classmethod
    def find(cls, scores: Array, in_x: Array, rates: Array) -> Run | None:
        """The clearest run in the first part, weighted by its evidence against that of ranks."""
        if (size := len(scores)) < _FEWEST_FOR_RUN:
            return None
        in_x = in_x[np.argsort(-scores, kind="stable")]
        n, m = in_x.sum(), (~in_x).sum()
        lead = np.cumsum(in_x)[~in_x].mean() / n - 0.5 - rates.sum() / 2
        broad = max(lead, 0) ** 2 * 6 * n * m / size
        found = []
        for top, own, count, rate in (True, in_x, n, rates[0]), (False, ~in_x[::-1], m, rates[1]):
            strays = np.cumsum(~own[: size // 6])
            hits = np.maximum(np.cumsum(own[: size // 6]) - rate * count, 0)
            even = (hits + strays) * count / size
            evidence = rel_entr(hits, even) + rel_entr(strays, hits + strays - even)
            evidence = evidence * (hits > even) - 2 * np.log1p(strays)
            found.append((evidence.max(), top, (strays[evidence.argmax()] + 0.5) / (size - count)))
        best, top, share = max(found)
        weight = min(0.7, expit(best - _FITTED * broad + _RUN_ODDS))
        return cls(weight, top, share) if weight > 1e-3 else None

    def beside(self, main: Pvalues, above: Array, m: int) -> Pvalues:
        """Both tests, each at its share of the level. `above` is as in `mann_whitney`."""
        n = len(above)
        if self.top:
            strays = min(int(self.strays * m), m - 1)
            run = fisher(int(np.count_nonzero(above <= strays)), strays, n, m)
        else:
            strays = min(int(self.strays * n), n - 1)
            run = fisher(n - strays, int(above[n - 1 - strays]), n, m)
        return lambda kx, ky: np.minimum(
            main(kx, ky) / (1 - self.weight), run(kx, ky) / self.weight
        )


def unpaired(
    scores: Array, in_x: Array, rates: Array, run: Run | None, rng: np.random.Generator
) -> tuple[float, Pvalues]:
    """The share of comparisons in which x scores higher, and Mann–Whitney's or Fisher's p-values.

    `rates` are the shares of x and of y that may be bad.
    """
    order = _descending(scores, rng)
    scores, in_x = scores[order], in_x[order]
    size, n = len(scores), int(in_x.sum())
    m, share = size - n, n / size
    cuts = np.flatnonzero(scores[1:] != scores[:-1]) + 1
    if not len(cuts):
        return 0.5, no_evidence
    gains = np.clip(scores, 0, 1)
    gains -= gains.mean()
    top, spread = cuts / size, share * (1 - share) * size
    harm = spread * (rates[0] * (1 - top) + rates[1] * top) + 0.5  # the ½ is for whole counts
    best = _choose(
        signal=np.append(np.cumsum(gains)[cuts - 1], gains @ np.linspace(0.5, -0.5, size)),
        ceiling=np.append(np.minimum(cuts, n) - cuts * share, spread / 2),
        harm=np.append(harm, spread * rates.sum() / 2),
        noise=np.sqrt(spread * np.append(top * (1 - top), 1 / 12)),
        ranked=size <= _MOST_RANKED and (min(n, m) >= _FEWEST_RANKED or size <= 1000),
    )
    above = np.cumsum(~in_x)[in_x]
    if best is None:
        main = mann_whitney(above, m)
    else:
        high = int(in_x[: cuts[best]].sum())
        main = fisher(high, int(cuts[best]) - high, n, m)
    return 1 - float(above.mean()) / m, run.beside(main, above, m) if run else main


def paired(differences: Array, rate: float, rng: np.random.Generator) -> tuple[float, Pvalues]:
    """The share of untied pairs in which x scores higher, and signed-rank or sign p-values."""
    bad, differences = rate * len(differences), differences[differences != 0]
    if not (size := len(differences)):
        return 0.5, no_evidence
    differences = differences[_descending(np.abs(differences), rng)]
    lengths, negative = np.abs(differences), differences < 0
    cuts = np.append(np.flatnonzero(lengths[1:] != lengths[:-1]) + 1, size)
    gains, ranks = np.minimum(lengths, 1), np.arange(size, 0, -1)
    best = _choose(
        signal=np.append(np.cumsum(gains)[cuts - 1], gains @ ranks / size),
        ceiling=np.append(cuts, (size + 1) / 2),
        harm=np.append(np.full(len(cuts), bad + 1), bad),
        noise=np.sqrt(np.append(cuts, size / 3)),
        ranked=size <= _MOST_RANKED // 2,
    )
    statistic = 1 - float(negative.mean())
    if best is None:
        return statistic, signed_rank(int(ranks @ negative), size)
    return statistic, sign(int(negative[: cuts[best]].sum()), int(cuts[best]))


def mann_whitney(above: Array, m: int) -> Pvalues:
    """`above` counts, for each x from the highest down, the y that score higher, out of m."""
    n, law, sums = len(above), rank_law(len(above), m), np.append(0, np.cumsum(above))

    def pvalues(kx: Array, ky: Array) -> Array:
        capped = np.maximum(np.searchsorted(above, m - ky), kx)  # from here on, below every y
        return law.tail(sums[capped] - sums[kx] + (n - capped) * (m - ky), n - kx, m - ky)

    return pvalues


def fisher(high_x: Count, high_y: Count, n: Count, m: Count) -> Pvalues:
    """Of the n of x and the m of y, `high_x` and `high_y` score above the threshold."""

    def pvalues(kx: Array, ky: Array) -> Array:
        from_x, from_y = np.maximum(high_x - kx, 0), np.minimum(high_y, m - ky)
        return hypergeometric_tail(from_y, m - ky, n - kx, from_x + from_y)

    return pvalues


def signed_rank(negative_ranks: int, size: int) -> Pvalues:
    """The negative differences, of `size` in all, have ranks that sum to `negative_ranks`."""
    law = rank_law(size, None)
    return lambda k, zero: law.tail(np.array(negative_ranks), np.maximum(size - k, 0), zero)


def sign(negative: Count, size: Count) -> Pvalues:
    """Of the `size` differences past the threshold, `negative` are below zero."""
    return lambda k, _: bdtr(negative, np.maximum(size - k, negative), 0.5)


def no_evidence(kx: Array, ky: Array) -> Array:
    return np.ones((kx + ky).shape)


def _descending(values: Array, rng: np.random.Generator) -> Array:
    """The order from the highest value down, with ties broken at random."""
    shuffle = rng.permutation(len(values))
    return shuffle[np.argsort(-values[shuffle], kind="stable")]


def _choose(signal: Array, ceiling: Array, harm: Array, noise: Array, ranked: bool) -> int | None:
    """The threshold with the highest predicted z-score, or None if the rank test's is higher.

    The arrays have an entry for each threshold, and last one for the ranks. A predicted z-score is
    (signal − harm)/noise, where the signal is at most its ceiling, and the harm is what deleting
    the bad units takes away. The choice matters only if some statistic could reject, so a weak
    signal is first scaled up until one could.
    """
    signal = np.maximum(signal, 1e-200) * np.append(np.full(len(signal) - 1, _DOUBT), 1)
    needed = _CLOSE * noise + harm
    scale = max(1, np.min(needed / signal, where=needed <= ceiling, initial=1e210))
    z = (np.minimum(scale * signal, ceiling) - harm) / noise
    best = int(np.argmax(z if ranked else z[:-1]))
    return None if best == len(z) - 1 else best
