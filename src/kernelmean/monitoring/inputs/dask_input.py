"""Brings the rows of Dask collections to this machine, one batch at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.comparison.inputs.limits import SizeLimit
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.partitioned import (
    DaskData,
    Partitions,
    is_dask_table,
    partitions_of,
    titles_of,
    with_columns,
)
from kernelmean.data.partitioned_tables import typed_like
from kernelmean.data.sample import as_sample
from kernelmean.data.table.declared import Types
from kernelmean.data.table.frame import Column, Frame, stack_frames
from kernelmean.io.contents import Wanted
from kernelmean.monitoring.inputs.keeping import kept

MOST_TIMES = 200_000_000  # rows of a Dask dataframe, whose time column comes to this machine


def in_memory(data: DaskData, name: str, wanted: Wanted, limit: SizeLimit) -> DaskData:
    """The rows of a Dask collection that is needed whole. Other data is returned as it is."""
    if (partitions := partitions_of(_narrowed(data, wanted))) is None:
        return data
    limit.require(name, len(partitions), partitions.width)
    return partitions.whole()


def _narrowed(data: DaskData, wanted: Wanted) -> DaskData:
    """Drop the columns that the user did not ask for, unless one that they asked for is absent."""
    if not is_dask_table(data) or not wanted.columns:
        return data
    if not {*wanted.columns} <= {*titles_of(data)}:
        return data
    named = {*wanted.columns, *wanted.aside, *wanted.types, *(wanted.ignore or ())}
    return with_columns(data, named)


@dataclass(frozen=True, eq=False)
class DaskTable:
    """A Dask dataframe that is computed once, and then read one period at a time.

    Attributes:
        times: The time column of all the rows, not yet typed.
        model: An excerpt of the watched columns, whose types every period gets.
        types: The declared types that cannot be learned from the model.
    """

    name: str
    partitions: Partitions
    times: Frame
    model: Frame
    types: Types

    @classmethod
    def of(
        cls, data: DaskData, name: str, wanted: Wanted, typed: Callable[[Frame], Frame]
    ) -> DaskTable:
        """The time column is the one that is set aside. `typed` chooses and types the others."""
        partitions = kept(_narrowed(data, wanted))
        if len(partitions) > MOST_TIMES:
            raise InputError(
                f"{name} has {len(partitions):,} rows, and the limit for cutting a Dask dataframe "
                f"by time is {MOST_TIMES:,}. Give a list with a Dask dataframe for each period."
            )
        model = typed(_frame(partitions.excerpt(), name))
        times = _frame(partitions.column(*wanted.aside), name)
        # Text is read as the model's was, as one period may not show its decimal mark.
        read = {n for n, own in model.columns.items() if own.written and own.kind != "category"}
        types = {title: word for title, word in wanted.types.items() if title not in read}
        return cls(name, partitions, times, model, types)

    def rows(self, positions: Array) -> Frame:
        """The rows at these increasing positions, as they would be in the whole typed table."""
        if not len(positions):
            return self.model[:0]
        part = _frame(self.partitions.take(positions), self.name).select(self.model.columns)
        part = typed_like(part, self.model, self.name, self.types)
        return Frame({n: _as_part_of(own, part[n]) for n, own in self.model.columns.items()})


@dataclass(frozen=True, eq=False)
class Period:
    """Some rows of a `DaskTable`, which have not been brought here yet."""

    table: DaskTable
    positions: Array

    def read(self, name: str, limit: SizeLimit) -> Frame:
        limit.require(name, len(self.positions), len(self.table.model.columns))
        return self.table.rows(self.positions)


def _frame(table: DaskData, name: str) -> Frame:
    frame = as_sample(table, name)
    assert isinstance(frame, Frame)
    return frame


def _as_part_of(whole: Column, part: Column) -> Column:
    """Give a period's column what a slice of the whole column keeps, such as absent levels."""
    if whole.missing.all():
        return part
    if whole.kind == "category":
        first = whole.take(np.array([whole.missing.argmin()]))
        both = stack_frames({"whole": Frame({"": first}), "part": Frame({"": part})})
        part = both[""].take(slice(1, None))
    return replace(part, stored=whole.stored, unit=whole.unit)
