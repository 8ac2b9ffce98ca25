"""Rows that stand far from the rest of their own sample.

A row's score is its largest robust z-score, or the z-score of its Mahalanobis distance if that is
larger. The threshold grows with the number of cells, so that normal data of any size rarely has an
outlier.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from kernelmean.comparison.result import Cell
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.scaling import quartile_scale
from kernelmean.data.table.frame import Column, Frame

_FALSE_ALARMS = 0.02  # expected outliers in a normal sample
_LEAST_THRESHOLD = 5.0
_MOST_SKEW = 3.0  # the largest ratio of one side's scale to that of the whole column
# A column is nearly constant if this share of its rows, with fewer distinct values than this,
# are all that differ from its median.
_RARE, _FEWEST_VALUES = 0.1, 5
_MOST_JOINT_COLUMNS = 200
_SHRINKAGE = 0.05
CELLS_SHOWN = 4
_CHUNK_CELLS = 2**20


class Outlier(NamedTuple):
    """A row's position, its score, and the cells that make it stand out."""

    row: int
    score: float
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class _Scale:
    """A median, and a scale for each side of it, so that a skewed column's long tail is normal."""

    centre: float
    below: float
    above: float

    @classmethod
    def of(cls, column: Column) -> "_Scale":
        (centre, scale), values = column.centre_and_scale, column.values
        with np.errstate(over="ignore"):
            below, above = centre - values[values < centre], values[values > centre] - centre
        others = np.concatenate([-below, above])
        if len(others) <= _RARE * len(values) and len(np.unique(others)) < _FEWEST_VALUES:
            # In a nearly constant column, a wild value would set its own scale and go unnoticed.
            scale = min(scale, max(abs(centre), 1.0))

        def side_scale(distances: Array) -> float:
            finite = distances[np.isfinite(distances)]
            own = quartile_scale(finite) if len(finite) else scale
            return min(max(own, scale), _MOST_SKEW * scale)

        return cls(centre, side_scale(below), side_scale(above))

    def z(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            z = (values - self.centre) / np.where(values < self.centre, self.below, self.above)
        return z.clip(-1e150, 1e150)


def table_outliers(frame: Frame) -> list[Outlier]:
    """The outlying rows of one sample, judged on its numbers. A missing cell is never far."""
    names = sorted(name for name, column in frame.columns.items() if column.kind != "category")
    if not names:
        return []
    scales = [_Scale.of(frame[name]) for name in names]

    def standardised(rows: slice) -> Array:
        return np.column_stack(
            [s.z(frame[n].values[rows]) for n, s in zip(names, scales, strict=True)]
        )

    threshold, step = _threshold(len(frame), len(names) + 1), _CHUNK_CELLS // len(names) + 1
    joint = _joint_model(standardised(slice(None, None, len(frame) // step + 1)), threshold)
    found = []
    for start in range(0, len(frame), step):
        z = standardised(slice(start, start + step))
        sizes = np.nan_to_num(np.abs(z))
        scores, shares = sizes.max(axis=1), sizes
        if joint is not None:  # each cell's term in the squared Mahalanobis distance
            shares = (z - joint[0]) * ((z - joint[0]) @ joint[1])
            scores = np.fmax(scores, _as_normal(shares.sum(axis=1), len(names)))
        for i in np.flatnonzero(scores > threshold).tolist():
            alone = sizes[i].max() > threshold
            blame = sizes[i] if alone else shares[i]
            worst = np.argsort(-blame, kind="stable")[:CELLS_SHOWN]
            worst = worst[blame[worst] > (threshold if alone else blame.max() / 3)]
            cells = tuple(cell_of(frame, names[j], start + i, scales[j].centre) for j in worst)
            found.append(Outlier(start + i, float(scores[i]), cells))
    return found


def distant_items(distances: Array) -> list[Outlier]:
    """The outlying items of one sample, from their distances to its centre in feature space."""
    scores = _Scale.of(Column("number", distances)).z(distances)
    far = np.flatnonzero(scores > _threshold(len(distances), 1))
    return [Outlier(int(i), float(scores[i]), ()) for i in far]


def cell_of(frame: Frame, name: str, row: int, usual: float | None = None) -> Cell:
    """A cell in terms that JSON can hold."""
    column = frame[name]
    value = column.cell(row)
    if isinstance(value, datetime):
        return Cell(
            name, phrases.date(column.values[row]), None if usual is None else phrases.date(usual)
        )
    return Cell(name, value, usual)


def _threshold(rows: int, scores: int) -> float:
    """Student's t allows for the noise in a scale that was estimated from few rows."""
    return max(_LEAST_THRESHOLD, -stdtrit(rows / 4, _FALSE_ALARMS / (2 * rows * scores)))


def _joint_model(z: Array, threshold: float) -> tuple[Array, Array] | None:
    """The mean and inverse covariance of the complete rows with no far cell, if enough."""
    z, width = z[np.abs(z).max(axis=1) <= threshold], z.shape[1]
    if not 2 <= width <= min(_MOST_JOINT_COLUMNS, len(z) // 10):
        return None
    covariance = (1 - _SHRINKAGE) * np.cov(z.T) + _SHRINKAGE * np.eye(width)
    return z.mean(axis=0), np.linalg.inv(covariance)


def _as_normal(squares: Array, degrees: int) -> Array:
    """Chi-squared values as standard normal ones, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * degrees)
    return (np.cbrt(squares / degrees) - 1 + variance) / np.sqrt(variance)
