"""How the witness test splits the units into a part to learn from and a part to test on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.design import Design
from kernelmean.design.lengths import lengths_differ
from kernelmean.design.units import Units
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.witness.level import Draw, robust_pvalue
from kernelmean.inference.homogeneity.witness.tails import log_choose

_MOST_LEARNED = 16_000  # rows of each sample
_CUTTING_T = 3.0  # the t-statistic at which the two samples' groups differ in length


@dataclass(frozen=True)
class Split:
    """How many units each sample has, and how many of them are in the second part.

    Pairs all count as units of x, and y then has none.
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
            return separated_pvalue(n - kx, m - ky, self.paired)

        return robust_pvalue(pvalues, *self.draws(bad)) if self.usable else 1.0

    def deal(
        self, samples: Samples, design: Design, rng: np.random.Generator
    ) -> tuple[Units, Units]:
        """The units to learn from, and the units to test on, which come in a shuffled order.

        The mean score of a long group varies less than that of a short one, which a test could
        take for a difference. So if the first part shows that the samples' groups differ in
        length, every group is cut to the shortest.
        """
        second, first = design.holdout(samples, [self.second[: 1 if self.paired else 2]], rng)
        if design.unit == "row":
            return first, second
        lengths = np.append(first.lengths, second.lengths)
        most = lengths.min() if unlike_lengths(first) else lengths.max()
        return first.shortened(min(most, 2 * _MOST_LEARNED // len(first))), second.shortened(most)


def unlike_lengths(groups: Units) -> bool:
    """Whether the groups of x clearly differ in length from those of y."""
    in_x = groups.populations == 0
    return lengths_differ(groups.lengths[in_x], groups.lengths[~in_x], _CUTTING_T)


def separated_pvalue(n: Array | int, m: Array | int, paired: bool) -> Array:
    """The one-sided p-value if n units of x all score above m of y, or above their partners."""
    return np.power(0.5, n) if paired else np.exp(-log_choose(np.add(n, m), np.asarray(n)))
