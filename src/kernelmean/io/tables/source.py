"""What each format's reader gives, and the limits that they share."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from kernelmean.core.errors import InputError, counted
from kernelmean.io.text import MOST_BYTES, read_bytes

MOST_COLUMNS = 50_000
MOST_ROWS = 50_000_000
MOST_CELLS = 500_000_000
MOST_LINE = 2**24  # characters
MOST_DEPTH = 16  # of records within records
EXACT = 2**53  # a float holds every integer up to this
PADDING = " \t\n\r\0\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(eq=False)
class Cells:
    """The columns of one file by position, as far as its format types them.

    Attributes:
        columns: Floats, datetimes, or trimmed text with null for an empty cell.
        lines: Where each row is in the file.
        marks: The decimal marks that the numbers prove.
        gaps: The words that stand for a missing value among the numbers.
        strays: The other words, with their lines, that a column of floats has as missing.
        notes: What the user should hear about the layout.
    """

    columns: dict[int, pl.Series]
    lines: pl.Series | range
    marks: set[str] = field(default_factory=set)
    gaps: set[str] = field(default_factory=set)
    strays: dict[int, list[tuple[str, int]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Source:
    """A table whose column names are known and whose cells can be loaded, more than once.

    Attributes:
        label: Its name in messages.
        titles: The column names as written, or empty strings if `named` is false.
        load: Takes the positions of the columns wanted, each with whether to keep it as text.
        margin: How many columns at the end seem to come from trailing delimiters.
        unit: What `Cells.lines` counts.
        typed: Whether the format tells text from numbers.
    """

    label: str
    titles: list[str]
    load: Callable[[Mapping[int, bool]], Cells]
    named: bool = True
    margin: int = 0
    unit: str = "line"
    typed: bool = False
    delimiter: str | None = None


class File:
    """A path that can be opened again and again: a pipe or standard input is held in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.label = "standard input" if str(path) == "-" else str(path)
        self.on_disk = str(path) != "-" and path.is_file() and path.stat().st_size <= MOST_BYTES
        self.zipped = path.suffix.lower() == ".gz"
        self._content = b"" if self.on_disk else read_bytes(path)

    def whole(self) -> Path | bytes:
        """The path, if a library can read it as it is, or else the content."""
        if not self.on_disk:
            return self._content
        return read_bytes(self.path) if self.zipped else self.path.absolute()

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[io.TextIOWrapper]:
        """The text as a stream, in which every kind of line end is a newline."""
        opener: Any = gzip.open if self.zipped else open
        try:
            with (
                opener(self.path, "rb") if self.on_disk else io.BytesIO(self._content) as binary,
                _decoded(binary, encoding) as stream,
            ):
                yield stream
        except UnicodeError:
            raise InputError(
                f"{self.label} is not {encoding or 'UTF-8'} text. Name its encoding, as in "
                "--encoding cp1252 or --encoding utf-16, or its kind with --format."
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {self.label}: {reason}. Check the file.") from None


def _decoded(binary: Any, encoding: str | None) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(binary, encoding or "utf-8-sig")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try cp1252 or utf-16.") from None


def next_line(stream: io.TextIOWrapper, label: str) -> str:
    """The rest of the current line, within the limit on its length."""
    line = stream.readline(MOST_LINE)
    if len(line) == MOST_LINE:
        raise InputError(f"{label} has a line of over {MOST_LINE:,} characters. Is it a table?")
    return line


def text_blocks(stream: io.TextIOWrapper, label: str, size: int) -> Iterator[str]:
    """Whole lines, about `size` characters at a time, each ending in a newline."""
    total = 0
    while block := stream.read(size) + next_line(stream, label):
        if (total := total + len(block)) > MOST_BYTES:
            raise InputError(
                f"{label} is over the limit of {MOST_BYTES // 2**20:,} MiB. Split or sample it."
            )
        yield block if block.endswith("\n") else block + "\n"


def check_size(label: str, rows: int, columns: int) -> None:
    for count, most, noun in (
        (columns, MOST_COLUMNS, "column"),
        (rows, MOST_ROWS, "row"),
        (rows * columns, MOST_CELLS, "cell"),
    ):
        if count > most:
            raise InputError(
                f"{label} is over the limit of {counted(most, noun)}. Split or sample it."
            )


def trim(cells: pl.Expr) -> pl.Expr:
    """Text without its padding, and null where nothing is left."""
    return cells.str.strip_chars(PADDING).replace("", None)


def as_text(cells: pl.Series) -> pl.Series:
    """Typed cells as a person would write them: 7 rather than 7.0, a date without 00:00:00."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    return cells.to_frame().select(trim(pl.first().cast(pl.String))).to_series()
