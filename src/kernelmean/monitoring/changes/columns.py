"""Finds the columns, and the pairs of columns, that differ between two neighbouring segments.

A change is placed where the segments differ most, so the tests here are only a guide to what is
worth mentioning. They allow for autocorrelation, as the search does.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtr, stdtr

from kernelmean.comparison.explain.columns import described, largest_gap, missing_clause
from kernelmean.comparison.explain.pairs import centred_ranks
from kernelmean.comparison.explain.sides import Sides
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.samples import Samples
from kernelmean.monitoring.changes.features import ColumnFeatures
from kernelmean.monitoring.changes.result import Difference
from kernelmean.monitoring.changes.scan import Window
from kernelmean.monitoring.changes.timeline import Timeline, Track

_MOST_COLUMNS, _MOST_PAIRS = 20, 3  # that are described at one change
_PAIRED_COLUMNS, _PAIRED_ROWS = 200, 5000  # from which correlations are computed, on each side


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns that were searched, their `features`, and the `track` of those features."""

    table: Frame
    features: ColumnFeatures
    track: Track
    alpha: float

    @classmethod
    def of(
        cls, samples: Samples, timeline: Timeline, alpha: float, rng: np.random.Generator
    ) -> Columns | None:
        """None if the rows have no column that varies."""
        if samples.columns is None or (table := samples.measures) is None:
            return None
        track = timeline.tracks[-1]
        if isinstance(track.view, ColumnFeatures):
            return cls(table, track.view, track, alpha)
        features = ColumnFeatures.of(table, rng)  # the search used only the user's kernel
        if not features.names:
            return None
        [track] = Timeline.of([features], timeline.steps, timeline.shortest).tracks
        return cls(table, features, track, alpha)

    def memories(self) -> dict[str, float]:
        """The longest correlation time of each column's features, in bins."""
        longest = np.ones(len(self.features.names))
        np.maximum.at(longest, self.features.owners, self.track.memories)
        return dict(zip(self.features.names, longest.tolist(), strict=True))

    def wandering(self) -> tuple[str, ...]:
        """The columns with at least half the track's correlation time, the longest first."""
        memory = self.track.memories
        return self._owners(memory, memory >= max(2, memory.max() / 2))

    def changed(self, window: Window) -> tuple[str, ...]:
        """The columns with a feature whose t-test passes Bonferroni's bound, the clearest first.

        The step is fitted by generalised least squares, so it is filtered as the features are.
        """
        start, cut, stop = window
        values, degrees = self.track.innovations(start, stop), max(stop - start - 2, 1)
        step = np.outer(np.arange(start, stop) >= cut, np.ones(values.shape[1]))
        step = self.track.noise.innovations(step, start)
        explained = (step * values).sum(axis=0) ** 2 / (step**2).sum(axis=0)
        unexplained = np.maximum((values**2).sum(axis=0) - explained, 1e-18)
        t = np.sqrt(explained * degrees / unexplained)
        return self._owners(t, 2 * stdtr(degrees, -t) * len(t) <= self.alpha)

    def differences(
        self, changed: tuple[str, ...], window: Window, before: slice, after: slice
    ) -> tuple[Difference, ...]:
        """Describe the `changed` columns, and then any pairs of columns that changed."""
        singles = (self._column(name, before, after) for name in changed[:_MOST_COLUMNS])
        numeric = {name for name, own in self.table.columns.items() if own.kind != "category"}
        # A change in the share of missing cells would pass for a change in correlation.
        gappy = {name for name in changed if self.table[name].missing.any()}
        paired = sorted(numeric.intersection(self.features.names) - gappy)
        pairs = self._pairs(self.table.select(paired[:_PAIRED_COLUMNS]), window, before, after)
        return (*sorted(singles, key=lambda own: -own.effect), *pairs)

    def _owners(self, scores: Array, chosen: Array) -> tuple[str, ...]:
        """The columns of the chosen features, in order of their highest score."""
        order = np.argsort(-scores, kind="stable")
        owners = dict.fromkeys(self.features.owners[order[chosen[order]]].tolist())
        return tuple(self.features.names[owner] for owner in owners)

    def _column(self, name: str, before: slice, after: slice) -> Difference:
        sides = Sides(self.table[name].take(before), self.table[name].take(after))
        clauses = [*described(sides)[1], *missing_clause(sides.counts)] or [*largest_gap(sides)]
        return Difference((name,), sides.effect(changed=True), "; ".join(clauses))

    def _pairs(
        self, table: Frame, window: Window, before: slice, after: slice
    ) -> Iterator[Difference]:
        """The pairs of columns whose rank correlation changed, by Fisher's z-test."""
        sizes = np.minimum(np.diff(window) / self.track.memories.max(), _PAIRED_ROWS)
        if len(table.columns) < 2 or sizes.min() <= 3:
            return
        pairs = list(combinations(table.columns, 2))
        a, b = (_rank_correlations(table[own]) for own in (before, after))
        error = np.sqrt(np.sum(1.06 / (sizes - 3)))  # the usual one for Spearman's correlation
        z = np.abs(np.arctanh(0.999 * a) - np.arctanh(0.999 * b)) / error
        for i in np.argsort(-z, kind="stable")[:_MOST_PAIRS]:
            if 2 * ndtr(-z[i]) * len(z) <= self.alpha:
                summary = f"rank correlation {a[i]:.2f} → {b[i]:.2f}"
                yield Difference(pairs[i], float(abs(a[i] - b[i]) / 2), summary)


def _rank_correlations(table: Frame) -> Array:
    """Spearman's correlation of each pair of columns. A missing cell has the middle rank."""
    table = table[:: -(-len(table) // _PAIRED_ROWS)]
    ranks = np.zeros((len(table.columns), len(table)))
    for own, column in zip(ranks, table.columns.values(), strict=True):
        known = column.values[~column.missing]
        own[~column.missing] = centred_ranks(known, np.ones(len(known)))
        own /= np.linalg.norm(own) or 1.0
    return (ranks @ ranks.T)[np.triu_indices(len(ranks), 1)]
