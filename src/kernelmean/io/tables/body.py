"""Cleans the rows under a header of empty and ragged rows, repeated headers and footers.

Rows arrive in blocks of text, with the columns '0', '1', ..., 'line' and 'fields' (how many the
row had). Bare numbers are converted block by block, so a large file is never held as text.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import dropwhile

import polars as pl

from kernelmean.core.errors import EmptyInput, InputError, counted, warn
from kernelmean.data.table.cells import RawTable, as_text
from kernelmean.data.table.numbers import PADDING, parse_plain, plain_mark
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.layout import COMMENT, Layout, Row, is_value, is_word
from kernelmean.io.tables.source import Source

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
    """Loads the rows that `blocks` yields. In messages, `unit` is 'line' or, for a sheet, 'row'."""

    blocks: Callable[[], Iterator[pl.DataFrame]]
    layout: Layout
    options: ReadOptions
    label: str
    unit: str
    delimiter: str | None = None  # None for a sheet, whose numbers have a decimal point
    spelled: Collection[str] = ()  # a sheet's columns with text such as 1.234, of either mark
    _reported: bool = False

    def source(self) -> Source:
        titles = self.layout.titles
        margin = len(titles) - self.layout.needed
        return Source(self.label, titles, self._load, self.layout.named, margin)

    def _load(self, names: Mapping[int, str], text: set[str]) -> RawTable:
        """Read the columns, and then read again as text any that `_read` had to drop."""
        keys = [str(j) for j in names]
        convertible = [str(j) for j, name in names.items() if name not in text]
        table = self._read(keys, [key for key in convertible if key not in self.spelled])
        for note in () if self._reported else self.layout.notes + self._notes(table.lines):
            warn(note)
        self._reported = True
        if dropped := [key for key in keys if key not in table.columns]:
            table.columns |= self._read(dropped, []).columns
        columns = {j: table.columns[str(j)] for j in names}
        table.columns = {names[j]: c for j, c in columns.items() if not self._is_margin(j, c)}
        return table

    def _is_margin(self, j: int, column: pl.Series) -> bool:
        nameless = not self.layout.titles[j] and (self.layout.named or j >= self.layout.needed)
        return nameless and not column.count()

    def _read(self, keys: list[str], convertible: list[str]) -> RawTable:
        """Read columns in one pass, but drop any that starts as bare numbers and ends as text."""
        self._skipped: dict[str, list[pl.Series]] = defaultdict(list)
        self._padded = 0
        self._second_header: Row | None = None
        fixed_mark = self.delimiter is None and self.options.decimal != ","
        pieces: list[pl.DataFrame] = []
        marks: dict[str, str] = {}
        missing_words: set[str] = set()
        complete = {str(j) for j, title in enumerate(self.layout.titles) if title}
        for block in self._data():
            if not pieces:
                marks = {key: "." if fixed_mark else plain_mark(block[key]) for key in convertible}
            numbers, words = parse_plain(block, marks, self.options.missing)
            if pieces:
                keys = [key for key in keys if key in numbers or key not in marks]
            marks = {key: marks[key] for key in numbers}
            missing_words |= words
            columns = [numbers[key] if key in numbers else as_text(block[key]) for key in keys]
            pieces.append(block.select("line", "empty").hstack(columns))
            empty = block["empty"].sum()
            complete = {key for key in complete if block[key].null_count() <= empty}
        if not pieces:
            raise EmptyInput(f"{self.label} has a header but no rows. Check the export.")
        rows = pl.concat(piece[["line", "empty", *keys]] for piece in pieces)
        # Where every column has empty cells of its own, an empty row is a record too.
        records = self.layout.named and self.layout.needed > 1 and not complete
        if rows["empty"].any() and self.options.ragged != "pad" and not records:
            rows = self._without(rows, rows["empty"], "empty")
        return RawTable(
            self.label,
            {key: rows[key] for key in keys},
            rows["line"],
            self.unit,
            "text",
            semicolons=self.delimiter == ";",
            marks=set() if fixed_mark else set(marks.values()) - {""},
            missing_words=missing_words,
        )

    def _data(self) -> Iterator[pl.DataFrame]:
        """Yield the blocks of data. The latest is held back, because it may hold the footer."""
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
        """Drop comments and repeats of the header, and add a column that marks the empty rows."""
        titles, typed = self.layout.titles, self.layout.typed
        block, first = block.with_columns(first=_text(0)), pl.col("first")

        def rows_where(hint: pl.Expr, test: Callable[[], pl.Expr]) -> pl.Series:
            """Test whole rows only if the first column gives a reason to."""
            found = block.select(hint).to_series()
            return block.select(hint & test()).to_series() if found.any() else found

        def blank_from(start: int) -> pl.Expr:
            return pl.all_horizontal(True, *(_text(j) == "" for j in range(start, len(titles))))

        odd, remark = pl.col("fields") != len(titles), first.str.contains("^(# |// )")
        block = block.filter(~rows_where(first.str.starts_with("```"), lambda: odd | blank_from(1)))
        comment = rows_where(first.str.contains("^(#|//)"), lambda: odd | remark & blank_from(1))
        block = self._without(block, comment, "comment")
        if self.layout.named and (len(titles) > 1 or typed):
            same = (_text(j) == title for j, title in enumerate(titles))
            repeat = rows_where(first == titles[0], lambda: pl.all_horizontal(same))
            block = self._without(block, repeat, "header")
        empty = rows_where(first == "", lambda: blank_from(1) if len(titles) > 1 else odd)
        block = block.drop("first").with_columns(empty=empty)
        if typed and not self._second_header:
            # A second table starts under a gap, with a word above each column of numbers.
            under_gap = (block["line"].diff() > 1) | block["empty"].shift()
            rows = _rows(block[under_gap.arg_true().head(_GAPS_SEEN)])
            headers = (row for row in rows if all(is_word(row.cell(j)) for j in typed))
            self._second_header = next(headers, None)
        return block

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
        """Whether a row near the end is a total, or a remark that is unlike the first rows."""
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
        """Pad, skip or refuse the rows of another width, and yield the block unless it is empty."""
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
        if len(block := self._without(block, wrong, "ragged")):
            yield block

    def _without(self, block: pl.DataFrame, rows: pl.Series, reason: str) -> pl.DataFrame:
        if not rows.any():
            return block
        self._skipped[reason].append(block["line"].filter(rows))
        return block.filter(~rows)

    def _notes(self, kept: pl.Series | range) -> list[str]:
        notes = [
            f"Skipped rows of {self.label} {_SKIPPED[reason]}: {sum(map(len, lines)):,}, the first "
            f"at {self.unit} {lines[0][0]:,}."
            for reason, lines in self._skipped.items()
        ]
        if (second := self._second_header) and len(kept) and second.line <= kept[-1]:
            notes.append(
                f"{self.label}, {self.unit} {second.line:,}: {second.quoted} looks like the header "
                "of a second table. Its rows are read as data of the first; to leave them out, "
                "use --skip-footer."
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
    return pl.col(str(j)).str.strip_chars(PADDING).fill_null("")
