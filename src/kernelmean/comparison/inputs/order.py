"""A warning for rows in time order, which are not independent."""

import math

import numpy as np

from kernelmean.core.errors import warn
from kernelmean.core.types import Array
from kernelmean.data.equality import row_codes
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.design import Design
from kernelmean.embedding.samples import Samples

_STRONG = 0.25  # a lag-1 autocorrelation of this size inflates a variance by two thirds
_CERTAIN = 4.5  # the standard errors by which an autocorrelation must exceed 0
_ROWS = 50_000  # only this many rows at the top of each sample are examined
_TIMES = 10  # the advised run length, in correlation times
_FEWEST_RUNS = 10
_LAGS = 20  # autocorrelations are summed over this many lags, to find a slow drift
_MOST_BLOCKS = 50


def warn_of_order(samples: Samples, design: Design, run_length: int | None) -> None:
    """Warn if neighbouring rows are strongly alike, and runs are not long enough to cover it."""
    tops = [sample.at(np.sort(sample.rows)[:_ROWS]) for sample in samples.each]  # as given
    sides = [frame for top in tops if (frame := top.columns) is not None]
    if not sides:
        return
    paired, strata = design.paired, design.strata * design.stratified
    blocks = [_sorted_blocks(side, strata[top.rows]) for side, top in zip(sides, tops, strict=True)]
    time, correlation, name = max(
        (*_autocorrelation(series, own), name)
        for name in sides[0].columns
        for series, own in zip(
            _series(sides[0][name], sides[1][name], paired), blocks, strict=False
        )
    )
    length = math.ceil(float(f"{_TIMES * time:.2g}"))
    if length <= 2 * (run_length or 0):
        return
    option = f"run_length={length} (--run-length {length})"
    if paired:
        remedy = f"average runs of about {length:,} pairs first"
    elif min(samples.sizes) < _FEWEST_RUNS * length:
        remedy = f"it would take {option}, and more rows to fill such runs"
    else:
        remedy = f"set {option}"
    warn(
        f"Neighbouring rows are alike (correlation {correlation:.2f} in {name!r}). If the rows are "
        f"merely sorted, ignore this. If they are in time order, they are not independent and the "
        f"p-values are too small: {remedy}."
    )


def _sorted_blocks(frame: Frame, strata: Array) -> Array:
    """Number the blocks of a table that is sorted by discrete columns, such as class and year.

    Rows of one block resemble each other because of the sorting, which is not a time order. So
    do the rows of one stratum.
    """
    keys, blocks = [], np.zeros(len(frame), dtype=int)
    for column in Column("category", strata), *frame.columns.values():
        rows = np.flatnonzero(~column.missing)
        starts = rows[1:][column.values[rows[1:]] != column.values[rows[:-1]]]
        if 0 < len(starts) < min(_MOST_BLOCKS, len(frame) / 10):
            keys.append((rows, column.values[rows], starts))
    for rows, values, starts in sorted(keys, key=lambda key: len(key[2])):
        finer = np.cumsum(
            (np.diff(blocks, prepend=0) > 0) | np.isin(np.arange(len(blocks)), starts)
        )
        firsts = np.unique(finer[rows], return_index=True)[1]
        if len(set(zip(blocks[rows][firsts], values[firsts], strict=True))) == len(firsts):
            blocks = finer  # no value comes back within a coarser stretch
    return row_codes([blocks, strata], len(frame))


def _series(first: Column, second: Column, paired: bool) -> list[Column]:
    """The series to examine: each sample's column, or for pairs the differences."""
    a, b = first.values, second.values
    if first.kind == "category":
        commonest = np.bincount(np.concatenate([a, b]) + 1).argmax() - 1
        a, b = 1.0 * (a == commonest), 1.0 * (b == commonest)
        first, second = Column("number", a), Column("number", b)
    with np.errstate(over="ignore"):
        return [Column("number", a - b)] if paired else [first, second]


def _autocorrelation(column: Column, blocks: Array) -> tuple[float, float]:
    """The correlation time and the largest autocorrelation within blocks, or zeros if weak."""
    (centre, scale), values = column.centre_and_scale, column.values
    with np.errstate(over="ignore", invalid="ignore"):
        steps, z = np.diff(values), (values - centre) / scale
    if not np.any(steps < 0) or not np.any(steps > 0):  # what the rows are sorted by
        return 0.0, 0.0
    z = np.where(np.abs(z) < 6, z.clip(-3, 3), 0.0)  # a burst of bad rows is not a time order
    z -= (np.bincount(blocks, z) / np.bincount(blocks))[blocks]
    total = z @ z
    # In a column that is mostly one value, few rows carry the correlation.
    if total < 1e-9 or total**2 / np.sum(z**4) < 10:
        return 0.0, 0.0
    correlations = np.fft.irfft(np.abs(np.fft.rfft(z, 2 * len(z))) ** 2)[: len(z)] / total
    near, error = correlations[1 : _LAGS + 1], _CERTAIN / math.sqrt(len(z))
    time = 0.0
    if near[0] > max(_STRONG, error):
        time = correlations[: np.argmax(correlations < 0.05)].sum()
    if near.sum() > max(4 * _STRONG, 1.5 * error * math.sqrt(_LAGS)):  # that sum is skewed
        sums = np.add.reduceat(correlations[1:], np.arange(0, len(z) - 1, _LAGS))
        time = max(time, 1 + sums[: np.argmax(sums < 0.1 * sums[0])].sum())
    return (float(time), float(near.max())) if time else (0.0, 0.0)
