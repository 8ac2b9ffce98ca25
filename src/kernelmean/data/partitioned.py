"""Samples that stay in the partitions of a Dask array or dataframe."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import numpy as np

from kernelmean.core.config import require_on_cluster, settings
from kernelmean.core.types import Array

if TYPE_CHECKING:
    import pandas as pd
    from dask.delayed import Delayed
    from dask.typing import DaskCollection
    from distributed import Future

    from kernelmean.data.table.frame import Frame

S = TypeVar("S", bound="Array | Frame")  # the type of the sample in each partition
T = TypeVar("T")

_EXCERPT_ROWS = 1000


def is_dask_collection(data: object) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(data)


def compute(*tasks: Delayed) -> tuple[Any, ...]:
    """Run Dask tasks on the configured client, or else on Dask's own default scheduler."""
    import dask

    return tuple(dask.compute(*tasks, scheduler=settings().client))


def held(tasks: Sequence[Delayed]) -> tuple[Sequence[Delayed], Sequence[Future]]:
    """Compute the tasks once and keep their results. Return the tasks to use, and any futures.

    A cluster reuses a result while its future exists. The tasks do not depend on the futures, so
    they still work after the cluster has closed.
    """
    import dask

    scheduler = dask.base.get_scheduler(scheduler=settings().client)
    if (client := getattr(scheduler, "__self__", None)) is None:  # a cluster's is `client.get`
        return dask.persist(*tasks), ()
    require_on_cluster(client)
    return tasks, client.compute(list(tasks))


def task(function: Callable[..., object], *arguments: object) -> Delayed:
    import dask

    return dask.delayed(function, pure=False)(*arguments)


def constant(value: object) -> Delayed:
    """A value that enters a task graph once, however many tasks use it."""
    import dask

    return dask.delayed(value, traverse=False, pure=False)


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
        if hasattr(data, "chunks"):  # an array, whose rows must each lie in one chunk
            blocks = data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().ravel()
        else:
            blocks = data.to_delayed()
        blocks, futures = held(list(blocks))
        lengths = np.array(compute(*(task(len, block) for block in blocks)))
        parts, rows = [task(convert, block) for block in blocks], np.arange(lengths.sum())
        is_table = hasattr(data, "columns") and len(rows)
        excerpt = convert(_excerpt(blocks, lengths)) if is_table else None
        return cls(parts, lengths, rows, join, excerpt=excerpt, futures=futures)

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


def _excerpt(blocks: Sequence[Delayed], lengths: Array) -> pd.DataFrame:
    """Gather rows drawn at random from the partitions of a dataframe, with a fixed seed."""
    from dask.dataframe.dispatch import concat

    total, ends = lengths.sum(), np.cumsum(lengths)
    rows = np.sort(np.random.default_rng(0).choice(total, min(total, _EXCERPT_ROWS), replace=False))
    drawn = zip(
        blocks, np.split(rows, np.searchsorted(rows, ends[:-1])), ends, lengths, strict=True
    )
    tasks = [task(_rows_of, block, own - (end - size)) for block, own, end, size in drawn if size]
    return concat(list(compute(*tasks)))


def _rows_of(table: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """The rows, and the first value of each column, lest a sparse column seem to be empty."""
    return table.iloc[np.union1d(rows, table.notna().to_numpy().argmax(axis=0))]
