"""Excel workbooks."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.body import Body
from kernelmean.io.tables.layout import HEAD_ROWS, Row, find_layout
from kernelmean.io.tables.source import PADDING, File, Source, check_size

MOST_UNPACKED = 2 * 2**30
MOST_SPAN = 50_000_000  # cells in the rectangle around all of a sheet's values
_UNREADABLE = (
    *(fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    *(KeyError, RuntimeError, OSError),
)
_ERROR = r"""<c\s[^<>]*\bt=["']e["'][^<>]*>"""
_CELL = r"""\sr=["'][A-Z]+[0-9]+["'](?:[^<>]*[^/<>])?>"""


def open_workbook(file: File, options: ReadOptions, asked: Collection[str]) -> Source:
    content = file.whole()
    try:
        errors = _check_package(content, file.label)
        book = fastexcel.read_excel(content)
        name, sheet = _choose_sheet(book, options.sheet, file.label)
        grid = _grid(book, name, sheet, options.decimal == ",")
    except _UNREADABLE as e:
        raise InputError(
            f"Cannot read {file.label} as a workbook ({str(e).splitlines()[0]}). Save it again "
            "as .xlsx without a password, or name its kind with --format."
        ) from None
    label = f"{file.label} (sheet {name!r})" if len(book.sheet_names) > 1 else file.label
    check_size(label, *grid.shape)
    if cells := errors.get(name):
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

    def blocks() -> Iterator[pl.DataFrame]:
        yield grid.slice(layout.start)

    mark = None if options.decimal == "," else "."
    return Body(blocks, layout, options, label, "row", mark).source()


def _check_package(content: Path | bytes, label: str) -> dict[str, list[str]]:
    """Refuse what would fill memory: the reader unpacks all, and holds a sheet as a rectangle.

    Returns each sheet's error cells, which the reader makes empty without a word.
    """
    errors = {}
    with zipfile.ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content) as package:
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
        errors = {part: cells for part, cells in errors.items() if cells}
        return {name: errors.get(part, []) for name, part in _sheets(package)} if errors else {}


def _sheets(package: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the part of the package that holds it."""
    book, links = (
        ElementTree.fromstring(package.read(f"xl/{part}"))
        for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in book.iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        yield sheet.get("name", ""), posixpath.join("/xl", targets.get(link, ""))[1:]


def _scan(stream: Any) -> tuple[int, int, list[str]]:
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


def _load(book: Any, name: str, dtype: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(book: Any, wanted: str | None, label: str) -> tuple[str, Any]:
    names = book.sheet_names
    if wanted is not None:
        alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        numbered = [name for i, name in enumerate(names, 1) if str(i) == wanted]
        if not alike + numbered:
            raise InputError(f"{label} has no sheet {wanted!r}. Pass --sheet {listing(names)}.")
        name = (alike + numbered)[0]
        return name, _load(book, name, "string")
    is_table = {}
    for name in names:
        sheet = _load(book, name, "string")
        if sheet.visible == "visible" and sheet.width:
            is_table[name] = sheet.width > 1 and sheet.height > 2
    if not is_table:
        raise InputError(f"{label} has no visible sheet with anything in it.")
    name = max(is_table, key=is_table.__getitem__)
    if others := [other for other in is_table if other != name]:
        warn(f"Read sheet {name!r} of {label}. Pass --sheet for {listing(others)}.")
    return name, sheet if name == names[-1] else _load(book, name, "string")


def _grid(book: Any, name: str, sheet: Any, comma: bool) -> pl.DataFrame:
    """Every cell as text.

    fastexcel's own text keeps nine decimals, so numbers are read apart; and as it makes numbers
    of text too, a third reading, as truth values, tells which cells really are numbers.
    """
    readings = {"text": sheet, "number": _load(book, name, "float")}
    readings["real"] = _load(book, name, "boolean")
    table = pl.concat(
        [read.to_polars().select(pl.all().name.prefix(kind)) for kind, read in readings.items()],
        how="horizontal",
    )
    width = sheet.width
    return table.select(
        _written(pl.nth(j), pl.nth(width + j), pl.nth(2 * width + j), comma).alias(str(j))
        for j in range(width)
    )


def _written(text: pl.Expr, number: pl.Expr, truth: pl.Expr, comma: bool) -> pl.Expr:
    real = truth.is_not_null() & ~text.is_in(["true", "false"])
    exact = number.cast(pl.String).str.strip_suffix(".0")
    # Beside text such as 2,5 the number 1.234 is written 1.2340, which cannot be over a thousand.
    mixed = comma | (~real & text.str.contains("[0-9][.,][0-9]")).any()
    plain = exact.str.replace(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", "${0}0")
    dated = text.str.replace(r"^1899-12-31 |^([0-9-]{10}) 00:00:00$", "$1")
    return pl.when(real & mixed).then(plain).when(real).then(exact).otherwise(dated)
