"""Effect sizes that put numeric and categorical columns on one scale, from 0 to 1.

An effect is the share of rows that would have to change for a column to have the same distribution
in both samples. For categories this is the total variation distance. For numbers it is Kuiper's
distance: the largest difference between the samples in the share of rows within an interval.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import xlogy

from kernelmean.comparison.explain.shares import distance, kuiper_distance
from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals
from kernelmean.data.blocks import SortedBlock
from kernelmean.data.ordered import Ordered, effective_size
from kernelmean.data.table.frame import Column

Both = tuple[Array, Array]  # an array for sample a, and one for sample b
Weights = tuple[Array | None, Array | None]  # None if the rows count equally

PERMUTATIONS = 40
_CHANGED, _UNCHANGED = 0.5, 0.9  # the quantiles of the permuted distances that count as noise
_LISTED_ROWS = 2**15  # the most rows whose permutations are kept
_QUANTILES = 256
# A clump is this many times as common in one sample, and this many standard errors from equal.
_CLUMP_RATIO, _CLUMP_Z = 4, 3.5
_LARGEST_TAIL = 0.3


@dataclass(frozen=True, eq=False)
class Counts:
    """The number of rows of samples a and b in each bin of a column.

    A categorical column has a bin for each level, and no `edges`. In a numeric column, bin 2i + 1
    holds the values equal to `edges[i]`, and the even bins hold the values between the edges. In
    both cases the last bin holds the missing values.

    With weights, `a` and `b` are sums of weights, scaled to add up to the effective sample sizes.
    Then `rows` holds the plain numbers of rows, and `squares` the sums of the scaled weights'
    squares, each with a row for a and one for b.
    """

    a: Array
    b: Array
    edges: Array | None = None
    rows: Array | None = None
    squares: Array | None = None

    @classmethod
    def of_columns(cls, a: Column, b: Column, weights: Weights = (None, None)) -> "Counts":
        if a.kind == "category":
            return cls.of_codes(a.values, b.values, len(a.levels), weights)
        return cls.of_ordered(*map(Ordered.of, (a.values, b.values), weights))

    @classmethod
    def of_numbers(cls, a: Array, b: Array) -> "Counts":
        """Bin sorted values, with any NaN last, at the quantiles of both samples."""
        return cls.of_ordered(Ordered(a), Ordered(b))

    @classmethod
    def of_ordered(cls, a: Ordered, b: Ordered) -> "Counts":
        """As `of_numbers`. With weights, the weighted quantiles are edges too."""
        known = [own for own in (a.present, b.present) if len(own)]
        marks = [_marks(own.block)[0] for own in known]
        marks += [own.at(np.linspace(0, 1, _QUANTILES)) for own in known if own.weights is not None]
        edges = np.unique(np.concatenate([[], *marks]))
        intervals = Intervals.around(edges)
        counts = cls(intervals.counts(a.values), intervals.counts(b.values), edges)
        if a.weights is None or b.weights is None:
            return counts
        bins = [np.repeat(np.arange(len(rows)), rows) for rows in (counts.a, counts.b)]
        return counts._weighted(bins, (a.weights, b.weights))

    @classmethod
    def of_codes(cls, a: Array, b: Array, levels: int, weights: Weights = (None, None)) -> "Counts":
        """Count the codes of categories, in which −1 means missing."""
        first, second = (np.bincount(codes + 1, minlength=levels + 1) for codes in (a, b))
        counts = cls(np.roll(first, -1), np.roll(second, -1))
        if weights[0] is None or weights[1] is None:
            return counts
        bins = [codes.astype(int) % (levels + 1) for codes in (a, b)]
        return counts._weighted(bins, (weights[0], weights[1]))

    def _weighted(self, bins: list[Array], weights: Both) -> "Counts":
        """These counts with weights, given the bin and the weight of each row."""
        scaled = [own * (effective_size(own) / own.sum()) for own in weights]
        (a, b), squares = (
            [np.bincount(i, own**power, len(self.a)) for i, own in zip(bins, scaled, strict=True)]
            for power in (1, 2)
        )
        return Counts(a, b, self.edges, np.array([self.a, self.b]), np.array(squares))

    @property
    def unweighted(self) -> Both:
        """The number of rows of each sample in each bin."""
        return (self.a, self.b) if self.rows is None else (self.rows[0], self.rows[1])

    @property
    def shares(self) -> tuple[Array, Array]:
        return self.a / self.a.sum(), self.b / self.b.sum()

    @property
    def raw_distance(self) -> float:
        return float(self.distance(np.subtract(*self.shares)))

    def noise(self, quantile: float = _UNCHANGED) -> float:
        """A quantile of the distance under permutation.

        With weights, each bin's permuted difference is scaled to the bin's effective sample size.
        """
        a, b = self.unweighted
        pooled, n, m = a + b, a.sum(), b.sum()
        # Sorted counts and a fixed seed keep the noise independent of category names and of `rng`.
        order = np.lexsort([self.a, pooled]) if self.edges is None else slice(None)
        pooled = pooled[order]
        if self.edges is None:
            drawn = _drawn(pooled, n)
            differences = drawn / n - (pooled - drawn) / m
        else:
            gaps = _permuted_gaps(np.cumsum(np.append(0, pooled))[:, None], n, m)
            differences = np.diff(gaps[:, 0].T) / (n * m)
        if self.squares is not None:
            variances = np.array([self.a.sum(), self.b.sum()]) ** -2 @ self.squares
            # The variance without weights. Its estimate keeps the total size of the differences in
            # rare categories, and its expectation keeps the variance of a sum over an interval.
            plain = a / n**2 + b / m**2 if self.edges is None else (a + b) / (n * m)
            differences *= np.sqrt(variances / np.maximum(plain, 1e-300))[order]
            differences -= differences.sum(axis=1, keepdims=True) * np.mean(self.shares, 0)[order]
        return float(np.quantile(self.distance(differences), quantile))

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
            return self._corrected(_CHANGED if changed else _UNCHANGED)
        share, rest = float(abs(np.subtract(*self.shares)[bins].sum())), self.without(bins)
        if rest.a.any() and rest.b.any() and not rest._corrected(_UNCHANGED):
            return share
        return max(share, self._corrected(_CHANGED))

    def without(self, bins: slice) -> "Counts":
        kept = np.ones(len(self.a), dtype=bool)
        kept[bins] = False
        rows, squares = (None if own is None else own * kept for own in (self.rows, self.squares))
        return replace(self, a=self.a * kept, b=self.b * kept, rows=rows, squares=squares)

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
        return noise_corrected(self.raw_distance, self.noise(quantile))

    def distance(self, differences: Array) -> Array:
        """The distance, from the differences in each bin's share along the last axis."""
        return distance(differences.T, ordered=self.edges is not None)


def unchanged_effects(a: SortedBlock, b: SortedBlock) -> list[float]:
    """`Counts.effect()` for each of a block of numbers, whose rows count equally."""
    edges = np.sort(np.hstack([_marks(a), _marks(b)]), axis=1)
    first, second = (_cumulative(own, edges).T for own in (a, b))
    n, m = a.size, b.size
    gaps, permuted = first * m - second * n, _permuted_gaps(first + second, n, m)
    raw = kuiper_distance(gaps, -gaps[-1]) / (n * m)
    noise = np.quantile(kuiper_distance(permuted, -permuted[-1]), _UNCHANGED, axis=1) / (n * m)
    return list(map(noise_corrected, raw.tolist(), noise.tolist()))


def _cumulative(block: SortedBlock, edges: Array) -> Array:
    """The number of known values below each edge and then up to it, and last the number of all."""
    both = np.dstack([block.count(edges, "below"), block.count(edges, "up to")])
    counts = np.minimum(np.hstack([both.reshape(len(edges), -1), block.known]), block.known)
    return np.maximum.accumulate(counts, axis=1)  # an edge that repeats adds nothing


def _marks(block: SortedBlock) -> Array:
    """Evenly spaced known values of each column, from its least to its greatest."""
    count = min(_QUANTILES, block.size)
    return block.at(np.arange(count) * (block.known - 1) // max(count - 1, 1))


def _permuted_gaps(ends: Array, n: int, m: int) -> Array:
    """Under random labels, nm times the difference between the samples' shares of the first rows.

    `ends` has a column of increasing numbers of pooled rows for each column of data. The result has
    a further axis for the permutations.
    """
    if n + m <= _LISTED_ROWS:
        return _listed_gaps(n, m).take(ends, axis=0)
    sizes = np.diff(ends, axis=0, prepend=0, append=n + m)
    drawn = np.stack([_drawn(own, n)[:, :-1].T for own in sizes.T], axis=1)
    return np.cumsum(drawn, axis=0) * (n + m) - n * ends[..., None]


@lru_cache(maxsize=4)
def _listed_gaps(n: int, m: int) -> Array:
    """`_permuted_gaps` for every number of rows. All the columns of a table share these."""
    steps = np.tile(np.repeat(np.array([m, -n], np.int32), [n, m]), (PERMUTATIONS, 1))
    steps = np.random.default_rng(0).permuted(steps, axis=1)
    return np.pad(np.cumsum(steps, axis=1, dtype=np.int32), ((0, 0), (1, 0))).T.copy()


def _drawn(sizes: Array, n: int) -> Array:
    """For each permutation, how many of n random rows fall in bins of these sizes."""
    used, drawn = np.flatnonzero(sizes), np.zeros((PERMUTATIONS, len(sizes)), dtype=int)
    rng = np.random.default_rng(0)
    drawn[:, used] = rng.multivariate_hypergeometric(sizes[used], n, PERMUTATIONS)
    return drawn


def noise_corrected(raw: float, noise: float) -> float:
    """The effect, given a distance and a quantile of that distance under permutation."""
    if raw <= noise + 1e-12 or noise >= 1:
        return 0.0
    return float(min(1.0, math.sqrt((raw**2 - noise**2) / (1 - noise**2))))
