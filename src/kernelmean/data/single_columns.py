"""Treats samples of single values as tables of one column, where an array cannot hold them."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.core.types import Array, Data
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import objects
from kernelmean.data.table.frame import Frame
from kernelmean.data.table.identifiers import is_id_name

if TYPE_CHECKING:
    import narwhals as nw
    from narwhals.typing import IntoSeries

_LOOKED_AT = 200
_NEED_TYPING = (Decimal, date, time, timedelta, np.datetime64, np.timedelta64)


def as_columns(data: Mapping[str, Data]) -> Mapping[str, Data]:
    """Convert the named samples to tables of one column if they need types, or else return them.

    Decimals, dates and times always need types. A Series also needs them if it has missing values,
    if its text spells numbers, or if only one of the samples is text.
    """
    columns = {name: own for name in data if (own := _column(data[name])) is not None}
    cells = [cell for own in columns.values() for cell in _first_cells(own)]
    if len(columns) < len(data) or not all(map(_is_value, cells)):
        return data
    series = [own for own in columns.values() if not isinstance(own, np.ndarray)]
    if not any(map(_needs_typing, cells)) and not (
        series and (any(own.null_count() for own in series) or _spell_values(cells))
    ):
        return data
    from kernelmean.data.table.dataframes import from_column

    titles = {str(own.name or 0) for own in series}
    # A Series that was passed alone is to be compared, even under a name such as 'id'.
    title = titles.pop() if len(titles) == 1 and not any(map(is_id_name, titles)) else "0"
    return {name: from_column(own, title, name) for name, own in columns.items()}


def _is_value(cell: object) -> bool:
    return isinstance(cell, Real | np.bool_ | str) or _needs_typing(cell)


def _needs_typing(cell: object) -> bool:
    """Whether the cell is a single value that no array of numbers can hold."""
    too_long = isinstance(cell, int) and cell.bit_length() > 64
    return too_long or isinstance(cell, _NEED_TYPING) or type(cell).__name__ == "Period"


def _column(data: Data) -> nw.Series[IntoSeries] | Array | None:
    """A Series, or a list or a 1-D array as an array. Anything else gives None."""
    if isinstance(data, list | tuple):
        return objects(data)
    if isinstance(data, np.ndarray):
        return data if data.ndim == 1 else None
    if not hasattr(data, "__len__") or isinstance(data, Frame):  # no need to load Narwhals
        return None
    import narwhals as nw

    if nw.dependencies.is_pandas_index(data) and data.nlevels == 1:
        data = data.to_series()
    return nw.from_native(data, series_only=True) if nw.dependencies.is_into_series(data) else None


def _first_cells(column: nw.Series[IntoSeries] | Array) -> list[object]:
    """The first cells that are not missing."""
    if isinstance(column, np.ndarray):
        return [cell for cell in column[:_LOOKED_AT] if not is_missing(cell)]
    return column.drop_nulls().head(_LOOKED_AT).to_list()


def _spell_values(cells: list[object]) -> bool:
    """Whether text stands beside other values, or is mostly numbers, dates or times.

    Strings of bare digits do not count, since they may be sequences of bits or of digits.
    """
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    if len(texts) < len(cells) or all(map(str.isdigit, texts)):
        return 0 < len(texts) < len(cells)
    import polars as pl

    from kernelmean.data.table.dates import parse_dates, parse_times
    from kernelmean.data.table.numbers import parse_numbers

    column = pl.Series([text.encode(errors="replace").decode() for text in texts])
    readings = parse_numbers(column).point, parse_times(column), *parse_dates(column, None).values()
    return any(2 * reading.count() > len(texts) for reading in readings)
