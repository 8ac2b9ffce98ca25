"""The witness test's two parts: how large each is, which units go there, and their rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.design import Units
from kernelmean.design.lengths import unlike
from kernelmean.embedding.samples import Pooled
from kernelmean.inference.homogeneity.witness.level import Draw, robust_pvalue
from kernelmean.inference.homogeneity.witness.tails import log_choose

_MOST_LEARNED = 16_000  # rows of each sample
_UNLIKE = 3.0  # the t-statistic at which the two samples' groups differ in length


@dataclass(frozen=True)
class Split:
    """How many units each sample has, and how many of them are in the second part.

    Units are numbered from 0, with those of x first. Pairs all count as units of x.
    """

    sizes: tuple[int, int]
    second: tuple[int, int]
    paired: bool

    @classmethod
    def plan(
        cls, sizes: tuple[int, int], bad: tuple[int, int], alpha: float, paired: bool
    ) -> Split:
        """Halves, unless the samples are large, or so small that the test needs more to reject."""
        splits = []
        for share in 0.5, 0.4, 0.3, 0.2, 0.1, 0.0:
            n, m = (max(0, size - min(max(1, int(share * size)), _MOST_LEARNED)) for size in sizes)
            splits.append(cls(sizes, (n, m), paired))
            if splits[-1].smallest(bad) <= min(alpha, 0.05) / 4:
                return splits[-1]
        return next((split for split in splits if split.smallest(bad) <= alpha), splits[-1])

    @property
    def usable(self) -> bool:
        return self.second[0] > 0 and (self.paired or self.second[1] > 0)

    def draws(self, bad: tuple[int, int]) -> list[Draw]:
        """The second part as a draw from each sample. A bad row in either spoils a pair."""
        bad = (sum(bad), 0) if self.paired else bad
        return [
            Draw(size, second, min(count, size))
            for size, second, count in zip(self.sizes, self.second, bad, strict=True)
        ]

    def smallest(self, bad: tuple[int, int]) -> float:
        """The p-value if every x scored above every y."""
        n, m = self.second

        def pvalues(kx: Array, ky: Array) -> Array:
            return 0.5 ** (n - kx) if self.paired else np.exp(-log_choose(n - kx + m - ky, n - kx))

        return robust_pvalue(pvalues, *self.draws(bad)) if self.usable else 1.0

    def deal(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """The units of the first part, and those of the second in one shuffled array."""
        (n, m), (a, b) = self.sizes, self.second
        x, y = rng.permutation(n), n + rng.permutation(m)
        return np.append(x[a:], y[b:]), rng.permutation(np.append(x[:a], y[:b]))


@dataclass(frozen=True, eq=False)
class Part:
    """Units, each a run of `lengths[i]` of the pooled `rows`. A pair is its x, then its y."""

    rows: Array
    lengths: Array
    paired: bool

    def reduce(self, values: Array) -> Array:
        """For each unit, the mean of its rows' values; for a pair, their difference."""
        if self.paired:
            return values[::2] - values[1::2]
        if len(self.lengths) == len(self.rows):
            return values
        sums = np.add.reduceat(values, np.cumsum(self.lengths) - self.lengths)
        return (sums.T / self.lengths.astype(values.dtype)).T


class Members:
    """The units that have lost no row, and the pooled rows of each."""

    def __init__(self, pooled: Pooled, units: Units, rng: np.random.Generator) -> None:
        self.paired = units.kind == "pair"
        given, lengths = units.given[pooled.rows], np.bincount(units.given)
        whole = (np.bincount(given, minlength=len(lengths)) == lengths) & (lengths > 0)
        rows = np.flatnonzero(whole[given])
        if units.kind == "group":
            rows = rng.permutation(rows)  # so that a group's first rows are a random few
        self.rows, self.lengths = rows[np.argsort(given[rows], kind="stable")], lengths[whole]
        self.starts = np.cumsum(self.lengths) - self.lengths
        n = int(np.count_nonzero(self.rows[self.starts] < pooled.n))
        self.sizes = n, len(self.lengths) - n

    def parts(self, first: Array, second: Array) -> tuple[Part, Part]:
        """The rows to learn from, and the rows to score.

        The mean score of a long group spreads less than that of a short one, which a test could
        take for a difference. So if the first part shows the samples' groups to be unlike in
        length, every group is cut to the shortest.
        """
        if self.paired or len(self.lengths) == len(self.rows):
            return self._part(first, 2), self._part(second, 2)
        lengths, in_x = self.lengths[first], first < self.sizes[0]
        cut = unlike(lengths[in_x], lengths[~in_x], _UNLIKE)
        most = self.lengths.min() if cut else self.lengths.max()
        thinned = min(most, 2 * _MOST_LEARNED // len(first))
        return self._part(first, thinned), self._part(second, most)

    def _part(self, units: Array, most: int) -> Part:
        lengths = np.minimum(self.lengths[units], most)
        starts = np.repeat(self.starts[units] - np.cumsum(lengths) + lengths, lengths)
        return Part(self.rows[starts + np.arange(len(starts))], lengths, self.paired)
