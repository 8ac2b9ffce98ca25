"""The distance between the samples in a block of columns, and bootstrap replicates of its error.

Weights are positive in sample a and negative in sample b, so the weights of a cell add up to the
difference in its share. Each stratum has its own distance, and those are added. A *segment* is one
stratum of one column, and all the segments of a block are scanned together.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kernelmean.comparison.explain.shares import distance
from kernelmean.core.config import settings
from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals, present
from kernelmean.data.equality import dense_ranks

CELLS = 128  # of a numeric column in each stratum, for the lower bound
_LONG, _MARKS = 2**17, 2**13  # a column of more rows is cut at about this many of its values


class Scanned(NamedTuple):
    """For each column, the `distance`, `coarse` and `errors` of its `Bounds`."""

    distance: Array
    coarse: Array
    errors: Array


@dataclass(frozen=True, eq=False)
class Scanner:
    """Some strata of similar size. The first four fields have an entry for each of their rows.

    Attributes:
        rows: The given rows, stratum by stratum.
        weights: Their signed weights, which add up to 0 in each stratum.
        strata: Their strata, numbered from 0.
        bins: Their bins in the bootstrap. No bin has rows of both samples.
        multipliers: A row for each bin, and a column for each replicate.
        inflation: The factor on the errors, by stratum and sample.
        unit_weights: The weight of a typical unit, by stratum and sample.
    """

    rows: Array
    weights: Array
    strata: Array
    bins: Array
    multipliers: Array
    inflation: Array
    unit_weights: Array

    def scan(self, block: Array, *, ordered: bool) -> Scanned:
        """Scan numbers or, unless `ordered`, category codes. The block is listed by given row."""
        if ordered and len(self.inflation) == 1 and len(self.rows) > _LONG:
            parts = [self._scan_long(column) for column in block]
            return Scanned(*map(np.concatenate, zip(*parts, strict=True)))
        return self._scan(block, ordered)

    def _scan(self, block: Array, ordered: bool) -> Scanned:
        values, count = block.take(self.rows, axis=1), len(self.inflation)
        order = np.argsort(values)
        if count > 1:
            order = np.take_along_axis(order, np.argsort(self.strata[order], kind="stable"), 1)
        segments = (count * np.arange(len(block))[:, None] + self.strata).ravel()
        ties = _Cells.of_ties(np.take_along_axis(values, order, axis=1).ravel(), segments)
        weights = self.weights.take(order).ravel()
        cells = ties.merged(np.abs(weights)) if ordered else ties
        sums = cells.totals(np.maximum(weights, 0)), cells.totals(np.minimum(weights, 0))
        coarse = distance(sums[0] + sums[1], ordered=ordered)
        if ordered:
            exact = distance(ties.totals(weights), ordered=True)
        else:
            exact, coarse = coarse, coarse - self._unseen_share(*sums) / 2
        terms = self._error_terms(cells, sums, weights, self.bins.take(order).ravel())
        found = exact, coarse, self._replicates(terms, cells.shape[1], ordered)
        return Scanned(*(own.reshape(-1, count, *own.shape[1:]).sum(axis=1) for own in found))

    def _scan_long(self, column: Array) -> Scanned:
        """Scan one long column without sorting it, by first adding up the rows that lie close.

        Each mark has a fine cell to itself, and there is another between every two marks.
        """
        values = column.take(self.rows)
        intervals = Intervals.around(np.unique(present(np.sort(values[:: len(values) // _MARKS]))))
        fine, count = intervals.cells(values), len(intervals.edges) + 1
        masses = np.bincount(fine, np.abs(self.weights), count)
        levels = np.append(np.arange(count - 1.0), np.nan)
        firsts = _Cells.of_ties(levels, np.zeros(count, int)).merged(masses).starts
        cells = np.searchsorted(firsts, np.arange(count), side="right") - 1
        # Each bin's total in each cell now stands for its rows.
        width = len(self.multipliers)
        table = np.bincount((cells * width).take(fine) + self.bins, self.weights)
        used = np.flatnonzero(table)
        rows, strata = np.arange(len(used)), np.zeros(len(used), int)
        summed = replace(self, rows=rows, weights=table[used], strata=strata, bins=used % width)
        found = summed._scan(levels[firsts][None, used // width], ordered=True)
        exact = distance(np.bincount(fine, self.weights, count)[:, None], ordered=True)
        return found._replace(distance=exact)

    def _unseen_share(self, a: Array, b: Array) -> Array:
        """The share that one sample may have in the values that only the other sample shows.

        For each such value, that is its share in the other sample, but at most one unit's weight.
        """
        of_a, of_b = np.resize(self.unit_weights, (a.shape[1], 2)).T
        return np.sum((a == 0) * np.minimum(-b, of_a) + (b == 0) * np.minimum(a, of_b), axis=0)

    def _replicates(self, terms: sparse.csr_array, width: int, ordered: bool) -> Array:
        """The distance in each replicate of the error, for each of `width` segments."""
        if settings().small_job:
            errors = terms @ self._draws
            return distance(errors.reshape(-1, width, errors.shape[1]), ordered=ordered)
        from kernelmean.comparison.intervals.replicates import replicated_distances

        starts, sources = terms.indptr.astype(int), terms.indices.astype(int)
        return replicated_distances(starts, sources, terms.data, self._draws, width, ordered)

    def _error_terms(
        self, cells: _Cells, sums: tuple[Array, Array], weights: Array, bins: Array
    ) -> sparse.csr_array:
        """The matrix that turns the `_draws` into (P̂ − P) − (Q̂ − Q), by cell and segment.

        A sample's error in a cell is the sum of its rows' weights times their multipliers, less
        the cell's weight times the sample's mean multiplier in that stratum.
        """
        count, (height, width) = len(self.multipliers), cells.shape
        keys = np.repeat(cells.places, np.diff(cells.starts, append=len(weights))) * count + bins
        codes = dense_ranks(keys)  # the rows that share a cell and a bin are added up first
        distinct = np.empty(codes.max() + 1, dtype=int)
        distinct[codes] = keys
        places, own_bins, totals = distinct // count, distinct % count, np.bincount(codes, weights)
        strata = np.arange(height * width) % len(self.inflation)
        terms = [(totals * self.inflation[strata[places], 1 * (totals < 0)], places, own_bins)]
        for side, own in enumerate(sums):
            held = np.flatnonzero(own)
            scaled = -own.ravel()[held] * self.inflation[strata[held], side]
            terms.append((scaled, held, count + 2 * strata[held] + side))
        entries, at, sources = map(np.concatenate, zip(*terms, strict=True))
        shape = height * width, len(self._draws)
        return sparse.csr_array((entries.astype(np.float32), (at, sources)), shape)

    @cached_property
    def _draws(self) -> Array:
        """The multipliers, and below them their weighted means by stratum and sample."""
        sides, count = 2 * self.strata + (self.weights < 0), len(self.multipliers)
        table = np.bincount(sides * count + self.bins, self.weights, self.inflation.size * count)
        table = table.reshape(-1, count)
        means = table / table.sum(axis=1, keepdims=True) @ self.multipliers
        return np.vstack([self.multipliers, means], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class _Cells:
    """Runs of sorted rows. Each has its first row, its segment, and whether it is missing."""

    starts: Array
    segments: Array
    missing: Array

    @classmethod
    def of_ties(cls, values: Array, segments: Array) -> _Cells:
        """A cell for each distinct value of each segment, in which NaN comes last."""
        missing = np.isnan(values)
        is_first = (values[1:] != values[:-1]) & ~missing[:-1] | (segments[1:] != segments[:-1])
        starts = np.flatnonzero(np.append(True, is_first))
        return cls(starts, segments[starts], missing[starts])

    def merged(self, weights: Array) -> _Cells:
        """About `CELLS` cells of equal weight in each segment. One of half that stays alone."""
        masses = self._sums(weights)
        masses *= (CELLS / np.bincount(self.segments, masses))[self.segments]
        levels = (np.cumsum(masses) - masses + 1e-6).astype(int)
        kept = (masses > 0.5 + 1e-6) | self.missing
        kept[1:] |= kept[:-1] | (levels[1:] != levels[:-1])
        kept[self._firsts] = True
        return _Cells(self.starts[kept], self.segments[kept], self.missing[kept])

    def totals(self, weights: Array) -> Array:
        """The weight of each cell, with a column for each segment and its missing cell last."""
        table = np.zeros(self.shape)
        table.ravel()[self.places] = self._sums(weights)
        return table

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(np.diff(self._firsts, append=len(self.starts)).max()) + 1, len(self._firsts)

    @cached_property
    def places(self) -> Array:
        """Where each cell is in the flattened `totals`."""
        ranks = np.arange(len(self.starts)) - self._firsts[self.segments]
        ranks[self.missing] = self.shape[0] - 1
        return ranks * self.shape[1] + self.segments

    @cached_property
    def _firsts(self) -> Array:
        return np.searchsorted(self.segments, np.arange(self.segments[-1] + 1))

    def _sums(self, weights: Array) -> Array:
        if len(self.starts) == len(weights):
            return weights.copy()
        return np.add.reduceat(weights, self.starts)
