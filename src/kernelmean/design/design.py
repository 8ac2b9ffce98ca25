"""The independent units of a test: single rows, groups of rows, or pairs."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array
from kernelmean.data.equality import equality_codes
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import as_sample, objects
from kernelmean.embedding.samples import Pooled


@dataclass(frozen=True, eq=False)
class Units:
    """Which unit each row belongs to.

    Attributes:
        kind: What a unit is. A pair has one row in each sample; a group lies in one sample.
        given: The unit of each row of x-then-y as the user gave them, dropped rows included.
    """

    kind: Literal["row", "group", "pair"]
    given: Array

    @classmethod
    def of(cls, sizes: tuple[int, int], groups: Any = None, paired: bool = False) -> Units:
        """Check the `groups` and `paired` arguments."""
        n, m = sizes
        if not isinstance(paired, Integral | np.bool_) or paired not in (True, False):
            raise InputError(
                f"paired must be True or False; got a {type(paired).__name__}. "
                "It matches row i of x with row i of y."
            )
        if groups is not None and paired:
            raise InputError("Give groups or paired, not both.")
        if groups is not None:
            return cls("group", _group_codes(groups, sizes))
        if paired and n != m:
            raise InputError(
                f"paired matches row i of x with row i of y, but x has {n:,} rows and y has {m:,}."
            )
        return cls("pair", np.tile(np.arange(n), 2)) if paired else cls("row", np.arange(n + m))

    def labels(self, pooled: Pooled) -> Array:
        """The unit of each row in use, from 0 without gaps. Those of x come before those of y."""
        if self.kind == "row":
            return np.arange(len(pooled.rows))
        return np.unique(self.given[pooled.rows], return_inverse=True)[1]

    def whole(self, pooled: Pooled) -> Pooled:
        """The rows in use, less those whose partner in a pair has been dropped."""
        if self.kind != "pair":
            return pooled
        labels = self.labels(pooled)
        complete = np.bincount(labels)[labels] == 2
        if not complete.any():
            raise InputError("Every pair holds a NaN or an infinity. Check the columns.")
        return pooled.take(complete)


def _group_codes(groups: Any, sizes: tuple[int, int]) -> Array:
    if not isinstance(groups, tuple | list | np.ndarray) or len(groups) != 2:
        raise InputError("groups must be a pair of arrays: a value for each row of x, and of y.")
    values: list[Any] = []
    for name, given, size in zip("xy", groups, sizes, strict=True):
        own = as_sample(given, f"groups for {name}")
        if getattr(own, "ndim", 0) != 1 or len(own) != size:
            raise InputError(
                f"groups for {name} must be one value for each of its {counted(size, 'row')}; "
                f"got {counted(len(own), 'item')}."
            )
        cells = own.tolist()
        if (row := next((i for i, cell in enumerate(cells) if is_missing(cell)), None)) is not None:
            raise InputError(f"groups for {name} is missing at row {row}. Give every row a group.")
        values += cells
    codes = equality_codes(objects(values))  # numbered in order of appearance, so x's come first
    shared = np.flatnonzero(codes[sizes[0] :] <= codes[: sizes[0]].max())
    if len(shared):
        raise InputError(
            f"Group {values[sizes[0] + shared[0]]!r} occurs in both samples, so they are not "
            "independent. If each unit was measured in both, give one row for each and use "
            "paired (--paired); if the labels only coincide, make them distinct."
        )
    return codes
