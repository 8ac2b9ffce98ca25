"""Measures of a distribution of numbers, which also serve for the lengths of texts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.records import Finding
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals
from kernelmean.monitoring.results import TracedFinding
from kernelmean.monitoring.scoring.measure import ColumnMeasure, Observed, subject
from kernelmean.monitoring.scoring.ranges import Figures
from kernelmean.monitoring.summaries.curve import Curve
from kernelmean.monitoring.summaries.summary import LARGEST, ColumnSummary, Summary

_LEVELS = np.array([0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])
_POOLED = (np.arange(200) + 0.5) / 200  # the quantiles that stand for a batch among the others
_DECILES = np.array([0.1, 0.5, 0.9])
_FAR = 3  # times the distance from the 1st to the 99th percentile
_NEARLY_ALL = 0.9  # of the far values; not all, as their share is interpolated


def pooled(curves: Sequence[Curve]) -> Array:
    """Sorted numbers that stand for all the batches, in which each batch counts equally."""
    return np.sort(np.concatenate([curve.quantiles(_POOLED) for curve in curves]))


def cuts_of(numbers: Array) -> Array:
    """Cut the pooled numbers at their quantiles, and on each side of 0 and of common values."""
    return Intervals.at_quantiles(numbers, _LEVELS, isolated=np.zeros(1)).edges[:-1]


def fences_of(numbers: Array) -> Array:
    """Cuts far below and far above the pooled numbers, and on each side of 0."""
    low, high = np.quantile(numbers, [0.01, 0.99])
    fences = np.array([low - _FAR * (high - low), 0, 0, high + _FAR * (high - low)])
    return np.append(np.nextafter(fences[:2], -np.inf), fences[2:])


class _OfValues(ColumnMeasure):
    @property
    def topic(self) -> str:
        return "distribution"


@dataclass(frozen=True, eq=False)
class Extremes(_OfValues):
    """The shares of the numbers that are 0, or beyond the `fences`.

    Faults write such values. Their shares stay steady in a column whose distribution does not, so
    they are a measure of their own, with its own threshold.
    """

    fences: Array

    @property
    def width(self) -> int:
        return 3

    def shares(self, column: ColumnSummary) -> list[float]:
        far_below, negative, at_most_zero, not_far_above = _curve(column).at_most(self.fences)
        return [at_most_zero - negative, far_below, 1 - not_far_above]

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share, curve = unusual[0], _curve(batch.columns[self.name])
        values, (low, *_, high) = np.array(curve.values), self.fences
        counts = (
            np.array(curve.counts) * (values == 0, values <= low, values > high)[share.position]
        )
        words = ("exactly 0", f"below {_text(low)}", f"above {_text(high)}")[share.position]
        if share.is_high and counts.max() >= _NEARLY_ALL * share.value * curve.size:
            words = _exactly(values[counts.argmax()])  # a code such as -999
            share = share._replace(value=counts.max() / curve.size)
        message = f"{_what(self)} is {words} in {self._in_rows(batch, share)}."
        return self._found("values", message, share)


@dataclass(frozen=True, eq=False)
class Median(_OfValues):
    """The median in the column's own units.

    If batches lie far apart beside their own spread, as daily temperatures do, shares are mostly 0
    or 1 and say little. The median is for that case. Its noise is of the size of the batch's
    spread, so that it stays quiet where shares can judge better.
    """

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        table, rows = self._table(batches, 3, lambda own: _curve(own).quantiles(_DECILES))
        table[rows < 10] = np.nan  # too few for deciles
        low, median, high = np.hsplit(table, 3)
        return Figures(median, median, median, median, ((high - low) / 3) ** 2)

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        [median] = unusual
        message = f"{subject(self.name)} has a median of {_text(median.value)}; "
        message += f"usually {median.usual(_text)}."
        return TracedFinding("values", self.columns, message, trace=median.trace("median"))


@dataclass(frozen=True, eq=False)
class Distribution(_OfValues):
    """The shares up to each of the `cuts`, between cuts, and at the batch's commonest value."""

    cuts: Array

    @property
    def width(self) -> int:
        return 2 * len(self.cuts)

    def shares(self, column: ColumnSummary) -> Array:
        at_most = _curve(column).at_most(self.cuts)
        commonest = (max(_curve(column).counts) - 1) / column.known
        return np.concatenate([at_most, np.diff(at_most), [commonest]])

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        words, share = self._clearest(_curve(batch.columns[self.name]), unusual)
        usual = self._in_rows(batch, share)
        if share.position == self.width - 1:
            usual = usual.replace("usually", "the commonest value is usually in")
        return self._found("values", f"{_what(self)} is {words} in {usual}.", share)

    def _clearest(self, curve: Curve, unusual: Sequence[Observed]) -> tuple[str, Observed]:
        """Prefer a value that became common, and then a shift, to a change between two cuts."""
        count = len(self.cuts)
        for share in unusual:
            if share.is_high and share.position == self.width - 1:
                commonest = share._replace(value=max(curve.counts) / curve.size)
                return _exactly(curve.commonest), commonest
            if share.is_high and self._is_one_value(share.position - count):
                return _exactly(self.cuts[share.position - count + 1]), share
        share = next((own for own in unusual if own.position < count), unusual[0])
        if share.position == self.width - 1:
            return _exactly(curve.commonest), share
        if share.position >= count:
            cut = share.position - count
            words = f"{self._side(cut, above=True)} and {self._side(cut + 1, above=False)}"
            return _exactly(self.cuts[cut + 1]) if self._is_one_value(cut) else words, share
        grown = share if share.is_high else share.complement
        return self._side(share.position, above=not share.is_high), grown

    def _is_one_value(self, cut: int) -> bool:
        """Whether only one number lies between this cut and the next."""
        is_cut = 0 <= cut < len(self.cuts) - 1
        return is_cut and self.cuts[cut] == np.nextafter(self.cuts[cut + 1], -np.inf)

    def _side(self, cut: int, *, above: bool) -> str:
        if self._is_one_value(cut):
            return f"{'at least' if above else 'below'} {_text(self.cuts[cut + 1])}"
        return f"{'above' if above else 'at most'} {_text(self.cuts[cut])}"


@dataclass(frozen=True, eq=False)
class ShortIds(ColumnMeasure):
    """The share of ids with at most so many `characters`. Ids may grow, but should not shrink."""

    characters: int

    def shares(self, column: ColumnSummary) -> Array:
        return _curve(column).at_most(np.array([self.characters]))

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        [share] = unusual
        rows = self._in_rows(batch, share)
        message = f"The length of {self.name} is at most {self.characters} in {rows}."
        return self._found("values", message, share)


def _what(measure: ColumnMeasure) -> str:
    return subject(measure.name) if measure.role == "number" else f"The length of {measure.name}"


def _curve(column: ColumnSummary) -> Curve:
    assert column.curve is not None
    return column.curve


def _exactly(value: float) -> str:
    return _text(value) if abs(value) >= LARGEST else f"exactly {_text(value)}"


def _text(value: float) -> str:
    if abs(value) >= LARGEST:
        return "infinity" if value > 0 else "minus infinity"
    return phrases.number(value, 6 if value == round(value, 2) else 4)
