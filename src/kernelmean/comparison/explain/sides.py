"""`Sides`: one column in the two samples, together with how much each of its rows counts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from kernelmean.comparison.explain.effects import Both, Counts, Weights
from kernelmean.comparison.explain.strata import Strata
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import Pair
from kernelmean.core.types import Array
from kernelmean.data.ordered import Ordered
from kernelmean.data.table.frame import Column
from kernelmean.design.sampling import standardised


@dataclass(frozen=True, eq=False)
class Layout:
    """What all columns of a study share. The arrays have an entry for each row of a, and of b.

    Attributes:
        weights: The positive weights, under which each stratum has the same share of both samples.
        strata: The stratum of each row, or None. Every stratum that occurs has rows of both.
        units: The group or run of each row, or None if the rows are independent or paired.
        paired: Whether row i of a and row i of b are a pair.
    """

    weights: Weights = (None, None)
    strata: Both | None = None
    units: Both | None = None
    paired: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and count equally."""
        return self.weights[0] is None and self.units is None and not self.paired

    def take(self, first: Array, second: Array) -> Layout:
        """The layout of some rows of each sample."""

        def cut(both: Both | None) -> Both | None:
            return both and (both[0][first], both[1][second])

        a, b = self.weights
        weights = self.weights if a is None or b is None else (a[first], b[second])
        return Layout(weights, cut(self.strata), cut(self.units), self.paired)

    @cached_property
    def within(self) -> Strata | None:
        """What compares the samples within each stratum, if there are strata."""
        a, b = self.weights
        if self.strata is None or a is None or b is None:
            return None
        return Strata.of(self.strata, (a, b), self.units)


@dataclass(frozen=True, eq=False)
class Sides:
    """The described rows of one column in samples `a` and `b`. Rows of weight 0 are left out."""

    a: Column
    b: Column
    layout: Layout = field(default_factory=Layout)

    @classmethod
    def of(cls, study: Study, column: Column) -> Sides:
        """Split a column that has a value for each given row of the study."""
        (a, b), layout = rows_and_layout(study)
        return cls(column.take(a), column.take(b), layout)

    @property
    def values(self) -> Both:
        return self.a.values, self.b.values

    @property
    def is_empty(self) -> bool:
        return not (len(self.a.values) and len(self.b.values))

    @cached_property
    def ordered(self) -> tuple[Ordered, Ordered]:
        """The sorted numbers or dates of each sample."""
        a, b = map(Ordered.of, self.values, self.layout.weights)
        return a, b

    @cached_property
    def counts(self) -> Counts:
        """The weighted counts of the pooled strata."""
        if self.a.kind == "category":
            return Counts.of_codes(*self.values, len(self.a.levels), self.layout.weights)
        return Counts.of_ordered(*self.ordered)

    def effect(self, changed: bool = False) -> float:
        """The effect on the pooled rows or, if that is larger, the effect within strata."""
        return max(self.counts.effect(changed), self.effect_within(changed))

    def effect_within(self, changed: bool) -> float:
        """The mean of the strata's own distances, corrected for noise. It is 0 without strata."""
        if self.layout.within is None:
            return 0.0
        return self.layout.within.effect(self.a, self.b, changed, self.counts.effect(changed))

    def means(self, a: Array, b: Array) -> Pair:
        """The weighted means of something that has a value for each row of a, and of b."""
        first, second = self.layout.weights
        return float(np.average(a, weights=first)), float(np.average(b, weights=second))

    def take(self, first: Array, second: Array) -> Sides:
        return Sides(self.a.take(first), self.b.take(second), self.layout.take(first, second))

    def known(self) -> Sides:
        """The cells that are not missing, in complete pairs and in strata that keep both sides."""
        a, b = ~self.a.missing, ~self.b.missing
        if a.all() and b.all():
            return self
        if self.layout.paired:
            return self.take(a & b, a & b)
        if (strata := self.layout.strata) is None:
            return self.take(a, b)
        shared = np.intersect1d(strata[0][a], strata[1][b])
        return self.take(a & np.isin(strata[0], shared), b & np.isin(strata[1], shared))._balanced()

    def one_row_for_each_unit(self) -> Sides:
        """The first row of each group, with the mean weight of the group's rows."""
        assert self.layout.units is not None
        found = [
            np.unique(own, return_index=True, return_inverse=True) for own in self.layout.units
        ]
        a, b = (
            None if weights is None else np.bincount(units, weights) / np.bincount(units)
            for weights, (_, _, units) in zip(self.layout.weights, found, strict=True)
        )
        return self.take(found[0][1], found[1][1])._with_weights(a, b)._balanced()

    def stratum(self, number: int) -> Sides:
        """The rows of one stratum."""
        assert self.layout.strata is not None
        own = self.take(*(strata == number for strata in self.layout.strata))
        return replace(own, layout=replace(own.layout, strata=None))

    def _balanced(self) -> Sides:
        """Give each stratum the same share of both samples again, after rows were left out."""
        if self.is_empty or (within := self.layout.within) is None:
            return self
        weights = standardised(within.weights, within.labels, within.codes)
        return self._with_weights(*np.split(weights, [len(self.a.values)]))

    def _with_weights(self, a: Array | None, b: Array | None) -> Sides:
        return replace(self, layout=replace(self.layout, weights=(a, b)))


_LAYOUTS = WeakKeyDictionary[Study, tuple[Both, Layout]]()


def rows_and_layout(study: Study) -> tuple[Both, Layout]:
    """The given rows that `Sides` holds of each sample, in its order, and their layout."""
    if study not in _LAYOUTS:
        _LAYOUTS[study] = _laid_out(study)
    return _LAYOUTS[study]


def _laid_out(study: Study) -> tuple[Both, Layout]:
    design, weights, (a, b) = study.design, study.weights, study.described_rows
    if study.has_merged_copies:
        _, design = study.for_holdout(without=np.empty(0, dtype=int))  # copies are one unit
    if weights is not None:  # sums of weights are rounded, so their order must not be the user's
        a, b = (rows[weights[rows] > 0] for rows in study.described.split(study.described.rows))
    return (a, b), Layout(
        weights=(None, None) if weights is None else (weights[a], weights[b]),
        strata=(design.strata[a], design.strata[b]) if design.stratified else None,
        units=None if design.unit == "row" else (design.units[a], design.units[b]),
        paired=design.paired,
    )
