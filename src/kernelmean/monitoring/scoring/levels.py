"""Measures of categories: the share of each common level, and the shares of rare and new ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kernelmean.comparison.records import Finding
from kernelmean.core import phrases
from kernelmean.core.errors import listing
from kernelmean.monitoring.scoring.measure import ColumnMeasure, Observed, subject
from kernelmean.monitoring.summaries.summary import ColumnSummary, Summary

_MOST_COMMON = 100  # levels that get a figure of their own
_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Levels(ColumnMeasure):
    """The share of each of these `levels`."""

    levels: Sequence[str]

    @property
    def width(self) -> int:
        return len(self.levels)

    def shares(self, column: ColumnSummary) -> list[float]:
        return [column.levels.get(level, 0) / column.known for level in self.levels]

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share = next((own for own in unusual if own.value == 0), unusual[0])
        level = listing([self.levels[share.position]])
        message = f"{subject(self.name)} is {level} in {self._in_rows(batch, share)}."
        return self._found("values" if share.value else "levels", message, share)


@dataclass(frozen=True, eq=False)
class OtherLevels(ColumnMeasure):
    """The shares of the levels that are new, and of those that are known but not `common`.

    Attributes:
        owners: For each known level, the reference batches that have it. A level that only one of
            them has is new to that batch, which shows how often new levels turn up.
    """

    common: frozenset[str]
    owners: Mapping[str, Sequence[ColumnSummary]]

    @property
    def width(self) -> int:
        return 2

    def shares(self, column: ColumnSummary) -> list[float]:
        return [sum(map(column.levels.__getitem__, own)) / column.known for own in self._of(column)]

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share = unusual[0]
        levels = self._of(batch.columns[self.name])[share.position]
        which = "rare" if share.position else "new"
        examples = f", such as {listing(levels[:_SHOWN])}," if levels else ""
        rows = self._in_rows(batch, share)
        message = f"{subject(self.name)} has {which} values{examples} in {rows}."
        if len(levels) > 1 and share.is_high:
            first = batch.columns[self.name].levels[levels[0]] / batch.columns[self.name].known
            message += f" The first is in {phrases.percent(first)}."
        return self._found("values" if share.position else "levels", message, share)

    def _of(self, column: ColumnSummary) -> tuple[list[str], list[str]]:
        """The batch's new levels and its rare ones, each with the most frequent first."""
        new, rare = list[str](), list[str]()
        for level in column.levels:
            if level not in self.common:
                is_known = any(own is not column for own in self.owners.get(level, ()))
                (rare if is_known else new).append(level)
        return new, rare


def level_measures(name: str, reference: Sequence[Summary]) -> Iterator[ColumnMeasure]:
    """The measures of a category column. The levels of accepted batches count as common."""
    owners: dict[str, list[ColumnSummary]] = defaultdict(list)
    largest: dict[str, float] = defaultdict(float)
    for batch in reference:
        if (column := batch.columns.get(name)) and column.role == "category":
            for level, count in column.levels.items():
                if owners[level] or batch.accepted:
                    largest[level] = max(largest[level], count / column.known)
                owners[level].append(column)
    common = sorted(largest, key=largest.__getitem__, reverse=True)[:_MOST_COMMON]
    if common:
        yield Levels(name, "category", common)
    yield OtherLevels(name, "category", frozenset(common), owners)
