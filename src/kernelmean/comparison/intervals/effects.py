"""Confidence intervals for the effect of each column, of each changed pair, and overall."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kernelmean.comparison.explain.distance import WitnessValues
from kernelmean.comparison.explain.pairs import JointTables
from kernelmean.comparison.explain.sides import rows_and_layout
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.intervals.bounds import (
    REPLICATES,
    Bounder,
    Bounds,
    around,
    lower_of_largest,
)
from kernelmean.comparison.intervals.cells import table_cells
from kernelmean.comparison.intervals.rows import WeightedRows
from kernelmean.comparison.records import ColumnChange, FeatureChange, Interval, JointChange
from kernelmean.core.types import Array
from kernelmean.data.blocks import map_columns
from kernelmean.data.table.frame import Column, Frame

_BINS = 256  # of each sample


class EffectIntervals:
    """The bounds on every effect of a study, all from one bootstrap.

    Attributes:
        rows: The rows that effects describe.
        columns: The `Bounds` of each column, by name.
    """

    def __init__(
        self, study: Study, changes: Sequence[ColumnChange], alpha: float, rng: np.random.Generator
    ) -> None:
        self.study, self.changes, self.alpha = study, changes, alpha
        samples, self._design = study.for_holdout(without=np.empty(0, dtype=int))
        rows = WeightedRows.of(samples.rows, samples.labels, study.weights, self._design)
        assert rows is not None
        self.rows, self._bootstrap = rows, self._design.bootstrap(samples, REPLICATES, rng, _BINS)
        self._bounder = Bounder(rows, self._bootstrap, alpha)
        self.columns = self._columns(study.cells, len(samples)) if study.cells else {}
        self._changed = {change.name: change.effect for change in changes if change.changed}
        self._tables = JointTables(study, self._changed, 0.0)

    def of_columns(self) -> tuple[ColumnChange, ...]:
        """The records of the columns, with their intervals."""
        return tuple(
            replace(own, effect_interval=_interval(own.effect, self.columns[own.name]))
            for own in self.changes
        )

    def of_pairs(self, pairs: Sequence[JointChange]) -> tuple[JointChange, ...]:
        """The records of the pairs, with their intervals."""
        return tuple(
            replace(own, effect_interval=_interval(own.effect, self._pair(own.columns)))
            for own in pairs
        )

    def of_feature(self, change: FeatureChange, column: Column) -> FeatureChange:
        """The record of a named feature, with its interval."""
        return replace(change, effect_interval=_interval(change.effect, self._bounds(column)))

    def overall(
        self,
        effect: float,
        pairs: Sequence[JointChange],
        features: Sequence[FeatureChange],
        witness: WitnessValues | None,
        rejected: bool,
    ) -> Interval:
        """The interval for the largest effect of any column, any of these pairs, or the witness.

        As in the overall effect, the witness adds to several columns only if a test has `rejected`.
        The `features` were picked from many, so they can raise only the upper end.
        """
        candidates = [*self.columns.values(), *(self._pair(own.columns) for own in pairs)]
        if witness and (not self.columns or (rejected and len(self.columns) > 1)):
            candidates += filter(None, [self._witness(witness)])
        high = max((own.upper for own in candidates), default=1.0)
        high = max([high, *(own.effect_interval[1] for own in features)])
        return around(effect, lower_of_largest(candidates), high)

    def measured(self, name: str) -> Column:
        """A pooled column as its effect is measured: on the coarser of the two roundings."""
        assert self.study.cells is not None
        column, rounding = self.study.cells[name], self.study.roundings.get(name)
        return Column("number", rounding.apply(column.values)) if rounding else column

    def coarse_table(self, names: Sequence[str]) -> Bounds:
        """The bounds on the table of two columns that the test of equivalence uses."""
        rows = self.rows.rows
        cells = (table_cells(self.measured(name).take(rows)) for name in names)
        return self._joint(*(self._pooled([rows], [own]) for own in cells))

    def _joint(self, first: Array, second: Array) -> Bounds:
        return self._bounder.bounds(first * (second.max() + 1) + second, ordered=False)

    def _columns(self, cells: Frame, rows: int) -> dict[str, Bounds]:
        def bounds(names: Sequence[str], ordered: bool) -> list[Bounds]:
            block = np.array([self.measured(name).values for name in names], dtype=float)
            return self._bounder.of_block(block, ordered=ordered)

        found: dict[str, Bounds] = {}
        categories = sorted(cells.columns.keys() - cells.numeric)
        for names, ordered in (cells.numeric, True), (categories, False):
            each = map_columns(partial(bounds, ordered=ordered), names, rows, heavy=True)
            found.update(zip(names, each, strict=True))
        return {name: found[name] for name in cells.columns}

    def _bounds(self, column: Column) -> Bounds:
        return self._bounder.bounds(column.values, ordered=column.kind != "category")

    def _pair(self, names: tuple[str, str]) -> Bounds:
        """The bounds on a table of two columns, less those on the columns that changed."""
        changed, ways = [name for name in names if name in self._changed], []
        rows, _ = rows_and_layout(self.study)
        for within in [False, True] if changed else [False]:
            cells = {
                name: self._pooled(rows, self._tables.cells(name, within).values) for name in names
            }
            joint = self._joint(*cells.values())
            for name in changed:
                margins = [self._bounder.bounds(cells[name], ordered=False)]
                margins += [] if within else [self.columns[name]]
                low, high = max(own.lower for own in margins), max(own.upper for own in margins)
                joint = replace(joint, distance=joint.distance - low, coarse=joint.coarse - high)
            ways.append(joint)
        return min(ways, key=lambda own: own.lower)

    def _witness(self, witness: WitnessValues) -> Bounds | None:
        labels = np.repeat([0, 1], [len(own) for own in witness.rows])
        scored, design = np.concatenate(witness.rows), self._design.without_strata()
        if (rows := WeightedRows.of(scored, labels, self.study.weights, design)) is None:
            return None
        # Each half is scored by the other, so at worst both halves make the same error.
        bounder = Bounder(rows, self._bootstrap, self.alpha, widening=math.sqrt(2))
        return bounder.bounds(self._pooled(witness.rows, witness.values), ordered=True)

    def _pooled(self, rows: Sequence[Array], values: Sequence[Array]) -> Array:
        """Each sample's values at these given rows, as one array by given row."""
        pooled = np.zeros(len(self._design.units))
        pooled[np.concatenate(rows)] = np.concatenate(values)
        return pooled


def _interval(effect: float, bounds: Bounds) -> Interval:
    return around(effect, bounds.lower, bounds.upper)
