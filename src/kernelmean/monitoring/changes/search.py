"""Finds the changes: splits the timeline while tests reject, and then confirms each cut.

Splitting only proposes cuts, so every stretch is tested at the level alpha. A cut is confirmed on
the stretch between its neighbours, at alpha times that stretch's share of the timeline. The levels
of stretches that do not overlap therefore add up to at most alpha.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.monitoring.changes.location import best_bin, best_row
from kernelmean.monitoring.changes.scan import Window
from kernelmean.monitoring.changes.significance import ScanTest
from kernelmean.monitoring.changes.timeline import Timeline

Stretch = tuple[int, int]  # the bins at which it starts and stops


class _PValues(NamedTuple):
    robust: float
    ordinary: float


class Cut(NamedTuple):
    """A change: its row among those in use, its adjusted p-value, and the bins around it."""

    row: int
    pvalue: float
    window: Window


@dataclass(frozen=True, eq=False)
class Search:
    """The search of one timeline, in which `bad_rows` rows may be bad."""

    timeline: Timeline
    alpha: float
    bad_rows: int
    n_resamples: int
    rng: np.random.Generator
    _known: dict[Stretch, _PValues] = field(default_factory=dict, init=False)

    def run(self) -> tuple[list[Cut], Array]:
        """The changes, and the rows of further changes that bad rows could explain."""
        confirmed, doubtful = self._robust(self._pruned(self._relocated(self._split())))
        ends = [0, *confirmed, len(self.timeline)]
        cuts: list[Cut] = []
        for i, (cut, (start, stop)) in enumerate(confirmed.items()):
            window = max(start, ends[i]), cut, min(stop, ends[i + 2])
            row = best_row(self.timeline, *window, cuts[-1].row if cuts else 0)
            cuts.append(Cut(row, self._pvalues((start, stop)).robust, (ends[i], cut, ends[i + 2])))
        return cuts, self.timeline.edges[doubtful]

    def _split(self) -> list[int]:
        """The proposed ends of the segments, as bins, if every row is trusted."""
        ends, stretches = [0, len(self.timeline)], [(0, len(self.timeline))]
        while stretches:
            start, stop = stretch = stretches.pop()
            test = self._test(stretch, local=True)
            if test.pvalue() <= self.alpha:
                ends.append(cut := best_bin(self.timeline, *test.peaks[0].window))
                stretches += [(start, cut), (cut, stop)]
        return sorted(ends)

    def _pruned(self, ends: list[int]) -> list[int]:
        """Test each cut between its neighbours, and drop the weakest until all of them pass."""
        while len(ends) > 2:
            pvalues = [self._pvalues(own).ordinary for own in zip(ends, ends[2:], strict=False)]
            if max(pvalues) <= self.alpha:
                break
            weakest = 1 + pvalues.index(max(pvalues))
            del ends[weakest]
            near = slice(max(weakest - 2, 0), weakest + 2)
            ends[near] = self._relocated(ends[near])
        return ends

    def _robust(self, ends: list[int]) -> tuple[dict[int, Stretch], list[int]]:
        """The cuts that bad rows cannot explain, each with the stretch that shows it; the others.

        A cut that fails is tried again when a neighbour has been dropped. That recovers a real
        change with a burst of bad rows beside it.
        """
        passed: dict[int, Stretch] = {}
        doubtful = []
        while len(passed) < len(ends) - 2:
            failed = {}
            for i in (i for i in range(1, len(ends) - 1) if ends[i] not in passed):
                stretch = ends[i - 1], ends[i + 1]
                if (pvalues := self._pvalues(stretch)).robust <= self.alpha:
                    ends[i] = best_bin(self.timeline, *ends[i - 1 : i + 2])
                    passed[ends[i]] = stretch
                else:
                    failed[i] = pvalues
            if failed:
                doubtful.append(ends.pop(max(failed, key=failed.__getitem__)))
        return dict(sorted(passed.items())), sorted(doubtful)

    def _pvalues(self, stretch: Stretch) -> _PValues:
        """The adjusted p-values for one change in a stretch. Each stretch is tested once."""
        if stretch not in self._known:
            test = self._test(stretch, local=False)
            found = (self._adjusted(test.pvalue(bad), stretch) for bad in (self.bad_rows, 0))
            self._known[stretch] = _PValues(*found)
        return self._known[stretch]

    def _test(self, stretch: Stretch, *, local: bool) -> ScanTest:
        """A coarse bin beside a cut may hold rows from both of its sides, so it is left out."""
        start, stop = stretch
        if self.timeline.is_coarse and stop - start > 2:
            start, stop = start + (start > 0), stop - (stop < len(self.timeline))
        return ScanTest.of(self.timeline, (start, stop), self.n_resamples, self.rng, local=local)

    def _relocated(self, ends: list[int]) -> list[int]:
        """Move each of the inner ends to its best place between its neighbours."""
        ends = list(ends)
        for i in range(1, len(ends) - 1):
            ends[i] = best_bin(self.timeline, ends[i - 1], ends[i], ends[i + 1])
        return ends

    def _adjusted(self, pvalue: float, stretch: Stretch) -> float:
        return pvalue * len(self.timeline) / (stretch[1] - stretch[0])
