"""Removes numerical noise, which rank tests would take for a difference between samples.

Storage leaves one sample coarser than another: float32, or text with a limited number of digits.
All samples are then rounded to the coarser grid. Arithmetic leaves values that are nearly equal,
such as 0.3 and 0.1 + 0.2, and those are merged. Both steps apply one function to all the values of
a column, whichever sample they belong to. Deliberate rounding is the subject of `rounding.py`.

Columns are treated many at a time, as the rows of a *block*.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data import digits
from kernelmean.data.sample import Sample, is_numeric, objects
from kernelmean.data.table.frame import Frame

_BLOCK_CELLS = 2**18
_PICKS = 40  # the quantiles from which a sample's precision is judged
_STORED_DIGITS, _STORED_PLACE = 7, -10  # a grid that is at least this fine comes from storage
_DELIBERATE_PLACES = 3  # this many decimals or fewer were chosen, however large the values are
_FINE, _FINE_FLOAT32 = 1e-3, 0.05  # the largest step that is noise, as a share of the range
# The errors of arithmetic, relative to a value and to the range of its column.
_ERROR, _RANGE_ERROR = 2e-14, 1e-12
_ERROR_FLOAT32, _RANGE_ERROR_FLOAT32 = 3e-7, 3e-7
_MOST_VARIANTS = 32  # of one value; a longer chain of close values is a dense column
_RARE = 1e-3  # close values in a smaller share of the rows are left alone


def without_noise(values: Sample, sizes: Sequence[int]) -> Sample:
    """Put stacked samples of these sizes on one numerical grid, column by column.

    The result is `values` itself if there is no noise. Dates, integer arrays and items other than
    arrays of floats are never changed.
    """
    if isinstance(values, Frame):
        names = [name for name, column in values.columns.items() if column.kind == "number"]
        found = _changed([values[name].values for name in names], sizes)
        mended = {names[j]: replace(values[names[j]], values=own) for j, own in found}
        return replace(values, columns={**values.columns, **mended}) if mended else values
    if not is_numeric(values):
        return _ragged_without_noise(values, sizes)
    if values.dtype.kind != "f":
        return values
    result = values
    for j, own in _changed(values.reshape(len(values), -1).T, sizes):
        result = values.copy() if result is values else result
        result.reshape(len(values), -1)[:, j] = own
    return result


def _ragged_without_noise(items: Array, sizes: Sequence[int]) -> Array:
    """Series or sets of points of different lengths, whose steps are treated as rows."""
    if not all(isinstance(item, np.ndarray | list | tuple) for item in items):
        return items
    try:
        arrays = [np.asarray(item) for item in items]
        steps = np.concatenate(arrays)
    except (ValueError, TypeError):  # the items do not share a shape, so they are not series
        return items
    ends = np.cumsum([len(array) for array in arrays])
    counts = np.diff(ends[np.cumsum(sizes) - 1], prepend=0)
    if steps.dtype.kind != "f" or not counts.all():
        return items
    mended = without_noise(steps, counts.tolist())
    return items if mended is steps else objects(np.split(np.asarray(mended), ends[:-1]))


def _changed(columns: Sequence[Array] | Array, sizes: Sequence[int]) -> Iterator[tuple[int, Array]]:
    """The position and the new values of each column that holds noise."""
    width = _BLOCK_CELLS // sum(sizes) + 1
    for start in range(0, len(columns), width):
        given = np.array(columns[start : start + width], dtype=float, order="C")
        parts = np.split(given, np.cumsum(sizes)[:-1], axis=1)
        grid = _Grid.shared_by([_Picks.of(part) for part in parts])
        block = _merged(grid.rounded(given), grid)
        if block is not given:
            for j in np.flatnonzero(((block != given) & ~np.isnan(given)).any(axis=1)).tolist():
                yield start + j, block[j]


@dataclass(frozen=True, eq=False)
class _Picks:
    """Evenly spaced quantiles of the finite, non-zero values of one sample in each column.

    `valid` leaves out a pick that repeats a row, so that one row is never more than one pick.
    """

    values: Array
    valid: Array
    digits: Array
    places: Array

    @classmethod
    def of(cls, block: Array) -> _Picks:
        usable = np.isfinite(block) & (block != 0)
        ordered, counts = np.where(usable, block, np.inf), np.count_nonzero(usable, axis=1)[:, None]
        ordered.sort(axis=1)
        picks = min(_PICKS, block.shape[1])
        ranks = (2 * np.arange(picks) + 1) * counts // (2 * picks)
        values = np.where(counts > 0, np.take_along_axis(ordered, ranks, axis=1), 0.0)
        valid = (np.diff(ranks, axis=1, prepend=-1) > 0) & (counts > 0)
        return cls(values, valid, *digits.digits_and_places(values))

    def most(self, measures: Array) -> Array:
        """The largest of a measure of the picks, after a tenth of them, and at least one, go."""
        counts = self.valid.sum(axis=1, keepdims=True)
        spared = np.where(counts > 2, np.maximum(counts // 10, 1), 0)
        ordered = np.sort(np.where(self.valid, measures, measures.min(axis=1, keepdims=True)))
        return np.take_along_axis(ordered, ordered.shape[1] - 1 - spared, axis=1)[:, 0]

    def count(self, mask: Array) -> Array:
        return np.count_nonzero(mask & self.valid, axis=1)

    def show_float32(self) -> Array:
        """Whether the values with too many digits to be one by chance are float32, or print one."""
        whole = self.places >= 0
        telling = (self.digits > _STORED_DIGITS) & (~whole | (np.abs(self.values) >= 2**26))
        error = np.abs(digits.nearest_float32(self.values) - self.values)
        in_range = (np.abs(self.values) > 1e-37) & (np.abs(self.values) < 1e38)
        fits = in_range & (error <= np.where(whole, 0, 0.51 * 10.0 ** self.places.clip(max=0)))
        good, bad = self.count(telling & fits), self.count(telling & ~fits)
        return (good > bad + 1) & (bad <= np.maximum(good // 10, 1))


@dataclass(frozen=True, eq=False)
class _Grid:
    """The precision that the samples share. Each field has an entry for each column of a block.

    Attributes:
        size: The magnitude of the bulk of the values.
        range: The width of the bulk of the widest sample.
        float32: Whether some sample was once stored as float32.
        cast: Whether the samples must be rounded to float32 to agree.
        digits: The significant digits to round to, or 0.
        decimals: The decimals to round to, or 0.
    """

    size: Array
    range: Array
    float32: Array
    cast: Array
    digits: Array
    decimals: Array

    @classmethod
    def shared_by(cls, samples: Sequence[_Picks]) -> _Grid:
        size = np.max([own.most(np.abs(own.values)) for own in samples], axis=0)
        halves = [own.most(own.values) / 2 + own.most(-own.values) / 2 for own in samples]
        width = 2 * np.max(halves, axis=0).clip(0, 1e300)

        def is_fine(step: Array, share: float) -> Array:
            return np.where(width > 0, step <= share * width, step < 10.0**-_DELIBERATE_PLACES)

        single = np.array([own.show_float32() for own in samples])
        lengths = np.array([own.most(own.digits) for own in samples])
        places = np.array([-own.most(-own.places) for own in samples])
        float32 = single.any(axis=0) & is_fine(size * 2.0**-23, _FINE_FLOAT32)
        cast = float32 & ~(single.all(axis=0) & (np.ptp(lengths, axis=0) == 0))

        # A sample has a fixed number of either digits or decimals: whichever more values reach.
        lead = np.array(
            [
                own.count(own.digits == length[:, None]) - own.count(own.places == place[:, None])
                for own, length, place in zip(samples, lengths, places, strict=True)
            ]
        )
        last = np.where(lead < 0, places, digits.leading_places(size) - lengths + 1)
        stored = (lengths >= _STORED_DIGITS) | ((lead < 0) & (places <= _STORED_PLACE))
        stored &= (lengths < digits.FULL) & ~single & is_fine(10.0**last, _FINE)
        stored &= (lead > 0) | (places < -_DELIBERATE_PLACES)
        coarsest = np.where(stored, last, -1000).argmax(axis=0), np.arange(len(size))
        by_decimals, length, place = lead[coarsest] < 0, lengths[coarsest], places[coarsest]
        needed = stored[coarsest] & ((places < place) & (lengths > length)).any(axis=0)
        decimals = -place * (needed & by_decimals)
        return cls(size, width, float32, cast, length * (needed & ~by_decimals), decimals)

    def rounded(self, block: Array) -> Array:
        """The block on this grid, which is the block itself if no column needs rounding."""
        by_digits, by_decimals = self.digits > 0, self.decimals > 0
        if not (self.cast | by_digits | by_decimals).any():
            return block
        block = block.copy()
        block[self.cast] = digits.to_float32(block[self.cast])
        block[by_digits] = digits.to_digits(block[by_digits], self.digits[by_digits, None])
        block[by_decimals] = digits.to_places(block[by_decimals], -self.decimals[by_decimals, None])
        return block

    def tolerance(self, sizes: Array) -> Array:
        """The largest gap that is noise, beside values of these magnitudes in each column."""
        width, length, decimals = self.range[:, None], self.digits[:, None], self.decimals[:, None]
        # A value that was rounded twice can end one step away from one that was rounded once.
        step = np.where(decimals > 0, 10.0**-decimals, 0.0)
        if length.any():
            step = step + (length > 0) * 10.0 ** (digits.leading_places(sizes) - length + 1)
        single = self.float32[:, None] * (_ERROR_FLOAT32 * sizes + _RANGE_ERROR_FLOAT32 * width)
        stored = np.minimum(1.5 * step + single, np.where(width > 0, _FINE * width, np.inf))
        return _ERROR * sizes + _RANGE_ERROR * width + stored


@np.errstate(invalid="ignore", over="ignore")
def _merged(block: Array, grid: _Grid) -> Array:
    """Give nearly equal values one value, in the columns where chance does not explain them."""
    ordered = np.sort(block, axis=1)
    if (residues := _residues(ordered, grid.size)).any():
        block, ordered = (np.where(np.abs(a) <= residues, 0.0, a) for a in (block, ordered))
    gaps = np.diff(ordered, axis=1)
    largest = np.fmax.reduce(np.abs(ordered), axis=1, keepdims=True).clip(max=1e308)
    if not ((gaps > 0) & (gaps <= grid.tolerance(largest))).any():
        return block
    sizes = np.abs(ordered[:, 1:])
    tolerance = np.minimum(grid.tolerance(sizes), _FINE * sizes)
    whole = (ordered == np.rint(ordered)) & (np.abs(ordered) < 2.0**64)
    inexact = (gaps > 0) & np.isfinite(gaps) & ~(whole[:, 1:] & whole[:, :-1])
    close = inexact & (gaps <= tolerance)
    # By chance, about as many gaps would lie between one tolerance and two as below one.
    by_chance = np.count_nonzero(inexact & ~close & (gaps <= 2 * tolerance), axis=1)
    noisy = np.flatnonzero(np.count_nonzero(close, axis=1) > 4 * by_chance)
    result = block
    for j in noisy.tolist():
        if (merged := _merge_chains(block[j], ordered[j], close[j])) is not None:
            result = block.copy() if result is block else result
            result[j] = merged
    return result


def _residues(ordered: Array, size: Array) -> Array:
    """For each column, a bound on values such as 0.1 + 0.2 − 0.3 that stand for 0, or else 0.

    They are told from a tail of tiny values by the exact zeros beside them, and the gap above them.
    """
    sizes, bound = np.abs(ordered), _RANGE_ERROR * size[:, None]
    zeros, below, tiny, above = (
        np.count_nonzero(sizes <= factor * bound, axis=1) for factor in (0, 1e-8, 1, 1e3)
    )
    found = (zeros > 0) & (tiny - below > 10 * (above - tiny + below - zeros))
    return bound * found[:, None]


def _merge_chains(values: Array, ordered: Array, close: Array) -> Array | None:
    """Merge each chain of close values into one value. None if the chains are long, or rare."""
    starts = np.flatnonzero(np.append(True, ~close & (ordered[1:] != ordered[:-1])))
    links = np.add.reduceat(np.append(close, False), starts, dtype=int)
    lengths = np.diff(starts, append=len(ordered))
    if links.max() >= _MOST_VARIANTS or lengths[links > 0].sum() < _RARE * len(values):
        return None
    low, high = ordered[starts], ordered[starts + lengths - 1]
    chosen = digits.to_digits(low, digits.FLOAT32_DIGITS).clip(low, high)
    merged = np.empty_like(values)
    merged[np.argsort(values)] = np.repeat(chosen, lengths)
    return merged
