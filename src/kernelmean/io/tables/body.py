"""The rows under a header: empty and ragged rows, repeated headers and footers.

Rows come in blocks of text, with the columns '0', '1', ..., 'line' and 'fields'. Bare numbers
are converted block by block, so that a large file is never held as text.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import dropwhile

import polars as pl

from kernelmean.core.errors import InputError, counted
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.layout import COMMENT, Layout, Row, is_value, is_word
from kernelmean.io.tables.numbers import parse_plain, plain_mark
from kernelmean.io.tables.source import PADDING, Cells, Source, trim

_FOOTER_ROWS, _GAPS_SEEN = 30, 20
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|somme|gesamt|average|mean|合计|合計)"
    r"( ?[:(].*)?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"[*©(]|.*: |(\S+ ){3}|\d+ (rows|records)|(source|notes?|end)\b", re.IGNORECASE
)
_SKIPPED = {
    "comment": "that start as a comment does",
    "header": "that repeat the header",
    "ragged": "of another width",
    "empty": "with nothing in them (--ragged pad keeps them as missing values)",
}


@dataclass(eq=False)
class Body:
    """Loads the rows that `blocks` yields. `mark` is the decimal mark, if the format fixes it."""

    blocks: Callable[[], Iterator[pl.DataFrame]]
    layout: Layout
    options: ReadOptions
    label: str
    unit: str
    mark: str | None = None

    def source(self, delimiter: str | None = None) -> Source:
        titles, named = self.layout.titles, self.layout.named
        margin = len(titles) - self.layout.needed
        return Source(self.label, titles, self._load, named, margin, self.unit, False, delimiter)

    def _load(self, wanted: Mapping[int, bool]) -> Cells:
        names = [str(j) for j in wanted]
        cells = self._pass(names, [str(j) for j, text in wanted.items() if not text])
        if spoiled := [name for name in names if int(name) not in cells.columns]:
            cells.columns |= self._pass(spoiled, []).columns
        for j in wanted:
            if self._is_margin(j, cells.columns[j]):
                del cells.columns[j]
        return cells

    def _is_margin(self, j: int, column: pl.Series) -> bool:
        nameless = not self.layout.titles[j] and (self.layout.named or j >= self.layout.needed)
        return nameless and column.null_count() == len(column)

    def _pass(self, names: list[str], free: list[str]) -> Cells:
        """These columns, less any of the `free` that begin as bare numbers and end otherwise."""
        self._skipped: Counter[str] = Counter()
        self._first: dict[str, int] = {}
        self._padded = 0
        self._second: Row | None = None
        pieces: list[pl.DataFrame] = []
        marks: dict[str, str] = {}
        cells = Cells({}, range(0))
        complete = {str(j) for j, title in enumerate(self.layout.titles) if title}
        for block in self._data():
            if not pieces:
                marks = {name: self.mark or plain_mark(block[name]) for name in free}
            numbers = parse_plain(block, marks, self.options.missing, cells)
            if pieces:
                names = [name for name in names if name in numbers or name not in marks]
            marks = {name: marks[name] for name in numbers}
            text = [name for name in names if name not in numbers]
            piece = block.select("line", "empty", trim(pl.col(text)))
            pieces.append(piece.hstack(list(numbers.values())))
            empty = block["empty"].sum()
            complete = {name for name in complete if block[name].null_count() <= empty}
        if not pieces:
            raise InputError(f"{self.label} has a header but no rows. Check the export.")
        table = pl.concat(piece[["line", "empty", *names]] for piece in pieces)
        # Where each of several columns has gaps of its own, a row of gaps is a record too.
        records = self.layout.named and self.layout.needed > 1 and not complete
        if table["empty"].any() and self.options.ragged != "pad" and not records:
            self._skip("empty", table["line"].filter(table["empty"]))
            table = table.filter(~pl.col("empty"))
        cells.columns, cells.lines = {int(name): table[name] for name in names}, table["line"]
        cells.marks = {mark for mark in marks.values() if mark and not self.mark}
        cells.notes = self.layout.notes + self._notes(table["line"][-1] if len(table) else 0)
        return cells

    def _data(self) -> Iterator[pl.DataFrame]:
        """The blocks without what is not data. One is held back, as the footer may be in it."""
        reserve = _FOOTER_ROWS + (self.options.skip_footer or 0)
        held = None
        for block in map(self._marked, self.blocks()):
            if held is not None and (~block["empty"]).sum() >= reserve:
                yield from self._regular(held)
                held = None
            held = block if held is None else pl.concat([held, block])
        if held is not None:
            yield from self._regular(self._without_footer(held))

    def _marked(self, block: pl.DataFrame) -> pl.DataFrame:
        """Drop comments and repeats of the header, and mark the empty rows."""
        titles, first = self.layout.titles, block["0"].str.strip_chars(PADDING).fill_null("")
        odd = block["fields"] != len(titles)
        comment = first.str.contains("^(#|//|```)")
        if comment.any():
            lone = pl.all_horizontal(True, *(_blank(j) for j in range(1, len(titles))))
            remark = first.str.contains("^(# |// |```)") & block.select(lone).to_series()
            comment &= odd | remark
            self._skip("comment", block["line"].filter(comment & ~first.str.starts_with("```")))
        repeat = (first == titles[0]) & self.layout.named
        if repeat.any():
            same = (_text(j).fill_null("") == title for j, title in enumerate(titles))
            repeat = block.select(pl.all_horizontal(same)).to_series()
            repeat &= len(titles) > 1 or bool(self.layout.typed)
            self._skip("header", block["line"].filter(repeat))
        empty = first == ""
        if len(titles) == 1:
            empty = block["fields"] == 0
        elif empty.any():
            blank = pl.all_horizontal(_blank(j) for j in range(len(titles)))
            empty = block.select(blank).to_series()
        block = block.with_columns(empty=empty)
        block = block.filter(~(comment | repeat)) if (comment | repeat).any() else block
        self._second = self._second or self._second_header(block)
        return block

    def _second_header(self, block: pl.DataFrame) -> Row | None:
        """A row under a gap with a word above each column of numbers, as a new table starts."""
        typed = self.layout.typed
        under_gap = (block["line"].diff() > 1) | block["empty"].shift()
        rows = _rows(block[under_gap.arg_true().head(_GAPS_SEEN)]) if typed else []
        return next((row for row in rows if all(is_word(row.cell(j)) for j in typed)), None)

    def _without_footer(self, block: pl.DataFrame) -> pl.DataFrame:
        filled = (~block["empty"]).arg_true()
        count = self.options.skip_footer
        if count is None:
            self._refuse_footer(block[filled.tail(_FOOTER_ROWS + 1)])
        elif count >= max(len(filled), 1):
            raise InputError(f"--skip-footer {count} leaves no rows of {self.label}.")
        return block.head(filled[-1 - (count or 0)] + 1 if len(filled) else 0)

    def _refuse_footer(self, tail: pl.DataFrame) -> None:
        rows = _rows(tail)
        count = 0
        while count < len(rows) - 1 and self._is_footer(rows[-1 - count], rows[-2 - count]):
            count += 1
        if count:
            raise InputError(
                f"{self.label}, {self.unit} {rows[-count].line:,}: {rows[-count].quoted} looks "
                f"like a footer or a total. Pass --skip-footer {count} to leave out the last "
                f"{counted(count, 'row')}, or --skip-footer 0 if all rows are data."
            )

    def _is_footer(self, row: Row, above: Row) -> bool:
        layout = self.layout
        filled = [(j, cell) for j, cell in enumerate(row.cells) if cell]
        if not filled or COMMENT.match(filled[0][1]):
            return False
        j, cell = filled[0]
        earlier = [other for other in layout.body if other.line < row.line]
        if _TOTAL.fullmatch(cell) and any(is_value(other) for _, other in filled):
            return all(other.cell(j) != cell for other in earlier)
        if layout.needed == 1:
            return bool(layout.typed and _REMARK.match(cell))
        if len(filled) > 1:
            short = len(row.cells) < layout.needed and self.options.ragged is None
            return short and is_word(cell) and (j in layout.typed or cell.endswith(":"))
        remark = j in layout.typed or len(row.cells) == 1 or row.line > above.line + 1
        lone = [sum(map(bool, other.cells)) == 1 for other in reversed(earlier)]
        rare = sum(dropwhile(bool, lone)) <= len(earlier) / 10
        return j == 0 and is_word(cell) and rare and bool(remark or _REMARK.match(cell))

    def _regular(self, block: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The block, once its rows of another width are dealt with, if any rows are left."""
        fields, how = block["fields"], self.options.ragged
        short = (fields < self.layout.needed) & ~block["empty"]
        wrong = fields > len(self.layout.titles)
        if how == "pad":
            self._padded += int(short.sum())
        else:
            wrong |= short
        if wrong.any() and how != "skip":
            line, found = block.filter(wrong).select("line", "fields").row(0)
            remedy = "quote any cell that holds the delimiter"
            if found < self.layout.needed:
                remedy = "pass --ragged pad to fill short rows with missing values"
            raise InputError(
                f"{self.label}, line {line:,}: {counted(found, 'field')}, where the table has "
                f"{self.layout.needed:,}. Mend the row, or {remedy}, or pass --ragged skip to "
                "leave such rows out. If all rows are so, check --delimiter and --header."
            )
        if wrong.any():
            self._skip("ragged", block["line"].filter(wrong))
            block = block.filter(~wrong)
        if len(block):
            yield block

    def _skip(self, reason: str, lines: pl.Series) -> None:
        if len(lines):
            self._skipped[reason] += len(lines)
            self._first.setdefault(reason, lines[0])

    def _notes(self, last: int) -> list[str]:
        notes = [
            f"Skipped rows of {self.label} {_SKIPPED[reason]}: {count:,}, the first at "
            f"{self.unit} {self._first[reason]:,}."
            for reason, count in self._skipped.items()
        ]
        if self._second and self._second.line <= last:
            notes.append(
                f"{self.label}, {self.unit} {self._second.line:,}: {self._second.quoted} looks "
                "like the header of a second table. Its rows are read as data of the first; "
                "to leave them out, use --skip-footer."
            )
        if self._padded:
            notes.append(f"Padded {counted(self._padded, 'short row')} of {self.label}.")
        return notes


def _rows(block: pl.DataFrame) -> list[Row]:
    return [
        Row(line, line, [(cell or "").strip(PADDING) for cell in cells[:fields]])
        for *cells, line, fields, _ in block.iter_rows()
    ]


def _text(j: int) -> pl.Expr:
    return pl.col(str(j)).str.strip_chars(PADDING)


def _blank(j: int) -> pl.Expr:
    return _text(j).fill_null("") == ""
