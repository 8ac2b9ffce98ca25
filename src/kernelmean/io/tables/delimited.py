"""Reads CSV and other delimited text with the csv module, once the delimiter is found."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.table.numbers import PADDING
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.body import Body
from kernelmean.io.tables.layout import COMMENT, HEAD_ROWS, Layout, Row, find_layout, is_value
from kernelmean.io.tables.source import MOST_LINE, File, Source, check_size, next_line, text_blocks

BLOCK = 2**22  # characters
_HEAD = 2**22
_NONE = "\x1f"  # the delimiter of a file with one column
_ALIGNED = "  "  # two blanks or more, so that a cell may hold single ones
_BLANKS = (" ", _ALIGNED)
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+−]?([0-9.]+(,[0-9]+)?|[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?)")


def open_delimited(file: File, options: ReadOptions, asked: Collection[str]) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE))
    skipped, lines, declared = _head(file, options)
    delimiter = options.delimiter or declared or _find_delimiter(lines, options)
    head = [
        Row(first + skipped, last + skipped, [cell.strip(PADDING) for cell in cells])
        for first, last, cells in _head_rows(lines, delimiter)
    ]
    check_size(file.label, 0, max((len(row.cells) for row in head), default=0))
    layout = find_layout(head, options, asked, file.label, "line")
    blocks = partial(_blocks, file, options, delimiter, layout)
    return Body(blocks, layout, options, file.label, "line", delimiter).source()


def _head(file: File, options: ReadOptions) -> tuple[int, list[str], str | None]:
    """The number of lines skipped, the first lines after them, and any 'sep=' line's delimiter."""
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
    for blanks in _BLANKS:
        rows = _cells(lines, blanks)
        scores[blanks] = _agreement(rows) if _is_spaced(rows, lines) else 0
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    return next((mark for mark, rows in tables.items() if rows and len(rows[0]) > 1), _NONE)


def _cells(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    return [row.cells for row in _head_rows(lines, delimiter)]


def _agreement(rows: Sequence[list[str]]) -> float:
    """The share of rows that have the commonest width above 1."""
    widths = Counter(map(len, rows))
    split = {width: count for width, count in widths.items() if width > 1}
    if not split or (2 * widths[1] > len(rows) and len(rows[-1]) == 1):
        return 0
    return max(split.values()) / len(rows)


def _is_one_column(lines: Sequence[str], rows: Sequence[list[str]], options: ReadOptions) -> bool:
    """Whether the commas all lie within the numbers of a single column."""
    numbers = [line.strip() for line in lines[1:] if "," in line]
    alone = len(rows[0]) == 1 or options.decimal == ","
    return alone and all(map(_COMMA_NUMBER.fullmatch, numbers))


def _is_spaced(rows: Sequence[list[str]], lines: Sequence[str]) -> bool:
    """Whether blanks separate columns, and not the words of a name, a date or a number."""
    if not rows:
        return False
    later = slice(len(rows) // 2, None)
    one_name = len(rows[0]) == 1
    if one_name and all(is_value(line.strip()) for line in lines[later]):
        return False
    numeric = sum(sum(map(is_value, cells)) > one_name for cells in rows[later])
    aligned = sum(_ALIGNED in line.strip() for line in lines[later])
    return 2 * max(numeric, aligned) > len(rows[later]) and _agreement(rows) > 0.6


def _head_rows(lines: Iterable[str], delimiter: str) -> list[Row]:
    rows = []
    with suppress(csv.Error):  # a quote that is never closed, which `_parsed` reports
        for row in _records(lines, delimiter):
            rows.append(row)
    return rows


def _records(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    """Parse lines into records. Their lines are counted from 1."""
    if delimiter in _BLANKS:
        # A no-break space ties the # of '# x y' to the first name, so that it is not a field.
        lines = (re.sub(r"^#\s+", "#\xa0", line.strip()) + "\n" for line in lines)
    if delimiter == _ALIGNED:
        lines, delimiter = (re.sub(r"[ \t]{2,}", "\t", line) for line in lines), "\t"
    elif delimiter == " ":
        lines = (line.replace("\t", " ") for line in lines)
    reader, last = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), 0
    for cells in reader:
        yield Row(last + 1, reader.line_num, cells)
        last = reader.line_num


def _blocks(
    file: File, options: ReadOptions, delimiter: str, layout: Layout
) -> Iterator[pl.DataFrame]:
    width, before = len(layout.titles), layout.start
    with file.text(options.encoding) as stream:
        more = iter(partial(next_line, stream, file.label), "")
        for _ in islice(more, layout.start):
            pass
        for text in text_blocks(stream, file.label, BLOCK * min(1 + width // 250, 16)):
            lines = text.split("\n")
            check_size(file.label, before + len(lines), width)
            if '"' in text or delimiter in _BLANKS:
                rows = _parsed(lines, more, delimiter, f"{file.label}, line", before)
                starts = np.array([row.line - 1 for row in rows])
                counts = np.array([len(row.cells) or 1 for row in rows])
                cells = pl.Series(list(chain.from_iterable(row.cells or [""] for row in rows)))
            else:  # without quotes, parsing is no more than splitting, which is much faster
                split = pl.Series(lines).str.split(delimiter)
                starts, counts = np.arange(len(lines)), split.list.len().to_numpy().astype(int)
                cells = split.explode()
            blank = (counts != width) | (width == 1)
            blank[blank] = [not lines[start].strip(PADDING) for start in starts[blank]]
            yield _grid(cells.replace("", None), counts, blank, starts + before + 1, layout)
            before += len(lines)


def _parsed(
    lines: list[str], more: Iterator[str], delimiter: str, where: str, before: int
) -> list[Row]:
    """Parse a block. A quoted cell may run on into `more`, whose lines are added to `lines`."""

    def feed() -> Iterator[str]:
        yield from [line + "\n" for line in lines]
        for line in chain(more, ["\n"]):
            lines.append(line.removesuffix("\n"))
            yield line

    rows, count = [Row(0, 0, [])], len(lines)
    try:
        for row in _records(feed(), delimiter):
            if row.last > row.line:  # parse it again strictly, as a stray quote swallows rows
                own = [line + "\n" for line in lines[row.line - 1 : row.last]]
                list(_records(own, delimiter, strict=True))
            rows.append(row)
            if row.last >= count:
                break
    except csv.Error:
        raise InputError(
            f'{where} {before + rows[-1].last + 1:,}: a quote (") opens a cell and is not closed '
            'as it should be. Close it; a quote within a quoted cell is written twice ("").'
        ) from None
    return rows[1:]


def _grid(
    cells: pl.Series, counts: Array, blank: Array, lines: Array, layout: Layout
) -> pl.DataFrame:
    """Arrange the cells of records, which have `counts` fields each, as a block for `Body`."""
    width, ends = len(layout.titles), np.cumsum(counts)
    starts, fields = ends - counts, counts.copy()
    if (counts > width).any():  # trailing delimiters do not make a row too long
        filled = np.cumsum(cells.str.strip_chars(PADDING).fill_null("").ne("").to_numpy())
        last_needed = np.minimum(starts + layout.needed, ends) - 1
        fields[(counts > width) & (filled[ends - 1] == filled[last_needed])] = width
    fields[blank] = 0
    kept = (fields > 0) | (width == 1)  # in a single column, a blank line may be a missing value
    positions = np.arange(width)[:, None]
    index = np.where(positions < counts[kept], starts[kept] + positions, len(cells))
    padded = cells.extend_constant(None, 1).rechunk()
    columns = {str(j): padded.gather(own) for j, own in enumerate(index)}
    return pl.DataFrame({**columns, "line": lines[kept], "fields": fields[kept]})
