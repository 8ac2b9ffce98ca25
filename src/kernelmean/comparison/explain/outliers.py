"""Rows that stand far from the rest of their own sample.

A row's score is its largest robust z-score, or the z-score of its Mahalanobis distance if that is
larger. A row is *far* if its score exceeds a threshold, which grows with the number of cells so
that normal data of any size rarely has a far row. Real columns often have heavy tails, so a far row
is an *outlier* only if it stands apart from the tail too.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from kernelmean.comparison.records import Cell
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.binning import present
from kernelmean.data.blocks import SortedBlock, map_columns, map_rows
from kernelmean.data.scaling import LARGEST, as_sigma, quartile_rank, quartile_scale, robust_scales
from kernelmean.data.table.frame import Frame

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
_FITTED_CELLS = 2**20  # from which the covariance is estimated


class Outlier(NamedTuple):
    """A row's position, its score, and the cells that make it stand out."""

    row: int
    score: float
    cells: tuple[Cell, ...]


class _Scales(NamedTuple):
    """Each column's median, and a scale for each side of it, so that a long tail is normal."""

    centre: Array
    below: Array
    above: Array

    @classmethod
    def of(cls, block: SortedBlock, centre: Array, scale: Array) -> "_Scales":
        """The scales of some columns, given their medians and robust scales."""
        lower, upper = block.count(centre, "below"), block.count(centre, "up to")
        others, scale = lower + block.known - upper, scale.copy()
        # If most rows hold one value, a wild value could set its own scale and go unnoticed.
        for j in np.flatnonzero((others > 0) & (others < block.size / 2)):
            with np.errstate(over="ignore"):
                distinct = np.unique(present(block.values[j]) - centre[j])
            scale[j] = np.minimum(scale[j], quartile_scale(np.abs(distinct[distinct != 0])))
            if others[j] <= _RARE * block.size and np.count_nonzero(distinct) < _FEWEST_VALUES:
                scale[j] = np.minimum(scale[j], np.maximum(np.abs(centre[j]), 1.0))

        def side_scale(nearest: Array, count: Array, way: int) -> Array:
            own = as_sigma(np.abs(block.at(nearest + way * quartile_rank(count)) - centre))
            return np.minimum(np.maximum(np.where(count > 0, own, 0), scale), _MOST_SKEW * scale)

        with np.errstate(over="ignore"):  # distances that overflow are left out
            start = block.count(np.fmax(centre - LARGEST, -LARGEST), "below")
            stop = block.count(np.fmin(centre + LARGEST, LARGEST), "up to")
            sides = side_scale(lower - 1, lower - start, -1), side_scale(upper, stop - upper, 1)
        return cls(centre, *sides)

    def z(self, block: Array) -> Array:
        with np.errstate(over="ignore"):
            steps = block - self.centre
            z = np.minimum(steps, 0) / self.below
            z += np.maximum(steps, 0, out=steps) / self.above
        return z.clip(-1e150, 1e150, out=z)

    def ends(self, block: SortedBlock, threshold: float) -> Array:
        """The z-scores at which the lower and the upper tail of each column end."""
        extremes = self.z(block.at(np.hstack([0 * block.known, block.known - 1])))
        ends = np.tile([-np.inf, np.inf], (len(extremes), 1))
        for j in np.flatnonzero((np.abs(extremes) > threshold).any(axis=1)):
            z = _Scales(*(own[j] for own in self)).z(block.values[j])
            own = threshold * (_SPARSE_MARGIN if np.count_nonzero(z == 0) > len(z) / 2 else 1)
            ends[j] = -_tail_end(-z, own), _tail_end(z, own)
        return ends


def table_outliers(frame: Frame) -> tuple[list[Outlier], set[int]]:
    """The outlying rows of one sample, and the other far rows, which merely belong to a tail.

    Rows are judged on their numbers. A missing cell is never far.
    """
    if not (names := frame.numeric):
        return [], set()
    threshold, step = _threshold(len(frame), len(names) + 1), _FITTED_CELLS // len(names) + 1
    frame, scales, ends = _with_scales(frame, threshold)
    fitted = scales.z(frame.block(names, slice(None, None, len(frame) // step + 1)))
    joint = _joint_model(fitted.T, threshold)

    def scored(rows: slice | Array) -> tuple[Array, Array, Array]:
        """Each cell's |z|, whether it is beyond a tail, and its term in the squared distance."""
        z = scales.z(frame.block(names, rows))
        if joint is None:
            terms = 0 * z
        else:
            terms = z - joint[0][:, None]
            terms *= joint[1] @ terms
        return np.fmax(np.abs(z), 0), (z < ends[:, :1]) | (z > ends[:, 1:]), terms

    def by_row(rows: slice) -> tuple[Array, Array, Array]:
        z, out, terms = scored(rows)
        return z.max(axis=0), out.max(axis=0), _as_normal(terms.sum(axis=0), len(names))

    each = map_rows(by_row, len(frame), len(names))
    largest, apart, together = map(np.concatenate, zip(*each, strict=True))
    scores, alone = np.fmax(largest, together), largest > threshold
    apart |= ~alone & (scores > _tail_end(scores[~alone], threshold))
    far = scores > threshold
    rows, found = np.flatnonzero(far if far.sum() <= _FEW else apart), []
    for row, z, out, terms in zip(rows.tolist(), *(own.T for own in scored(rows)), strict=True):
        blame, least = (z, threshold) if alone[row] else (terms, terms.max() / 3)
        worst = [j for j in np.lexsort([-blame, ~out])[:CELLS_SHOWN] if blame[j] > least]
        cells = (cell_of(frame, names[j], row, scales.centre[j].item()) for j in worst)
        found.append(Outlier(row, float(scores[row]), tuple(cells)))
    return found, set(np.flatnonzero(far).tolist()).difference(rows.tolist())


def _with_scales(frame: Frame, threshold: float) -> tuple[Frame, _Scales, Array]:
    """The numbers as they are judged, their scales, and the ends of their tails.

    Infinities that are compared as values are outliers only if they are rare, and otherwise count
    as missing.
    """
    columns = dict(frame.columns)

    def measured(names: Sequence[str]) -> Array:
        block = frame.sorted_block(names)
        centres, scales = frame.scales(names, block)
        infinite = block.known - (block.finite[1] - block.finite[0])
        for j in np.flatnonzero(infinite > max(1, _RARE_INFINITIES * len(frame))).tolist():
            column = frame[names[j]]
            values = np.where(np.abs(column.values) == LARGEST, np.nan, column.values)
            columns[names[j]], block.values[j] = replace(column, values=values), np.sort(values)
        block = SortedBlock(block.values)  # to count its values again
        own = _Scales.of(block, centres, scales)
        return np.hstack([*own, own.ends(block, threshold)])

    found = np.array(map_columns(measured, frame.numeric, len(frame)))
    return Frame(columns), _Scales(*found[:, :3].T[:, :, None]), found[:, 3:]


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
    block = SortedBlock.of(distances[None])
    scores = _Scales.of(block, *robust_scales(block)).z(distances[None])[0]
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
