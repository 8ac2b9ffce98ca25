"""A sample together with the names that its user knows it and its rows by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample


@dataclass(frozen=True, eq=False)
class Source:
    """A sample, and where it came from.

    Attributes:
        name: What messages call it.
        rows: Each item's place in its file, from 0, if that is not its place in the sample.
        ids: Each item's own name, if it has one.
    """

    name: str
    sample: Sample
    rows: Array | None = None
    ids: Sequence[str | None] | Array | None = None

    def take(self, positions: Array, name: str | None = None) -> "Source":
        rows = positions if self.rows is None else self.rows[positions]
        ids = None if self.ids is None else np.asarray(self.ids, dtype=object)[positions]
        return replace(
            self, name=name or self.name, sample=self.sample[positions], rows=rows, ids=ids
        )

    def row(self, position: int) -> int:
        """The item's row in its file, counted from 1."""
        return 1 + int(position if self.rows is None else self.rows[position])
