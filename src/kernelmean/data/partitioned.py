"""Samples that stay in the partitions of a Dask array or dataframe."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kernelmean.core.config import settings
from kernelmean.core.types import Array

if TYPE_CHECKING:
    from dask.delayed import Delayed


def is_dask_collection(data: object) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(data)


def compute(*tasks: Delayed) -> tuple[Any, ...]:
    """Run Dask tasks on the configured client, or else on Dask's own default scheduler."""
    import dask

    return tuple(dask.compute(*tasks, scheduler=settings().client))


def task(function: Callable[..., object], *arguments: object) -> Delayed:
    import dask

    return dask.delayed(function, pure=False)(*arguments)


def constant(value: object) -> Delayed:
    """A value that enters a task graph once, however many tasks use it."""
    import dask

    return dask.delayed(value, traverse=False, pure=False)


@dataclass(frozen=True, eq=False, repr=False)
class Partitioned:
    """Some rows of a sequence of partitions, each a Dask task whose result is a sample.

    It is its own prepared form too: the engine prepares partitions where they lie.

    Attributes:
        parts: The tasks.
        lengths: The rows in each partition.
        rows: The rows in use, as positions in the partitions laid end to end.
        join: Stacks named samples into one.
        anchor: A few rows that fix the centre for `Kernel.prepare_centred`; None for `prepare`.
    """

    parts: Sequence[Delayed]
    lengths: Array
    rows: Array
    join: Callable[..., Any]
    anchor: Any = None

    @classmethod
    def of(cls, data: Any, convert: Callable[[Any], Any], join: Callable[..., Any]) -> Partitioned:
        """The partitions of a Dask collection, or other data as one partition."""
        if not is_dask_collection(data):
            return cls([constant(data)], np.array([len(data)]), np.arange(len(data)), join)
        if hasattr(data, "chunks"):
            data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        parts = [task(convert, part) for part in np.ravel(_objects(data.to_delayed()))]
        lengths = np.array(compute(*(task(len, part) for part in parts)))
        return cls(parts, lengths, np.arange(lengths.sum()), join)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, rows=self.rows[rows])

    def __add__(self, other: Partitioned) -> Partitioned:
        rows = np.concatenate([self.rows, other.rows + self.lengths.sum()])
        lengths = np.concatenate([self.lengths, other.lengths])
        return replace(self, parts=[*self.parts, *other.parts], lengths=lengths, rows=rows)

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
            task(_take, self.parts[i], self.rows[own] - (ends[i] - self.lengths[i]))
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

    def map(self, function: Callable[[Any], Any]) -> Any:
        """A function that gives a value for each row of a sample, run on each partition."""
        tasks, positions = self.pieces()
        results = compute(*(task(function, piece) for piece in tasks))
        joined = self.join({f"partition {i}": result for i, result in enumerate(results)})
        return joined[np.argsort(np.concatenate(positions))]

    def gather(self) -> Any:
        """The rows in use, as an ordinary sample on this machine."""
        return self.map(lambda sample: sample)


def _take(sample: Array, rows: Array) -> Array:
    return sample[rows]


def _objects(tasks: Array | Sequence[Delayed]) -> Array:
    return tasks if isinstance(tasks, np.ndarray) else np.fromiter(tasks, dtype=object)
