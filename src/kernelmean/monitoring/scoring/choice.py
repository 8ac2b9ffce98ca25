"""Chooses the measures of a monitor. To watch something new, write a `Measure` and add it here."""

from collections.abc import Iterator, Sequence

import numpy as np

from kernelmean.monitoring.inputs.landmarks import DISTANCE, NEAREST, SIZE, Landmarks
from kernelmean.monitoring.inputs.watch import Watch
from kernelmean.monitoring.scoring.cells import Missing, Precision, Tally
from kernelmean.monitoring.scoring.distribution import (
    Distribution,
    Extremes,
    Median,
    ShortIds,
    cuts_of,
    fences_of,
    pooled,
)
from kernelmean.monitoring.scoring.items import DistanceToLandmarks, MeanEmbedding, NearestLandmark
from kernelmean.monitoring.scoring.levels import level_measures
from kernelmean.monitoring.scoring.measure import Measure
from kernelmean.monitoring.scoring.rows import Relation, RepeatedRows, RowCount
from kernelmean.monitoring.summaries.curve import Curve
from kernelmean.monitoring.summaries.summary import Role, Summary

_TRUNCATED = 2  # characters; ids that count upwards differ in length by one


def measures_of(watch: Watch, reference: Sequence[Summary]) -> Iterator[Measure]:
    """The measures for these reference batches, none of which is empty."""
    yield RowCount()
    yield RepeatedRows(*np.median([[own.repeated, own.rows] for own in reference], axis=0))
    if watch.landmarks:
        yield from _of_items(watch.landmarks, reference)
        return
    roles: dict[str, dict[Role, None]] = {}
    for batch in reference:
        for name, column in batch.columns.items():
            roles.setdefault(name, {})[column.role] = None
    for name, own in roles.items():
        yield Missing(name, "empty")
        for role in own:
            yield from _of_column(name, role, reference)
    for position, pair in enumerate(watch.layout.pairs):
        yield Relation(pair, position)


def _of_column(name: str, role: Role, reference: Sequence[Summary]) -> Iterator[Measure]:
    if role in ("number", "text"):
        numbers = pooled(_curves(name, role, reference))
        yield Extremes(name, role, fences_of(numbers))
        yield Distribution(name, role, cuts_of(numbers))
    if role == "number":
        yield Median(name, role)
        yield Precision(name, role)
    elif role == "category":
        yield from level_measures(name, reference)
    elif role == "date":
        words = "is a placeholder, such as a date in 1970,"
        yield Tally(name, role, "placeholder", "values", words)
        yield Tally(name, role, "commonest", "values", "repeats its commonest value")
    elif role in ("id", "text"):
        yield Tally(name, role, "repeated", "duplicates", "repeats an earlier value")
    if role == "id":
        lengths = [curve.commonest for curve in _curves(name, role, reference)]
        yield ShortIds(name, role, int(np.median(lengths)) - _TRUNCATED)


def _of_items(landmarks: Landmarks, reference: Sequence[Summary]) -> Iterator[Measure]:
    yield Missing(NEAREST, "nearest")
    yield Distribution(SIZE, "number", cuts_of(pooled(_curves(SIZE, "number", reference))))
    yield NearestLandmark(
        NEAREST, "nearest", list(map(str, range(len(landmarks.items)))), landmarks
    )
    distances = pooled(_curves(DISTANCE, "distance", reference))
    yield DistanceToLandmarks(DISTANCE, "distance", cuts_of(distances))
    for kernel in range(len(landmarks.kernels)):
        yield MeanEmbedding(landmarks, kernel, reference)


def _curves(name: str, role: Role, reference: Sequence[Summary]) -> list[Curve]:
    columns = (batch.columns.get(name) for batch in reference)
    return [own.curve for own in columns if own and own.role == role and own.curve]
