"""Effect sizes that put numeric and categorical columns on one scale, from 0 to 1.

An effect is the share of rows that would have to change for a column to have the same distribution
in both samples. For categories this is the total variation distance. For numbers it is Kuiper's
distance: the largest difference between the samples in the share of rows within an interval.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals, present
from kernelmean.data.table.frame import Column

_QUANTILES = 256
_PERMUTATIONS = 40
# A clump is this many times as common in one sample, and this many standard errors from equal.
_CLUMP_RATIO, _CLUMP_Z = 4, 3.5
_LARGEST_TAIL = 0.3


@dataclass(frozen=True, eq=False)
class Counts:
    """The number of rows of samples a and b in each bin of a column.

    A categorical column has a bin for each level, and no `edges`. In a numeric column, bin 2i + 1
    holds the values equal to `edges[i]`, and the even bins hold the values between the edges. In
    both cases the last bin holds the missing values.
    """

    a: Array
    b: Array
    edges: Array | None = None

    @classmethod
    def of_columns(cls, a: Column, b: Column) -> "Counts":
        if a.kind == "category":
            return cls.of_codes(a.values, b.values, len(a.levels))
        return cls.of_numbers(np.sort(a.values), np.sort(b.values))

    @classmethod
    def of_numbers(cls, a: Array, b: Array) -> "Counts":
        """Bin sorted values, with any NaN last, at the quantiles of both samples."""
        known = [values for values in map(present, (a, b)) if len(values)]
        marks = [v[np.linspace(0, len(v) - 1, _QUANTILES).astype(int)] for v in known]
        edges = np.unique(np.concatenate([[], *marks]))
        intervals = Intervals.around(edges)
        return cls(intervals.counts(a), intervals.counts(b), edges)

    @classmethod
    def of_codes(cls, a: Array, b: Array, levels: int) -> "Counts":
        """Count the codes of categories, in which −1 means missing."""
        first, second = (np.bincount(codes + 1, minlength=levels + 1) for codes in (a, b))
        return cls(np.roll(first, -1), np.roll(second, -1))

    @property
    def shares(self) -> tuple[Array, Array]:
        return self.a / self.a.sum(), self.b / self.b.sum()

    @property
    def raw_distance(self) -> float:
        return float(self._distance(np.subtract(*self.shares)))

    def noise(self, quantile: float = 0.9) -> float:
        """A quantile of the distance under permutation."""
        pooled, n, m = self.a + self.b, self.a.sum(), self.b.sum()
        # Sorted counts and a fixed seed keep the noise independent of category names and of `rng`.
        pooled = np.sort(pooled) if self.edges is None else pooled
        used, rng = np.flatnonzero(pooled), np.random.default_rng(0)
        drawn = np.zeros((_PERMUTATIONS, len(pooled)))
        drawn[:, used] = rng.multivariate_hypergeometric(pooled[used], n, _PERMUTATIONS)
        return float(np.quantile(self._distance(drawn / n - (pooled - drawn) / m), quantile))

    def effect(self, changed: bool = False) -> float:
        """The distance between the samples, corrected for sampling noise.

        Even samples from one distribution are some distance apart, so the effect is defined by
        effect² = (raw² − noise²) / (1 − noise²). Here noise is a quantile of the distance under
        permutation: the median if a test found that the column `changed`, or else the 0.9 quantile.

        That noise comes from the bulk of the rows, and would hide a change in a few of them. So
        the effect of a changed column is at least the difference in the share of its `clump`. It
        is exactly that if the other rows are alike.
        """
        if not changed or (bins := self.clump()) is None:
            return self._corrected(0.5 if changed else 0.9)
        share, rest = float(abs(np.subtract(*self.shares)[bins].sum())), self.without(bins)
        if rest.a.any() and rest.b.any() and not rest._corrected(0.9):
            return share
        return max(share, self._corrected(0.5))

    def without(self, bins: slice) -> "Counts":
        a, b = self.a.copy(), self.b.copy()
        a[bins] = b[bins] = 0
        return Counts(a, b, self.edges)

    def clump(self) -> slice | None:
        """The bins of the single value or tail that most clearly belongs to one sample, if any."""
        count = len(self.a)
        starts = np.arange(count) if self.edges is None else np.arange(1, count, 2)
        stops, single = starts + 1, len(starts)
        if self.edges is not None:  # tails that start or end just beyond an edge
            beyond = np.arange(2, count - 1, 2)
            starts = np.concatenate([starts, beyond, 0 * beyond])
            stops = np.concatenate([stops, 0 * beyond + count - 1, beyond - 1])
        sums = np.pad(np.cumsum([self.a, self.b], axis=1), ((0, 0), (1, 0)))
        inside, sizes = sums[:, stops] - sums[:, starts], sums[:, -1:]
        low, high = np.sort(inside / sizes, axis=0)
        deviance = 2 * sum(
            xlogy(own, own / np.maximum(own.sum(axis=0) * sizes / sizes.sum(), 1e-9)).sum(axis=0)
            for own in (inside, sizes - inside)
        )
        scores = deviance * (high >= _CLUMP_RATIO * low) * (deviance > _CLUMP_Z**2)
        scores[:single] *= 1.1  # a value is preferred to a tail that holds little else
        if high[scores.argmax()] > _LARGEST_TAIL:  # that is a shift of the bulk, and not a tail
            scores[single:] = 0
        best = int(np.argmax(scores))
        return slice(int(starts[best]), int(stops[best])) if scores[best] else None

    def widest_gap(self) -> tuple[float, float, float, float]:
        """The ends of the interval in which the samples differ most, and each one's share in it."""
        assert self.edges is not None
        sums = np.cumsum([0, *np.subtract(*self.shares)[:-1]])
        start, stop = sorted([int(sums.argmin()), int(sums.argmax())])
        low, high = np.sort(np.clip([start // 2, stop // 2 - 1], 0, len(self.edges) - 1))
        a, b = (shares[2 * low + 1 : 2 * high + 2].sum() for shares in self.shares)
        return float(self.edges[low]), float(self.edges[high]), a, b

    def _corrected(self, quantile: float) -> float:
        raw, noise = self.raw_distance, self.noise(quantile)
        if raw <= noise + 1e-12:
            return 0.0
        return float(min(1.0, np.sqrt((raw**2 - noise**2) / (1 - noise**2))))

    def _distance(self, differences: Array) -> Array:
        """The distance, from the differences in each bin's share along the last axis.

        For numbers, the missing values are added to the interval if that increases the distance.
        """
        if self.edges is None:
            return np.abs(differences).sum(axis=-1) / 2
        largest = []
        for signed in (differences, -differences):
            sums = np.cumsum(signed[..., :-1], axis=-1)
            rise = (sums - np.minimum(np.minimum.accumulate(sums, axis=-1), 0)).max(axis=-1)
            largest.append(rise + np.maximum(signed[..., -1], 0))
        return np.maximum(*largest)
