"""A table's cells before they have types, and the ways in which a column of them can be read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import polars as pl

from kernelmean.data.missing import USUALLY_MISSING
from kernelmean.data.table.dates import (
    any_numbers_as_dates,
    looks_like_date,
    looks_like_time,
    numbers_as_dates,
    parse_dates,
    parse_times,
)
from kernelmean.data.table.frame import EXACT_INTEGERS, Notation, Storage
from kernelmean.data.table.numbers import PADDING, Numbers, looks_like_number, parse_numbers

_PROBED_CELLS = 200


@dataclass(eq=False)
class RawTable:
    """The cells of one file or dataframe.

    Attributes:
        label: The table's name in messages.
        columns: The cells by column name, in whatever type the source holds them.
        lines: The place of each row in the source, counted in `unit`s.
        storage: A text file or a sheet has no types. A typed file, such as Parquet, tells text
            from numbers. A dataframe's types were chosen by its user.
        semicolons: Whether fields are separated by semicolons, which suggests decimal commas.
        marks: The decimal marks that the table's numbers prove.
        missing_words: The words that the table uses for a missing number.
    """

    label: str
    columns: dict[str, pl.Series]
    lines: pl.Series | range
    unit: str
    storage: Literal["text", "typed", "dataframe"]
    semicolons: bool = False
    marks: set[str] = field(default_factory=set)
    missing_words: set[str] = field(default_factory=set)


class Cells:
    """One column of one table, as floats, datetimes or trimmed text. Empty cells are null.

    It is `declared` if it comes from a dataframe in which it has a type other than text.
    """

    def __init__(self, name: str, values: pl.Series, table: RawTable, notation: Notation) -> None:
        self.name, self.table = name, table
        self.notation = replace(notation, clock=True) if values.dtype == pl.Time else notation
        self.values = _normalised(values)
        self.is_text = self.values.dtype == pl.String
        self.declared = table.storage == "dataframe" and values.dtype != pl.String

    @cached_property
    def present(self) -> pl.Series:
        """The cells, with null in place of the words for a missing number or date."""
        if not self.is_text:
            return self.without_codes(self.values) if self.values.dtype.is_float() else self.values
        if (words := self.notation.missing) is None:
            missing = self.values.str.to_lowercase().is_in(list(USUALLY_MISSING))
        else:
            missing = self.values.is_in(list(words))
        return self.values.set(missing.fill_null(False), None)

    def without_codes(self, numbers: pl.Series) -> pl.Series:
        """Remove the numbers that the user named as missing, such as -999, however written."""
        if not self.notation.missing:
            return numbers
        codes = pl.Series(self.notation.missing).cast(pl.Float64, strict=False).drop_nulls()
        return numbers.set(numbers.is_in(codes.to_list()).fill_null(False), None)

    @cached_property
    def count(self) -> int:
        return self.present.count()

    @cached_property
    def _probe(self) -> list[str]:
        """An evenly spaced sample of the text, so that a column of words need not be parsed."""
        step = 1 + self.count // _PROBED_CELLS
        return self.present.drop_nulls().gather_every(step).to_list() if self.is_text else []

    @cached_property
    def spelled(self) -> Numbers | None:
        """The text read as numbers, or None if it is not text or hardly any of it is numbers."""
        return parse_numbers(self.present) if any(map(looks_like_number, self._probe)) else None

    @cached_property
    def numbers(self) -> pl.Series:
        """The cells that are numbers, with a point as the decimal mark where it is in doubt."""
        if self.values.dtype.is_float():
            return self.present
        return self.spelled.point if self.spelled else self._nulls()

    @cached_property
    def dates(self) -> dict[str, pl.Series]:
        """Seconds since 1970, under each order of day and month that fits best.

        Among written dates, a spreadsheet's day numbers are dates too.
        """
        if self.values.dtype.is_temporal():
            return {"ymd": self.values.dt.epoch("us") / 1e6}
        if 10 * sum(map(looks_like_date, self._probe)) <= len(self._probe):
            return {"ymd": self._nulls()}
        days = numbers_as_dates(self.numbers)
        if 2 * (self.numbers.count() - days.count()) > self.count:
            return {"ymd": self._nulls()}
        dates = parse_dates(self.present, self.notation.date_order)
        return {order: own.fill_null(days) if own.count() else own for order, own in dates.items()}

    @cached_property
    def declared_dates(self) -> dict[str, pl.Series]:
        """As `dates`, in a column that is known to hold them, so that numbers are dates too."""
        dates = parse_dates(self.present, self.notation.date_order) if self.is_text else self.dates
        counted = any_numbers_as_dates(self.numbers)
        return {order: seconds.fill_null(counted) for order, seconds in dates.items()}

    @property
    def seconds(self) -> pl.Series:
        """The first reading in `dates`."""
        return next(iter(self.dates.values()))

    @property
    def unit(self) -> str | None:
        """The currency or unit that most of the cells are written with."""
        units = self.spelled.units.drop_nulls() if self.spelled else pl.Series()
        return str(units.mode().min()) if 2 * len(units) > self.count else None

    def as_bits(self) -> "Cells | None":
        """The cells as 1 and 0 if they are all true or false, and otherwise None."""
        bits = {"true": 1.0, "false": 0.0}
        if not self._probe or not {cell.lower() for cell in self._probe} <= bits.keys():
            return None
        values = self.present.str.to_lowercase().replace_strict(bits, default=None)
        whole = values.count() == self.count
        return Cells(self.name, values, self.table, self.notation) if whole else None

    def as_times(self) -> "Cells | None":
        """The cells as seconds if at least 90% are times such as 14:05:30, and otherwise None."""
        if 2 * sum(map(looks_like_time, self._probe)) <= len(self._probe):
            return None
        seconds, notation = parse_times(self.present), replace(self.notation, clock=True)
        enough = 10 * seconds.count() >= 9 * self.count
        return Cells(self.name, seconds, self.table, notation) if enough else None

    def _nulls(self) -> pl.Series:
        return pl.Series(dtype=pl.Float64).clear(len(self.values))

    def unread(self, reading: pl.Series) -> pl.Series:
        """Which cells hold something that a reading as numbers or dates leaves null."""
        return self.present.is_not_null() & reading.is_null()

    def has_unread(self, reading: pl.Series) -> bool:
        return reading.null_count() > 0 and self.unread(reading).any()

    def words(self, reading: pl.Series) -> list[str]:
        """The distinct text that a reading leaves null, including words for a missing value."""
        if not self.is_text:
            return []
        return self.values.filter(reading.is_null()).drop_nulls().unique().to_list()

    def first(self, where: pl.Series) -> str:
        """Quote the first cell under a mask, with its place, for a message."""
        row, table = where.arg_true()[0], self.table
        cell = str(as_text(self.values[row : row + 1]).item())[:60]
        return f"{cell!r}, at {table.unit} {table.lines[row]:,} of {table.label}"

    def advice(self, for_file: str, for_dataframe: str) -> str:
        """Choose the end of a message: reading options do not apply to a dataframe."""
        return for_dataframe if self.table.storage == "dataframe" else for_file


def storage_of(cells: pl.Series) -> Storage:
    if cells.dtype.is_numeric() or cells.dtype in (pl.Duration, pl.Time):
        return "numbers"
    if cells.dtype == pl.Boolean:
        return "booleans"
    return "dates" if cells.dtype.is_temporal() else "text"


def as_text(cells: pl.Series) -> pl.Series:
    """Write cells as a person would: 7 rather than 7.0, and a date without 00:00:00."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    return cells.cast(pl.String).str.strip_chars(PADDING).replace("", None)


def _normalised(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if dtype in (pl.Date, pl.Datetime):
        return cells
    if isinstance(dtype, pl.Duration):
        return cells.cast(pl.Int64) / {"ms": 1e3, "us": 1e6, "ns": 1e9}[dtype.time_unit]
    if dtype == pl.Time:
        return cells.cast(pl.Int64) / 1e9
    if dtype == pl.Float32:  # through text, so that 0.1 equals the 0.1 of a text file
        cells = cells.cast(pl.String)
    elif not dtype.is_numeric():
        return as_text(cells)
    numbers = cells.cast(pl.Float64)
    numbers = numbers if dtype.is_integer() else numbers.fill_nan(None)
    whole = dtype.is_integer() or (isinstance(dtype, pl.Decimal) and dtype.scale == 0)
    too_long = whole and (numbers.abs() >= EXACT_INTEGERS).any()
    return as_text(cells) if too_long else numbers
