"""Rank tests of many pairs of samples at once, from each sample's counts in the cells of a score.

The cells and the cuts between them depend only on the pooled units of a pair and on the other
samples. Each test is therefore exact for a pair from one distribution, however the others differ.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.many.tails import fisher_pvalues, mann_whitney_tail
from kernelmean.inference.homogeneity.witness.many_ranks import ties_cost_much
from kernelmean.inference.homogeneity.witness.unsplit import centred_ranks

_TABLE_CELLS = 2**17  # samples times cells, for one score
_MOST_LEVELS = 256
# Between these quantiles of a pair's pooled units lie its lower half, its bulk, its centre and its
# tails. Each is tested with this share of a score's level; the lower half stands for location.
_RANGES = np.array([[0, 0.5], [0.125, 0.875], [0.375, 0.625], [0, 0.1], [0.9, 1]])
_SHARES = np.array([0.7, 0.15, 0.05, 0.05, 0.05])
LOCATION_SHARE = float(_SHARES[0])


def cell_count(units: int, samples: int) -> int:
    """The number of cells that a score is cut into. With few units, each value has its own."""
    return min(units, _TABLE_CELLS // samples)


def number_counts(scores: Array, labels: Array, samples: int, cells: int) -> Array:
    """For each row of `scores`, each sample's units in each cell. A last cell counts the NaNs."""
    ranks, known = centred_ranks(scores), np.sum(~np.isnan(scores), axis=1, keepdims=True)
    places = np.nan_to_num((ranks + known) / 2 * (cells / np.maximum(known, 1)), nan=cells)
    keys = (np.arange(len(scores))[:, None] * samples + labels) * (cells + 1) + places.astype(int)
    shape = len(scores), samples, cells + 1
    return np.bincount(keys.ravel(), minlength=np.prod(shape)).reshape(shape)


def level_counts(codes: Array, labels: Array, samples: int) -> Array:
    """Each sample's units at each of the commonest levels, and last at all the other levels."""
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    common = counts > (np.sort(counts)[-_MOST_LEVELS - 1] if len(counts) > _MOST_LEVELS else 0)
    width = common.sum() + 1
    cells = np.where(common, np.cumsum(common) - 1, width - 1)[codes]
    return np.bincount(labels * width + cells, minlength=samples * width).reshape(samples, width)


@dataclass(frozen=True, eq=False)
class RankTests:
    """Tests of the samples `first[i]` and `second[i]`, for each i.

    Attributes:
        bad: A row for each allowance, with the number of units of each sample that may be bad.
            Every result has an axis for these first, and one for the pairs last. A p-value is
            corrected for the tests of its own score, and may exceed 1.
    """

    first: Array
    second: Array
    bad: Array

    def of_levels(self, counts: Array) -> Array:
        """Fisher's test of each level, which gets the level's share of the pair's units."""
        a, b = counts[self.first].T, counts[self.second].T
        n, m = a.sum(axis=0), b.sum(axis=0)
        weights = (a + b) / (n + m)
        weights[:, np.count_nonzero(weights, axis=0) == 2] = 1  # the two tests are the same
        each = np.array([self._fisher(a, b, n, m, bad) for bad in self.bad])
        return (each / np.maximum(weights, 1e-9)).min(axis=1)

    def of_numbers(self, counts: Array) -> Array:
        """For each score, Mann–Whitney's test, and Fisher's test of each of some ranges.

        `counts` leaves out the missing values. With many ties, Fisher's test of the lower half
        takes the place of Mann–Whitney's, in which ties count against rejection.
        """
        below = np.pad(np.cumsum(counts, axis=2), ((0, 0), (0, 0), (1, 0)))
        n, m = below[:, self.first, -1], below[:, self.second, -1]
        a, b = self._in_ranges(below)
        own = (counts * (counts - 1)).sum(axis=2) / 2
        tied = own[:, self.first] + own[:, self.second] + _cross(counts, counts, *self._pairs)
        ranked = ~ties_cost_much(tied, 1.0 * (n + m), n / np.maximum(n + m, 1))
        a[0, ranked] = b[0, ranked] = 0  # so that no time is spent on them
        pvalues = []
        for bad in self.bad:
            each = self._fisher(a, b, n, m, bad)
            each[0] = np.where(ranked, self._mann_whitney(below, bad), each[0])
            pvalues.append((each / _SHARES[:, None, None]).min(axis=0))
        return np.array(pvalues)

    @property
    def _pairs(self) -> tuple[Array, Array]:
        return self.first, self.second

    def _fisher(self, a: Array, b: Array, n: Array, m: Array, bad: Array) -> Array:
        return fisher_pvalues(a, b, n, m, bad[self.first], bad[self.second])

    def _mann_whitney(self, below: Array, bad: Array) -> Array:
        """Twice the smaller one-sided p-value.

        The sample that is to be higher loses its highest units, and the other its lowest.
        """
        kept = np.maximum(below[:, :, -1:] - bad[:, None], 0)
        as_higher = np.diff(np.minimum(below, kept))
        at_least = kept - np.maximum(below[:, :, :-1] - bad[:, None], 0)
        counts = [_cross(as_higher, at_least, *way) for way in (self._pairs, self._pairs[::-1])]
        sizes = kept[:, self.first, 0], kept[:, self.second, 0]
        return 2 * mann_whitney_tail(np.minimum(*counts), *sizes)

    def _in_ranges(self, below: Array) -> Array:
        """The units of the first and of the second sample in each range, for each score and pair.

        A range ends at the cut that is nearest to its quantile, and that leaves some units on each
        side if any cut does. The cuts of all the pairs are found by one binary search.
        """
        scores, samples, edges = below.shape
        starts = (np.arange(scores)[:, None] * samples + np.array(self._pairs)[:, None]) * edges
        flat, starts = below.ravel(), starts[:, None]
        sizes = flat[starts + edges - 1]
        shares, ends = np.unique(_RANGES, return_inverse=True)
        wanted = shares[1:-1, None, None] * sizes.sum(axis=0)
        low, high = np.zeros(wanted.shape, dtype=int), np.full(wanted.shape, edges - 1)
        for _ in range(edges.bit_length()):
            middle = (low + high) // 2
            reached = flat[starts + middle].sum(axis=0) >= wanted
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        under, over = flat[starts + low], flat[starts + high]
        less, more = under.sum(axis=0), over.sum(axis=0)
        take_lower = (less > 0) & ((less + more > 2 * wanted) | (more == sizes.sum(axis=0)))
        cuts = np.concatenate([0 * sizes, np.where(take_lower, under, over), sizes], axis=1)
        return cuts[:, ends[:, 1]] - cuts[:, ends[:, 0]]


def _cross(a: Array, b: Array, first: Array, second: Array) -> Array:
    """For each score and pair, the first sample's row of a times the second's row of b."""
    (left, i), (right, j) = (np.unique(own, return_inverse=True) for own in (first, second))
    return (a[:, left].astype(float) @ b[:, right].astype(float).swapaxes(1, 2))[:, i, j]
