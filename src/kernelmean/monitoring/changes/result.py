"""The result of `change_points`, and its records."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from kernelmean.comparison.records import NOT_IN_JSON, Record, plain_fields
from kernelmean.core import phrases
from kernelmean.core.display import Reportable
from kernelmean.core.errors import counted, listing, printable
from kernelmean.core.types import Array
from kernelmean.kernels.base import Kernel

_CHANGES_PRINTED, _DIFFERENCES_PRINTED, _DOUBTS_NAMED = 20, 4, 6
_NOTABLE_TIME = 2  # the correlation time from which autocorrelation is mentioned


@dataclass(frozen=True)
class Difference(Record):
    """A column, or a pair of columns, that differs between the two sides of a change.

    Attributes:
        columns: The name of the column, or the names of the pair.
        effect: Its size from 0 to 1. For a column, that is the share of rows that would have to
            change for the sides to match. For a pair, it is half the change in correlation.
        summary: The change in the column's own units, such as "median 1130 → 842".
    """

    columns: tuple[str, ...]
    effect: float
    summary: str

    @property
    def _titles(self) -> list[str]:
        """The names of the columns as sentences give them. Those of an array are only numbers."""
        return [f"column {name}" if name.isdigit() else name for name in self.columns]

    def __str__(self) -> str:
        return f"{' with '.join(self._titles)}: {self.summary}"


@dataclass(frozen=True, kw_only=True)
class Change(Record):
    """One change point.

    Attributes:
        position: The first row of the new segment, counted from 0 in time order.
        row: The same row, counted from 1 in the order in which the rows were given.
        time: Its time as a number or a datetime, or None without `time`.
        place: Where the change is, in words, such as "year 1899" or "row 29".
        pvalue: The p-value, which is adjusted for the search and allows for bad rows.
        summary: What changed, in words.
        columns: The names of all the columns that changed.
        differences: The 20 clearest of those, largest effect first, and then any pairs of columns.
        typical: For items without columns, the positions of a typical item before the change and
            of one after it. Otherwise None.
    """

    position: int
    row: int
    time: float | datetime | None
    place: str
    pvalue: float
    summary: str
    columns: tuple[str, ...]
    differences: tuple[Difference, ...]
    typical: tuple[int, int] | None

    @property
    def _heading(self) -> str:
        return f"At {self.place} (p-value {phrases.pvalue(self.pvalue)})"

    def _beyond(self, shown: int) -> int:
        """How many columns and pairs changed besides the first `shown` of the `differences`."""
        pairs = sum(len(own.columns) == 2 for own in self.differences)
        return max(len(self.columns) + pairs - shown, 0)

    def __str__(self) -> str:
        """The change in a few lines: its place and p-value, and then the largest differences."""
        details = [str(own) for own in self.differences[:_DIFFERENCES_PRINTED]] or [self.summary]
        if rest := self._beyond(_DIFFERENCES_PRINTED):
            details.append(f"and {counted(rest, 'smaller difference')}")
        return "\n".join(map(printable, [f"{self._heading}:", *(f"  {line}" for line in details)]))


@dataclass(frozen=True, eq=False)
class Trace:
    """A column along the sequence, condensed for a picture.

    Attributes:
        name: The column, or None for a score of the whole rows.
        measure: What each point shows, such as "median", or the category whose share it is.
        kind: "number", "date" or "share".
        places, values: The time or the row of each point, and its value.
        levels: The same measure for each whole segment.
    """

    name: str | None
    measure: str
    kind: str
    places: Array
    values: Array
    levels: Array


@dataclass(frozen=True, eq=False)
class Axis:
    """The horizontal axis of the traces: where the segments end, and the doubtful changes."""

    dates: bool
    ends: Array
    doubtful: Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChangePoints(Reportable):
    """The result of `change_points`.

    Attributes:
        changes: Each change in order, with its `position`, `time`, `pvalue` and `summary`, and the
            `differences` in its columns.
        doubtful: The positions of further changes that bad rows could explain, such as the two ends
            of a burst.
        name: The name of the data or its file.
        size: The number of rows as given.
        time: The name of the column of times, or None.
        order: The given rows, counted from 0, in time order. Positions refer to this order.
        correlation_time: How many consecutive rows tell as much as one independent row. With
            `time`, it counts distinct times. It is 1 if no autocorrelation was found.
        alpha, contamination, min_length: The settings of the call.
        kernel: The fitted kernel, or None if the default family of kernels was used.
        notes: The warnings that the search issued.
        seed: The value of `rng`, if that was an integer.

    Examples:
        >>> x = np.random.default_rng(1).normal(size=100) + np.repeat([0, 5], 50)
        >>> result = km.change_points(x, rng=0)
        >>> result.positions, result.summary
        ((50,), '1 change: the distribution of x changes at row 51.')
    """

    changes: tuple[Change, ...]
    doubtful: tuple[int, ...]
    name: str
    size: int
    time: str | None
    order: Array = field(metadata=NOT_IN_JSON)
    correlation_time: float
    alpha: float
    contamination: float
    min_length: int
    kernel: Kernel | None
    notes: tuple[str, ...]
    seed: int | None
    _wandering: tuple[str, ...] = field(metadata=NOT_IN_JSON)
    _drifts: bool = field(metadata=NOT_IN_JSON)
    _doubtful_places: tuple[str, ...] = field(metadata=NOT_IN_JSON)
    _traces: tuple[Trace, ...] = field(metadata=NOT_IN_JSON)
    _axis: Axis = field(metadata=NOT_IN_JSON)

    schema = 1
    _views = "kernelmean.report.changes"

    @property
    def positions(self) -> tuple[int, ...]:
        """The first row of each new segment, counted from 0 in time order."""
        return tuple(change.position for change in self.changes)

    @property
    def pvalues(self) -> tuple[float, ...]:
        """The p-value of each change, which is adjusted for the search and allows for bad rows."""
        return tuple(change.pvalue for change in self.changes)

    @property
    def labels(self) -> Array:
        """The segment of each row, from 0, in the order in which the rows were given."""
        labels = np.empty(self.size, dtype=int)
        labels[self.order] = np.searchsorted(self.positions, np.arange(self.size), side="right")
        return labels

    @property
    def summary(self) -> str:
        """The answer in a plain sentence."""
        if not self.changes:
            if self.doubtful:
                return f"Inconclusive: {self.name} seems to change, but bad rows could explain it."
            if self._drifts:
                return f"Inconclusive: {self.name} drifts, and no change stands out from the drift."
            rows = f"the {self.size:,} rows of {self.name}"
            if self.correlation_time >= _NOTABLE_TIME:
                return f"No change: none stands out from the autocorrelation in {rows}."
            return f"No change: none was found in {rows}."
        count, places = counted(len(self.changes), "change"), [own.place for own in self.changes]
        where = f"at {' and at '.join(places)}"
        if len(places) > 2:
            where = f"first at {places[0]} and last at {places[-1]}"
        return f"{count}: the distribution of {self.name} changes {where}."

    @property
    def advice(self) -> tuple[str, ...]:
        """What the answer does and does not mean, and what to try."""
        lines = []
        if places := self._doubtful_places:
            rest = len(places[_DOUBTS_NAMED:])
            named = ", ".join(places[:_DOUBTS_NAMED]) + f" and {rest:,} more" * bool(rest)
            lines.append(
                f"Bad rows could explain what happens near {named}. "
                "If you trust every row, pass contamination=0 (--contamination 0)."
            )
        if self.correlation_time >= _NOTABLE_TIME:
            unit = "rows" if self.time is None else "times"
            columns = f", above all in {listing(self._wandering, 3)}" * bool(self._wandering)
            lines.append(
                f"Neighbouring {unit} are alike{columns}, so about {self.correlation_time:,.0f} "
                "of them count as one. A change must stand out from that autocorrelation, and "
                "changes that are frequent or gradual can be mistaken for it."
            )
        if not self.changes and not lines:
            lines.append("A change that is small or brief may still have been missed.")
        return tuple(lines)

    def to_dict(self) -> dict[str, object]:
        """Return the result as plain values that JSON can hold, as `--json` prints it."""
        shape = {"type": "change_points", "schema": self.schema, "summary": self.summary}
        lists = {"advice": self.advice, "positions": self.positions, "pvalues": self.pvalues}
        changes = [
            plain_fields(own) | {"time": own.time.isoformat()}
            if isinstance(own.time, datetime)
            else plain_fields(own)
            for own in self.changes
        ]
        lists_as_json = {name: list(own) for name, own in lists.items()}
        return shape | lists_as_json | plain_fields(self) | {"changes": changes}

    def __repr__(self) -> str:
        lines = [printable(self.summary), *map(str, self.changes[:_CHANGES_PRINTED])]
        if rest := len(self.changes[_CHANGES_PRINTED:]):
            lines.append(f"And {counted(rest, 'more change')}.")
        return "\n".join([*lines, *map(printable, self.advice)])
