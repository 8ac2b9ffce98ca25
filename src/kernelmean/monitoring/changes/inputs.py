"""Prepares the sequence that `change_points` searches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernelmean.comparison.inputs.columns import select
from kernelmean.comparison.inputs.limits import COMPARED
from kernelmean.comparison.inputs.sources import Source, named_sources
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.single_columns import as_columns
from kernelmean.data.table.frame import Column, Frame
from kernelmean.embedding.samples import Samples, columns_of
from kernelmean.inference.homogeneity.allowance import allowed
from kernelmean.io.contents import Wanted
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.table import Table
from kernelmean.monitoring.changes.times import Times, for_reading, take_times
from kernelmean.monitoring.inputs.dask_input import in_memory

_LIMIT = COMPARED._replace(
    job="a search for changes",
    rows=20_000_000,
    columns=25_000,
    remedy="Keep every tenth row, or search one stretch at a time.",
)
_CLOCK_VALUES = 15  # the distinct values at which a sorted column is taken for a clock


@dataclass(frozen=True, eq=False)
class OrderedRows:
    """The usable rows of one sample, in time order.

    A *step* is a run of rows that share a time. Without times, each row is a step.

    Attributes:
        source: The sample as the user knows it.
        samples: The rows in use, in order. Their `rows` lead back to the given rows.
        order: All the given rows in order, including those that are not in use.
        times: The time of each given row, or None.
        steps: The row in use at which each step starts, and last the number of rows in use.
        bad_rows: How many of the rows in use may be bad.
    """

    source: Source
    samples: Samples
    order: Array
    times: Times | None
    steps: Array
    bad_rows: int

    @classmethod
    def of(
        cls, x: Data, kernel: Kernel | None, wanted: Wanted, time: Data, contamination: float
    ) -> OrderedRows:
        wanted = for_reading(wanted, time)
        if (local := in_memory(x, "x", wanted, _LIMIT)) is not x:
            warn("x is gathered on this machine: the search for changes needs all of its rows.")
        data = as_columns({"x": local}) if kernel is None else {"x": local}
        [source], wanted = named_sources(data, wanted, _LIMIT)
        times = None
        if time is not None:
            times, wanted = take_times(source, wanted, time)
        samples = _samples(source, kernel, wanted, timed=times is not None)
        bad_rows = _bad_rows(samples, contamination)
        if times is None:
            order, steps = np.arange(len(source.sample)), np.arange(len(samples) + 1)
            return cls(source, samples, order, None, steps, bad_rows)
        order, used = times.order(), times.known
        used[samples.unusable] = False
        samples = samples.at(order[used[order]])
        ticks = times.column.values[samples.rows]
        steps = np.flatnonzero(np.r_[True, ticks[1:] != ticks[:-1], True])
        return cls(source, samples, order, times, steps, bad_rows)

    def position(self, row: int) -> int:
        """The position in `order` of a row in use."""
        return int(self._ranks[self.samples.rows[row]])

    def places(self, rows: Array) -> Array:
        """The times of some rows in use or, without times, their given rows counted from 1."""
        given = self.samples.rows[rows]
        return given + 1 if self.times is None else self.times.column.values[given]

    def place(self, row: int) -> str:
        """Where a row in use is, in words: by its time if it has one."""
        return self.item(row) if self.times is None else self.times.text(self.samples.rows[row])

    def item(self, row: int) -> str:
        """A row in use by its given row, counted from 1, and its id if it has one."""
        given = int(self.samples.rows[row])
        name = None if self.source.ids is None else self.source.ids[given]
        return f"row {given + 1:,}" + (f" ({name})" if name else "")

    @cached_property
    def _ranks(self) -> Array:
        return np.argsort(self.order, kind="stable")


def _samples(source: Source, kernel: Kernel | None, wanted: Wanted, *, timed: bool) -> Samples:
    """The finite rows of the wanted columns, in their given order."""
    values, chosen, names, _ = select({source.name: source.sample}, kernel, wanted)
    if kernel is None and not timed and wanted.columns is None:
        values, chosen, names = _without_clocks(values, chosen, names, wanted)
    samples = Samples.of_stacked(values, {source.name: len(values)}, chosen, drop_nonfinite=True)
    return replace(samples, column_names=names)


def _bad_rows(samples: Samples, contamination: float) -> int:
    """How many of the finite rows may be bad. Those that are not finite use up the allowance."""
    [name], [size], dropped = samples.names, samples.given_sizes, samples.unusable
    if len(dropped) > (most := allowed(contamination, size)):
        raise InputError(
            f"{name} has a NaN or an infinity in {len(dropped):,} of its {size:,} rows, first at "
            f"row {dropped[0] + 1} (counted from 1), and contamination={contamination:g} allows "
            f"{most:,}. Raise contamination, or pass a dataframe, in which NaN is a missing value."
        )
    if len(dropped):
        warn(f"Left out {counted(len(dropped), 'row')} with a NaN or an infinity.")
    return most - len(dropped)


def _without_clocks(
    values: Sample, kernel: Kernel, names: tuple[str, ...] | None, wanted: Wanted
) -> tuple[Sample, Kernel, tuple[str, ...] | None]:
    """Leave out the columns that the rows are sorted by, since those change all the time."""
    if (table := columns_of(values, kernel, names)) is None:
        return values, kernel, names
    clocks = [n for n, own in table.columns.items() if n not in wanted.types and _is_clock(own)]
    if not 0 < len(clocks) < len(table.columns):
        return values, kernel, names
    warn(
        f"Left out {listing(clocks)}: the rows are sorted by it, as by a time or a counter. "
        "Name a column in time= (--time) to use it as the time, or in columns= to keep it."
    )
    kept = [name for name in table.columns if name not in clocks]
    if isinstance(values, Frame):
        return values.select(kept), Table(columns=kept), None
    assert is_numeric(values)
    return values[:, [name not in clocks for name in table.columns]], kernel, tuple(kept)


def _is_clock(column: Column) -> bool:
    if column.kind == "category":
        return False
    values = column.values[~column.missing]
    rises, falls = np.sum(values[1:] > values[:-1]), np.sum(values[1:] < values[:-1])
    return bool(min(rises, falls) == 0 and rises + falls >= _CLOCK_VALUES - 1)
