"""Rows that stand far from the rest of their own sample.

A row's score is in robust standard deviations: that of its farthest cell, or of its numbers
taken together, whichever is more. The threshold grows with the number of cells, so that normal
data of any size rarely shows an outlier.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from kernelmean.comparison.result import Cell
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.scaling import robust_scale
from kernelmean.data.table.frame import Frame

_FALSE_ALARMS = 0.02  # expected outliers in a normal sample
_LEAST_THRESHOLD = 5.0
_MOST_SKEW = 3.0  # one side's scale, over the column's
_FEWEST_VALUES, _RARE = 5, 0.1  # off the median: fewer values, in fewer rows, give no scale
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
    def of(cls, values: Array) -> "_Scale":
        values = np.sort(values)  # which makes each mask below several times quicker
        centre, scale = robust_scale(values)
        others = values[np.abs(values / 2 - centre / 2) > 0]
        if len(others) <= _RARE * len(values) and len(np.unique(others)) < _FEWEST_VALUES:
            # All but constant: a wild value would set its own scale, and a rare 1 is only a flag.
            scale = min(scale, max(abs(centre), 1.0))
        sides = []
        for side in (values[values < centre], values[values > centre]):
            with np.errstate(over="ignore"):
                distances = np.abs(side - centre)
            own = robust_scale(np.concatenate([distances, -distances]))[1] if len(side) else scale
            sides.append(min(max(own, scale), _MOST_SKEW * scale))
        return cls(centre, *sides)

    def z(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            z = (values - self.centre) / np.where(values < self.centre, self.below, self.above)
        return z.clip(-1e150, 1e150)


def table_outliers(frame: Frame) -> list[Outlier]:
    """The outlying rows of one sample, judged on its numbers. A missing cell is never far."""
    names = sorted(name for name, column in frame.columns.items() if column.kind != "category")
    if not names:
        return []
    scales = [_Scale.of(frame[name].values) for name in names]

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
        shares = None if joint is None else (z - joint[0]) * ((z - joint[0]) @ joint[1])
        scores = sizes.max(axis=1)
        if shares is not None:
            scores = np.fmax(scores, _as_normal(shares.sum(axis=1), len(names)))
        for i in np.flatnonzero(scores > threshold).tolist():
            alone = shares is None or sizes[i].max() > threshold
            blame = sizes[i] if alone else shares[i]  # type: ignore[index]
            worst = np.argsort(-blame, kind="stable")[:CELLS_SHOWN]
            worst = worst[blame[worst] > (threshold if alone else blame.max() / 3)]
            cells = tuple(cell_of(frame, names[j], start + i, scales[j].centre) for j in worst)
            found.append(Outlier(start + i, float(scores[i]), cells))
    return found


def distant_items(distances: Array) -> list[Outlier]:
    """The outlying items of one sample, from their distances to its centre in feature space."""
    scores = _Scale.of(distances).z(distances)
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
