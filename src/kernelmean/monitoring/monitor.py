"""`Monitor`, which learns how batches normally vary and checks new ones."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from kernelmean.comparison.inputs.sources import wanted_columns
from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.core.types import Data, Seed
from kernelmean.io.options import ReadOptions
from kernelmean.io.read import flags_as_keywords
from kernelmean.kernels.base import Kernel, as_kernel
from kernelmean.monitoring.inputs.batches import one_batch
from kernelmean.monitoring.inputs.layout import Layout
from kernelmean.monitoring.results import Check, Scan
from kernelmean.monitoring.state import State
from kernelmean.monitoring.stored import file


class Monitor:
    """Says whether a batch is unusual, given how much batches normally vary.

    Make one with `Monitor.learn` or `Monitor.load`. A monitor never changes.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> *days, today = (rng.normal(rng.normal(0, 0.2), size=(500, 2)) for _ in range(41))
        >>> monitor = km.Monitor.learn(days)
        >>> monitor.check(today).alarm, monitor.check(today * [1, 3]).columns[0].name
        (False, '1')
    """

    def __init__(self, _state: State, /) -> None:
        self._state = _state

    @classmethod
    def learn(
        cls,
        batches: Data,
        *,
        time: str | None = None,
        every: str | float | None = None,
        alpha: float = 0.05,
        contamination: float = 0.01,
        columns: str | int | Iterable[str | int] | None = None,
        ignore: str | int | Iterable[str | int] | None = None,
        types: Mapping[str, str] | None = None,
        kernel: Kernel | None = None,
        rng: Seed = None,
    ) -> Monitor:
        """Learn how batches vary from some that are mostly normal.

        Args:
            batches: The reference batches, oldest first: a list, an iterator, a mapping from names,
                or a dataframe's groups. Each is anything that `compare` takes, including a `Path`,
                and is read only when its turn comes. With `time`, this is one table or its `Path`.
                A Dask dataframe comes to this machine one batch at a time.
            time: The column by which one table is cut into batches.
            every: The length of a batch, such as "6h", "1d", "1w" or "1mo", or a number if `time`
                holds numbers. By default each day, or each value other than a date, is a batch.
            alpha: The share of ordinary batches that may raise an alarm.
            contamination: The share of a batch that may be bad rows without raising an alarm.
            columns, ignore, types: The columns to watch, those to leave out, and the types of
                some, as in `compare`.
            kernel: For items without columns, the kernel in place of their domain's defaults.
            rng: A seed or a NumPy Generator, which draws the landmarks among such items. The
                monitor of a table involves no chance.

        Returns:
            The monitor.

        Raises:
            InputError: If there are fewer than 5 batches with rows.

        Examples:
            >>> import polars as pl
            >>> week, sales = np.arange(3000) // 100, np.random.default_rng(0).poisson(9, 3000)
            >>> km.Monitor.learn(pl.DataFrame({"week": week, "sales": sales}), time="week")
            A monitor of 1 column, from 30 reference batches (week 0 to week 29). ...
        """
        layout = Layout.of(wanted_columns(columns, ignore, types), time, every, ReadOptions())
        kernel = None if kernel is None else as_kernel(kernel)
        with flags_as_keywords():
            state = State.learned(
                batches,
                layout,
                ReadOptions(),
                alpha=alpha,
                contamination=contamination,
                kernel=kernel,
                rng=rng,
            )
        return cls(state)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Monitor:
        """Open a saved monitor. Nothing in the file is run as code.

        Args:
            path: A file that `save` or `kernelmean monitor learn` wrote, in this or any earlier
                version.

        Returns:
            The monitor.

        Raises:
            InputError: If the file is absent, damaged or from a later version.

        Examples:
            >>> km.Monitor.learn(np.random.default_rng(0).normal(size=(20, 50, 2))).save("a.km")
            >>> len(km.Monitor.load("a.km").batches)
            20
        """
        return cls(file.load(Path(path)))

    def check(self, batch: Data) -> Check:
        """Say whether a batch is unusual, and what is unusual about it.

        Args:
            batch: A sample like the reference batches, or its `Path`.

        Returns:
            A `Check` with the alarm, the findings and a score for each column.

        Examples:
            >>> *days, today = np.random.default_rng(0).normal(size=(31, 400, 2))
            >>> km.Monitor.learn(days).check(today[:40])
            Alarm: the batch is unusual beside the 30 reference batches.
              There are 40 rows; usually 400.
        """
        with flags_as_keywords():
            return self._state.checked(one_batch(batch, "the batch"), ReadOptions())[0]

    def scan(
        self, batches: Data, *, time: str | None = None, every: str | float | None = None
    ) -> Scan:
        """Check many batches, each against the same reference.

        Args:
            batches: Batches in any form that `learn` takes.
            time, every: How to cut one table into batches. By default it is cut as the reference
                was.

        Returns:
            A `Scan` with the check of each batch, which can be drawn as a timeline.

        Examples:
            >>> days = np.random.default_rng(0).normal(size=(35, 100, 2))
            >>> km.Monitor.learn(days[:30]).scan(days[30:])
            No alarm in 5 batches.
        """
        with flags_as_keywords():
            return self._state.scanned(batches, time, every, ReadOptions())

    def update(self, batch: Data) -> Monitor:
        """Count a batch as normal, even if it raises an alarm.

        Args:
            batch: A sample like the reference batches, or its `Path`.

        Returns:
            A new monitor, whose reference includes the batch.

        Examples:
            >>> *days, today = np.random.default_rng(0).normal(size=(31, 400, 2))
            >>> monitor, today = km.Monitor.learn(days), today + 1
            >>> monitor.check(today).alarm, monitor.update(today).check(today).alarm
            (True, False)
        """
        name = f"batch {len(self._state.batches) + 1}"
        with flags_as_keywords():
            return Monitor(self._state.checked(one_batch(batch, name), ReadOptions())[1])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the monitor to one file. If that fails, an existing file is left as it was.

        Args:
            path: The file to write.

        Examples:
            >>> km.Monitor.learn(np.random.default_rng(0).normal(size=(20, 50, 2))).save("a.km")
        """
        file.save(self._state, Path(path))

    @property
    def alpha(self) -> float:
        """The share of ordinary batches that may raise an alarm, as it was asked for."""
        return self._state.alpha

    @property
    def level(self) -> float:
        """That share as the reference can promise it, which is larger if it has few batches."""
        return self._state.level

    @property
    def batches(self) -> tuple[str, ...]:
        """The names of the reference batches, oldest first."""
        return tuple(batch.name for batch in self._state.batches)

    @property
    def columns(self) -> dict[str, str]:
        """The type of each watched column: "number", "category", "date", "text" or "id"."""
        return dict(self._state.watch.layout.roles)

    def to_dict(self) -> dict[str, object]:
        """Describe the monitor in values that JSON can hold. To keep it, use `save`.

        Returns:
            Its `alpha`, `level`, `batches` and `columns`, a `schema`, and `"type": "monitor"`.
        """
        described = {"alpha": self.alpha, "level": self.level, "batches": list(self.batches)}
        return {"type": "monitor", "schema": 1, **described, "columns": self.columns}

    def __repr__(self) -> str:
        first, *_, last = self._state.batches
        what = "items" if self._state.watch.landmarks else counted(len(self.columns), "column")
        return (
            f"A monitor of {what}, from {len(self._state.filled):,} reference batches "
            f"({first.name} to {last.name}). Up to about {phrases.percent(self.level)} of ordinary "
            "batches will raise an alarm."
        )
