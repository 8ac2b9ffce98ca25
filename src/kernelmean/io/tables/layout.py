"""Finds where a table starts in a text file or a sheet, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from kernelmean.core.errors import EmptyInput, InputError, counted
from kernelmean.data.missing import is_missing_word
from kernelmean.data.table.dates import looks_like_date
from kernelmean.data.table.numbers import looks_like_number
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.names import key

HEAD_ROWS = 200
COMMENT = re.compile(r"\s*(#(?![\w/]+[!?]?$)|//|%\s|```)")
_RULE = re.compile(r"[-–—=:+ ]{2,}")
_SEEN_COLUMNS = 200


class Row(NamedTuple):
    """The first and last line of a record, and its cells."""

    line: int
    last: int
    cells: list[str]

    def cell(self, j: int) -> str:
        return self.cells[j] if j < len(self.cells) else ""

    @property
    def extent(self) -> int:
        """The width without the empty cells at the end."""
        return next((j for j in range(len(self.cells), 0, -1) if self.cells[j - 1]), 0)

    @property
    def quoted(self) -> str:
        return repr(", ".join(filter(None, self.cells[:20]))[:60])


@dataclass(eq=False)
class Layout:
    """The shape of a table.

    Attributes:
        titles: One for each field of a row; empty strings where there is no name.
        named: Whether there is a header.
        start: The number of lines before the data.
        needed: The number of fields that a row must have. Any further ones are empty.
        typed: The columns that hold mostly numbers or dates.
        body: The first rows of data.
        notes: Warnings about what was skipped or guessed.
    """

    titles: list[str]
    named: bool
    start: int
    needed: int
    typed: list[int]
    body: list[Row]
    notes: list[str] = field(default_factory=list)


def is_value(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell)


def is_word(cell: str) -> bool:
    return bool(cell) and not is_missing_word(cell) and not is_value(cell)


def find_layout(
    head: Sequence[Row], options: ReadOptions, asked: Collection[str], label: str, unit: str
) -> Layout:
    """Tell titles, header and data apart. `asked` are names that the user expects to be there."""
    rows = [row for row in head if row.extent]
    if not rows:
        raise EmptyInput(f"{label} is empty. Check the export that made it.")
    shape = _Shape(rows, options.missing or ())
    notes = []
    if options.header:
        first, named = 0, True
        if rows[0].line != options.header:
            raise InputError(f"{label}, {unit} {options.header} is empty. Check --header.")
    else:
        first = shape.first_row(headed=options.header is None)
        if first and not all(row.cell(0).startswith("```") for row in rows[:first]):
            notes.append(
                f"Skipped {counted(first, unit)} above the table in {label}, from "
                f"{rows[0].quoted}. If that is wrong, name the header's {unit} with --header."
            )
        named, sure = shape.is_header(first) if options.header is None else (False, True)
        found = {*map(key, asked)}.intersection(map(key, rows[first].cells))
        if options.header is None and found == {*map(key, asked)} and any(map(is_word, found)):
            named = True  # it holds every name that was asked for, though some may be numbers
        if named and not sure and not found:
            notes.append(
                f"Took {unit} {rows[first].line} of {label} ({rows[first].quoted}) for the column "
                f"names. If it is data, pass --no-header; if a title, name the right {unit} with "
                "--header."
            )
        elif not named and options.header is None:
            if first:
                _refuse_narrow_header(rows[first - 1], rows[first], label)
            notes.append(
                f"{label} seems to have no header, so {unit} {rows[first].line} is data. "
                f"If it holds the column names, pass --header {rows[first].line}."
            )
    top, body = rows[first], rows[first + named :]
    if not named:
        width = _usual_width(body)
        needed = min(width, max(row.extent for row in body))
        return Layout([""] * width, False, top.line - 1, needed, shape.typed, body, notes)
    layout = Layout(list(top.cells), True, top.last, top.extent, shape.typed, body, notes)
    layout.titles[0] = re.sub(r"^#\s+(?=\w)(?!of )", "", layout.titles[0])
    if body and shape.holds_units(body[0]):
        notes.append(f"Skipped {unit} {body[0].line} of {label} ({body[0].quoted}): not data.")
        layout.start, layout.body = body[0].last, body[1:]
    if _has_row_names(top, layout.body):
        notes.append(f"The header of {label} is one name short: the first field names the rows.")
        layout.titles.insert(0, "")
        layout.needed += 1
    return layout


def _refuse_narrow_header(above: Row, data: Row, label: str) -> None:
    """Refuse names directly above wider rows, since decimal commas may have split the cells."""
    names = len(above.cells) > 1 and all(map(is_word, above.cells))
    if names and data.line == above.last + 1 and not COMMENT.match(above.cells[0]):
        raise InputError(
            f"{label}, line {above.line} has {len(above.cells):,} names, but the rows have "
            f"{len(data.cells):,} fields. Quote any cell that holds the delimiter, such as a "
            "number with a decimal comma. If that line is a title, pass --no-header."
        )


def _usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """Whether the header is one name short, as when R writes row names."""
    width = len(header.cells) + 1
    return (
        len(body) > 2
        and all(len(row.cells) == width for row in body)
        and any(row.extent == width for row in body)
        and len({row.cells[0] for row in body}) == len(body)
        and all(row.cells[0].isdigit() or is_word(row.cells[0]) for row in body)
    )


class _Shape:
    """Judges the first rows against the later ones.

    The later rows give the table's `width`, the columns that are `used`, and those that are
    `typed`, which hold more numbers or dates than words.
    """

    def __init__(self, rows: list[Row], missing: Collection[str]) -> None:
        self.rows, self.missing = rows, missing
        later = rows[len(rows) // 3 :][-60:] if len(rows) > 2 else rows[-1:]
        self.width = _usual_width(later)
        self.used, self.typed = [], []
        for j in range(min(self.width, _SEEN_COLUMNS)):
            cells = [row.cell(j) for row in later]
            if any(cells):
                self.used.append(j)
            if sum(map(is_value, cells)) > sum(map(self._is_word, cells)):
                self.typed.append(j)

    def _is_word(self, cell: str) -> bool:
        return cell not in self.missing and is_word(cell)

    def _words(self, row: Row) -> int:
        return sum(self._is_word(row.cell(j)) for j in self.typed)

    def _values(self, row: Row) -> int:
        return sum(is_value(row.cell(j)) for j in self.typed)

    def _filled(self, row: Row) -> int:
        """The number of cells that are filled, counting a blank above a column of row names."""
        corner = 0 in self.used and not row.cell(0) and bool(row.cell(1))
        return corner + sum(bool(row.cell(j)) for j in self.used)

    def _is_data(self, row: Row) -> bool:
        return len(row.cells) == self.width and self._values(row) > 0 and not self._words(row)

    def _is_names(self, row: Row) -> bool:
        return self._words(row) > 0 and not self._values(row)

    def first_row(self, headed: bool) -> int:
        """The position of the header, or of the first row of data if there is none."""
        rows = self.rows
        full = [i for i, row in enumerate(rows) if 2 * self._filled(row) > len(self.used)] or [0]
        data = next((i for i, row in enumerate(rows) if self._is_data(row)), len(rows))
        names = next((i for i in full[:10] if headed and self._is_names(rows[i])), None)
        if names is not None and (names < data or self._after_gap(names)):
            first = names
        else:
            first = min(data, full[0])
        for i in (i for i in full if i > first):
            if not self._is_title(first, i):
                break
            first = i
        return first

    def _after_gap(self, i: int) -> bool:
        return i > 0 and self.rows[i].line > self.rows[i - 1].last + 1

    def _is_title(self, upper: int, lower: int) -> bool:
        """Whether a row that is wide enough for a header is only a title above the real one."""
        above, below = self.rows[upper], self.rows[lower]
        if self._is_data(above) or (self.typed and not self._is_names(below)):
            return False
        if COMMENT.match(above.cell(0)) or len(above.cells) < min(self.width, below.extent) - 1:
            return True
        if len(self.used) == 1:
            if self.typed:  # a word such as BDL recurs among the numbers, and a name does not
                return self._after_gap(lower) or sum(r.cells == below.cells for r in self.rows) < 3
            return self._after_gap(lower) and " " in above.cell(0)
        return self._filled(below) > self._filled(above) and not self.holds_units(below)

    def holds_units(self, row: Row) -> bool:
        """Whether a row is a rule, or has words such as kg above the numbers and nowhere else."""
        if len(self.used) > 1 and _RULE.fullmatch("".join(row.cells)):
            return True
        text = [row.cell(j) for j in self.used if j not in self.typed]
        blank = all(not is_word(cell) or cell[0] in "([" for cell in text)
        return self._is_names(row) and len(self.used) > 1 and blank

    def is_header(self, i: int) -> tuple[bool, bool]:
        """Whether row i holds names, and whether that is beyond doubt."""
        top, body = self.rows[i], self.rows[i + 1 :]
        words, values = self._words(top), self._values(top)
        if not body or words >= max(values, 1):
            return not all(is_value(cell) for cell in top.cells if cell), True
        if values:
            labelled = self._is_word(top.cell(self.typed[0]))
            distinct = len(set(top.cells)) == len(top.cells)
            return (labelled and distinct) or self._counts_columns(top, body), False
        others = [row for row in body if row.cells != top.cells or len(self.used) == 1]
        # In a column of few levels, a value recurs further down, but a name does not.
        columns = {j: [row.cell(j) for row in others if row.cell(j)] for j in self.used}
        recurs = sum(top.cell(j) in cells for j, cells in columns.items())
        repetitive = sum(len(set(cells)) < 0.8 * len(cells) for cells in columns.values())
        # In one column, a title looks like a name, and the name under it like a rare value.
        lone = len(columns) == 1 and " " in top.cell(self.used[0])
        titled = lone and all(cells.count(cells[0]) == 1 for cells in columns.values() if cells)
        sure = repetitive > 0 and not recurs and not titled
        return 2 * recurs <= repetitive or not repetitive, sure

    def _counts_columns(self, top: Row, body: Sequence[Row]) -> bool:
        """Whether the numbers in a row are names, as 0, 1, 2 or years or wavelengths are."""
        named = [j for j in self.typed if is_value(top.cell(j))]
        try:
            names = [float(top.cell(j)) for j in named]
        except ValueError:
            return all(looks_like_date(top.cell(j)) for j in named) and not any(
                looks_like_date(row.cell(j)) for row in body for j in named
            )
        steps = {round(b - a, 6) for a, b in pairwise(names)}
        columns = [[row.cell(j) for row in body] for j in named]
        whole = all(top.cell(j).isdigit() for j in named)
        fractions = all(sum(map(str.isdigit, cells)) < len(cells) / 10 for cells in columns)
        if steps <= {1} and names[0] in (0, 1) and whole:
            return len(names) > 4 or (fractions and (names[0] == 0 or len(names) > 1))
        years = whole and all(1800 <= name <= 2100 for name in names)
        ordered = min(steps, default=0) > 0 or max(steps, default=0) < 0
        if not ordered or not (years or len(names) > 7 or (len(steps) == 1 and len(names) > 2)):
            return False
        return (whole and fractions) or all(map(_stands_apart, names, columns))


def _stands_apart(name: float, cells: Sequence[str]) -> bool:
    numbers = [float(cell) for cell in cells if re.fullmatch(r"-?[0-9]+\.?[0-9]*", cell)]
    low, high = min(numbers, default=name), max(numbers, default=name)
    return not low - (high - low) / 2 <= name <= high + (high - low) / 2
