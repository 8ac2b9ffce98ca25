"""Converts between frames and the dataframes of pandas, Polars and Arrow."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import compress
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
from narwhals.typing import IntoDataFrame, IntoSeries

from kernelmean.core.types import Array
from kernelmean.data.missing import is_missing
from kernelmean.data.table.column_types import Stored, UntypedFrame, to_series
from kernelmean.data.table.frame import Column, Frame, Kind, Notation, Storage, distinct_titles
from kernelmean.data.table.integers import floats_blur

if TYPE_CHECKING:
    import polars as pl

_EPOCH = date(1970, 1, 1)
_WHOLE_NUMBER = re.compile(r"\s*[-+]?[0-9]+\s*")


def from_dataframe(data: IntoDataFrame, name: str) -> Frame:
    """Convert a dataframe of any library that narwhals supports. Errors call it `name`."""
    return UntypedFrame.of(name, stored_columns(data, name))


def stored_columns(data: IntoDataFrame, name: str) -> dict[str, Stored]:
    """The columns of a dataframe, before any text in them is read as numbers or dates."""
    titles = distinct_titles(getattr(data, "column_names", None) or data.columns, name)
    columns = map(_stored, nw.from_native(data, eager_only=True).iter_columns())
    return dict(zip(titles, columns, strict=True))


def from_column(data: nw.Series[IntoSeries] | Array, title: str, name: str) -> Frame:
    """Convert a Series, or a 1-D array of single values, to a table with one column."""
    if not isinstance(data, np.ndarray):
        return UntypedFrame.of(name, {title: _stored(data)})
    cells = list(map(_python_value, data))
    missing = np.fromiter(map(is_missing, cells), dtype=bool)
    return UntypedFrame.of(name, {title: _objects(list(compress(cells, ~missing)), missing)})


def to_polars(frame: Frame) -> pl.DataFrame:
    """Convert a frame to floats, datetimes and enums, which keep their types if read back."""
    import polars as pl

    return pl.DataFrame({name: to_series(column) for name, column in frame.columns.items()})


def _stored(series: nw.Series[IntoSeries]) -> Stored:
    dtype, missing = series.dtype, np.asarray(series.is_null().to_numpy(), dtype=bool)
    if dtype.is_numeric():
        numbers = series.drop_nulls().cast(nw.Float64).to_numpy()
        if not dtype.is_float() and floats_blur(numbers):
            return _objects(series.drop_nulls().to_list(), missing)
        return _values("number", numbers, missing)
    if dtype in (nw.Date, nw.Datetime):
        return _values("date", series.drop_nulls().dt.timestamp("us").to_numpy() / 1e6, missing)
    if dtype == nw.Duration:
        return _values("number", series.drop_nulls().to_numpy() / np.timedelta64(1, "s"), missing)
    cells = list(compress(series.to_list(), ~missing))
    if dtype in (nw.Categorical, nw.Enum):
        return Stored(_text(cells, missing))
    return _objects(cells, missing)


def _objects(cells: list[Any], missing: Array) -> Stored:
    """A column of Python objects, given those that are present and a mask of the others."""
    types = set(map(type, cells))
    if types & {list, dict, set, np.ndarray}:
        present = iter(cells)
        nested = [None if lost else next(present) for lost in missing]
        return Stored(Column("number", np.full(len(missing), np.nan)), "nested", nested)
    if _storage(types) == "numbers":
        numbers = np.array(cells, dtype=float)
        exact = all(issubclass(kind, Integral | Decimal) for kind in types)
        if exact and floats_blur(numbers) and np.isfinite(numbers).all():
            return Stored(_text([int(cell) for cell in cells], missing), "text")
        return _values("number", numbers, missing)
    if _storage(types) == "dates":
        return _values("date", np.array(list(map(_seconds, cells))), missing)
    if all(issubclass(kind, timedelta) for kind in types):
        return _values("number", np.array([cell.total_seconds() for cell in cells]), missing)
    if types == {time}:
        seconds = np.array([_seconds(datetime.combine(_EPOCH, cell)) for cell in cells])
        column = _values("number", seconds % 86_400, missing).column
        return Stored(replace(column, notation=Notation(clock=True)))
    column = _text(cells, missing)
    # Whole numbers are made text on purpose, as with astype(str), to say that they are codes.
    return Stored(
        column, "declared" if all(map(_WHOLE_NUMBER.fullmatch, column.levels)) else "text"
    )


def _python_value(cell: object) -> object:
    if isinstance(cell, np.timedelta64) and np.datetime_data(cell.dtype)[0] == "ns":
        return cell / np.timedelta64(1, "s")  # Python's timedelta would drop the nanoseconds
    if isinstance(cell, np.datetime64 | np.timedelta64):  # a finer unit would give a plain integer
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    return cell


def _values(kind: Kind, present: Array, missing: Array) -> Stored:
    values = np.asarray(present, dtype=float)
    if missing.any():
        values = np.full(len(missing), np.nan)
        values[~missing] = present
    storage: Storage = "numbers" if kind == "number" else "dates"
    return Stored(Column(kind, values, stored=None if np.isnan(values).all() else storage))


def _text(present: list[object], missing: Array) -> Column:
    """The cells as text. Floats lose a final .0, which pandas adds to integers beside a gap."""
    text = Column.of_text(
        str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in present
    )
    codes = np.full(len(missing), -1, np.int32)
    codes[~missing] = text.values
    return replace(text, values=codes, stored=_storage(set(map(type, present))))


def _storage(types: set[type]) -> Storage:
    """What cells of these Python types are stored as."""
    if types and types <= {bool, np.bool_}:
        return "booleans"
    if all(issubclass(kind, Real | Decimal) and kind is not bool for kind in types):
        return "numbers"
    return "dates" if all(issubclass(kind, date) for kind in types) else "text"


def _seconds(day: date) -> float:
    """Seconds since 1970. A time without a zone is UTC."""
    moment = day if isinstance(day, datetime) else datetime(day.year, day.month, day.day)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
