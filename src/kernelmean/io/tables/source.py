"""What the reader of each format gives, and the limits that they share."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from kernelmean.core.errors import InputError, counted
from kernelmean.data.table.cells import RawTable
from kernelmean.io.text import MOST_BYTES, read_bytes

MOST_COLUMNS = 50_000
MOST_ROWS = 50_000_000
MOST_CELLS = 500_000_000
MOST_LINE = 2**24  # characters


@dataclass(eq=False)
class Source:
    """A table whose column titles are known, and whose cells can be loaded more than once.

    Attributes:
        label: Its name in messages.
        titles: The column names as written, or empty strings if there is no header.
        load: Loads the columns at the given positions, under the given names. Those in the set
            keep their text; others may be converted to floats if they hold only bare numbers.
        named: Whether there is a header.
        margin: How many columns at the end seem to come from trailing delimiters.
    """

    label: str
    titles: list[str]
    load: Callable[[Mapping[int, str], set[str]], RawTable]
    named: bool = True
    margin: int = 0


class File:
    """A path that can be read repeatedly. A pipe or a gzipped file is held in memory."""

    def __init__(self, path: Path) -> None:
        self.label = "standard input" if str(path) == "-" else str(path)
        plain = str(path) != "-" and path.suffix.lower() != ".gz" and path.is_file()
        on_disk = plain and path.stat().st_size <= MOST_BYTES
        self.content = path.absolute() if on_disk else read_bytes(path, most=MOST_BYTES)

    def binary(self) -> io.BufferedReader | io.BytesIO:
        return (
            self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)
        )

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[TextIO]:
        """The text as a stream, in which every kind of line end is a newline."""
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise InputError(f"Unknown --encoding {encoding!r}. Try cp1252 or utf-16.") from None
        try:
            with io.TextIOWrapper(self.binary(), encoding or "utf-8-sig") as stream:
                yield stream
        except UnicodeError:
            raise InputError(
                f"{self.label} is not {encoding or 'UTF-8'} text. Name its encoding, as in "
                "--encoding cp1252 or --encoding utf-16, or its kind with --format."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot read {self.label}: {error.strerror}.") from None


def next_line(stream: TextIO, label: str) -> str:
    """The rest of the current line, within the limit on its length."""
    line = stream.readline(MOST_LINE)
    if len(line) == MOST_LINE:
        raise InputError(f"{label} has a line of over {MOST_LINE:,} characters. Is it a table?")
    return line


def text_blocks(stream: TextIO, label: str, size: int) -> Iterator[str]:
    """Whole lines, about `size` characters at a time, without the last newline."""
    while block := stream.read(size) + next_line(stream, label):
        yield block.removeprefix("\ufeff").removesuffix("\n")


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
