"""Tables as typed NumPy columns, whichever library or file they came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal, overload

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock, map_columns
from kernelmean.data.scaling import robust_scale, robust_scales

Kind = Literal["number", "category", "date"]
Storage = Literal["numbers", "dates", "booleans", "text"]
Cell = float | str | datetime | None

EXACT_INTEGERS = 2**53  # a float holds every integer below this


@dataclass(frozen=True)
class Notation:
    """How a column's text is read: as the user said, or as was found when it was typed.

    Attributes:
        decimal: The decimal mark.
        date_order: 'dmy', 'mdy' or 'ymd'.
        missing: The words for a missing value.
        percent: The value of 1%, which is 0.01 or 1.
        clock: Whether the numbers are seconds that are written as times, such as 14:05:30.
    """

    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] | None = None
    percent: float | None = None
    clock: bool = False


@dataclass(frozen=True, eq=False)
class Column:
    """One typed column.

    Numbers are float64 and dates are float64 seconds since 1970, with NaN for missing.
    Categories are int32 positions in the sorted `levels`, with -1 for missing. The `notation`
    lets a later table be read in the same way. If typing changed a dataframe's text, `written`
    holds that text, for kernels that read single rows. A column that is known to be `measured`,
    such as a gene's, is never taken for ids, row numbers or dates. `guessed` quotes a cell such as
    1.234, with its place, if only convention says that its point is a decimal mark.

    The last three fields describe one table's source, and are None in a pooled column. `stored` is
    how the source held the cells; it is None if there are none, or the source has no types, like a
    CSV file. `unit` is the currency or unit written with most of them. `misfit` quotes a cell, with
    its place, that kept the column from having the kind that it has in another table.
    """

    kind: Kind
    values: Array
    levels: tuple[str, ...] = ()
    notation: Notation = Notation()
    written: Column | None = None
    measured: bool = False
    guessed: str | None = None
    stored: Storage | None = None
    unit: str | None = None
    misfit: str | None = None

    @classmethod
    def of_text(cls, cells: Iterable[str | None]) -> Column:
        """A category column from its cells, in which None is missing."""
        cells = list(cells)
        levels = sorted({cell for cell in cells if cell is not None})
        code: dict[str | None, int] = {level: i for i, level in enumerate(levels)}
        code[None] = -1
        return cls("category", np.fromiter(map(code.get, cells), np.int32), tuple(levels))

    @property
    def missing(self) -> Array:
        return self.values < 0 if self.kind == "category" else np.isnan(self.values)

    @cached_property
    def centre_and_scale(self) -> tuple[float, float]:
        """The median and robust scale of a number or date column, computed on first use."""
        return robust_scale(self.values)

    def take(self, rows: slice | Array) -> Column:
        written = self.written and self.written.take(rows)
        taken = object.__new__(Column)  # `replace` is several times slower, and tables can be wide
        vars(taken).update(vars(self), values=self.values[rows], written=written)
        vars(taken).pop("centre_and_scale", None)
        return taken

    def renamed(self, names: Iterable[str | None]) -> Column:
        """Give each level a new name. Levels with one name merge, and None makes one missing."""
        coded = Column.of_text([*names, None])
        return replace(self, values=coded.values[self.values], levels=coded.levels)

    def texts(self, missing: str | None = None) -> Array:
        """A category column's cells, as an array of objects."""
        return np.array([*self.levels, missing], dtype=object)[self.values]

    def cell(self, row: int) -> Cell:
        """One value as a Python float, string or datetime; None if it is missing."""
        value = self.values[row]
        if self.kind == "category":
            return self.levels[value] if value >= 0 else None
        if np.isnan(value):
            return None
        return (
            np.datetime64(round(value * 1e6), "us").item() if self.kind == "date" else float(value)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """Named columns of one length. Index it with a name, a row, or a slice or array of rows."""

    columns: Mapping[str, Column]

    def __len__(self) -> int:
        return next((len(column.values) for column in self.columns.values()), 0)

    @overload
    def __getitem__(self, key: str) -> Column: ...
    @overload
    def __getitem__(self, key: int) -> dict[str, Cell]: ...
    @overload
    def __getitem__(self, key: slice | Array) -> Frame: ...
    def __getitem__(self, key: str | int | slice | Array) -> Column | dict[str, Cell] | Frame:
        if isinstance(key, str):
            return self.columns[key]
        if isinstance(key, int | np.integer):
            return {name: (c.written or c).cell(int(key)) for name, c in self.columns.items()}
        return Frame({name: column.take(key) for name, column in self.columns.items()})

    def __repr__(self) -> str:
        return f"Frame({len(self):,} rows; columns {listing(self.columns)})"

    @classmethod
    def of_matrix(cls, matrix: Array, names: Iterable[str] | None = None) -> Frame:
        """The columns of a 1-D or 2-D array, by default named '0', '1', ..."""
        matrix = np.asarray(matrix, dtype=float).reshape(len(matrix), -1)
        each = zip(names or map(str, range(matrix.shape[1])), matrix.T, strict=True)
        return cls({name: Column("number", values) for name, values in each})

    def select(self, names: Iterable[str]) -> Frame:
        return Frame({name: self.columns[name] for name in names})

    def share_summaries(self, other: Frame) -> None:
        """Give a frame of the same rows in another order these medians and scales, to save time."""
        for name, column in self.columns.items():
            if "centre_and_scale" in vars(column) and name in other.columns:
                vars(other[name])["centre_and_scale"] = column.centre_and_scale

    @cached_property
    def numeric(self) -> list[str]:
        """The names of the number and date columns, in order."""
        return sorted(name for name, column in self.columns.items() if column.kind != "category")

    def block(self, names: Sequence[str], rows: slice | Array = slice(None)) -> Array:
        """A new matrix with a row for each of these columns, which holds its values in `rows`."""
        return np.array([self.columns[name].values[rows] for name in names], dtype=float)

    def sorted_block(self, names: Sequence[str], rows: slice | Array = slice(None)) -> SortedBlock:
        block = self.block(names, rows)
        block.sort(axis=1)
        return SortedBlock(block)

    def scales(self, names: Sequence[str], block: SortedBlock | None = None) -> tuple[Array, Array]:
        """The `centre_and_scale` of these columns. A caller that has their `block` saves a sort."""

        def compute(names: Sequence[str]) -> Iterable[list[float]]:
            own = self.sorted_block(names) if block is None else block
            return np.hstack(robust_scales(own)).tolist()

        if not all("centre_and_scale" in vars(self.columns[name]) for name in names):
            found = map_columns(compute, names, len(self)) if block is None else compute(names)
            for name, own in zip(names, found, strict=True):
                vars(self.columns[name])["centre_and_scale"] = tuple(own)
        both = np.reshape([self.columns[name].centre_and_scale for name in names], (-1, 2))
        return both[:, :1], both[:, 1:]

    def matrix(self) -> Array:
        """The number and date columns in order of name, with NaN for missing."""
        matrix = np.empty((len(self), len(self.numeric)))
        for j, name in enumerate(self.numeric):
            matrix[:, j] = self.columns[name].values
        return matrix


def distinct_titles(titles: Iterable[object], name: str, remedy: str = "Rename them.") -> list[str]:
    """The names of the columns of the table `name`, as text. No name may occur twice."""
    counts = Counter(map(str, titles))
    if repeated := [title for title, count in counts.items() if count > 1]:
        raise InputError(f"{name} has several columns named {listing(repeated)}. {remedy}")
    return list(counts)


def shared_columns(frames: Mapping[str, Frame]) -> list[str]:
    """The columns that all the named frames have, with a warning that names the others."""
    first = next(iter(frames.values()))
    shared = [n for n in first.columns if all(n in frame.columns for frame in frames.values())]
    if not shared:
        found = "; ".join(f"{name} has {listing(f.columns)}" for name, f in frames.items())
        raise InputError(f"The tables share no column: {found}. Columns are matched by name.")
    for name, frame in frames.items():
        if own := sorted(set(frame.columns).difference(shared)):
            warn(f"Left out {listing(own)}: found only in {name}.")
    return shared


def stack_frames(frames: Mapping[str, Frame]) -> Frame:
    """Concatenate frames from `typed_alike`, matching columns by name and categories by level."""
    return Frame(
        {
            column: _stack(column, {name: frame[column] for name, frame in frames.items()})
            for column in shared_columns(frames)
        }
    )


def _stack(title: str, parts: Mapping[str, Column]) -> Column:
    kinds = {name: part.kind for name, part in parts.items() if not part.missing.all()}
    if len(set(kinds.values())) > 1:
        found = " but ".join(f"a {kind} in {name}" for name, kind in kinds.items())
        cell = next((f": see {part.misfit}" for part in parts.values() if part.misfit), "")
        raise InputError(f"Column {title!r} is {found}{cell}. Give it one type, or leave it out.")
    model = parts[next(iter(kinds))] if kinds else Column("number", np.empty(0))
    texts, written = [part.written or part for part in parts.values()], None
    if any(p.written for p in parts.values()) and all(text.kind == "category" for text in texts):
        written = _stack_categories(texts, Notation())
    if model.kind == "category":
        return replace(_stack_categories(list(parts.values()), model.notation), written=written)
    values = [
        p.values if p.kind == model.kind else np.full(len(p.values), np.nan) for p in parts.values()
    ]
    measured = any(part.measured for part in parts.values())
    guessed = next((part.guessed for part in parts.values() if part.guessed), None)
    pooled = np.concatenate(values)
    return Column(model.kind, pooled, (), model.notation, written, measured, guessed)


def _stack_categories(parts: Sequence[Column], notation: Notation) -> Column:
    levels = sorted({level for part in parts for level in part.levels})
    code = {level: i for i, level in enumerate(levels)}
    values = []
    for part in parts:
        recode = np.array([*(code[level] for level in part.levels), -1], np.int32)
        values.append(recode[part.values if part.kind == "category" else [-1] * len(part.values)])
    return Column("category", np.concatenate(values), tuple(levels), notation)
