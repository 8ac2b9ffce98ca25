"""Finds and describes the pairs of columns whose dependence changed."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import JointChange
from kernelmean.comparison.verdict import Verdict
from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals
from kernelmean.data.table.frame import Column
from kernelmean.inference.homogeneity.options import Options

_MOST_PAIRS = 10
_MOST_CELLS, _ROWS_PER_CELL = 8, 20  # of one column; in the table of two columns

Names = tuple[str, str]


class ChangedPair(NamedTuple):
    """The record of a pair, and its p-value when bad rows are allowed for."""

    change: JointChange
    robust_pvalue: float


def changed_pairs(
    study: Study, verdict: Verdict, changed: dict[str, float], options: Options
) -> list[ChangedPair]:
    """The pairs whose dependence changed most, given the effects of the columns that `changed`."""
    views = [view for view in verdict.views if view.columns]
    if study.cells is None or not views or not verdict.either_rejects:
        return []
    tests = [view.pair_tests(options) for view in views]
    pvalues = {pair: max(test.pvalue(pair) for test in tests) for pair in tests[-1].strongest}
    tables = _JointTables(study, changed, sum(options.contamination))
    found = [
        pair
        for pair, pvalue in pvalues.items()
        if pvalue <= options.alpha and (changed.keys().isdisjoint(pair) or tables.exceeds(pair))
    ]
    return [
        ChangedPair(
            _joint_change(study, pair, pvalues[pair], tables.effect(pair)),
            max(test.pvalue(pair, view.bad_units) for test, view in zip(tests, views, strict=True)),
        )
        for pair in _varied(found)
    ]


def _varied(pairs: Sequence[Names]) -> list[Names]:
    """The first few pairs, in their order, but preferring those with columns not yet seen."""
    seen: set[str] = set()
    fresh = []
    for pair in pairs:
        if seen.isdisjoint(pair):
            seen.update(pair)
            fresh.append(pair)
    chosen = list(dict.fromkeys([*fresh, *pairs]))[:_MOST_PAIRS]
    return [pair for pair in pairs if pair in chosen]


class _JointTables:
    """Contingency tables of two columns, each cut into a few cells.

    A change in one column also changes its table with any other column. Overwriting some of its
    cells changes the table by no more than it changes the column, and rescaling it does not change
    the table of its ranks within each sample. A change in dependence is what exceeds both.
    """

    def __init__(self, study: Study, changed: dict[str, float], allowance: float) -> None:
        self.study, self.changed, self.allowance = study, changed, allowance
        rows = min(map(len, study.described_rows))
        self.count = int(np.clip(np.sqrt(rows / _ROWS_PER_CELL), 2, _MOST_CELLS))
        self.cells = cache(self._cells)

    def exceeds(self, pair: Names) -> bool:
        """Whether the table changed by more than its columns, noise and bad rows explain."""
        for within in False, True:
            joint, margins = self._table(pair, within)
            if joint.raw_distance - joint.noise() <= margins + self.allowance:
                return False
        return True

    def effect(self, pair: Names) -> float:
        ways = [False] if self.changed.keys().isdisjoint(pair) else [False, True]
        tables = (self._table(pair, within) for within in ways)
        return max(0.0, min(joint.effect(changed=True) - margins for joint, margins in tables))

    def _table(self, pair: Names, within: bool) -> tuple[Counts, float]:
        """The joint counts, and the sum of the distances in those of its columns that changed."""
        first, second = (self.cells(name, within) for name in pair)
        width, margins = 3 * self.count, 0.0
        for name, cells in zip(pair, (first, second), strict=True):
            if name in self.changed:
                coarse = Counts.of_codes(cells[0], cells[1], width).raw_distance
                margins += coarse if within else max(coarse, self.changed[name])
        a, b = (x.astype(int) * width + y for x, y in zip(first, second, strict=True))
        return Counts.of_codes(a, b, width**2), margins

    def _cells(self, name: str, within: bool) -> list[Array]:
        """Each sample's cells: cut at the pooled quantiles, or at its own."""
        assert self.study.cells is not None
        a, b = self.study.sides(self.study.cells[name])
        pooled = np.concatenate([a.values, b.values])
        if a.kind == "category":
            counts = np.bincount(pooled + 1)
            table = np.argsort(np.argsort(-counts, kind="stable")).clip(max=self.count)
            return [table[own.values + 1].astype(np.uint8) for own in (a, b)]
        levels = np.arange(1, self.count) / self.count
        bases = [np.sort(own.values) for own in (a, b)] if within else [np.sort(pooled)] * 2
        return [
            Intervals.at_quantiles(basis, levels).cells(own.values)
            for basis, own in zip(bases, (a, b), strict=True)
        ]


def _joint_change(study: Study, names: Names, pvalue: float, effect: float) -> JointChange:
    assert study.cells is not None
    columns = [study.cells[name] for name in names]
    if any(column.kind == "category" for column in columns):
        return JointChange(names, pvalue, None, "they go together differently", effect)
    a, b = map(_rank_correlation, zip(*map(study.sides, columns), strict=True))
    return JointChange(names, pvalue, (a, b), f"rank correlation {a:.2f} → {b:.2f}", effect)


def _rank_correlation(pair: Collection[Column]) -> float:
    """Spearman's correlation over the complete rows, or 0 if a column is constant."""
    values, ranks = np.column_stack([column.values for column in pair]), []
    for column in values[~np.isnan(values).any(axis=1)].T:  # scipy.stats is too slow to import
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks.append((np.cumsum(counts) - counts / 2)[inverse] - len(column) / 2)
    scale = np.linalg.norm(ranks[0]) * np.linalg.norm(ranks[1])
    return float(ranks[0] @ ranks[1] / scale) if scale else 0.0
