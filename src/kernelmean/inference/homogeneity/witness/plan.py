"""How the witness test divides its level between its two members.

Nothing here sees the data, apart from the numbers of units and of columns.
"""

from __future__ import annotations

from dataclasses import dataclass

from kernelmean.inference.homogeneity.witness.level import SMALLEST
from kernelmean.inference.homogeneity.witness.split import Split, separated_pvalue
from kernelmean.inference.homogeneity.witness.unsplit import Weights

_MOST_SHARE, _SMALL = 0.85, 35  # the unsplit member's share, up to this many units a sample
_LARGE = 600  # with more units in both samples, half of them are enough to learn from
_MOST_UNITS, _MOST_CELLS = 10_000, 2_000_000  # with more, ranking every column is too slow


def usual_share(sizes: tuple[int, int], columns: int, paired: bool) -> float:
    """The unsplit member's share of the level, if both members can reject."""
    size, total = sizes[0] if paired else min(sizes), sum(sizes)
    if not 0 < size <= _LARGE or total > _MOST_UNITS or total * columns > _MOST_CELLS:
        return 0.0
    return _MOST_SHARE * min(1, _SMALL / size)


@dataclass(frozen=True)
class Plan:
    """The unsplit member's share of the level, and the split on which the learned member runs.

    Attributes:
        smallest: The smallest p-value that the two members together could give.
    """

    share: float
    split: Split
    smallest: float

    @classmethod
    def of(
        cls,
        sizes: tuple[int, int],
        bad: tuple[int, int],
        columns: int,
        kernels: int,
        alpha: float,
        paired: bool,
    ) -> Plan:
        """Divide the level as usual, unless there are so few units that a member needs it all."""
        deleted = (sum(bad), 0) if paired else bad
        n, m = (max(size - count, 0) for size, count in zip(sizes, deleted, strict=True))
        unsplit = 2 * float(separated_pvalue(n, m, paired)) / Weights.of(columns, kernels).largest
        share = usual_share(sizes, columns, paired) if unsplit <= alpha else 0.0
        split = Split.plan(sizes, bad, (1 - share) * alpha, paired)
        learned = split.smallest(bad)
        if share and (unsplit > share * alpha or learned > (1 - share) * alpha):
            share = 1.0
        return cls(share, split, combined(unsplit, learned, share))


def combined(unsplit: float, learned: float, share: float) -> float:
    """The Bonferroni combination of the two members' p-values."""
    members = (unsplit, share), (learned, 1 - share)
    return min(1.0, *(max(pvalue / weight, SMALLEST) for pvalue, weight in members if weight))
