"""A sample, with the names by which its user knows it and its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.data.table.frame import Frame


@dataclass(frozen=True, eq=False)
class Source:
    """A sample, and where it came from.

    Attributes:
        name: What messages call it.
        rows: Each item's position in its file, from 0, if that differs from its position here.
        ids: Each item's own name, if it has one.
        keys: Columns that identify or group the items, and are not compared.
    """

    name: str
    sample: Sample
    rows: Array | None = None
    ids: Sequence[str | None] | Array | None = None
    keys: Frame = field(default_factory=lambda: Frame({}))

    def take(self, positions: Array, name: str | None = None) -> "Source":
        """The items at these positions, which keep their rows, ids and keys."""
        rows = positions if self.rows is None else self.rows[positions]
        ids = None if self.ids is None else np.asarray(self.ids, dtype=object)[positions]
        return Source(name or self.name, self.sample[positions], rows, ids, self.keys[positions])

    def row(self, position: int) -> int:
        """The item's row in its file, counted from 1."""
        return 1 + int(position if self.rows is None else self.rows[position])
