"""Searches the slices for those in which one column changed, and tests them.

A quick scan of every slice proposes a few, and only those are tested. The p-values are adjusted for
all the slices that could have been proposed, so the scan and the test may use the same rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from kernelmean.comparison.segments.contrast import Contrast, Rows, Score
from kernelmean.comparison.segments.rest import CLEAR, excess, is_transformed_alike
from kernelmean.comparison.segments.slices import Grid, Sizes
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.inference.homogeneity.allowance import allowed
from kernelmean.inference.homogeneity.options import Shares

_CROWDING = 10  # bad units may be this many times as common in a slice as in their sample
_TESTED, _MOST_SLICES = 5, 5  # the proposals tested at each step, and the steps for one column


@dataclass(frozen=True)
class Rules:
    """What a slice must show.

    Attributes:
        fewest: The number of units of each sample that it must hold.
        bad_units: The most units of each sample that may be bad.
        column_count: The number of columns that share the level `alpha`.
    """

    fewest: Sizes
    contamination: Shares
    bad_units: Sizes
    alpha: float
    column_count: int

    def without_bad_units(self, rows: Rows, score: Score) -> Contrast | None:
        """The contrast in a slice without its most favourable units, if a difference is left."""
        sizes = [len(np.unique(rows.units[rows.labels == label])) for label in (0, 1)]
        if np.less(sizes, self.fewest).any():
            return None
        a, b = (
            min(most, allowed(_CROWDING * share, size))
            for most, share, size in zip(self.bad_units, self.contamination, sizes, strict=True)
        )
        before = Contrast.of(rows, score)
        if not (kept := ~before.most_favourable((a, b))).any():
            return None
        after = Contrast.of(rows.take(kept), score)
        return min(before, after, key=lambda own: abs(own.z)) if before.z * after.z > 0 else None


class Found(NamedTuple):
    """A slice in which a column changed."""

    masks: dict[str, Array]  # for each column that defines it, the rows that meet its condition
    inside: Array  # a mask of its rows
    evidence: float  # −ln p, for the adjusted p-value


class _Proposal(NamedTuple):
    merit: float
    grid: Grid
    position: int
    score: str


@dataclass(frozen=True, eq=False)
class Search:
    """The search for one column, which has a cell for each of the `rows`."""

    column: Column
    scores: Mapping[str, Score]
    rows: Rows
    grids: Sequence[Grid]
    rules: Rules

    def slices(self) -> Iterator[Found]:
        """The slices in which the column changed.

        Each must still show its change without the rows of the earlier ones, which rules out near
        copies of them. The other rows are called free.
        """
        free = np.ones(len(self.rows), dtype=bool)
        for _ in range(_MOST_SLICES):
            proposals = [own for name in self.scores for own in self._scan(name, free)]
            proposals.sort(key=lambda own: -own.merit)
            tests = (self._test(own, free) for own in proposals[:_TESTED])
            if not (found := next(filter(None, tests), None)):
                return
            yield found
            free = free & ~found.inside

    def _scan(self, name: str, free: Array) -> Iterator[_Proposal]:
        """The most promising slice of each grid. This step treats the rows as independent."""
        contrast = Contrast.of(self.rows, self.scores[name])
        parts = contrast.terms * free, contrast.masses * free, contrast.permuted**2 * free
        whole = np.array([parts[0].sum(), contrast.masses.sum(), parts[2].sum()])
        for grid in self.grids if whole[2] else ():
            total, mass, variance = inside = grid.totals(parts)
            # Rows in which the score is constant add no variance, but they do dilute a slice.
            diluted = np.array([total, mass, np.maximum(variance, mass * whole[2] / whole[1])])
            leads = excess(diluted, whole[:, None] - inside)
            leads[~self._rejects(total / np.sqrt(variance.clip(1e-300)), grid)] = 0
            if (lead := leads.max()) > 0:
                # A second condition must gain more than its larger correction, to be preferred.
                merit = lead**2 / 2 - len(grid.axes) * self._log_correction(grid)
                yield _Proposal(merit, grid, int(leads.argmax()), name)

    def _test(self, proposal: _Proposal, free: Array) -> Found | None:
        rows, grid, score = self.rows, proposal.grid, self.scores[proposal.score]
        masks = grid.masks(proposal.position)
        inside = np.logical_and.reduce([*masks.values()])
        if rows.paired:
            inside = np.bincount(rows.strata, inside)[rows.strata] == 2
        new = self.rules.without_bad_units(rows.take(inside & free), score)
        whole = (
            new if free[inside].all() else self.rules.without_bad_units(rows.take(inside), score)
        )
        if not new or not whole or not self._rejects(min(abs(new.z), abs(whole.z)), grid):
            return None
        if not self._stands_out(new, ~inside, proposal.score, free):
            return None
        return Found(masks, inside, float(self._evidence(whole.z, grid)))

    def _stands_out(self, inside: Contrast, outside: Array, name: str, free: Array) -> bool:
        """Whether a slice changed clearly more than the rows outside it, and not in the same way.

        The earlier slices do not count among those rows, unless there are hardly any others.
        """
        if np.count_nonzero(outside & free) >= sum(self.rules.fewest):
            outside = outside & free
        if not outside.any():
            return False
        rest = Contrast.of(self.rows.take(outside), self.scores[name])
        if excess(inside.totals, rest.totals) < CLEAR:
            return False
        return not is_transformed_alike(self.column, self.rows, rest.rows, inside, name)

    def _log_correction(self, grid: Grid) -> float:
        """The logarithm of a slice's factor in a weighted Bonferroni correction.

        Slices with one condition get as much of the level as those with two. It is shared equally
        among their grids, then among a grid's slices, the columns, and a column's scores.
        """
        depths = [len(own.axes) for own in self.grids]
        slices = max(depths) * depths.count(len(grid.axes)) * len(grid)
        return math.log(slices * self.rules.column_count * len(self.scores))

    def _evidence(self, z: Array | float, grid: Grid) -> Array:
        """−ln p, for the adjusted two-sided p-value of a standard normal z."""
        return -log_ndtr(-np.abs(z)) - math.log(2) - self._log_correction(grid)

    def _rejects(self, z: Array | float, grid: Grid) -> Array:
        return self._evidence(z, grid) >= -math.log(self.rules.alpha)
