"""Brings Dask collections to this machine: whole if they are small, or else as random subsets.

Each partition is computed twice, to count its rows and then to give those that were drawn. No
partition is kept, so a collection may be larger than the memory of the whole cluster.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kernelmean.comparison.inputs.limits import COMPARED
from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import Source
from kernelmean.comparison.inputs.subset_shares import Subset
from kernelmean.core import checks
from kernelmean.core.errors import listing, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.partitioned import (
    Partitions,
    is_dask_table,
    partitions_of,
    titles_of,
    with_columns,
)
from kernelmean.data.table.frame import Column
from kernelmean.data.table.identifiers import reason_to_leave_out
from kernelmean.io.contents import Wanted

MOST_CELLS = 40_000_000  # of all the samples together
MOST_ROWS, FEWEST_ROWS = 2_000_000, 1_000  # of each sample, however narrow or wide it is
_FEWEST_RUNS = 100


@dataclass(frozen=True, eq=False)
class Subsets:
    """The samples of a call, none of which is a Dask array or dataframe any longer.

    Attributes:
        data: The samples by name. One that was drawn from holds only the rows that were drawn.
        wanted: The choice of columns that is left to apply.
        drawn: For each sample that was drawn from, its `Subset`.
    """

    data: Mapping[str, Data]
    wanted: Wanted
    drawn: Mapping[str, Subset] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Mapping[str, Data],
        wanted: Wanted,
        rng: np.random.Generator,
        *,
        roles: Roles = Roles(),  # noqa: B008
        groups: Data = None,
        paired: bool = False,
        run_length: int | None = None,
    ) -> Subsets:
        """Draw the rows. They depend on `rng` and on the sizes, and not on the partitioning."""
        data, wanted = _without_unused(data, wanted, roles.titles)
        lazy = {name: own for name in data if (own := partitions_of(data[name])) is not None}
        if not lazy:
            return cls(data, wanted)
        counts, paired = _counts(lazy, len(data)), np.isscalar(paired) and bool(paired)
        if counts and (obstacle := _obstacle(lazy, len(data), roles, groups, paired)):
            warn(f"All the rows of {listing(counts)} are gathered on this machine, {obstacle}.")
            counts = {}
        drawn = _drawn(lazy, counts, paired, run_length, rng)
        local = {name: _brought(name, own, drawn.get(name)) for name, own in lazy.items()}
        data = {**data, **local}
        if drawn and wanted.columns is None:
            # A column that numbers the rows of only some samples has changed, and must be compared.
            each = (_row_numbers(own, drawn.get(name)) for name, own in data.items())
            ids = sorted(set.intersection(*each).difference(roles.titles))
            wanted = replace(wanted, types={**dict.fromkeys(ids, "id"), **wanted.types})
        return cls(data, wanted, drawn)

    def located(self, sources: Sequence[Source]) -> list[Source]:
        """Tell the sources that were made from `data` where their rows are in the whole samples."""
        subsets = map(self.drawn.get, self.data)
        return [
            source if own is None else replace(source, rows=own.rows, subset=own)
            for source, own in zip(sources, subsets, strict=True)
        ]


def _without_unused(
    data: Mapping[str, Data], wanted: Wanted, roles: Sequence[str]
) -> tuple[Mapping[str, Data], Wanted]:
    """Drop the unused columns of Dask dataframes, so that they need not be read at all."""
    titles = {name: {*titles_of(own)} for name, own in data.items() if is_dask_table(own)}
    asked, ignored = {*roles, *(wanted.columns or ())}, {*(wanted.ignore or ())}
    every = set[str]().union(*titles.values())
    used = asked | {*wanted.types} | (every - ignored if wanted.columns is None else set())
    if not titles or not all(own >= asked and own & used for own in titles.values()):
        return data, wanted  # the error about an absent column will list all the others
    if len(titles) < len(data):  # each name in `ignore` must stay in some sample
        used |= ignored
    ignore = [title for title in wanted.ignore or () if title in used or title not in every]
    narrow = {name: with_columns(data[name], used) for name in titles}
    return {**data, **narrow}, replace(wanted, ignore=ignore or None)


def _counts(lazy: Mapping[str, Partitions], samples: int) -> dict[str, int]:
    """How many rows to draw from each collection. It is empty if they are all small enough.

    Collections of about one size give the same share of their rows, so that rows which repeat
    equally often in the collections also do so in the subsets.
    """
    width, sizes = max(own.width for own in lazy.values()), [*map(len, lazy.values())]
    most = min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // samples // width))
    if len(lazy) == samples and most < max(sizes) <= 2 * min(sizes):
        return {name: len(own) * most // max(sizes) for name, own in lazy.items()}
    return {name: most for name, own in lazy.items() if len(own) > most}


def _obstacle(
    lazy: Mapping[str, Partitions], samples: int, roles: Roles, groups: Data, paired: bool
) -> str | None:
    """Why rows cannot be drawn one by one in this study, or None if they can."""
    if groups is not None:
        return "because a random subset would split the groups"
    if "counts" in roles.given:
        return "because the rows stand for different numbers of observations"
    if roles.arrays:
        return f"because {roles.arrays[0]} is given as arrays. Name a column in its place"
    if paired and (len(lazy) < samples or len({*map(len, lazy.values())}) > 1):
        return "because pairs are drawn only from two Dask collections of one length"
    return None


def _drawn(
    lazy: Mapping[str, Partitions],
    counts: Mapping[str, int],
    paired: bool,
    run_length: int | None,
    rng: np.random.Generator,
) -> dict[str, Subset]:
    """The subset of each collection that is not taken whole. Paired samples share one."""
    run = 1 if run_length is None else checks.whole(run_length, "run_length")
    drawn = {name: _subset(len(lazy[name]), count, run, rng) for name, count in counts.items()}
    if paired and drawn:
        drawn = dict.fromkeys(lazy, next(iter(drawn.values())))
    return {name: own for name, own in drawn.items() if len(own.rows) < own.size}


def _subset(size: int, count: int, run: int, rng: np.random.Generator) -> Subset:
    """Draw about `count` rows in whole runs. As in the design, the last run takes the remainder."""
    runs = max(size // run, 1)
    count = min(runs, count if run == 1 else max(count // run, _FEWEST_RUNS))
    chosen = np.sort(rng.choice(runs, count, replace=False, shuffle=False))
    rows = (run * chosen[:, None] + np.arange(min(run, size))).ravel()
    if chosen[-1] == runs - 1:
        rows = np.append(rows, np.arange(rows[-1] + 1, size))
    return Subset(rows, size, units=runs, drawn_units=count)


def _brought(name: str, partitions: Partitions, subset: Subset | None) -> Data:
    COMPARED.require(name, len(subset.rows if subset else partitions), partitions.width)
    return partitions.take(subset.rows) if subset else partitions.whole()


def _row_numbers(data: Data, subset: Subset | None) -> set[str]:
    """The columns that number a dataframe's rows. A subset has too many gaps for the usual rule."""
    import narwhals as nw

    table = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        return set()
    size = subset.size if subset else len(table)
    found = {
        str(column.name)
        for column in table.iter_columns()
        if column.dtype.is_numeric()
        and _numbers_rows(column.drop_nulls().to_numpy().astype(float), size)
    }
    return found if len(found) < len(table.columns) else set()


def _numbers_rows(values: Array, size: int) -> bool:
    if not len(values) or np.any(values != np.round(values)):
        return False
    if reason_to_leave_out("values", Column("number", values), {}) == "row numbers":
        return True
    return bool(0.9 * size < np.ptp(values) < size) and len(np.unique(values)) == len(values)
