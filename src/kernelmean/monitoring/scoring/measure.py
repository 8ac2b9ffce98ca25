"""What every measure has. A measure reads a few related figures from the summary of a batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kernelmean.comparison.records import Finding, FindingKind
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.monitoring.results import Trace, TracedFinding
from kernelmean.monitoring.scoring.ranges import Figures
from kernelmean.monitoring.summaries.summary import ColumnSummary, Role, Summary


class Observed(NamedTuple):
    """A figure's `position` in its measure, its `value` in a batch, and its usual range.

    Its `history` holds its value in each reference batch.
    """

    position: int
    value: float
    low: float
    high: float
    history: Array

    @property
    def is_high(self) -> bool:
        return self.value > (self.low + self.high) / 2

    @property
    def excess(self) -> float:
        """How far the value is outside the usual range."""
        return max(self.value - self.high, self.low - self.value, 0.0)

    @property
    def complement(self) -> Observed:
        return Observed(
            self.position, 1 - self.value, 1 - self.high, 1 - self.low, 1 - self.history
        )

    def trace(self, what: str) -> Trace:
        return Trace(what, self.value, self.low, self.high, self.history)

    def shares(self, of: str = "rows") -> str:
        """As in '21% of rows; usually 0–4%'."""
        return f"{phrases.percent(self.value)} of {of}; usually {self.usual_share}"

    @property
    def usual_share(self) -> str:
        low, high = phrases.percent(self.low), phrases.percent(self.high)
        return high if low == high else f"{low.removesuffix('%')}–{high}"

    def usual(self, text: Callable[[float], str]) -> str:
        low, high = text(self.low), text(self.high)
        return high if low == high else f"{low} to {high}"


class Measure:
    """The base class of measures. Each gives at most one finding about a batch."""

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    @property
    def topic(self) -> str:
        """Among the measures of one column that share a topic, only one is reported."""
        return type(self).__name__

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        raise NotImplementedError

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        """Describe the batch, given its unusual figures with the highest score first."""
        raise NotImplementedError

    def _found(self, kind: FindingKind, message: str, share: Observed) -> Finding:
        return TracedFinding(kind, self.columns, message, share.excess, trace=share.trace("share"))


@dataclass(frozen=True, eq=False)
class ColumnMeasure(Measure):
    """Shares of the known cells of the column `name`, in the batches where it has this `role`."""

    name: str
    role: Role

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        return Figures.of_shares(*self._table(batches, self.width, self.shares), contamination)

    @property
    def width(self) -> int:
        return 1

    def shares(self, column: ColumnSummary) -> ArrayLike:
        """The `width` shares of one batch."""
        raise NotImplementedError

    def _in_rows(self, batch: Summary, share: Observed) -> str:
        """A share of the column's known cells, beside its usual range."""
        return share.shares("non-missing rows" if batch.columns[self.name].missing else "rows")

    def _table(
        self, batches: Sequence[Summary], width: int, read: Callable[[ColumnSummary], ArrayLike]
    ) -> tuple[Array, Array]:
        """What `read` gives for each batch, and each batch's number of known cells."""
        values, rows = np.full((len(batches), width), np.nan), np.zeros(len(batches))
        for i, batch in enumerate(batches):
            if (column := batch.columns.get(self.name)) and column.role == self.role:
                values[i], rows[i] = read(column), column.known
        return values, rows


def two_decimals(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}"


def subject(name: str) -> str:
    """A column as a sentence names it. Those of an array have only numbers for names."""
    return f"Column {name}" if name.isdigit() else name
