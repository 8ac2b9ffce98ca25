"""Samples that stay in the partitions of a Dask array or dataframe."""

from __future__ import annotations

import math
import operator
import pickle
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar, cast

import numpy as np

from kernelmean.core.config import require_on_cluster, settings
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array

if TYPE_CHECKING:
    import pandas as pd
    from dask.delayed import Delayed
    from dask.typing import DaskCollection
    from distributed import Client, Future

    from kernelmean.data.table.frame import Frame

S = TypeVar("S", bound="Array | Frame")  # the type of the sample in each partition
T = TypeVar("T")
DaskData: TypeAlias = Any  # a Dask collection, or a part of one; these libraries are optional

_EXCERPT_ROWS = 1000


def is_dask_collection(data: object) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(data)


def is_dask_table(data: object) -> bool:
    return _is_from_dask(data, "dask.dataframe", "DataFrame")


def _is_from_dask(data: object, module: str, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def titles_of(table: DaskData) -> list[str]:
    """The names of the columns of a Dask dataframe, as text."""
    return [*map(str, table.columns)]


def with_columns(table: DaskData, titles: Collection[str]) -> DaskData:
    """A Dask dataframe with only those of its columns that have these names."""
    return table[[title for title in table.columns if str(title) in titles]]


def compute(*tasks: Delayed) -> tuple[Any, ...]:
    """Run Dask tasks on the configured client, or else on Dask's own default scheduler."""
    import dask

    client, threads = settings().client, settings().threads
    limit = {"num_workers": threads} if threads and cluster() is None else {}
    return tuple(dask.compute(*tasks, scheduler=client, **limit))


def cluster() -> Client | None:
    """The configured client, or else Dask's default client if one is open."""
    import dask

    scheduler = dask.base.get_scheduler(scheduler=settings().client)
    return getattr(scheduler, "__self__", None)  # a cluster's scheduler is `client.get`


def held(tasks: Sequence[Delayed]) -> tuple[Sequence[Delayed], Sequence[Future]]:
    """Compute the tasks once and keep their results. Return the tasks to use, and any futures.

    A cluster reuses a result while its future exists. The tasks do not depend on the futures, so
    they still work after the cluster has closed.
    """
    import dask

    if (client := cluster()) is None:
        return dask.persist(*tasks, num_workers=settings().threads), ()
    require_on_cluster(client)
    return tasks, client.compute(list(tasks))


def task(function: Callable[..., object], *arguments: object) -> Delayed:
    import dask

    return dask.delayed(function, pure=False)(*arguments)


def constant(value: object) -> Delayed:
    """A value that enters a task graph once, however many tasks use it."""
    import dask

    return dask.delayed(value, traverse=False, pure=False)


def blocks_of(data: DaskData) -> list[Delayed]:
    """A task for each partition of a Dask collection."""
    if not hasattr(data, "chunks") or is_dask_table(data):
        return list(data.to_delayed())
    whole_rows = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
    return list(whole_rows.to_delayed().ravel())


def partitions_of(data: DaskData) -> Partitions | None:
    """Count the rows of a Dask array, series or dataframe. Other data gives None."""
    is_array = _is_from_dask(data, "dask.array", "Array") and data.ndim
    if not (is_array or is_dask_table(data) or _is_from_dask(data, "dask.dataframe", "Series")):
        return None
    if (client := cluster()) is not None:
        require_on_cluster(client)
    return Partitions.of(data, blocks_of(data))


@dataclass(frozen=True, eq=False)
class Partitions:
    """The partitions of a Dask collection as they are, before any is converted to a sample.

    The methods return pandas objects or arrays. Each of them computes the `blocks` that it needs
    once more, unless those are held.

    Attributes:
        blocks: A task or a future for each partition.
        lengths: The number of rows in each.
        width: The number of cells in a row.
    """

    blocks: Sequence[Delayed | Future]
    lengths: Array
    width: int

    @classmethod
    def of(cls, data: DaskData, blocks: Sequence[Delayed | Future]) -> Self:
        lengths = np.array(compute(*(task(len, block) for block in blocks)))
        cells = data.shape[1:] if data.ndim > 1 else ()
        return cls(blocks, lengths, max(1, math.prod(cells)))

    def __len__(self) -> int:
        return int(self.lengths.sum())

    def take(self, rows: Array) -> DaskData:
        """The rows at these increasing positions."""
        return self._joined(_rows_at, self._within_blocks(rows), every_block=False)

    def whole(self) -> DaskData:
        return self._joined(_rows_at, [slice(None)] * len(self.blocks))

    def column(self, title: str) -> pd.DataFrame:
        """All the rows of one column of a dataframe."""
        return self._joined(with_columns, [{title}] * len(self.blocks))

    def excerpt(self) -> pd.DataFrame:
        """Rows of a dataframe that are drawn at random from all over it, with a fixed seed."""
        rows = np.random.default_rng(0).choice(len(self), min(len(self), _EXCERPT_ROWS), False)
        return self._joined(_rows_and_first_values, self._within_blocks(np.sort(rows)))

    def _within_blocks(self, rows: Array) -> list[Array]:
        starts = np.cumsum(self.lengths) - self.lengths
        each = np.split(rows, np.searchsorted(rows, starts[1:]))
        return [own - start for own, start in zip(each, starts, strict=True)]

    def _joined(
        self,
        pick: Callable[..., DaskData],
        arguments: Sequence[DaskData],
        *,
        every_block: bool = True,
    ) -> DaskData:
        """Stack what `pick` gives for each block with its own argument, skipping empty blocks."""
        filled = np.flatnonzero(self.lengths).tolist()
        used = [i for i in filled if every_block or len(arguments[i])] or [0]
        tasks = (task(_picked, pick, self.blocks[i], self.lengths[i], arguments[i]) for i in used)
        parts = list(compute(*tasks))
        if hasattr(parts[0], "iloc"):
            from dask.dataframe.dispatch import concat

            return concat(parts)
        from dask.array.dispatch import concatenate_lookup

        return concatenate_lookup.dispatch(type(parts[0]))(parts, axis=0)


def _picked(
    pick: Callable[..., DaskData], block: DaskData, length: int, argument: DaskData
) -> DaskData:
    if len(block) != length:
        raise InputError(
            f"A partition had {length:,} rows when it was first computed, and {len(block):,} the "
            "second time. Call persist() on a collection that is random or still being written."
        )
    # Even a deep copy in pandas shares its labels, which would keep a memory-mapped block open.
    return pickle.loads(pickle.dumps(pick(block, argument)))


def _rows_at(block: DaskData, rows: slice | Array) -> DaskData:
    return block.iloc[rows] if hasattr(block, "iloc") else block[rows]


def _rows_and_first_values(table: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """The rows, and the first value of each column, lest a sparse column seem to be empty."""
    firsts = table.notna().to_numpy().argmax(axis=0) if len(table) else rows
    return table.iloc[np.union1d(rows, firsts)]


@dataclass(frozen=True, eq=False, repr=False)
class Partitioned(Generic[S]):
    """Selected rows of a sequence of partitions, each a Dask task whose result is a sample.

    A kernel does not prepare it in advance. The engine prepares each partition on its worker.

    Attributes:
        parts: The tasks.
        lengths: The number of rows in each partition.
        rows: The rows in use, as positions in the partitions laid end to end.
        join: Stacks named samples into one.
        anchor: A few rows that fix the centre for `Kernel.prepare_centred`; None for `prepare`.
        excerpt: Rows from all over a dataframe, which decide the types of its columns.
        futures: What keeps the partitions in a cluster's memory.
    """

    parts: Sequence[Delayed]
    lengths: Array
    rows: Array
    join: Callable[[Mapping[str, S]], S]
    anchor: S | None = None
    excerpt: S | None = None
    futures: Sequence[Future] = ()

    @classmethod
    def of(
        cls,
        data: DaskCollection,
        convert: Callable[[object], S],
        join: Callable[[Mapping[str, S]], S],
    ) -> Self:
        """Wrap the partitions of a Dask collection. Other data becomes a single partition."""
        if not is_dask_collection(data):
            return cls([constant(data)], np.array([len(data)]), np.arange(len(data)), join)
        blocks, futures = held(blocks_of(data))
        raw = Partitions.of(data, blocks)
        parts, rows = [task(convert, block) for block in blocks], np.arange(len(raw))
        excerpt = convert(raw.excerpt()) if hasattr(data, "columns") and len(raw) else None
        return cls(parts, raw.lengths, rows, join, excerpt=excerpt, futures=futures)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, rows=self.rows[rows])

    def __add__(self, other: Partitioned) -> Partitioned:
        rows = np.concatenate([self.rows, other.rows + self.lengths.sum()])
        lengths = np.concatenate([self.lengths, other.lengths])
        parts, futures = [*self.parts, *other.parts], [*self.futures, *other.futures]
        return replace(self, parts=parts, lengths=lengths, rows=rows, futures=futures)

    def __repr__(self) -> str:
        return f"Partitioned({len(self):,} rows in {len(self.parts):,} partitions)"

    def pieces(self, most: int | None = None) -> tuple[list[Delayed], list[Array]]:
        """At most `most` tasks that give the rows in use, and the positions of each one's rows."""
        ends = np.cumsum(self.lengths)
        owners = np.searchsorted(ends, self.rows, side="right")
        order = np.argsort(owners, kind="stable")
        used, firsts = np.unique(owners[order], return_index=True)
        positions = np.split(order, firsts[1:])
        tasks = [
            task(operator.getitem, self.parts[i], self.rows[own] - (ends[i] - self.lengths[i]))
            for i, own in zip(used, positions, strict=True)
        ]
        if most is None or len(tasks) <= most:
            return tasks, positions
        groups = np.array_split(np.arange(len(tasks)), most)
        return (
            [
                task(self.join, {f"partition {used[i]}": tasks[i] for i in group})
                for group in groups
            ],
            [np.concatenate([positions[i] for i in group]) for group in groups],
        )

    def map(self, function: Callable[[S], T]) -> T:
        """Apply a function that gives a value for each row to every partition, and join them."""
        tasks, positions = self.pieces()
        results = compute(*(task(function, piece) for piece in tasks))
        joined = self.join({f"partition {i}": result for i, result in enumerate(results)})
        return cast("T", joined[np.argsort(np.concatenate(positions))])

    def gather(self) -> S:
        """The rows in use, as an ordinary sample on this machine."""
        return self.map(lambda sample: sample)
