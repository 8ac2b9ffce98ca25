"""Takes the times of the rows from a column or an array, and puts the rows in time order."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from kernelmean.comparison.explain.columns import value_text
from kernelmean.comparison.inputs.sources import Source
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import is_numeric
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.sampling import pooled_columns
from kernelmean.io.contents import Wanted


@dataclass(frozen=True, eq=False)
class Times:
    """A named column of numbers or dates, with a value for each given row."""

    name: str
    column: Column

    @property
    def known(self) -> Array:
        return np.isfinite(self.column.values)

    def text(self, row: int) -> str:
        """The time of a given row in words, such as '2013-03-31' or 'year 1899'."""
        value = value_text(self.column, self.column.values[row])
        return value if self.column.kind == "date" else f"{self.name} {value}"

    def order(self) -> Array:
        """The given rows in time order. Rows that are already in order stay where they are."""
        values = self.column.values
        if not (known := self.known).all():
            warn(f"Left out {counted(int(np.sum(~known)), 'row')} with no {self.name!r}.")
        if np.all(values[known][1:] >= values[known][:-1]):
            return np.arange(len(values))
        warn(
            f"The rows were not in the order of {self.name!r}, so they were sorted. "
            "Positions count the sorted rows."
        )
        return np.argsort(values, kind="stable")


def for_reading(wanted: Wanted, time: Data) -> Wanted:
    """Ask the reader of a file to set the column of times aside."""
    return replace(wanted, aside=[time]) if isinstance(time, str) else wanted


def take_times(source: Source, wanted: Wanted, time: Data) -> tuple[Times, Wanted]:
    """The times that the argument `time` names or holds, and the columns that are left."""
    if isinstance(time, str | Integral):
        table, wanted = _named(source, wanted, str(time))
    else:
        table = _given(time, source)
    [(name, column)] = table.columns.items()
    if column.missing.all():
        raise InputError(f"Every value of {name!r} is missing, so it cannot order the rows.")
    if column.kind == "category":
        raise InputError(
            f"time must hold numbers or dates, but {name!r} holds text such as "
            f"{listing(column.levels[:1])}. Convert it, or sort the rows and leave time out."
        )
    return Times(name, column), wanted


def _named(source: Source, wanted: Wanted, name: str) -> tuple[Frame, Wanted]:
    """The column of this name, and the choice of the other columns."""
    if source.file is not None and isinstance(source.sample, Frame) and source.keys.columns:
        return source.keys, wanted  # the reader found it and set it aside
    if name in source.keys.columns:  # such as the obs of an AnnData
        return source.keys.select([name]), wanted
    table = source.sample
    if is_numeric(table) and table.ndim == 2:
        table = Frame.of_matrix(table)
    if not isinstance(table, Frame):
        raise InputError(
            f"time names the column {name!r}, but {source.name} has no columns. "
            "Leave it out, or give an array with a time for each item."
        )
    if name not in table.columns:
        known = listing([*source.keys.columns, *table.columns])
        raise InputError(f"time names {name!r}, which {source.name} lacks; it has {known}.")
    if name in (wanted.columns or ()):
        raise InputError(f"{name!r} orders the rows, so leave it out of columns.")
    types = dict(wanted.types)
    declared = {name: types.pop(name)} if name in types else {}
    typed = typed_alike({source.name: table.select([name])}, types=declared)[source.name]
    return typed, replace(wanted, ignore=[*(wanted.ignore or ()), name], types=types)


def _given(values: Data, source: Source) -> Frame:
    table = pooled_columns([values], "time", {source.name: len(source.sample)})
    if len(table.columns) > 1:
        raise InputError(f"time has {len(table.columns)} columns. Give one time for each row.")
    return table
