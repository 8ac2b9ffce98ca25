"""Says what changed at a change point: which columns or pairs of columns, or which items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations
from typing import cast

import numpy as np
from scipy.special import ndtr, stdtr

from kernelmean.comparison.explain.columns import described, largest_gap, missing_clause
from kernelmean.comparison.explain.pairs import centred_ranks
from kernelmean.comparison.explain.sides import Sides
from kernelmean.core.errors import listing
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.monitoring.changes.features import ColumnFeatures
from kernelmean.monitoring.changes.inputs import OrderedRows
from kernelmean.monitoring.changes.location import Witness
from kernelmean.monitoring.changes.result import Change, Difference
from kernelmean.monitoring.changes.search import Cut
from kernelmean.monitoring.changes.timeline import Timeline, Track

_MOST_COLUMNS, _MOST_PAIRS = 20, 3  # that are described at one change
_IN_SUMMARY = 3
_PAIRED_COLUMNS, _PAIRED_ROWS = 200, 5000  # from which correlations are computed, on each side


@dataclass(frozen=True, eq=False)
class Describer:
    """Compares the segments on the two sides of each change.

    The changes were placed where the segments differ most, so the tests here are only a guide to
    what is worth mentioning. They allow for autocorrelation, as the search does.

    Attributes:
        columns: The scores of the columns, or None if the rows have none.
    """

    rows: OrderedRows
    timeline: Timeline
    columns: Track | None
    alpha: float

    @classmethod
    def of(
        cls, rows: OrderedRows, timeline: Timeline, alpha: float, rng: np.random.Generator
    ) -> Describer:
        """Use the timeline's scores of the columns, or make them if the user chose a kernel."""
        tracks = [own for own in timeline.tracks if isinstance(own.view, ColumnFeatures)]
        table = rows.samples.measures if rows.samples.columns else None
        if not tracks and table and (view := ColumnFeatures.of(table, rng)).names:
            tracks = Timeline.of([view], timeline.steps, timeline.shortest).tracks
        return cls(rows, timeline, tracks[0] if tracks else None, alpha)

    def change(self, cut: Cut, start: int, stop: int) -> Change:
        """The record of a change, given the rows of the changes before and after it."""
        rows, sides = self.rows, (slice(start, cut.row), slice(cut.row, stop))
        differences = self._differences(cut, *sides)
        typical = None if self.columns else self._typical(cut, *sides)
        given = int(rows.samples.rows[cut.row])
        return Change(
            position=int(rows.positions(np.array(cut.row))),
            row=given + 1,
            time=cast("float | datetime | None", rows.times and rows.times.column.cell(given)),
            place=rows.place(cut.row),
            pvalue=cut.pvalue,
            summary=self._items_text(typical) if typical else _columns_text(differences),
            differences=differences,
            typical=typical and tuple(rows.positions(np.array(typical)).tolist()),
        )

    def _items_text(self, typical: tuple[int, int]) -> str:
        """Name the two typical items, and quote them if they are text."""
        texts = []
        for row in typical:
            item = self.rows.samples.local[row]
            texts.append(self.rows.item(row) + f" {listing([item])}" * isinstance(item, str))
        return f"typical before: {texts[0]}; typical after: {texts[1]}"

    def _differences(self, cut: Cut, before: slice, after: slice) -> tuple[Difference, ...]:
        """The columns that changed most, and then pairs of other columns that did."""
        if self.columns is None or (table := self.rows.samples.columns) is None:
            return ()
        view = cast(ColumnFeatures, self.columns.view)
        changed = [view.names[i] for i in self._changed_columns(self.columns, view.owners, cut)]
        found = [_column(name, table, before, after) for name in changed[:_MOST_COLUMNS]]
        found.sort(key=lambda own: -own.effect)
        others = [n for n in view.names if n not in changed and table[n].kind != "category"]
        others_table = table.select(others[:_PAIRED_COLUMNS])
        return (*found, *self._pairs(others_table, cut, before, after))

    def _typical(self, cut: Cut, before: slice, after: slice) -> tuple[int, int] | None:
        """The rows in use that are most typical of the segment before and of the one after."""
        if (witness := Witness.best(self.timeline, *cut.window)) is None:
            return None
        first, second = (witness.row_scores(own.start, own.stop) for own in (before, after))
        return before.start + int(first.argmin()), after.start + int(second.argmax())

    def _changed_columns(self, track: Track, owners: Array, cut: Cut) -> list[int]:
        """The columns with a score whose t-test passes Bonferroni's bound, the clearest first."""
        start, middle, stop = cut.window
        a, b = np.split(track.innovations(start, stop), [middle - start])
        degrees = len(a) + len(b) - 2
        variances = (len(a) * a.var(axis=0) + len(b) * b.var(axis=0)) / degrees
        errors = np.sqrt(variances * (1 / len(a) + 1 / len(b)) + 1e-18)
        t = np.abs(b.mean(axis=0) - a.mean(axis=0)) / errors
        passing = np.flatnonzero(2 * stdtr(degrees, -t) * len(t) <= self.alpha)
        return list(dict.fromkeys(owners[passing[np.argsort(-t[passing])]].tolist()))

    def _pairs(self, table: Frame, cut: Cut, before: slice, after: slice) -> Iterator[Difference]:
        """The pairs of numeric columns whose rank correlation changed, by Fisher's z-test."""
        sizes = np.minimum(np.diff(cut.window) / self.timeline.memory, _PAIRED_ROWS)
        if len(table.columns) < 2 or sizes.min() <= 3:
            return
        pairs = list(combinations(table.columns, 2))
        a, b = (_rank_correlations(table[own]) for own in (before, after))
        gaps = np.abs(np.arctanh(0.999 * a) - np.arctanh(0.999 * b))
        z = gaps / np.sqrt(np.sum(1.06 / (sizes - 3)))
        for i in np.argsort(-z, kind="stable")[:_MOST_PAIRS]:
            if 2 * ndtr(-z[i]) * len(z) <= self.alpha:
                summary = f"rank correlation {a[i]:.2f} → {b[i]:.2f}"
                yield Difference(pairs[i], float(abs(a[i] - b[i]) / 2), summary)


def _columns_text(differences: tuple[Difference, ...]) -> str:
    if not differences:
        return "the rows differ as wholes, but no column or pair of columns stands out"
    return "; ".join(map(str, differences[:_IN_SUMMARY]))


def _column(name: str, table: Frame, before: slice, after: slice) -> Difference:
    sides = Sides(table[name].take(before), table[name].take(after))
    clauses = [*described(sides)[1], *missing_clause(sides.counts)] or [*largest_gap(sides)]
    return Difference((name,), sides.effect(changed=True), "; ".join(clauses))


def _rank_correlations(table: Frame) -> Array:
    """Spearman's correlation of each pair of columns. A missing cell has the middle rank."""
    table = table[:: -(-len(table) // _PAIRED_ROWS)]
    ranks = np.zeros((len(table.columns), len(table)))
    for own, column in zip(ranks, table.columns.values(), strict=True):
        known = column.values[~column.missing]
        own[~column.missing] = centred_ranks(known, np.ones(len(known)))
        own /= np.linalg.norm(own) or 1.0
    return (ranks @ ranks.T)[np.triu_indices(len(ranks), 1)]
