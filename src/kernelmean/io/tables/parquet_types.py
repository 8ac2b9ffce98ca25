"""Converts the less common types of a Parquet file to those that the typing policy knows."""

import re
from datetime import datetime

import polars as pl
from polars.datatypes import DataTypeClass

from kernelmean.io.tables.records import is_list_of_numbers

_Type = pl.DataType | DataTypeClass

_MOST_DIGITS = 38  # in a decimal that Polars can read
_FIRST, _LAST = datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59)
_EPOCH = datetime(1970, 1, 1)
# pandas numbers its periods. For each frequency, these are the start of period 0 and the unit.
_PERIODS = {
    **dict.fromkeys(("Y-DEC", "A-DEC"), (_EPOCH, "y")),
    "Q-DEC": (_EPOCH, "q"),
    "M": (_EPOCH, "mo"),
    "W-SUN": (datetime(1969, 12, 22), "w"),
    "D": (_EPOCH, "d"),
    **dict.fromkeys(("h", "H"), (_EPOCH, "h")),
    **dict.fromkeys(("min", "T"), (_EPOCH, "m")),
    **dict.fromkeys(("s", "S"), (_EPOCH, "s")),
}
_UNFIT = pl.lit(None, pl.Binary)  # a column of bytes is left out, with a note


def requested(dtype: _Type) -> _Type:
    """The type to ask Polars for. Unasked, it gives INT96 times in nanoseconds, up to 2262."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: requested(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MOST_DIGITS:
        return pl.Binary
    return pl.Datetime("us") if dtype == pl.Datetime("ns") else dtype


def plain(cells: pl.Expr, dtype: _Type) -> pl.Expr:
    """Unwrap extension types, and put times in UTC and within the years 1 to 9999."""
    if isinstance(dtype, pl.BaseExtension):
        stored = cells.ext.storage()
        if dtype.ext_name() == "pandas.period":
            return _period_starts(stored, dtype.ext_metadata() or "")
        return (
            stored != 0 if dtype.ext_name() == "arrow.bool8" else plain(stored, dtype.ext_storage())
        )
    if isinstance(dtype, pl.Struct) and dtype.fields:
        fields = enumerate(dtype.fields)
        return pl.struct(
            plain(cells.struct[i], field.dtype).alias(field.name) for i, field in fields
        )
    # Databases write an open end as the largest value that the type can hold.
    if isinstance(dtype, pl.Datetime):
        utc = cells.to_physical().cast(pl.Datetime(dtype.time_unit))
        return utc if dtype.time_unit == "ns" else utc.clip(_FIRST, _LAST)
    if dtype == pl.Date:
        return cells.clip(_FIRST.date(), _LAST.date())
    is_unfit = dtype == pl.Binary or (dtype.is_nested() and not is_list_of_numbers(dtype))
    return _UNFIT if is_unfit else cells


def _period_starts(numbers: pl.Expr, metadata: str) -> pl.Expr:
    frequency = re.search(r'"freq": ?"[0-9]*([^"]*)"', metadata)
    if not frequency or frequency[1] not in _PERIODS:
        return _UNFIT
    start, unit = _PERIODS[frequency[1]]
    return pl.lit(start).dt.offset_by(numbers.cast(pl.String) + unit)
