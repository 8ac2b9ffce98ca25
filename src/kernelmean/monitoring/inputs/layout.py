"""What a monitor watches. It is decided from the first batches, and applied to all of them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Data
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.declared import KINDS
from kernelmean.data.table.frame import Column, Frame
from kernelmean.data.table.identifiers import reason_to_leave_out
from kernelmean.data.table.spellings import FEW_LEVELS, spelled_like
from kernelmean.io.contents import Wanted
from kernelmean.io.options import ReadOptions
from kernelmean.monitoring.inputs.batches import Batch, is_single, read_batch
from kernelmean.monitoring.summaries.pairs import Names
from kernelmean.monitoring.summaries.summary import Role

_ROLES: dict[str, Role] = {"ids": "id", "row numbers": "id", "free text": "text", "dates": "date"}
_AS_WRITTEN = ("category", "text", "id")
# Cells that the writer spells, and not the user: pandas writes True and 1.0, Polars true and 1.
_SPELLED_BY_WRITER = re.compile(r"(?i)true|false|-?[0-9]+(\.0)?")
# These say what cells mean. The other options say how one file was saved, so they are not kept.
_REMEMBERED = ("decimal", "date_order", "missing")


@dataclass(frozen=True)
class Layout:
    """How batches are read and summarised. Its fields are part of the stored format.

    Attributes:
        kind, columns, ignore, types: The user's choices, as in `Wanted`.
        time, every: How the reference was cut into batches, if it was one table.
        decimal, date_order, missing: The user's choices of how cells are read from files.
        roles: What each column holds.
        empty: The columns that have no role yet, as they have only been empty.
        levels: The spellings of each category column's first levels.
        pairs: The pairs of columns whose relation is watched.
        text: The column whose cells are the items, if a table has only free text.
    """

    kind: str | None = None
    columns: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    types: dict[str, str] = field(default_factory=dict)
    time: str | None = None
    every: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] | None = None
    roles: dict[str, Role] = field(default_factory=dict)
    empty: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    pairs: tuple[Names, ...] = ()
    text: str | None = None

    @classmethod
    def of(
        cls, wanted: Wanted, time: str | None, every: str | float | None, options: ReadOptions
    ) -> Layout:
        """The user's choices, before any batch has been seen."""
        if vectors := [name for name, word in wanted.types.items() if word == "vector"]:
            raise InputError(
                f"A monitor cannot watch the vectors in {listing(vectors)} as one column. Spread "
                "them over columns, or leave them out with ignore= (--ignore)."
            )
        return cls(
            kind=wanted.kind,
            columns=None if wanted.columns is None else tuple(wanted.columns),
            ignore=tuple(wanted.ignore or ()),
            types=dict(wanted.types),
            time=None if time is None else str(time),
            every=None if every is None else str(every),
            **{name: getattr(options, name) for name in _REMEMBERED},
        )

    def wanted(self, *, strict: bool = False) -> Wanted:
        """What to read. If `strict`, a column that the user named and the batch lacks is an error.

        Categories are declared, as a batch that has only the levels 1 and 2 would be numbers.
        """
        types = {name: word for name, word in self.types.items() if name not in self.roles}
        types |= {name: role for name, role in self.roles.items() if role in _AS_WRITTEN}
        ignore = [*self.ignore, *filter(None, [self.time])] or None
        return Wanted(
            kind=self.kind, columns=self.columns, ignore=ignore, types=types, may_lack=not strict
        )

    def options(self, given: ReadOptions) -> ReadOptions:
        """The given reading options, with the remembered ones where none is given."""
        names = (name for name in _REMEMBERED if getattr(given, name) is None)
        return replace(given, **{name: getattr(self, name) for name in names})

    def cut_of(
        self, data: Data, time: str | None, every: str | float | None
    ) -> tuple[str | None, str | float | None]:
        """The given `time` and `every` or, for one table, those of the reference."""
        if time not in (None, self.time) or not is_single(data):
            return time, every
        return self.time, self.every if every is None else every

    def read(
        self, batch: Batch, options: ReadOptions, *, as_items: bool, strict: bool = False
    ) -> Sample:
        """Read a batch, with the names, types and spellings that the reference has."""
        wanted = self.wanted(strict=strict)
        sample = read_batch(batch, wanted, self.options(options))
        if not as_items and is_numeric(sample) and sample.ndim < 3 and sample.size:
            sample = read_batch(Batch(batch.name, Frame.of_matrix(sample)), wanted, options)
        if not isinstance(sample, Frame):
            return sample
        known = {*self.roles, *self.empty}
        table = named_like(sample, known) if isinstance(batch.data, Path) else sample
        return Frame({name: self._typed(table, name, batch.name) for name in table.columns})

    def grown(self, table: Frame) -> Layout:
        """Add the columns and the levels that a reference batch is the first to have."""
        new = (
            n for n, own in table.columns.items() if n not in self.roles and not own.missing.all()
        )
        roles, levels = self.roles | roles_of(table.select(new), self.types), dict(self.levels)
        for name, column in table.columns.items():
            if roles.get(name) == "category" and len(known := levels.get(name, ())) < FEW_LEVELS:
                levels[name] = tuple(dict.fromkeys(known + column.levels[:FEW_LEVELS]))[:FEW_LEVELS]
        empty = tuple(n for n in dict.fromkeys([*self.empty, *table.columns]) if n not in roles)
        return replace(self, roles=roles, empty=empty, levels=levels)

    def roles_in(self, table: Frame) -> dict[str, Role]:
        """The role of each column of a batch. One that is new, or has a new type, gets its own."""
        roles = {n: self.roles[n] for n, own in table.columns.items() if self._fits(n, own)}
        others = table.select(name for name in table.columns if name not in roles)
        words = others.select(n for n, own in others.columns.items() if own.kind == "category")
        return {n: own.kind for n, own in others.columns.items()} | roles_of(words, {}) | roles

    def _fits(self, name: str, column: Column) -> bool:
        return name in self.roles and column.kind == KINDS[self.roles[name]]

    def _typed(self, table: Frame, name: str, source: str) -> Column:
        """A column of numbers or dates is read as such, unless hardly any of its cells can be."""
        column, role = table[name], self.roles.get(name)
        if role == "category" and (
            name not in self.types or all(map(_SPELLED_BY_WRITER.fullmatch, column.levels))
        ):
            return spelled_like(name, column, self.levels.get(name, ()))
        if role is None or self._fits(name, column):
            return column
        try:
            return typed_alike({source: table.select([name])}, types={name: role})[source][name]
        except InputError:
            return column


def roles_of(table: Frame, types: Mapping[str, str]) -> dict[str, Role]:
    """The roles that these rows suggest, by the rules with which `compare` leaves columns out."""
    reasons = {name: reason_to_leave_out(name, own, types) for name, own in table.columns.items()}
    return {name: _ROLES[why] if why else table[name].kind for name, why in reasons.items()}


def named_like(table: Frame, known: Collection[str]) -> Frame:
    """As between two files, names match regardless of letter case, spaces and underscores."""
    from kernelmean.io.tables.names import key  # Polars is slow to import

    absent = {key(name): name for name in known if name not in table.columns}
    return Frame(
        {
            name if name in known else absent.pop(key(name), name): column
            for name, column in table.columns.items()
        }
    )
