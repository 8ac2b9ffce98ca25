"""Reads CSV and other delimited text. We find the delimiter, and Polars parses the cells."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from kernelmean.core.errors import InputError
from kernelmean.data.table.numbers import PADDING
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.body import Body
from kernelmean.io.tables.layout import COMMENT, HEAD_ROWS, Layout, Row, find_layout, is_value
from kernelmean.io.tables.source import MOST_LINE, Source, check_size, text_blocks
from kernelmean.io.tables.stray_quotes import as_plain_text, stray_lines, swallowed_rows
from kernelmean.io.text import File

BLOCK = 2**22  # characters
_HEAD = 2**22  # characters from which the layout is judged
_NONE = "\x1f"  # the delimiter of a file with one column
_ALIGNED = "  "  # two blanks or more, so that a cell may hold single ones
_BLANKS = {" ": r"[ \t]{2,}|\t", _ALIGNED: r"[ \t]{2,}"}  # what is replaced by one delimiter
_OFTEN_UNQUOTED = ("\t", "|")
_STRAY = 'a stray quote (") starts a cell, and is read as text.'
_SWALLOWED = (
    'a quote (") opens a cell of several lines that look like rows. They are read as one cell. '
    "If they are rows, remove the quote."
)
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n?', re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+−]?([0-9.]+(,[0-9]+)?|[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?)")


def open_delimited(file: File, options: ReadOptions, asked: Collection[str]) -> Source:
    """Find the delimiter and the layout. `asked` are column names that the user expects."""
    skipped, lines, declared = _head(file, options)
    delimiter = options.delimiter or declared or _find_delimiter(lines, options, file.label)
    head = _rows(lines, delimiter, file.label, skipped)
    if lines and not head:
        raise _open_quote(file.label, skipped + 1)
    layout = find_layout(head, options, asked, file.label, "line")
    blocks = partial(_blocks, file, options, delimiter, layout)
    return Body(blocks, layout, options, file.label, "line", delimiter).source()


def _head(file: File, options: ReadOptions) -> tuple[int, list[str], str | None]:
    """The number of lines skipped, the first lines after them, and any 'sep=' line's delimiter."""
    with file.text(options.encoding) as stream:
        source = text_blocks(stream, file.label)
        first = next(source, "")
        if "\0" in first:
            raise InputError(
                f"{file.label} is not text. Name its kind with --format, or its encoding, as in "
                "--encoding utf-16."
            )
        declared = _DECLARED.fullmatch(first)
        skipped = options.header - 1 if options.header else int(bool(declared))
        lines, size, filled = [], 0, 0
        for line in islice(
            chain([first] if first else [], source), skipped, skipped + 100 * HEAD_ROWS
        ):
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


def _find_delimiter(lines: Sequence[str], options: ReadOptions, label: str) -> str:
    """The delimiter that gives the most rows one width, of two fields or more."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    tables = {mark: [row.cells for row in _rows(lines, mark, label)] for mark in "\t;|,"}
    scores = {mark: _agreement(rows) for mark, rows in tables.items()}
    best = max(scores, key=scores.__getitem__)
    if best == "," and _is_one_column(lines, tables[","], options):
        return _NONE
    if scores[best] > 0.9:
        return best
    for blanks in _BLANKS:
        rows = [row.cells for row in _rows(lines, blanks, label)]
        scores[blanks] = _agreement(rows) if _is_spaced(rows, lines) else 0
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    return next((mark for mark, rows in tables.items() if rows and len(rows[0]) > 1), _NONE)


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


def _rows(lines: Sequence[str], delimiter: str, label: str, before: int = 0) -> list[Row]:
    """Parse the first lines, which come after `before` others, into rows of any width."""
    records = _Records("".join(lines), delimiter)
    width = records.fields.max(initial=1)
    check_size(label, 0, width)
    places = zip(records.first + before, records.last + before, records.fields, strict=True)
    return [
        Row(int(first), int(last), [(cell or "").strip(PADDING) for cell in cells[:fields]])
        for (first, last, fields), cells in zip(places, records.cells(width).rows(), strict=True)
    ]


def _blocks(
    file: File, options: ReadOptions, delimiter: str, layout: Layout
) -> Iterator[pl.DataFrame]:
    """Parse the lines under the header, in the blocks that `Body` takes."""
    width, before, rest = len(layout.titles), layout.start, ""
    noted = set()
    with file.text(options.encoding) as stream:
        for _ in islice(text_blocks(stream, file.label), layout.start):
            pass
        texts = text_blocks(stream, file.label, BLOCK * min(1 + width // 250, 16))
        for text in chain(texts, ["\n"]):  # the blank line settles a quote in the last line
            records = _Records(rest + text, delimiter, width)
            for doubt, lines in records.doubts.items():
                if len(lines) and doubt not in noted:
                    layout.notes.append(f"{file.label}, line {before + lines[0]:,}: {doubt}")
                    noted.add(doubt)
            check_size(file.label, before + records.lines, width)
            block, fields = records.cells(width), records.fields.copy()
            no_first = block["0"].str.strip_chars(PADDING).fill_null("").eq("").to_numpy()
            maybe_blank = no_first & ((fields < width) | (width == 1))
            for i in np.flatnonzero(maybe_blank | (fields > width)).tolist():
                if not records.text(i).strip(PADDING):
                    fields[i] = 0
                elif records.extent(i) <= layout.needed and fields[i] > width:
                    fields[i] = width  # trailing delimiters do not make a row too long
            block = block.with_columns(line=records.first + before, fields=fields)
            # In a single column, a blank line may be a missing value.
            yield block if width == 1 or fields.all() else block.filter(fields > 0)
            before, rest = before + records.lines, records.rest
            if len(rest) > MOST_LINE:
                break
    if rest:
        raise _open_quote(file.label, before + 1)


def _open_quote(label: str, line: int) -> InputError:
    return InputError(
        f'{label}, line {line:,}: a quote (") opens a cell and is not closed as it should be. '
        'Close it; a quote within a quoted cell is written twice ("").'
    )


class _Records:
    """The records in some lines of text, with what Polars does not report about them.

    Attributes:
        first: The line on which each record starts, counted from 1.
        last: The line on which it ends.
        fields: Its number of fields.
        lines: The number of lines in all the records.
        rest: The text after them, which starts with a record that has an unclosed quote.
        doubts: Each note about quotes, with the lines that it applies to.
    """

    def __init__(self, text: str, delimiter: str, width: int | None = None) -> None:
        strays = stray_lines(text, delimiter, width) if delimiter in _OFTEN_UNQUOTED else []
        text = as_plain_text(text, delimiter, strays) if strays else text
        standard, self._separator = _standard_csv(text, delimiter)
        self._bytes = standard.encode()
        codes = np.frombuffer(self._bytes, np.uint8)
        newline, mark, quote = f'\n{self._separator}"'.encode()
        places = np.flatnonzero((codes == newline) | (codes == mark) | (codes == quote))
        codes = codes[places]
        quoted = np.logical_xor.accumulate(codes == quote)  # after an odd number of quotes
        self._marks = places[(codes == mark) & ~quoted]
        newlines = np.flatnonzero(codes == newline)
        last = np.r_[0, np.flatnonzero(~quoted[newlines]) + 1]
        self._starts = np.r_[0, places[newlines] + 1][last]
        self.first, self.last, self.lines = last[:-1] + 1, last[1:], int(last[-1])
        self.fields = np.diff(np.searchsorted(self._marks, self._starts)) + 1
        self.rest = text.split("\n", self.lines)[-1] if quoted[-1:].any() else ""
        swallowed = swallowed_rows(standard, self._separator, self.first, self.last, self.fields)
        self.doubts = {_STRAY: np.add(strays, 1), _SWALLOWED: swallowed}

    def cells(self, width: int) -> pl.DataFrame:
        """The cells as text, with each record cut or padded to this width."""
        return pl.read_csv(
            b"\n" + self._bytes[: self._starts[-1]],  # Polars takes a leading 'x^' for zlib
            has_header=False,
            separator=self._separator,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
            null_values="",
            truncate_ragged_lines=True,
            extra_columns="ignore",
            missing_columns="insert",
        ).slice(1)

    def text(self, i: int) -> str:
        return self._bytes[self._starts[i] : self._starts[i + 1]].decode()

    def extent(self, i: int) -> int:
        """The number of fields in a record, without the empty ones at its end."""
        filled = self.text(i).rstrip(PADDING + self._separator + '"').encode()
        start, end = self._marks.searchsorted([self._starts[i], self._starts[i] + len(filled)])
        return int(end - start) + 1


def _standard_csv(text: str, delimiter: str) -> tuple[str, str]:
    """Rewrite text in the only form that Polars parses (RFC 4180), and give its new delimiter.

    People align columns with blanks, put spaces around quoted cells, and leave the quote in
    5" pipe unescaped. The text is cut after a quote that opens a cell and is not closed.
    """
    separator = delimiter if len(delimiter.encode()) == 1 else "\t"
    if delimiter in _BLANKS:
        # A no-break space ties the # of '# x y' to the first name, so that it is not a field.
        lines = pl.Series(text.split("\n")).str.strip_chars().str.replace(r"^#\s+", "#\xa0")
        text = lines.str.replace_all(_BLANKS[delimiter], separator).str.join("\n").item()
    elif separator != delimiter:
        text = text.replace(delimiter, separator)
    end = rf"\x{ord(separator):02x}\n"
    standard = rf'\A(?:(?:"(?:[^"]|"")*"|[^"{end}]*)[{end}])*(?:"(?:[^"]|"")*)?\z'
    if '"' not in text or pl.Series([text]).str.contains(standard).item():
        return text, separator

    def requoted(cell: re.Match[str]) -> str:
        if cell["open"]:
            return '"'
        after = cell["after"] or cell["bare"] or ""
        return '"' + (cell["line"] or cell["lines"] or "") + after.replace('"', '""') + '"'

    # A cell of several lines must end at its quote, or a stray quote would swallow whole rows.
    blanks = "" if separator == " " else " *+"
    cells = (
        rf'{blanks}"(?P<line>(?:[^"\n]++|"")*+)"(?P<after>[^{end}]*)',
        rf'{blanks}"(?P<lines>(?:[^"]++|"")*+)"{blanks}(?=[{end}])',
        rf'(?P<open>{blanks}"(?s:.*))',
        rf'(?P<bare>[^"{end}]*+"[^{end}]*)',
    )
    return re.sub(rf"(?<![^{end}])(?:{'|'.join(cells)})", requoted, text), separator
