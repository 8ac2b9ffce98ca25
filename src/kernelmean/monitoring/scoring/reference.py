"""The reference batches as a yardstick: the measures, their usual ranges and their thresholds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.records import Finding
from kernelmean.core.types import Array
from kernelmean.monitoring.inputs.watch import Watch
from kernelmean.monitoring.scoring.choice import measures_of
from kernelmean.monitoring.scoring.measure import Measure, Observed
from kernelmean.monitoring.scoring.ranges import Figures, Ranges, usual_range
from kernelmean.monitoring.scoring.thresholds import Thresholds, thresholds
from kernelmean.monitoring.summaries.summary import Summary

_FOLDS = 20  # runs of consecutive batches that are held out in turn


@dataclass(frozen=True, eq=False)
class Scored:
    """A `measure` of one batch, its `score`, and its `finding` if the score is above 1."""

    measure: Measure
    score: float
    finding: Finding | None


@dataclass(frozen=True, eq=False)
class Reference:
    """What a batch is scored against. The figures of all the measures are laid side by side.

    Attributes:
        starts: The position of each measure's first figure.
        history: Each figure in each reference batch, in its own units.
        usual: The two ends of each figure's usual range, in its own units.
        own_scores: The score of each reference batch.
    """

    measures: Sequence[Measure]
    starts: Array
    ranges: Ranges
    history: Array
    usual: Array
    thresholds: Thresholds
    own_scores: Array
    contamination: float

    @classmethod
    def of(
        cls, watch: Watch, batches: Sequence[Summary], alpha: float, contamination: float
    ) -> Reference:
        """Fit to batches that all have rows."""
        measures = list(measures_of(watch, batches))
        parts = [measure.figures(batches, contamination) for measure in measures]
        *starts, width = np.cumsum([0, *(part.value.shape[1] for part in parts)])
        figures, accepted = Figures.beside(parts), np.array([own.accepted for own in batches])
        scores = np.maximum.reduceat(_held_out_distances(figures, accepted), starts, axis=1)
        limits, ranges = thresholds(scores, width, alpha), Ranges.of(figures, accepted)
        scores = np.maximum.reduceat(ranges.distances(figures), starts, axis=1)
        usual = np.vstack([*usual_range(figures.shown), figures.shown[accepted]])
        return cls(
            measures,
            np.array(starts),
            ranges,
            figures.shown,
            np.array([np.fmin.reduce(usual), np.fmax.reduce(usual)]),
            limits,
            (scores / limits.values).max(axis=1),
            contamination,
        )

    def scored(self, batch: Summary) -> list[Scored]:
        """Each measure's score: the largest distance among its figures, over its threshold."""
        figures = Figures.beside(
            [own.figures([batch], self.contamination) for own in self.measures]
        )
        [distances], shown = self.ranges.distances(figures), np.vstack([figures.shown, self.usual])
        parts = np.split(distances, self.starts[1:])
        scored = []
        for measure, start, limit, own in zip(
            self.measures, self.starts, self.thresholds.values, parts, strict=True
        ):
            order = np.argsort(-own, kind="stable")[: np.count_nonzero(own > limit)].tolist()
            unusual = [
                Observed._make([i, *shown[:, start + i].tolist(), self.history[:, start + i]])
                for i in order
            ]
            finding = measure.finding(batch, unusual) if unusual else None
            scored.append(Scored(measure, float(own.max() / limit), finding))
        return scored


def _held_out_distances(figures: Figures, accepted: Array) -> Array:
    """Each batch's distances under ranges that were estimated without it, unless it is accepted."""
    count, distances = len(accepted), np.zeros(figures.value.shape)
    folds = np.arange(count) * min(_FOLDS, count) // count
    for held in (folds == fold for fold in range(folds[-1] + 1)):
        others = ~held | accepted
        distances[held] = Ranges.of(figures[others], accepted[others]).distances(figures[held])
    return distances
