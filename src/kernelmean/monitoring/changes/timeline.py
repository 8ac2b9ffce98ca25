"""The sequence as a bounded number of bins, so that the search costs the same at any length."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.weight_rows import runs
from kernelmean.engine.row_sums import sum_rows
from kernelmean.monitoring.changes.features import View
from kernelmean.monitoring.changes.noise import Noise, is_major

MOST_BINS = 4096


@dataclass(frozen=True, eq=False)
class Track:
    """One view of the sequence: the features of its rows, their means in each bin, their noise."""

    view: View
    means: Array
    noise: Noise

    @property
    def memories(self) -> Array:
        """Each feature's correlation time. One with little of the variance gets 1."""
        return np.where(is_major(self.means), self.noise.memory, 1.0)

    def innovations(self, start: int, stop: int) -> Array:
        """The means of these bins, freed of their common mean and of autocorrelation."""
        return self.noise.innovations(self.means[start:stop], start)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Bins of consecutive steps. Up to `MOST_BINS` steps, each step is a bin.

    Attributes:
        steps: The row at which each step starts, and last the number of rows.
        edges: The same for the bins.
        tracks: Each view of the rows.
        shortest: The fewest rows in a segment.
    """

    steps: Array
    edges: Array
    tracks: list[Track]
    shortest: int

    @classmethod
    def of(cls, views: list[View], steps: Array, shortest: int) -> Timeline:
        edges = bin_edges(steps, MOST_BINS)
        means = [bin_means(view, edges) for view in views]
        noise = Noise.fit(np.hstack(means), np.diff(edges))
        ends = np.cumsum([0, *(own.shape[1] for own in means)])
        noises = [noise.of_features(slice(*own)) for own in pairwise(ends)]
        return cls(steps, edges, list(map(Track, views, means, noises)), shortest)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def is_coarse(self) -> bool:
        """Whether a bin holds several steps, so that a change can fall inside one."""
        return len(self.edges) < len(self.steps)

    @cached_property
    def memory(self) -> float:
        """The longest correlation time of any track, in bins. It is 1 for independent bins."""
        return max(float(track.memories.max()) for track in self.tracks)

    @property
    def correlation_time(self) -> float:
        """The same in steps. Autocorrelation that dies out well within a bin is not seen."""
        steps = len(self.steps) - 1
        return min(1 + (self.memory - 1) * steps / len(self), float(steps))


def bin_edges(steps: Array, most: int) -> Array:
    """Group the steps into at most `most` bins. All but the last hold the same number."""
    stride = -(-(len(steps) - 1) // most)
    return np.append(steps[:-1:stride], steps[-1])


def bin_means(view: View, edges: Array) -> Array:
    """The mean of each feature in each bin."""
    (count, width), sizes = view.shape, np.diff(edges)
    sums, bins = np.zeros((len(sizes), width)), np.repeat(np.arange(len(sizes)), sizes)
    for rows in runs(count, width):
        own = bins[rows]
        sums[own[0] : own[-1] + 1] += sum_rows(view[rows].astype(float), own, np.ones(len(own)))
    return sums / sizes[:, None]
