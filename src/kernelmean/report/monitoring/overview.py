"""Reduces a scan of any size to the few columns and alarms that its views have room for."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.monitoring.results import Check, Scan
from kernelmean.report.monitoring.wording import are_computed

MOST_MARKS = 366  # on the timeline of a page, so that each day of a year has its own
_MOST_COLUMNS = 20


class ColumnRecord(NamedTuple):
    """A column, the number of batches in which it has a finding, and its highest score."""

    name: str
    alarms: int
    highest: float


@dataclass(frozen=True, eq=False)
class Overview:
    """What the timeline and the map show.

    Attributes:
        checks: The check of each batch.
        scores: The score of each batch.
        columns: The columns that have findings most often, and then those with the highest scores.
        column_scores: A row for each of those and a column for each batch, or NaN if it has none.
        column_count: The number of columns in the whole scan.
        computed: Whether the columns are computed from items such as strings.
        whole_batch: Whether each batch has a finding that concerns no column.
    """

    checks: tuple[Check, ...]
    scores: Array
    columns: tuple[ColumnRecord, ...]
    column_scores: Array
    column_count: int
    computed: bool
    whole_batch: Array

    @classmethod
    def of(cls, scan: Scan) -> Overview:
        records = _column_records(scan)
        columns = tuple(records[:_MOST_COLUMNS])
        rows = {column.name: row for row, column in enumerate(columns)}
        column_scores = np.full((len(rows), len(scan.checks)), np.nan)
        for place, check in enumerate(scan.checks):
            for column in check.columns:
                if column.name in rows:
                    column_scores[rows[column.name], place] = column.score
        return cls(
            scan.checks,
            np.array([check.score for check in scan.checks]),
            columns,
            column_scores,
            len(records),
            are_computed([record.name for record in records]),
            np.array([any(not own.columns for own in check.findings) for check in scan.checks]),
        )

    def run_length(self, most_marks: int) -> int:
        """How many consecutive batches share a mark on a timeline with room for `most_marks`."""
        return -(-len(self.checks) // most_marks)

    def marked_alarms(self, most_marks: int) -> list[int]:
        """The position of the alarm with the highest score in each run that has an alarm."""
        length = self.run_length(most_marks)
        starts = range(0, len(self.checks), length)
        peaks = (start + int(self.scores[start : start + length].argmax()) for start in starts)
        return [place for place in peaks if self.checks[place].alarm]

    def listed_alarms(self) -> list[int]:
        """The positions of the alarms that a page marks, and of the highest others that fit."""
        marked = set(self.marked_alarms(MOST_MARKS))
        alarms = [place for place, check in enumerate(self.checks) if check.alarm]
        alarms.sort(key=lambda place: (place not in marked, -self.scores[place]))
        return sorted(alarms[:MOST_MARKS])


def _column_records(scan: Scan) -> list[ColumnRecord]:
    """Every column of the scan, the most unusual first."""
    alarms: Counter[str] = Counter()
    highest: dict[str, float] = {}
    for check in scan.checks:
        alarms.update(column.name for column in check.columns if column.unusual)
        for column in check.columns:
            highest[column.name] = max(column.score, highest.get(column.name, 0.0))
    records = (ColumnRecord(name, alarms[name], score) for name, score in highest.items())
    return sorted(records, key=lambda record: (-record.alarms, -record.highest))
