"""Where the rows of a table are in its file, so that a result can point to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernelmean.core.types import Array


@dataclass(frozen=True, eq=False)
class Places:
    """The place of each row of data, which titles, blank lines and long cells push down.

    Attributes:
        unit: 'line' in a text file, and 'row' in a sheet or a Parquet file.
        numbers: The line or row on which each row of data starts, counted from 1.
        parts: For a folder, the number of rows in each of its files, in the order of reading.
    """

    unit: str
    numbers: Array | range
    parts: Mapping[str, int] = field(default_factory=dict)

    def of(self, row: int) -> str:
        """The place of the row at this position, as in 'line 14' or 'row 3 of part-1.parquet'."""
        number = int(self.numbers[row])
        for name, count in self.parts.items():
            if number <= count:
                return f"{self.unit} {number:,} of {name}"
            number -= count
        return f"{self.unit} {number:,}"
