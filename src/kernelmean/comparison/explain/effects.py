"""Effect sizes that put numeric and categorical columns on one scale, from 0 to 1.

An effect is the share of rows that would have to change for a column to have the same distribution
in both samples. For categories this is the total variation distance. For numbers it is Kuiper's
distance: the largest difference between the samples in the share of rows within an interval.
"""

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals, present
from kernelmean.data.table.frame import Column

_QUANTILES = 256
_PERMUTATIONS = 40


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

    def effect(self, changed: bool = False) -> float:
        """The distance between the samples, corrected for sampling noise.

        Even samples from one distribution are some distance apart, so the effect is defined by
        effect² = (raw² − noise²) / (1 − noise²). Here noise is a quantile of the distance under
        permutation: the median if a test found that the column `changed`, or else the 0.9 quantile.
        """
        pooled, n, m = self.a + self.b, self.a.sum(), self.b.sum()
        raw = self._distance(np.subtract(*self.shares))
        # Sorted counts and a fixed seed keep the noise independent of category names and of `rng`.
        pooled = np.sort(pooled) if self.edges is None else pooled
        used, rng = np.flatnonzero(pooled), np.random.default_rng(0)
        drawn = np.zeros((_PERMUTATIONS, len(pooled)))
        drawn[:, used] = rng.multivariate_hypergeometric(pooled[used], n, _PERMUTATIONS)
        permuted = self._distance(drawn / n - (pooled - drawn) / m)
        noise = np.quantile(permuted, 0.5 if changed else 0.9)
        if raw <= noise + 1e-12:
            return 0.0
        return float(min(1.0, np.sqrt((raw**2 - noise**2) / (1 - noise**2))))

    def widest_gap(self) -> tuple[float, float, float, float]:
        """The ends of the interval in which the samples differ most, and each one's share in it."""
        assert self.edges is not None
        sums = np.cumsum([0, *np.subtract(*self.shares)[:-1]])
        start, stop = sorted([int(sums.argmin()), int(sums.argmax())])
        low, high = np.sort(np.clip([start // 2, stop // 2 - 1], 0, len(self.edges) - 1))
        a, b = (shares[2 * low + 1 : 2 * high + 2].sum() for shares in self.shares)
        return float(self.edges[low]), float(self.edges[high]), a, b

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
