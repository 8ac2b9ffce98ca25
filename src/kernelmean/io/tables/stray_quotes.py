"""Tells a quote that happens to start a cell from one that opens a quoted cell.

Many programs write tab-separated text without any quoting. Read as CSV, a cell that starts with a
quote would swallow every row up to the next quote.
"""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from kernelmean.core.types import Array
from kernelmean.data.table.numbers import PADDING
from kernelmean.io.tables.layout import is_value, is_word


def stray_lines(text: str, delimiter: str, width: int | None) -> list[int]:
    """The lines, counted from 0, in which a cell starts with a stray quote.

    A quote is stray if its line, and every line up to the next quote, is a whole row of the table
    as it stands. None is stray in a text that also has a proper cell of several lines. A whole row
    has `width` fields, if that is known, or as many as the line above the first doubtful quote.
    """
    if '"' not in text:
        return []
    lines = pl.Series(text.split("\n")[:-1])
    opening = lines.str.contains(_unclosed(delimiter)).arg_true().to_numpy()
    if not len(opening):
        return []
    fields = lines.str.count_matches(delimiter, literal=True).to_numpy() + 1
    quotes = lines.str.count_matches('"', literal=True).to_numpy()
    blank = (lines.str.strip_chars(PADDING) == "").to_numpy()
    widths = [width or 0, *fields[: opening[0]][~blank[: opening[0]]][-1:]]
    is_row = np.isin(fields, widths) & (fields > 1)
    if quotes[-1] % 2:  # a cell that opens in the last line may end in the next block
        opening = opening[opening < len(lines) - 1]
    quoted = np.flatnonzero(quotes)
    next_quote = np.r_[quoted, len(lines) - 1][np.searchsorted(quoted, opening, side="right")]
    broken = np.r_[0, np.cumsum(~is_row & ~blank)]
    whole = broken[next_quote + 1] == broken[opening]
    for k in np.flatnonzero(whole & (next_quote == opening + 1)):  # two may be as wide by chance
        whole[k] = _same_types(*lines.slice(opening[k], 2).str.split(delimiter))
    return [] if np.any(quotes[opening[~whole]] % 2) else opening[whole].tolist()


def swallowed_rows(text: str, delimiter: str, first: Array, last: Array, fields: Array) -> Array:
    """The first lines of the records that span several lines, most of which look like rows.

    `first` and `last` are the lines of each record, counted from 1.
    """
    # Two lines of two fields each are as likely to be an address.
    long = np.flatnonzero((last > first) & (fields > 1) & (last - first + fields > 3))
    if not len(long):
        return long
    widths = pl.Series(text.split("\n")).str.count_matches(delimiter, literal=True).to_numpy() + 1
    spans = last - first + 1
    alike = np.add.reduceat(widths[: last[-1]] == np.repeat(fields, spans), first - 1, dtype=int)
    return first[long[alike[long] > 0.75 * spans[long]]]


def as_plain_text(text: str, delimiter: str, numbers: list[int]) -> str:
    """Quote the cells with stray quotes in these lines, so that they are read as written."""
    lines, unclosed = text.split("\n"), re.compile(_unclosed(delimiter))
    for i in numbers:
        lines[i] = delimiter.join(
            '"' + cell.replace('"', '""') + '"' if unclosed.match(cell) else cell
            for cell in lines[i].split(delimiter)
        )
    return "\n".join(lines)


def _same_types(above: Iterable[str], below: Iterable[str]) -> bool:
    """Whether no column has a number in one of two rows and a word in the other."""
    pairs = zip(above, below, strict=False)
    return not any(any(map(is_value, pair)) and any(map(is_word, pair)) for pair in pairs)


def _unclosed(delimiter: str) -> str:
    """A pattern for a cell that starts with a quote, and does not close it before the delimiter."""
    mark = rf"\x{ord(delimiter):02x}"
    return rf'(?:^|{mark}) *"(?:[^"{mark}]|"")*(?:{mark}|$)'
