"""How many bad rows a robust test must still allow for, once the non-finite ones are gone."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.design.design import Units
from kernelmean.embedding.samples import Pooled


def allowed(share: float, size: int) -> int:
    """⌈εn⌉, with εn rounded first: 0.07 × 100 is above 7 in floating point."""
    return math.ceil(round(share * size, 9))


def _by_position(side: int, position: int) -> tuple[str, str]:
    return "xy"[side], f"row {position} (counted from 0)"


@dataclass(frozen=True)
class Allowance:
    """The rows of x and of y, or their groups if there are any.

    Attributes:
        sizes: How many the user gave.
        dropped: How many of those hold a NaN or an infinity, and so are known to be bad.
    """

    sizes: tuple[int, int]
    dropped: tuple[int, int]

    @classmethod
    def of(
        cls,
        pooled: Pooled,
        contamination: tuple[float, float],
        units: Units | None = None,
        place: Callable[[int, int], tuple[str, str]] = _by_position,
    ) -> Allowance:
        """Count the rows absent from `pooled`, and refuse more than `contamination` allows.

        `place` gives the words for a sample and for a position in it.
        """
        absent, noun = pooled.absent(), "row"
        sizes, dropped = list(pooled.sizes), [len(rows) for rows in absent]
        if units is not None and units.kind == "group":
            noun, groups = "group", np.split(units.given, pooled.sizes[:1])
            sizes = [len(np.unique(own)) for own in groups]
            dropped = [len(np.unique(own[rows])) for own, rows in zip(groups, absent, strict=True)]
        needed = max(count / size for count, size in zip(dropped, sizes, strict=True))
        for side in (0, 1):
            if dropped[side] > (most := allowed(contamination[side], sizes[side])):
                name, row = place(side, absent[side][0])
                raise InputError(
                    f"{name} has a NaN or an infinity in {dropped[side]:,} of its "
                    f"{counted(sizes[side], noun)}, first at {row}, and "
                    f"contamination={contamination[side]:g} allows {most:,}. " + _advice(needed)
                )
        return cls((sizes[0], sizes[1]), (dropped[0], dropped[1]))

    def left(self, contamination: tuple[float, float]) -> tuple[int, int]:
        """The most that may be bad among the rest, in x and in y."""
        x, y = (
            max(0, allowed(share, size) - dropped)
            for share, size, dropped in zip(contamination, self.sizes, self.dropped, strict=True)
        )
        return x, y


def _advice(needed: float) -> str:
    unit = 10 ** (1 - math.floor(math.log10(needed)))
    share = allowed(needed, unit) / unit  # rounded up to two digits
    if share >= 0.5:
        return "That is too many to treat as contamination. Mend or remove those rows."
    return (
        f"Mend or remove those rows, or pass contamination={share:g} (--contamination {share:g})."
    )
