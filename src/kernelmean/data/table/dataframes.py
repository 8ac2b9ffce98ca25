"""pandas, Polars and Arrow tables to frames."""

from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame

if TYPE_CHECKING:
    import polars as pl

# As in files: the share of words that numbers may hold, and that measurements may.
_FEW_WORDS, _SOME_WORDS = 0.01, 0.1
_MOST_CODES = 12
_TRUTHS = {"true": 1.0, "false": 0.0}


def from_dataframe(data: Any, name: str) -> Frame:
    """Convert a dataframe of any library that narwhals supports."""
    titles = [str(title) for title in getattr(data, "column_names", None) or data.columns]
    if repeated := [title for title, count in Counter(titles).items() if count > 1]:
        raise InputError(f"{name} has several columns named {listing(repeated)}. Rename them.")
    table = nw.from_native(data, eager_only=True)
    return Frame(
        {
            title: _column(series, f"Column {title!r} of {name}")
            for title, series in zip(titles, table.iter_columns(), strict=True)
        }
    )


def to_polars(frame: Frame) -> "pl.DataFrame":
    """Convert a frame to Polars: floats, datetimes in UTC and enums, with null for missing."""
    import polars as pl

    def series(column: Column) -> pl.Series:
        if column.kind == "category":
            levels = pl.Series([*column.levels, None], dtype=pl.Enum(column.levels))
            return levels.gather(column.values)
        values = pl.Series(column.values, nan_to_null=True)
        if column.kind == "date":
            return (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return values

    return pl.DataFrame({name: series(column) for name, column in frame.columns.items()})


def _column(series: Any, where: str) -> Column:
    dtype = series.dtype
    if dtype.is_nested():
        raise _nested(where)
    missing = np.asarray(series.is_null().to_numpy(), dtype=bool)
    if dtype.is_numeric():
        return Column("number", _spread(series.drop_nulls().cast(nw.Float64).to_numpy(), missing))
    if dtype in (nw.Date, nw.Datetime):
        seconds = series.drop_nulls().dt.timestamp("us").to_numpy() / 1e6
        return Column("date", _spread(seconds, missing))
    if dtype == nw.Duration:
        seconds = series.drop_nulls().to_numpy() / np.timedelta64(1, "s")
        return Column("number", _spread(seconds, missing))
    cells = list(compress(series.to_list(), ~missing))
    untyped = dtype in (nw.Object, nw.Unknown)
    types = set(map(type, cells)) if untyped else {str}
    if types & {list, dict, set, np.ndarray}:
        raise _nested(where)
    if all(issubclass(kind, Real | Decimal) and kind is not bool for kind in types):
        return Column("number", _spread(np.array(cells, dtype=float), missing))
    if all(issubclass(kind, date) for kind in types):
        return Column("date", _spread(np.array(list(map(_seconds, cells))), missing))
    text = Column.of_text(map(str, cells))
    codes = np.full(len(missing), -1, np.int32)
    codes[~missing] = text.values
    column = Column("category", codes, text.levels)
    return as_numbers(column, where) if untyped or dtype == nw.String else column


def _nested(where: str) -> InputError:
    return InputError(f"{where} holds lists or records. Spread it over columns, or drop it.")


def _seconds(day: date) -> float:
    """Since 1970. A time without a zone is UTC."""
    moment = day if isinstance(day, datetime) else datetime(day.year, day.month, day.day)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _spread(present: Array, missing: Array) -> Array:
    if not missing.any():
        return np.asarray(present, dtype=float)
    values = np.full(len(missing), np.nan)
    values[~missing] = present
    return values


def as_numbers(column: Column, where: str, *, beside_numbers: bool = False) -> Column:
    """Categories as numbers, with a warning, if they are nearly all numbers; otherwise unchanged.

    Whole numbers with no word among them were made text on purpose, as codes are. They stay so
    unless they are `beside_numbers` in another table.
    """
    truths = _TRUTHS if beside_numbers else {}
    levels = np.array([truths.get(level.lower(), _number(level)) for level in column.levels])
    numbers, distinct = np.append(levels, np.nan)[column.values], levels[~np.isnan(levels)]
    words, count = np.flatnonzero(np.isnan(numbers) & ~column.missing), np.sum(~column.missing)
    fractions = np.any(distinct != np.round(distinct))
    measured = fractions or len(distinct) > _MOST_CODES
    allowed = max(_SOME_WORDS * count, count > 3) if measured else _FEW_WORDS * count
    if not len(distinct) or len(words) > allowed or not (len(words) or fractions or beside_numbers):
        return column
    if len(words):
        warn(
            f"{where} is read as numbers, with {counted(len(words), 'other cell')} as missing; "
            f"the first is {column.cell(words[0])!r}, at position {words[0]}."
        )
    else:
        warn(f"{where} is not stored as numbers, but is read as numbers.")
    return Column("number", numbers)


def _number(text: str) -> float:
    try:
        return np.nan if "_" in text else float(text)  # Python reads 1_2 as 12
    except ValueError:
        return np.nan
