"""What the reader of each table format returns, and the limits that the readers share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TextIO

from kernelmean.core.errors import InputError
from kernelmean.data.table.cells import RawTable

_MOST = {"column": 50_000, "row": 50_000_000, "cell": 500_000_000}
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
        parts: For a folder, the number of rows in each of its files.
        index: The positions of the columns that hold a pandas index.
        lists: The positions of the columns that hold lists, which load only as text.
    """

    label: str
    titles: list[str]
    load: Callable[[Mapping[int, str], set[str]], RawTable]
    named: bool = True
    margin: int = 0
    parts: Mapping[str, int] = field(default_factory=dict)
    index: set[int] = field(default_factory=set)
    lists: set[int] = field(default_factory=set)


def text_blocks(stream: TextIO, label: str, size: int = 0) -> Iterator[str]:
    """Yield about `size` characters of whole lines at a time; by default, one line."""
    while block := stream.read(size) + (last := stream.readline(MOST_LINE)):
        if len(last) == MOST_LINE:
            raise InputError(f"{label} has a line of over {MOST_LINE:,} characters. Is it a table?")
        yield block.removeprefix("\ufeff") + ("" if block[-1] == "\n" else "\n")


def check_size(label: str, rows: int, columns: int) -> None:
    """Refuse a table that is over one of the limits."""
    for (noun, most), count in zip(_MOST.items(), (columns, rows, rows * columns), strict=True):
        if count > most:
            raise InputError(f"{label} has over {most:,} {noun}s, the limit. Split or sample it.")
