"""Reads a sheet of an Excel workbook with fastexcel."""

import zlib
from collections.abc import Collection
from datetime import timedelta
from functools import partial
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import fastexcel
import polars as pl
from fastexcel import ExcelReader

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.data.table.numbers import PADDING
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.body import Body
from kernelmean.io.tables.layout import HEAD_ROWS, Row, find_layout
from kernelmean.io.tables.source import Source, check_size
from kernelmean.io.tables.workbook_xml import Sheet, scan_sheets
from kernelmean.io.text import File

_UNREADABLE = (fastexcel.FastExcelError, BadZipFile, zlib.error, ParseError, RuntimeError, OSError)
_LONGEST = timedelta(days=10_000)  # a longer time is a date after 1927 whose format hides the day


def open_workbook(file: File, options: ReadOptions, asked: Collection[str]) -> Source:
    """Find the sheet and the layout. `asked` are column names that the user expects."""
    try:
        sheets = scan_sheets(file)
        book = fastexcel.read_excel(file.content)
        name = _choose_sheet(book, options.sheet, file.label)
        sheet = sheets.get(name) or Sheet([], [], [], set())
        grid, spelled = _grid(book, name, sheet.time_columns, options.decimal == ",")
    except _UNREADABLE as e:
        raise InputError(
            f"Cannot read {file.label} as a workbook ({str(e).splitlines()[0]}). Save it again "
            "as .xlsx without a password, or name its kind with --format."
        ) from None
    label = f"{file.label} (sheet {name!r})" if len(book.sheet_names) > 1 else file.label
    check_size(label, *grid.shape)
    _warn_of_cells(sheet, label)
    filled = pl.any_horizontal(False, *(pl.col(c).is_not_null() for c in grid.columns))
    grid = grid.with_columns(line=pl.int_range(1, pl.len() + 1), fields=filled * grid.width)
    top = grid.filter(pl.col("fields") > 0, pl.col("line") >= (options.header or 0))
    head = [
        Row(line, line, [(cell or "").strip(PADDING) for cell in cells])
        for *cells, line, _ in top.head(HEAD_ROWS).iter_rows()
    ]
    layout = find_layout(head, options, asked, label, "row")
    rows = grid.slice(layout.start)
    return Body(lambda: iter([rows]), layout, options, label, "row", spelled=spelled).source()


def _warn_of_cells(sheet: Sheet, label: str) -> None:
    remedy = "To calculate them, open the workbook in a spreadsheet program and save it."
    if cells := sheet.errors:
        warn(
            f"{label} has {counted(len(cells), 'error cell')}, such as #DIV/0! or #N/A, read as "
            f"missing; the first is {cells[0]}."
        )
    if cells := sheet.unsaved:
        warn(
            f"{label} has {counted(len(cells), 'formula')} with no saved result, read as missing; "
            f"the first is {cells[0]}. {remedy}"
        )
    if cells := sheet.zeros:
        warn(
            f"{label} has {counted(len(cells), 'formula')} with the result 0, which seem never to "
            f"have been calculated; the first is {cells[0]}. {remedy}"
        )


def _choose_sheet(book: ExcelReader, wanted: str | None, label: str) -> str:
    """The sheet asked for by name or number, or else the first visible one with a table."""
    names = book.sheet_names
    if wanted is not None:
        alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        numbered = [name for i, name in enumerate(names, 1) if str(i) == wanted]
        if not alike + numbered:
            raise InputError(f"{label} has no sheet {wanted!r}. Pass --sheet {listing(names)}.")
        return (alike + numbered)[0]
    is_table = {}
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.visible == "visible" and sheet.width:
            is_table[name] = sheet.width > 1 and sheet.height > 2
    if not is_table:
        raise InputError(f"{label} has no visible sheet with anything in it.")
    name = max(is_table, key=is_table.__getitem__)
    if others := [other for other in is_table if other != name]:
        warn(f"Read sheet {name!r} of {label}. Pass --sheet for {listing(others)}.")
    return name


def _grid(
    book: ExcelReader, name: str, time_columns: set[int], comma: bool
) -> tuple[pl.DataFrame, list[str]]:
    """Every cell of a sheet as text, and the columns in which fractions were typed as text.

    fastexcel's own text keeps only nine decimals, so numbers are read separately. That reading
    also converts text, so a third, as booleans, tells which cells really are numbers.
    """
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    sheets = load(dtypes="string"), load(dtypes="float"), load(dtypes="boolean")
    columns = zip(*(sheet.to_polars() for sheet in sheets), strict=True)
    written, spelled = [], []
    for j, (text, number, truth) in enumerate(columns):
        real = truth.is_not_null() & ~text.is_in(["true", "false"])
        if mixed := text.filter(~real).str.contains("[0-9][.,][0-9]").any():
            spelled.append(str(j))
        written.append(_written(*map(pl.lit, (text, number, real)), mixed=comma or mixed))
    if time_columns:
        times = load(dtypes="duration")
        for column, spans in zip(times.selected_columns, times.to_polars(), strict=True):
            if column.absolute_index in time_columns:
                written[column.index] = _times(spans).fill_null(written[column.index])
    return pl.select(cells.alias(str(j)) for j, cells in enumerate(written)), spelled


def _times(spans: pl.Series) -> pl.Expr:
    """Times of day as text such as 14:05:30, or seconds if any is negative or a day or more."""
    spans = spans.set((spans >= _LONGEST).fill_null(False), None)
    if spans.is_between(timedelta(0), timedelta(days=1), closed="left").all():
        return pl.lit(spans.dt.total_nanoseconds().cast(pl.Time).dt.to_string("%T%.f"))
    seconds = pl.lit(spans.dt.total_milliseconds() / 1000)
    return _unambiguous(seconds.cast(pl.String).str.strip_suffix(".0"))


def _written(text: pl.Expr, number: pl.Expr, real: pl.Expr, *, mixed: bool) -> pl.Expr:
    """A column as text. It is `mixed` if it may also hold text such as 2,5."""
    exact = number.cast(pl.String).str.strip_suffix(".0")
    dated = text.str.replace(r"^1899-12-31 |^([0-9-]{10}) 00:00:00$", "$1")
    return pl.when(real).then(_unambiguous(exact) if mixed else exact).otherwise(dated)


def _unambiguous(numbers: pl.Expr) -> pl.Expr:
    """Write 1.234 as 1.2340, which cannot be over a thousand even beside text such as 2,5."""
    return numbers.str.replace(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", "${0}0")
