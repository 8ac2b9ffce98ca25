"""CSV and its kin. The csv module defines the reading; Polars reads the blocks that are regular."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import polars as pl

from kernelmean.core.errors import InputError
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.body import Body
from kernelmean.io.tables.layout import COMMENT, HEAD_ROWS, Layout, Row, find_layout, is_value
from kernelmean.io.tables.source import (
    MOST_LINE,
    PADDING,
    File,
    Source,
    check_size,
    next_line,
    text_blocks,
)

BLOCK = 2**22  # characters
_HEAD = 2**22
_NONE = "\x1f"  # the delimiter of a file with one column
_ALIGNED = "  "  # two blanks or more, so that a cell may hold single ones
_BLANKS = {" ": r"[ \t]+", _ALIGNED: r"[ \t]{2,}|\t"}
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+−]?([0-9.]+(,[0-9]+)?|[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?)")


def open_delimited(file: File, options: ReadOptions, asked: Collection[str]) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE))
    skipped, lines, declared = _head(file, options)
    delimiter = options.delimiter or declared or _find_delimiter(lines, options)
    head = [
        Row(first + skipped, last + skipped, [cell.strip(PADDING) for cell in cells])
        for first, last, cells in _records(lines, delimiter)
    ]
    check_size(file.label, 0, max((len(row.cells) for row in head), default=0))
    layout = find_layout(head, options, asked, file.label, "line")
    blocks = partial(_blocks, file, options, delimiter, layout)
    return Body(blocks, layout, options, file.label, "line").source(delimiter)


def _head(file: File, options: ReadOptions) -> tuple[int, list[str], str | None]:
    """The count of lines passed over, the lines after them, and the delimiter of a 'sep=' line."""
    with file.text(options.encoding) as stream:
        source = iter(partial(next_line, stream, file.label), "")
        first = next(source, "").removeprefix("\ufeff")
        if "\0" in first:
            raise InputError(
                f"{file.label} is not text. Name its kind with --format, or its encoding, as in "
                "--encoding utf-16."
            )
        declared = _DECLARED.fullmatch(first)
        skipped = options.header - 1 if options.header else int(bool(declared))
        lines, size, filled = [], 0, 0
        for line in islice(chain([first], source), skipped, skipped + 100 * HEAD_ROWS):
            lines.append(line)
            size, filled = size + len(line), filled + bool(line.strip(" ,;\t\n"))
            if filled > HEAD_ROWS or (size > _HEAD and filled > 2):
                break
    if options.header and not lines:
        raise InputError(f"{file.label} has no line {options.header:,}. Check --header.")
    if lines and lines[0].lstrip().startswith(('{"', '[{"', "<!", "<?xml", "<html")):
        raise InputError(
            f"{file.label} looks like JSON or markup. For JSON Lines pass --format jsonl; "
            "otherwise save it as CSV."
        )
    return skipped, lines, declared[1] if declared else None


def _find_delimiter(lines: Sequence[str], options: ReadOptions) -> str:
    """The delimiter that gives the most rows one width, of two fields or more."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    tables = {mark: _cells(lines, mark) for mark in "\t;|,"}
    scores = {mark: _agreement(rows) for mark, rows in tables.items()}
    best = max(scores, key=scores.__getitem__)
    if best == "," and _is_one_column(lines, tables[","], options):
        return _NONE
    if scores[best] > 0.9:
        return best
    for blanks in (" ", _ALIGNED):
        rows = _cells(lines, blanks)
        scores[blanks] = _agreement(rows) if _is_spaced(rows, lines) else 0
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    return next((mark for mark, rows in tables.items() if rows and len(rows[0]) > 1), _NONE)


def _cells(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    return [cells for _, _, cells in _records(lines, delimiter)]


def _agreement(rows: Sequence[list[str]]) -> float:
    widths = Counter(map(len, rows))
    split = {width: count for width, count in widths.items() if width > 1}
    if not split or (2 * widths[1] > len(rows) and len(rows[-1]) == 1):
        return 0
    return max(split.values()) / len(rows)


def _is_one_column(lines: Sequence[str], rows: Sequence[list[str]], options: ReadOptions) -> bool:
    """One name above numbers whose commas are their own."""
    numbers = [line.strip() for line in lines[1:] if "," in line]
    alone = len(rows[0]) == 1 or options.decimal == ","
    return alone and all(map(_COMMA_NUMBER.fullmatch, numbers))


def _is_spaced(rows: Sequence[list[str]], lines: Sequence[str]) -> bool:
    """Whether blanks part columns, and not the words of a name, a date or a number."""
    if not rows:
        return False
    later = slice(len(rows) // 2, None)
    one_name = len(rows[0]) == 1
    if one_name and all(is_value(line.strip()) for line in lines[later]):
        return False
    numeric = sum(sum(map(is_value, cells)) > one_name for cells in rows[later])
    aligned = sum(_ALIGNED in line.strip() for line in lines[later])
    return 2 * max(numeric, aligned) > len(rows[later]) and _agreement(rows) > 0.6


def _records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first and last line, from 1, and its cells."""
    reader = _reader(lines, delimiter)
    last = 0
    with suppress(csv.Error):  # a cell that never ends, which `_irregular` reports
        for cells in reader:
            yield last + 1, reader.line_num, cells
            last = reader.line_num


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    if delimiter in _BLANKS:
        # A no-break space ties the # of '# x y' to the first name, so that it is not a field.
        lines = (re.sub(r"^#\s+", "#\xa0", line.strip()) + "\n" for line in lines)
    if delimiter == _ALIGNED:
        lines, delimiter = (re.sub(_BLANKS[_ALIGNED], "\t", line) for line in lines), "\t"
    elif delimiter == " ":
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _blocks(
    file: File, options: ReadOptions, delimiter: str, layout: Layout
) -> Iterator[pl.DataFrame]:
    width, line = len(layout.titles), layout.start
    with file.text(options.encoding) as stream:
        more = iter(partial(next_line, stream, file.label), "")
        for _ in islice(more, layout.start):
            pass
        for text in text_blocks(stream, file.label, BLOCK * min(1 + width // 250, 16)):
            text = text.removeprefix("\ufeff")
            count = text.count("\n")
            check_size(file.label, line + count, width)
            block = _regular(text, count, delimiter, width)
            if block is None:
                block, count = _irregular(text, more, delimiter, layout, file.label, line)
            yield block.with_columns(pl.col("line") + line)
            line += count


def _regular(text: str, count: int, delimiter: str, width: int) -> pl.DataFrame | None:
    """The block, if each of its lines is one record of the right width."""
    quoted = '"' in text
    if delimiter in _BLANKS:
        if quoted or "#" in text:
            return None
        spaced = pl.Series([text]).str.replace_all(r"(?m)^[ \t]+|[ \t]+$", "")
        text, delimiter = spaced.str.replace_all(_BLANKS[delimiter], "\t").item(), "\t"
    if not delimiter.isascii() or (width == 1 and re.search(r"(?m)^[ \t]*\n", text)):
        return None
    if quoted and not _is_well_quoted(text, delimiter):
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        block = pl.read_csv(text.encode(), has_header=False, separator=delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if len(block) != count:
        return None
    if block[:, -1].has_nulls():  # Polars fills short rows without a word
        inside = pl.all().str.count_matches(delimiter, literal=True).sum()
        held = sum(block.select(inside).row(0)) if quoted else 0
        if text.count(delimiter) != count * (width - 1) + held:
            return None
    return block.with_columns(line=pl.int_range(1, count + 1), fields=pl.lit(width, pl.Int64))


def _is_well_quoted(text: str, delimiter: str) -> bool:
    mark = f"\\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
    return bool(pl.Series([text]).str.contains(rf"\A(?:{cell}[{mark}\n])*\z").item())


def _irregular(
    text: str, more: Iterator[str], delimiter: str, layout: Layout, label: str, before: int
) -> tuple[pl.DataFrame, int]:
    """The block, and the lines that it took: a quoted cell may run on into `more`."""
    lines = io.StringIO(text).readlines()
    count, width = len(lines), len(layout.titles)

    def feed() -> Iterator[str]:
        yield from islice(lines, count)
        for line in chain(more, ["\n"]):
            lines.append(line)
            yield line

    rows, places, last = [], [], 0
    reader = _reader(feed(), delimiter)
    try:
        while last < count:
            cells = next(reader)
            first, last = last + 1, reader.line_num
            if last > first:  # so that a stray quote cannot swallow the rows after it
                list(_reader(lines[first - 1 : last], delimiter, strict=True))
            fields = len(cells) if lines[first - 1].strip(PADDING) or last > first else 0
            if fields > width and not "".join(cells[layout.needed :]).strip(PADDING):
                fields = width
            if fields or width == 1:
                rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
                places.append((first, fields))
    except csv.Error:
        line = before + (first if last == reader.line_num else last + 1)
        raise InputError(
            f'{label}, line {line:,}: a quote (") opens a cell and is not closed as it should be. '
            'Close it; a quote within a quoted cell is written twice ("").'
        ) from None
    columns = zip(*rows, strict=True) if rows else [()] * width
    block = pl.DataFrame([pl.Series(str(j), c, pl.String) for j, c in enumerate(columns)])
    where = pl.DataFrame(places, {"line": pl.Int64, "fields": pl.Int64}, orient="row")
    return block.select(pl.all().replace("", None)).hstack(where), last
