"""How many bad units a robust test must still allow for, after the non-finite ones are dropped."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array
from kernelmean.design.design import Design
from kernelmean.design.sampling import RowName, by_position
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.options import Shares


def allowed(share: float, size: int) -> int:
    """⌈εn⌉. The product is rounded first, because 0.07 × 100 exceeds 7 in floating point."""
    return math.ceil(round(share * size, 9))


def unexplained(
    unusable: Array, share: float, flaw: str, advice: str = "Mend or remove those rows."
) -> int:
    """How many more rows of one sample may be bad, besides those that are marked as `unusable`.

    If more are marked than `share` allows, that is an error, whose message begins with `flaw`.
    """
    most, found = allowed(share, len(unusable)), int(unusable.sum())
    if found > most:
        raise InputError(
            f"{flaw} in {found:,} of {counted(len(unusable), 'row')}, first at row "
            f"{unusable.argmax()} (counted from 0), and contamination={share:g} allows {most:,}. "
            + advice
        )
    return most - found


@dataclass(frozen=True)
class Allowance:
    """Counts of units in each sample.

    Attributes:
        sizes: How many units the user gave.
        dropped: How many of them hold a NaN or an infinity, and so are known to be bad.
    """

    sizes: tuple[int, ...]
    dropped: tuple[int, ...]

    @classmethod
    def of(
        cls,
        samples: Samples,
        design: Design,
        contamination: Shares,
        describe_row: RowName = by_position,
    ) -> Allowance:
        """Count the unusable units, and refuse more of them than `contamination` allows."""
        sizes, dropped = design.count_units(samples), design.count_units(samples, samples.unusable)
        for label, share in enumerate(contamination):
            if dropped[label] > (most := allowed(share, sizes[label])):
                row = describe_row(label, samples.positions(samples.unusable)[label][0])
                raise InputError(
                    f"{samples.names[label]} has a NaN or an infinity in {dropped[label]:,} of its "
                    f"{counted(sizes[label], design.unit)}, first at {row}, and "
                    f"contamination={share:g} allows {most:,}. "
                    + _advice(np.divide(dropped, sizes).max())
                )
        return cls(sizes, dropped)

    def left(self, contamination: Shares) -> tuple[int, int]:
        """The most units that may be bad among the rest, in x and in y."""
        x, y = (
            max(0, allowed(share, size) - dropped)
            for share, size, dropped in zip(contamination, self.sizes, self.dropped, strict=True)
        )
        return x, y

    def tolerated(self, rejects: Callable[[Shares], bool], asked: Shares) -> float | None:
        """The largest share below ½, the same in both samples, at which a test still rejects.

        The search starts from the decision at the `asked` shares, so that it always agrees with it.
        """
        shares = np.concatenate([np.arange((size + 1) // 2) / size for size in self.sizes])
        if rejects(asked):
            found, shares = min(asked), shares[shares > min(asked)]
        elif rejects((0.0, 0.0)):
            found, shares = 0.0, shares[shares < max(asked)]
        else:
            return None
        shares.sort(kind="stable")
        count = bisect_left(shares, True, key=lambda share: not rejects((share, share)))
        return float(shares[count - 1]) if count else found


def _advice(needed: float) -> str:
    unit = 10 ** (1 - math.floor(math.log10(needed)))
    share = allowed(needed, unit) / unit  # rounded up to two digits
    if share >= 0.5:
        return "That is too many to treat as contamination. Mend or remove those rows."
    return (
        f"Mend or remove those rows, or pass contamination={share:g} (--contamination {share:g})."
    )
