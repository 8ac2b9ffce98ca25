"""Measures of items without columns, which describe a change by the landmarks that it concerns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.records import Finding
from kernelmean.core.types import Array
from kernelmean.monitoring.inputs.landmarks import EMBEDDING, LONGEST, NEAREST, Landmarks
from kernelmean.monitoring.results import TracedFinding
from kernelmean.monitoring.scoring.distribution import Distribution
from kernelmean.monitoring.scoring.levels import Levels
from kernelmean.monitoring.scoring.measure import Measure, Observed, two_decimals
from kernelmean.monitoring.scoring.ranges import DRIFT, Figures
from kernelmean.monitoring.summaries.summary import Summary


@dataclass(frozen=True, eq=False)
class MeanEmbedding(Measure):
    """The distance from a batch's mean embedding to that of the other `reference` batches.

    With k whitened features and n items, sampling alone gives a distance of about √(k / n), with a
    variance of 1 / 2n. An accepted batch is also a centre from which distances are taken.
    """

    landmarks: Landmarks
    kernel: int
    reference: Sequence[Summary]

    @property
    def columns(self) -> tuple[str, ...]:
        return (EMBEDDING,)

    def figures(self, batches: Sequence[Summary], contamination: float) -> Figures:
        shifts, rows = self._shifts(batches), _items(batches)
        width, distances = shifts.shape[1], np.linalg.norm(shifts, axis=1, keepdims=True)
        chance = np.sqrt(width / rows)
        allowed = np.hypot(chance, contamination * LONGEST * np.sqrt(width))
        shown = np.sqrt(np.maximum(distances**2 - chance**2, 0))
        most = np.full_like(distances, np.inf)  # no batch is too close to the centre
        return Figures(shown, distances - chance, distances - allowed, most, 0.5 / rows + DRIFT**2)

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        [distance] = unusual
        near, far = self.landmarks.ends(self.kernel, self._shifts([batch])[0])
        message = (
            f"The items are more like {near}, and less like {far}. Their mean has moved by "
            f"{two_decimals(distance.value)} standard deviations; usually "
            f"{distance.usual(two_decimals)}."
        )
        return TracedFinding("values", self.columns, message, trace=distance.trace("distance"))

    def _shifts(self, batches: Sequence[Summary]) -> Array:
        """From the nearest centre to each batch. A batch is no part of its own centre."""
        means = np.array([own.embeddings[self.kernel] for own in self.reference])
        accepted = np.array([own.accepted for own in self.reference])
        total, shifts = means.sum(axis=0), []
        members = set(map(id, self.reference))
        for batch in batches:
            mean, is_member = np.array(batch.embeddings[self.kernel]), id(batch) in members
            centre = (total - is_member * mean) / (len(means) - is_member)
            offsets = mean - np.vstack([centre, means[accepted]])
            shifts.append(offsets[np.linalg.norm(offsets, axis=1).argmin()])
        return np.array(shifts)


def _items(batches: Sequence[Summary]) -> Array:
    """The number of usable items in each batch, or NaN if it has none."""
    return np.array([[batch.columns[NEAREST].known or np.nan] for batch in batches])


@dataclass(frozen=True, eq=False)
class NearestLandmark(Levels):
    """The share of the items that are nearest to each landmark."""

    landmarks: Landmarks

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share = next((own for own in unusual if own.is_high), unusual[0])
        caption = self.landmarks.caption(int(self.levels[share.position]))
        message = f"Items that are most like {caption} make up {share.shares('the batch')}."
        return self._found("values", message, share)


@dataclass(frozen=True, eq=False)
class DistanceToLandmarks(Distribution):
    """The distance from each item to its nearest landmark, whose units mean nothing to a reader."""

    def finding(self, batch: Summary, unusual: Sequence[Observed]) -> Finding:
        share = next((own for own in unusual if own.position < len(self.cuts)), None)
        if share is None:
            words, share = "at one particular distance from", unusual[0]
        elif share.is_high:
            words = "fairly close to"
        else:
            words, share = "fairly far from", share.complement
        message = (
            f"Items that are {words} the nearest landmark make up {share.shares('the batch')}."
        )
        return self._found("values", message, share)
