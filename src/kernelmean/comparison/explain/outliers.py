"""Rows that stand far from the rest of their own sample.

A row's score is its largest robust z-score, or the z-score of its Mahalanobis distance if that is
larger. A row is *far* if its score exceeds a threshold, which grows with the number of cells so
that normal data of any size rarely has a far row. Real columns often have heavy tails, so a far row
is an *outlier* only if it stands apart from the tail too.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from kernelmean.comparison.records import Cell
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.scaling import LARGEST, quartile_scale
from kernelmean.data.table.frame import Column, Frame

_FALSE_ALARMS = 0.02  # expected outliers in a normal sample
_LEAST_THRESHOLD = 5.0
_MOST_SKEW = 3.0  # the largest ratio of one side's scale to that of the whole column
# A column is nearly constant if this share of its rows, with fewer distinct values than this,
# are all that differ from its median.
_RARE, _FEWEST_VALUES = 0.1, 5
# Values stand apart from a tail if they outnumber by this factor those that are within this ratio
# below them. A power law would need an exponent below 0.6 for that, and a Cauchy tail's is 1.
_OUTNUMBER, _RATIO = 2, 2.0
# In a column that is mostly one value, the other values are lumpy, so errors must lie farther out.
_SPARSE_MARGIN = 5
_FEW = 10  # a sample with no more far rows than this has no tail to speak of, and all are outliers
_RARE_INFINITIES = 0.01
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
        # If most rows hold one value, a wild value could set its own scale and go unnoticed.
        if 0 < len(others) < len(values) / 2:
            distinct = np.abs(np.unique(others))
            scale = min(scale, quartile_scale(distinct))
            if len(others) <= _RARE * len(values) and len(distinct) < _FEWEST_VALUES:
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

    def ends(self, values: Array, threshold: float) -> tuple[float, float]:
        """The z-scores at which the lower and the upper tail of these values end."""
        z = self.z(values)
        if np.count_nonzero(z == 0) > len(z) / 2:
            threshold *= _SPARSE_MARGIN
        return -_tail_end(-z, threshold), _tail_end(z, threshold)


def table_outliers(frame: Frame) -> tuple[list[Outlier], set[int]]:
    """The outlying rows of one sample, and the other far rows, which merely belong to a tail.

    Rows are judged on their numbers. A missing cell is never far.
    """
    names = sorted(name for name, column in frame.columns.items() if column.kind != "category")
    if not names:
        return [], set()
    frame = Frame({name: _without_common_infinities(frame[name]) for name in names})
    scales = [_Scale.of(frame[name]) for name in names]

    def standardised(rows: slice | Array) -> Array:
        return np.column_stack(
            [s.z(frame[n].values[rows]) for n, s in zip(names, scales, strict=True)]
        )

    threshold, step = _threshold(len(frame), len(names) + 1), _CHUNK_CELLS // len(names) + 1
    joint = _joint_model(standardised(slice(None, None, len(frame) // step + 1)), threshold)
    ends = np.array(
        [s.ends(frame[n].values, threshold) for n, s in zip(names, scales, strict=True)]
    )

    def scored(rows: slice | Array) -> tuple[Array, Array, Array]:
        """Each cell's |z|, whether it is beyond a tail, and its term in the squared distance."""
        z = standardised(rows)
        terms = 0 * z if joint is None else (z - joint[0]) * ((z - joint[0]) @ joint[1])
        return np.nan_to_num(np.abs(z)), (z < ends[:, 0]) | (z > ends[:, 1]), terms

    chunks = (scored(slice(start, start + step)) for start in range(0, len(frame), step))
    each = ((z.max(axis=1), out.any(axis=1), terms.sum(axis=1)) for z, out, terms in chunks)
    largest, apart, squares = map(np.concatenate, zip(*each, strict=True))
    scores, alone = np.fmax(largest, _as_normal(squares, len(names))), largest > threshold
    apart |= ~alone & (scores > _tail_end(scores[~alone], threshold))
    far = scores > threshold
    rows, found = np.flatnonzero(far if far.sum() <= _FEW else apart), []
    for row, z, out, terms in zip(rows.tolist(), *scored(rows), strict=True):
        blame, least = (z, threshold) if alone[row] else (terms, terms.max() / 3)
        worst = np.lexsort([-blame, ~out])[:CELLS_SHOWN]
        cells = (cell_of(frame, names[j], row, scales[j].centre) for j in worst if blame[j] > least)
        found.append(Outlier(row, float(scores[row]), tuple(cells)))
    return found, set(np.flatnonzero(far).tolist()).difference(rows.tolist())


def _without_common_infinities(column: Column) -> Column:
    """Infinities that are compared as values are outliers only if they are rare."""
    infinite = np.abs(column.values) == LARGEST
    if infinite.sum() <= max(1, _RARE_INFINITIES * len(infinite)):
        return column
    return replace(column, values=np.where(infinite, np.nan, column.values))


def _tail_end(scores: Array, threshold: float) -> float:
    """The score beyond which values stand apart from the tail. It is at least the threshold.

    A tail thins out steadily, so each of its values has many others just below it. Errors lie
    beyond a stretch that is empty, or nearly so. The tail ends where that is clearest, if anywhere.
    """
    ordered = np.sort(scores[scores > threshold / _RATIO])
    far = ordered[ordered > threshold]
    below = np.searchsorted(ordered, far)
    excess = len(ordered) - below - _OUTNUMBER * (below - np.searchsorted(ordered, far / _RATIO))
    return max(far[excess.argmax()] / _RATIO, threshold) if (excess > 0).any() else np.inf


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
