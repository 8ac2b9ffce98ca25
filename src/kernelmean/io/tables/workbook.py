"""Reads a sheet of an Excel workbook with fastexcel."""

import zipfile
import zlib
from collections.abc import Collection
from functools import partial
from typing import IO

import fastexcel
import polars as pl
from fastexcel import ExcelReader

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.data.table.numbers import PADDING
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.body import Body
from kernelmean.io.tables.layout import HEAD_ROWS, Row, find_layout
from kernelmean.io.tables.source import Source, check_size
from kernelmean.io.text import File

MOST_UNPACKED = 2 * 2**30
MOST_SPAN = 50_000_000  # cells in the rectangle around all of a sheet's values
_UNREADABLE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, OSError)
_ERROR = r"""<c\s[^<>]*\bt=["']e["'][^<>]*>"""
_CELL = r"""\sr=["'][A-Z]+[0-9]+["'](?:[^<>]*[^/<>])?>"""


def open_workbook(file: File, options: ReadOptions, asked: Collection[str]) -> Source:
    """Find the sheet and the layout. `asked` are column names that the user expects."""
    try:
        errors = _check_package(file)
        book = fastexcel.read_excel(file.content)
        name = _choose_sheet(book, options.sheet, file.label)
        grid = _grid(book, name, options.decimal == ",")
    except _UNREADABLE as e:
        raise InputError(
            f"Cannot read {file.label} as a workbook ({str(e).splitlines()[0]}). Save it again "
            "as .xlsx without a password, or name its kind with --format."
        ) from None
    label = f"{file.label} (sheet {name!r})" if len(book.sheet_names) > 1 else file.label
    check_size(label, *grid.shape)
    # Spreadsheet programs number the parts of the file in the order of the sheets.
    if cells := errors.get(f"xl/worksheets/sheet{book.sheet_names.index(name) + 1}.xml"):
        warn(
            f"{label} has {counted(len(cells), 'error cell')}, such as #DIV/0! or #N/A, read as "
            f"missing; the first is {cells[0]}."
        )
    filled = pl.any_horizontal(False, *(pl.col(c).is_not_null() for c in grid.columns))
    grid = grid.with_columns(line=pl.int_range(1, pl.len() + 1), fields=filled * grid.width)
    top = grid.filter(pl.col("fields") > 0, pl.col("line") >= (options.header or 0))
    head = [
        Row(line, line, [(cell or "").strip(PADDING) for cell in cells])
        for *cells, line, _ in top.head(HEAD_ROWS).iter_rows()
    ]
    layout = find_layout(head, options, asked, label, "row")
    return Body(lambda: iter([grid.slice(layout.start)]), layout, options, label, "row").source()


def _check_package(file: File) -> dict[str, list[str]]:
    """Refuse a workbook that would fill memory, and return the error cells in each of its parts.

    fastexcel does neither: it aborts the process on a sheet with a stray cell far from the
    others, and it reports error cells only if PyArrow is installed.
    """
    errors, label = {}, file.label
    with file.binary() as binary, zipfile.ZipFile(binary) as package:
        if sum(part.file_size for part in package.infolist()) > MOST_UNPACKED:
            raise InputError(
                f"{label} unpacks to over the limit of {MOST_UNPACKED // 2**20:,} MiB. "
                "Save the sheet as CSV or Parquet."
            )
        for part in package.infolist():
            if part.filename.endswith(".xml"):
                with package.open(part) as stream:  # fails if the stated size is false
                    rows, columns, errors[part.filename] = _scan(stream)
                if rows * columns > MOST_SPAN:
                    raise InputError(
                        f"A sheet of {label} spans {rows:,} rows and {columns:,} columns, over the "
                        f"limit of {MOST_SPAN:,} cells. Delete stray cells, or save it as CSV."
                    )
    return errors


def _scan(stream: IO[bytes]) -> tuple[int, int, list[str]]:
    """The last row and column in which a sheet's XML has a value, and its error cells."""
    rows, columns, overlap = 0, 0, ""
    errors: dict[str, None] = {}
    while chunk := stream.read(2**22):
        text = pl.Series([overlap + chunk.decode("latin-1")])
        overlap = text.str.tail(200).item()
        places = text.str.extract_all(_ERROR).item().str.extract(r"""\sr=["'](\w+)""")
        errors |= dict.fromkeys(places.drop_nulls())
        tags = text.str.extract_all(_CELL).item()
        numbers = tags.str.extract("([0-9]+)").cast(pl.Int64, strict=False)
        rows = max(rows, numbers.max() or 0)
        for letters in tags.str.extract("([A-Z]+)").unique():
            columns = max(columns, sum((ord(c) - 64) * 26**i for i, c in enumerate(letters[::-1])))
    return rows, columns, list(errors)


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


def _grid(book: ExcelReader, name: str, comma: bool) -> pl.DataFrame:
    """Every cell of a sheet as text.

    fastexcel's own text keeps only nine decimals, so numbers are read separately. That reading
    also converts text, so a third, as booleans, tells which cells really are numbers.
    """
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    sheets = load(dtypes="string"), load(dtypes="float"), load(dtypes="boolean")
    columns = zip(*(sheet.to_polars() for sheet in sheets), strict=True)
    return pl.select(
        _written(*map(pl.lit, cells), comma=comma).alias(str(j)) for j, cells in enumerate(columns)
    )


def _written(text: pl.Expr, number: pl.Expr, truth: pl.Expr, *, comma: bool) -> pl.Expr:
    real = truth.is_not_null() & ~text.is_in(["true", "false"])
    exact = number.cast(pl.String).str.strip_suffix(".0")
    # Beside text such as 2,5 the number 1.234 is written 1.2340, which cannot be over a thousand.
    mixed = comma | (~real & text.str.contains("[0-9][.,][0-9]")).any()
    plain = exact.str.replace(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", "${0}0")
    dated = text.str.replace(r"^1899-12-31 |^([0-9-]{10}) 00:00:00$", "$1")
    return pl.when(real & mixed).then(plain).when(real).then(exact).otherwise(dated)
