"""Finds and describes the pairs of columns whose dependence changed."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from kernelmean.comparison.explain.directions import strata_text
from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.explain.strata import is_hidden_by_pooling
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import JointChange
from kernelmean.comparison.verdict import Verdict
from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals
from kernelmean.data.ordered import Ordered, effective_size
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
    tables = JointTables(study, changed, sum(options.contamination))
    found = [
        pair
        for pair, pvalue in pvalues.items()
        if pvalue <= options.alpha and (changed.keys().isdisjoint(pair) or tables.exceeds(pair))
    ]
    return [
        ChangedPair(
            _joint_change(study, pair, pvalues[pair], tables),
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


class JointTables:
    """Contingency tables of two columns, each cut into a few cells.

    A change in one column also changes its table with any other column. Overwriting some of its
    cells changes the table by no more than it changes the column, and rescaling it does not change
    the table of its ranks within each sample. A change in dependence is what exceeds both.
    """

    def __init__(self, study: Study, changed: dict[str, float], allowance: float) -> None:
        self.study, self.changed, self.allowance = study, changed, allowance
        weights = study.side_weights
        rows = min(map(effective_size, weights)) if weights else min(map(len, study.described_rows))
        self.count = int(np.clip(np.sqrt(rows / _ROWS_PER_CELL), 2, _MOST_CELLS))
        self.cells = cache(self._cells)

    def exceeds(self, pair: Names) -> bool:
        """Whether the table changed by more than its columns, noise and bad rows explain."""
        for within in False, True:
            joint, margins = self._table(pair, within)
            pooled = joint.counts.raw_distance - joint.counts.noise()
            if max(pooled, joint.effect_within(changed=False)) <= margins + self.allowance:
                return False
        return True

    def effect(self, pair: Names) -> float:
        ways = [False] if self.changed.keys().isdisjoint(pair) else [False, True]
        tables = (self._table(pair, within) for within in ways)
        return max(0.0, min(joint.effect(changed=True) - margins for joint, margins in tables))

    def is_hidden_by_pooling(self, pair: Names) -> bool:
        joint, _ = self._table(pair, within=False)
        return is_hidden_by_pooling(joint.counts.effect(True), joint.effect_within(True))

    def _table(self, pair: Names, within: bool) -> tuple[Sides, float]:
        """The joint cells, and the sum of the distances in those of its columns that changed."""
        first, second = (self.cells(name, within) for name in pair)
        width, margins = len(first.a.levels), 0.0
        for name, cells in zip(pair, (first, second), strict=True):
            if name in self.changed:
                coarse = max(cells.counts.raw_distance, cells.effect_within(changed=True))
                margins += coarse if within else max(coarse, self.changed[name])
        codes = (
            x.astype(int) * width + y for x, y in zip(first.values, second.values, strict=True)
        )
        return _as_categories(first, codes, width**2), margins

    def _cells(self, name: str, within: bool) -> Sides:
        """Each sample's cells: cut at the pooled quantiles, or at its own."""
        assert self.study.cells is not None
        sides = Sides.of(self.study, self.study.cells[name])
        pooled, (a, b) = np.concatenate(sides.values), sides.layout.weights
        weights = None if a is None or b is None else np.concatenate([a, b])
        if sides.a.kind == "category":
            counts = np.bincount(pooled + 1, weights)
            table = np.argsort(np.argsort(-counts, kind="stable")).clip(max=self.count)
            codes = [table[own + 1].astype(np.uint8) for own in sides.values]
        else:
            levels = np.arange(1, self.count) / self.count
            bases = sides.ordered if within else [Ordered.of(pooled, weights)] * 2
            codes = [
                Intervals.at_quantiles(basis, levels).cells(own)
                for basis, own in zip(bases, sides.values, strict=True)
            ]
        return _as_categories(sides, codes, 3 * self.count)


def _as_categories(sides: Sides, codes: Iterable[Array], levels: int) -> Sides:
    a, b = (Column("category", own, ("",) * levels) for own in codes)
    return Sides(a, b, sides.layout)


def _joint_change(study: Study, names: Names, pvalue: float, tables: JointTables) -> JointChange:
    assert study.cells is not None
    first, second = (Sides.of(study, study.cells[name]) for name in names)
    correlation, summary = None, "they go together differently"
    if "category" not in (first.a.kind, second.a.kind):
        a, b = map(_rank_correlation, first.values, second.values, first.layout.weights)
        correlation, summary = (a, b), f"rank correlation {a:.2f} → {b:.2f}"
    if study.design.stratified and tables.is_hidden_by_pooling(names):
        summary = f"they go together differently within {strata_text(study)}"
    return JointChange(names, pvalue, correlation, summary, tables.effect(names))


def _rank_correlation(x: Array, y: Array, weights: Array | None) -> float:
    """Spearman's correlation over the complete rows, or 0 if a column is constant."""
    complete, ranks = ~(np.isnan(x) | np.isnan(y)), []
    weights = np.ones(complete.sum()) if weights is None else weights[complete]
    for values in x, y:
        if not np.any(values[complete] != values[complete][:1]):
            return 0.0
        ranks.append(centred_ranks(values[complete], weights) * np.sqrt(weights))
    return float(ranks[0] @ ranks[1] / (np.linalg.norm(ranks[0]) * np.linalg.norm(ranks[1])))


def centred_ranks(values: Array, weights: Array) -> Array:
    """The weighted mid-ranks of some numbers, minus their mean. scipy.stats is slow to import."""
    inverse = np.unique(values, return_inverse=True)[1]
    counts = np.bincount(inverse, weights)
    return (np.cumsum(counts) - counts / 2)[inverse] - weights.sum() / 2
