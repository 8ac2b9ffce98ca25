"""Measures that count cells: missing ones, rounded numbers, repeated ids and lost dates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.records import Finding, FindingKind
from kernelmean.core import phrases
from kernelmean.monitoring.scoring.measure import ColumnMeasure, Observed, subject
from kernelmean.monitoring.scoring.ranges import Figures
from kernelmean.monitoring.summaries.summary import GRIDS, ColumnSummary, Summary

_ON_GRID = (
    "is a multiple of 10",
    "is a whole number",
    "has at most 1 decimal",
    "has at most 2 decimals",
)


@dataclass(frozen=True, eq=False)
class Missing(ColumnMeasure):
    """The share of missing cells, and of those that are the only gap in their row.

    Gaps often come together, as when a cancelled flight has no times. The second share then stays
    steady however much the first varies, until a fault empties one column.
    """

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        columns = (batch.columns.get(self.name) for batch in batches)
        counts = np.array([(c.missing, c.alone, c.known) if c else (0, 0, 0) for c in columns])
        rows = counts[:, 0] + counts[:, 2]
        figures = Figures.of_shares(counts[:, :2] / np.fmax(rows, 1)[:, None], rows, contamination)
        figures.most[:, 1] = np.inf  # it falls when another column is emptied
        return figures

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share = min(unusual, key=lambda own: own.position)
        column, words = batch.columns[self.name], "is missing"
        if share.position:
            overall = phrases.percent(column.missing / (column.missing + column.known))
            words += f" in {overall} of rows. It is the only missing cell"
        message = f"{subject(self.name)} {words} in {share.shares()}."
        if self.role == "nearest":
            message = f"A NaN or an infinity is in {share.shares('items')}."
        return self._found("missing", message, share)


@dataclass(frozen=True, eq=False)
class Precision(ColumnMeasure):
    """The share of the numbers on each grid. Zeros lie on every grid, and are left out."""

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        def counts(column: ColumnSummary) -> list[int]:
            return [column.tallies.get(key, 0) for key in ("nonzero", *GRIDS)]

        table, _ = self._table(batches, 1 + len(GRIDS), counts)
        return Figures.of_shares(
            table[:, 1:] / np.fmax(table[:, :1], 1), table[:, 0], contamination
        )

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share, column = unusual[0], batch.columns[self.name]
        has_zeros = column.tallies.get("nonzero", 0) < column.known
        rows = share.shares("nonzero values") if has_zeros else self._in_rows(batch, share)
        message = f"{subject(self.name)} {_ON_GRID[share.position]} in {rows}."
        return self._found("values", message, share)


@dataclass(frozen=True, eq=False)
class Tally(ColumnMeasure):
    """The share of the cells that count towards the tally `key`, which `words` describe."""

    key: str
    kind: FindingKind
    words: str

    def shares(self, column: ColumnSummary) -> float:
        return column.tallies.get(self.key, 0) / column.known

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        [share] = unusual
        message = f"{subject(self.name)} {self.words} in {self._in_rows(batch, share)}."
        return self._found(self.kind, message, share)
