"""The permutation test for a change within one stretch of the timeline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.permutations import permutations
from kernelmean.inference.resampling import extrapolated_pvalue
from kernelmean.monitoring.changes.bad_rows import surviving_share
from kernelmean.monitoring.changes.features import projected
from kernelmean.monitoring.changes.members import Member, members_of
from kernelmean.monitoring.changes.scan import Window, Windows
from kernelmean.monitoring.changes.timeline import Timeline

_BLOCK = 2  # the length of a block, in correlation times
_FEWEST_BLOCKS = 12
_HEAD_START = 1.0  # of a single central change over the other groups, in standard deviations


class Peak(NamedTuple):
    """The best window of one group under one member.

    Attributes:
        window: The bins at which it starts, is cut and stops.
        difference: The mean of the member's scaled features after the cut, minus that before it.
        centre, spread: The mean and standard deviation of the statistic under permutation.
    """

    member: Member
    window: Window
    difference: Array
    statistic: float
    centre: float
    spread: float

    def score(self, share: float = 1.0) -> float:
        """The standardised statistic, if only this share of the difference were real."""
        return (self.statistic * share**2 - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class ScanTest:
    """The test of one stretch.

    Attributes:
        peaks: The peak of each member and group, the highest score first.
        null: The highest score under each permutation.
    """

    timeline: Timeline
    peaks: list[Peak]
    null: Array

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        stretch: tuple[int, int],
        n_resamples: int,
        rng: np.random.Generator,
        *,
        local: bool,
    ) -> ScanTest:
        """Scan the bins of a stretch: for any changes if `local`, and otherwise for just one."""
        edges = _block_edges(*stretch, timeline.memory)
        windows = Windows.of(timeline.edges[edges], timeline.shortest, local=local)
        orders, _ = permutations(np.arange(len(edges) - 1), None, n_resamples, rng)
        null, peaks = np.full(len(orders), -np.inf), []
        for member, blocks in _members(timeline, edges) if len(windows) else ():
            statistics = windows.statistics(blocks, member.sparse)
            for group, values in enumerate(windows.maxima(blocks, orders, member.sparse).T):
                centre, spread = _centre_and_spread(values)
                centre -= _HEAD_START * spread * (group == 0)
                null = np.maximum(null, (values - centre) / spread)
                start, cut, stop = windows.ends[np.argmax(statistics * (windows.groups == group))]
                difference = blocks[cut:stop].mean(axis=0) - blocks[start:cut].mean(axis=0)
                window = int(edges[start]), int(edges[cut]), int(edges[stop])
                peaks.append(Peak(member, window, difference, values[0], centre, spread))
        return cls(timeline, sorted(peaks, key=Peak.score, reverse=True), null[1:])

    def pvalue(self, bad_rows: int = 0) -> float:
        """The p-value for no change, if this many rows of the stretch may be bad."""
        if not self.peaks:
            return 1.0
        best = -np.inf
        for peak in self.peaks:
            if peak.score() > best:
                best = max(best, peak.score(self._surviving_share(peak, bad_rows)))
        return extrapolated_pvalue(self.null, best)

    def _surviving_share(self, peak: Peak, bad_rows: int) -> float:
        if not bad_rows or not peak.difference.any():
            return 1.0
        (start, cut, stop), member = peak.window, peak.member
        edges = self.timeline.edges[start : stop + 1]
        direction = member.direction(peak.difference)
        scores = projected(member.track.view, edges[0], edges[-1], direction)
        sizes = np.diff(edges)  # every bin has the same weight, however many rows it holds
        weights = np.repeat(1 / sizes, sizes)
        return surviving_share(scores, weights, edges[cut - start] - edges[0], bad_rows)


def _block_edges(start: int, stop: int, memory: float) -> Array:
    """The bins that move together under permutation: runs that outlast the autocorrelation."""
    size = min(round(_BLOCK * memory) if memory > 1 else 1, (stop - start) // _FEWEST_BLOCKS)
    return np.append(np.arange(start, stop, max(size, 1)), stop)


def _members(timeline: Timeline, edges: Array) -> Iterator[tuple[Member, Array]]:
    """Each member, and its scaled features in the blocks that have these edges."""
    for track in timeline.tracks:
        blocks = np.add.reduceat(track.innovations(edges[0], edges[-1]), edges[:-1] - edges[0])
        blocks /= np.sqrt(np.diff(edges))[:, None]
        blocks -= blocks.mean(axis=0)
        for member in members_of(track, blocks):
            yield member, member.scaled(blocks)


def _centre_and_spread(values: Array) -> tuple[float, float]:
    """The mean and standard deviation without the largest value, which may be a real change."""
    others = np.sort(values)[:-1]
    return float(others.mean()), float(max(others.std(), 0.01 * others.mean(), 1e-9))
