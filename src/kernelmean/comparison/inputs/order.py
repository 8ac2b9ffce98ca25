"""A warning for rows in time order, which are not independent."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import compress

import numpy as np

from kernelmean.core.errors import warn
from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock, map_columns
from kernelmean.data.equality import row_codes
from kernelmean.data.scaling import robust_scales
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.design import Design
from kernelmean.embedding.samples import Samples
from kernelmean.inference.resampling import centred_within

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
    found = [(0.0, 0.0, "")]
    for series, own in zip(_series(sides[0], sides[1], paired), blocks, strict=False):
        found += map_columns(partial(_autocorrelations, series, own), series.numeric, len(series))
    time, correlation, name = max(found)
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
    keys, blocks, most = [], np.zeros(len(frame), dtype=int), min(_MOST_BLOCKS, len(frame) / 10)

    def changing_rarely(names: Sequence[str]) -> Iterable[str]:
        with np.errstate(over="ignore", invalid="ignore"):
            changes = np.count_nonzero(np.abs(np.diff(frame.block(names))) > 0, axis=1)
        return compress(names, changes < most)

    steady = {*map_columns(changing_rarely, frame.numeric, len(frame))}
    columns = [
        own for name, own in frame.columns.items() if own.kind == "category" or name in steady
    ]
    for column in Column("category", strata), *columns:
        rows = np.flatnonzero(~column.missing)
        starts = rows[1:][column.values[rows[1:]] != column.values[rows[:-1]]]
        if 0 < len(starts) < most:
            keys.append((rows, column.values[rows], starts))
    for rows, values, starts in sorted(keys, key=lambda key: len(key[2])):
        finer = np.cumsum(
            (np.diff(blocks, prepend=0) > 0) | np.isin(np.arange(len(blocks)), starts)
        )
        firsts = np.unique(finer[rows], return_index=True)[1]
        if len(set(zip(blocks[rows][firsts], values[firsts], strict=True))) == len(firsts):
            blocks = finer  # no value comes back within a coarser stretch
    return row_codes([blocks, strata], len(frame))


def _series(first: Frame, second: Frame, paired: bool) -> list[Frame]:
    """The numbers to examine: each sample's columns, or for pairs their differences."""
    a, b = dict(first.columns), dict(second.columns)
    for name in a.keys() - first.numeric:
        commonest = np.bincount(np.concatenate([a[name].values, b[name].values]) + 1).argmax() - 1
        for own in a, b:
            own[name] = Column("number", 1.0 * (own[name].values == commonest))
    if not paired:
        return [Frame(a), Frame(b)]
    with np.errstate(over="ignore"):
        return [Frame({name: Column("number", a[name].values - b[name].values) for name in a})]


def _autocorrelations(
    frame: Frame, blocks: Array, names: Sequence[str]
) -> Iterator[tuple[float, float, str]]:
    """The correlation time and the largest autocorrelation of each column in which it is strong."""
    z = _standardised(frame.block(names), blocks)
    squares, error = z * z, _CERTAIN / math.sqrt(len(frame))
    total = squares.sum(axis=1)
    # In a column that is mostly one value, few rows carry the correlation.
    varies = (total >= 1e-9) & (total**2 >= 10 * np.vecdot(squares, squares))
    sums = np.cumsum(z, axis=1)
    following = sums[:, np.minimum(np.arange(len(frame)) + _LAGS, len(frame) - 1)] - sums
    is_near = np.vecdot(z[:, 1:], z[:, :-1]) > total * max(_STRONG, error)
    # The sum of the first autocorrelations is skewed, so it needs a wider margin.
    drifts = np.vecdot(z, following) > total * max(4 * _STRONG, 1.5 * error * math.sqrt(_LAGS))
    for j in np.flatnonzero(varies & (is_near | drifts)).tolist():
        spectrum = np.abs(np.fft.rfft(z[j], 2 * len(frame))) ** 2
        correlations = np.fft.irfft(spectrum)[: len(frame)] / total[j]
        time = correlations[: np.argmax(correlations < 0.05)].sum() if is_near[j] else 0.0
        if drifts[j]:
            runs = np.add.reduceat(correlations[1:], np.arange(0, len(frame) - 1, _LAGS))
            time = max(time, 1 + runs[: np.argmax(runs < 0.1 * runs[0])].sum())
        yield float(time), float(correlations[1 : _LAGS + 1].max()), names[j]


def _standardised(values: Array, blocks: Array) -> Array:
    """Bounded z-scores with mean 0 in each block. What the rows are sorted by gets zeros."""
    centres, scales = robust_scales(SortedBlock.of(values))
    with np.errstate(over="ignore", invalid="ignore"):
        steps, z = np.diff(values), (values - centres) / scales
    z = np.where(np.abs(z) < 6, z.clip(-3, 3), 0.0)  # a burst of bad rows is not a time order
    z[~(steps < 0).any(axis=1) | ~(steps > 0).any(axis=1)] = 0
    return centred_within(z.T, blocks).T
