"""Defers the typing of a dataframe's columns until all the samples of a call are known."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from kernelmean.core.errors import InputError, warn
from kernelmean.data.table.declared import KINDS, NO_TYPES, Types
from kernelmean.data.table.frame import Column, Frame, Notation
from kernelmean.data.table.spellings import spelled_alike
from kernelmean.data.table.vectors import vector_text

if TYPE_CHECKING:
    import polars as pl

    from kernelmean.data.table.cells import RawTable


class Stored(NamedTuple):
    """A dataframe's column, and whether its type was declared by the user or is only text.

    A nested column keeps its `cells`, with None for missing, in case they are wanted as vectors.
    """

    column: Column
    storage: Literal["declared", "text", "nested"] = "declared"
    cells: Sequence[object] = ()


@dataclass(frozen=True, eq=False)
class _UntypedColumns(Mapping[str, Column]):
    """Knows the names at once, and types the columns when the first one is asked for."""

    label: str
    stored: Mapping[str, Stored]

    @cached_property
    def _typed(self) -> dict[str, Column]:
        return _typed_jointly([self], {}, NO_TYPES)[0]

    def __getitem__(self, name: str) -> Column:
        return self._typed[name]

    def __contains__(self, name: object) -> bool:
        return name in self.stored

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)


@dataclass(frozen=True, eq=False, repr=False)
class UntypedFrame(Frame):
    """A dataframe that waits for `typed_alike`. If it is read before that, it is typed alone."""

    columns: _UntypedColumns

    @classmethod
    def of(cls, label: str, stored: Mapping[str, Stored]) -> UntypedFrame:
        return cls(_UntypedColumns(label, stored))

    def __len__(self) -> int:
        return next((len(column.values) for column, *_ in self.columns.stored.values()), 0)

    def select(self, names: Iterable[str]) -> Frame:
        return self.of(self.columns.label, {name: self.columns.stored[name] for name in names})

    def with_vectors(self, names: Collection[str]) -> UntypedFrame:
        """Write the lists in any of these columns as vectors."""
        stored = dict(self.columns.stored)
        for name, (_, storage, cells) in self.columns.stored.items():
            if storage == "nested" and name in names:
                texts = (None if cell is None else vector_text(cell) for cell in cells)
                stored[name] = Stored(Column.of_text(texts))
        return self.of(self.columns.label, stored)


def typed_alike(
    frames: Mapping[str, Frame], categories: Collection[str] = (), *, types: Types = NO_TYPES
) -> dict[str, Frame]:
    """Give each column one type, and each level one spelling, in all the named frames.

    Frames that are typed already keep their types, and the others are read as those were. Text in
    the columns named in `categories` is never read as numbers or dates. Declared `types` apply to
    every frame. A column that cannot have one type keeps several, which `stack_frames` refuses.
    """
    untyped = {name: f.columns for name, f in frames.items() if isinstance(f, UntypedFrame)}
    tables = {
        name: _retyped(name, frame, types) for name, frame in frames.items() if name not in untyped
    }
    known = {t: c for table in tables.values() for t, c in table.items() if not c.missing.all()}
    known = dict.fromkeys(categories, Column.of_text([])) | known
    known = {title: column for title, column in known.items() if title not in types}
    tables |= zip(untyped, _typed_jointly(list(untyped.values()), known, types), strict=True)
    for title in known:
        owners = [own for own in tables.values() if title in own and own[title].levels]
        if len({own[title].levels for own in owners}) > 1:
            alike = spelled_alike(title, [own[title] for own in owners])
            for own, column in zip(owners, alike, strict=True):
                own[title] = column
    return {name: Frame(tables[name]) for name in frames}


def reconciled(frames: Mapping[str, Frame]) -> dict[str, Frame]:
    """Type again, jointly, the columns whose kind differs between frames that were typed apart.

    A file may hold dates where a dataframe holds day numbers, for example. A column is left as it
    is if it still cannot have one kind.
    """
    tables = {name: dict(frame.columns) for name, frame in frames.items()}
    for title in dict.fromkeys(title for table in tables.values() for title in table):
        owners = {name: table[title] for name, table in tables.items() if title in table}
        kinds = {column.kind for column in owners.values() if not column.missing.all()}
        if len(kinds) < 2 or any(column.misfit for column in owners.values()):
            continue
        apart = [_UntypedColumns(name, {title: Stored(c, "text")}) for name, c in owners.items()]
        joint = [table[title] for table in _typed_jointly(apart, {}, NO_TYPES)]
        if not any(column.misfit for column in joint):
            for name, column in zip(owners, joint, strict=True):
                tables[name][title] = column
    return {name: Frame(table) for name, table in tables.items()}


def _retyped(name: str, frame: Frame, types: Types) -> dict[str, Column]:
    """The columns of a typed frame, converted where they are not of their declared type."""
    others = {
        title: Stored(replace(column.written or column, stored=column.stored), "text")
        for title, column in frame.columns.items()
        if title in types and column.kind != KINDS[types[title]]
    }
    return dict(frame.columns) | _typed_jointly([_UntypedColumns(name, others)], {}, types)[0]


def _typed_jointly(
    tables: list[_UntypedColumns], known: Mapping[str, Column], types: Types
) -> list[dict[str, Column]]:
    """Apply the policy to the columns that hold text, or differ in type between the tables."""
    kinds: dict[str, set[str]] = {}
    for table in tables:
        for title, (column, storage, _) in table.stored.items():
            if storage == "nested":
                raise InputError(
                    f"Column {title!r} of {table.label} holds lists or records. "
                    "Give it the type 'vector', spread it over columns, or leave it out."
                )
            kinds.setdefault(title, set()).add(column.kind)
    typed = [{title: column for title, (column, *_) in t.stored.items()} for t in tables]
    unsettled = {title for title, own in kinds.items() if own not in ({"number"}, {"date"})}
    unsettled |= {title for title in types if kinds.get(title) not in (None, {types[title]})}
    if not unsettled:
        return typed
    from kernelmean.data.table.policy import type_like, type_tables  # these load Polars

    raw = [_raw(table, unsettled - known.keys()) for table in tables]
    new = type_tables(raw, Notation(), types=types)
    for table, own, columns in zip(tables, typed, new, strict=True):
        texts = {title for title in known.keys() & own if own[title].kind == "category"}
        for title, column in (columns | type_like(known, _raw(table, texts))).items():
            rewritten = own[title].kind == "category" and own[title].levels != column.levels
            stored = None if column.missing.all() else own[title].stored
            own[title] = replace(column, written=own[title] if rewritten else None, stored=stored)
    for title in sorted(unsettled):
        _warn_of_padding(title, [own[title] for own in typed if title in own])
    return typed


def _warn_of_padding(title: str, columns: list[Column]) -> None:
    """Spaces around a cell mean nothing in a file, but a dataframe's user may not expect that."""
    levels = {level for c in columns if c.kind == "category" for level in (c.written or c).levels}
    if len({level.strip() for level in levels}) < len(levels):
        warn(f"In column {title!r}, levels that differ only in spaces around them are read as one.")


def _raw(table: _UntypedColumns, titles: set[str]) -> RawTable:
    from kernelmean.data.table.cells import RawTable

    columns, rows, marks = {}, 0, set()
    for title, (column, storage, _) in table.stored.items():
        rows, first = len(column.values), column.values[:500]
        if title in titles:
            columns[title] = to_series(column, as_text=storage == "text")
        if column.kind == "number" and np.any(first > np.floor(first)):
            marks.add(".")  # as the same numbers would show in a file
    return RawTable(table.label, columns, range(rows), "position", "dataframe", marks=marks)


def to_series(column: Column, *, as_text: bool = False) -> pl.Series:
    """Convert a column to floats, datetimes, or an enum or text, with null for missing."""
    import polars as pl

    if column.kind == "category":
        levels = [level.encode(errors="backslashreplace").decode() for level in column.levels]
        dtype = pl.String if as_text else pl.Enum(levels)
        return pl.Series([*levels, None], dtype=dtype).gather(column.values)
    values = pl.Series(column.values, nan_to_null=True)
    if column.kind == "date":
        return (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return values
