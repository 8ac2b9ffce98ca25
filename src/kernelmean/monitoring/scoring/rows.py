"""Measures of whole rows: how many there are, how many repeat, and how columns go together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.records import Finding
from kernelmean.core.errors import counted
from kernelmean.monitoring.results import TracedFinding
from kernelmean.monitoring.scoring.measure import Measure, Observed, two_decimals
from kernelmean.monitoring.scoring.ranges import Figures
from kernelmean.monitoring.summaries.pairs import MOST_ROWS, Names
from kernelmean.monitoring.summaries.summary import Summary

_SIZE_SLACK = np.log(1.25)  # a batch may have a quarter more rows, however steady the others are


class RowCount(Measure):
    """The number of rows, on a logarithmic scale and with the noise of a Poisson count."""

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        rows = np.array([[batch.rows] for batch in batches], dtype=float)
        logs, noise = np.log(rows), 1 / rows
        return Figures(rows, logs, logs - _SIZE_SLACK, logs + _SIZE_SLACK, noise)

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        [rows] = unusual
        count = f"{'is' if batch.rows == 1 else 'are'} {counted(batch.rows, 'row')}"
        message = f"There {count}; usually {rows.usual('{:,.0f}'.format)}."
        effect = 1 - min(rows.value / rows.low, rows.high / rows.value, 1)
        return TracedFinding("rows", (), message, effect, trace=rows.trace("rows"))


@dataclass(frozen=True, eq=False)
class RepeatedRows(Measure):
    """The share of repeated rows, which usually is `share` among so many `rows`."""

    share: float
    rows: float

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        shares, rows = np.array([[batch.repeated, batch.rows] for batch in batches]).T
        # Rows that repeat by chance do so more in a larger batch.
        slack = 2 * self.share * (1 - self.share) * np.abs(np.log(rows / self.rows))
        return Figures.of_shares(shares[:, None], rows, contamination + slack[:, None])

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        [share] = unusual
        return self._found("duplicates", f"Copies of other rows make up {share.shares()}.", share)


@dataclass(frozen=True, eq=False)
class Relation(Measure):
    """Cramér's V and Spearman's correlation of the pair of columns at this `position`."""

    pair: Names
    position: int

    @property
    def columns(self) -> Names:
        return self.pair

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        """A correlation r varies no more than a share of (1 + r) / 2, and is treated as one."""
        values = np.array([batch.relations[self.position] for batch in batches], dtype=float)
        rows = [
            min(
                MOST_ROWS,
                *(own.columns[name].known if name in own.columns else 0 for name in self.pair),
            )
            for own in batches
        ]
        return Figures.of_shares((1 + values) / 2, np.array(rows), 2 * contamination)

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share = max(unusual, key=lambda own: own.position)  # a correlation is the more familiar
        value, low, high = (2 * own - 1 for own in (share.value, share.low, share.high))
        figure = Observed(share.position, value, low, high, 2 * share.history - 1)
        what = "rank correlation" if share.position else "association (Cramér's V)"
        names = " and ".join(f"column {name}" if name.isdigit() else name for name in self.pair)
        usual = figure.usual(two_decimals)
        message = f"The {what} of {names} is {two_decimals(value)}; usually {usual}."
        trace = figure.trace("correlation")
        return TracedFinding("values", self.pair, message, share.excess, trace=trace)
