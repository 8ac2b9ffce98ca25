"""One file's share of a column, and the ways in which it can be read."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.dates import looks_like_date, parse_dates
from kernelmean.io.tables.missing import is_gap, without_codes
from kernelmean.io.tables.numbers import Numbers, parse_numbers
from kernelmean.io.tables.source import Cells, Source

_SAMPLE = 200


@dataclass(eq=False)
class Part:
    """The cells of the column `name` in one source."""

    name: str
    position: int
    source: Source
    table: Cells
    options: ReadOptions

    @property
    def cells(self) -> pl.Series:
        return self.table.columns[self.position]

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == pl.String

    @cached_property
    def present(self) -> pl.Series:
        """The cells, with null for every word for a missing value."""
        if self.is_text:
            return self.cells.set(is_gap(self.cells, self.options.missing), None)
        if self.cells.dtype.is_float():
            return without_codes(self.cells, self.options.missing)
        return self.cells

    @cached_property
    def count(self) -> int:
        return len(self.present) - self.present.null_count()

    @cached_property
    def _sample(self) -> pl.Series:
        """Cells from all over the column, which spare plain text a full search for values."""
        return self.present.drop_nulls().gather_every(1 + self.count // _SAMPLE)

    @cached_property
    def spelled(self) -> Numbers | None:
        """Text read as numbers; None if it is not text, or hardly any of it is numbers."""
        if not self.is_text or not self._sample.str.contains(r"(?i)\d|inf|∞").any():
            return None
        if self.count > _SAMPLE and not parse_numbers(self._sample).point.count():
            return None
        return parse_numbers(self.present)

    @cached_property
    def numbers(self) -> pl.Series:
        """The cells that are numbers, taking a point for the decimal mark where it is in doubt."""
        if self.cells.dtype.is_float():
            return self.present
        return self.spelled.point if self.spelled else self._nothing()

    @cached_property
    def dates(self) -> dict[str, pl.Series]:
        """Seconds since 1970, for each order of day and month that fits best."""
        if self.cells.dtype.is_temporal():
            return {"": self.cells.dt.epoch("us") / 1e6}
        unclaimed = self.is_text and 2 * self.numbers.count() <= self.count
        if unclaimed and 2 * sum(map(looks_like_date, self._sample)) > len(self._sample):
            return parse_dates(self.present, self.options.date_order)
        return {"": self._nothing()}

    @property
    def date_count(self) -> int:
        return next(iter(self.dates.values())).count()

    def _nothing(self) -> pl.Series:
        return pl.Series(dtype=pl.Float64).clear(len(self.cells))

    def first(self, where: pl.Series) -> str:
        """The first of some cells and its place, for a message."""
        row = where.arg_true()[0]
        return self.cite(str(self.cells[row]), self.table.lines[row])

    def cite(self, cell: str, line: int) -> str:
        return f"{cell[:60]!r} ({self.source.label}, {self.source.unit} {line:,})"
