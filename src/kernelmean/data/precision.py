"""Removes numerical noise, which rank tests would take for a difference between samples.

There are two kinds of noise, and a step for each. Storage leaves one sample coarser than another,
as float32 or as text with a limited number of digits, so all samples are rounded to the coarser
grid. Arithmetic leaves values that are nearly equal, such as 0.3 and 0.1 + 0.2, and those are
merged. Both steps apply one function to all the values of a column, whichever sample they are in.
Deliberate rounding is the subject of `rounding.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data import digits
from kernelmean.data.binning import present
from kernelmean.data.blocks import SortedBlock, map_columns
from kernelmean.data.equality import counts_of_sorted, dense_ranks
from kernelmean.data.rounding import Rounding, quantiles
from kernelmean.data.sample import Sample, is_numeric, objects
from kernelmean.data.scaling import LARGEST
from kernelmean.data.table.frame import Frame

_PICKS = 100  # the quantiles from which a sample's precision is judged
_FINE = 0.01  # the largest step of a grid that is noise, as a share of the column's spread
# The errors of a few operations, as shares of a value and of its column's spread.
_ERRORS, _ERRORS_FLOAT32 = (1e-13, 1e-11), (3e-7, 3e-7)
_LEAST_ERROR = 2e-15  # of a value, however narrow its column is: a few steps of a float64
_SHORT = 5  # two decimals with so few digits are different numbers, however close they are
# The variants of one number are few, and far closer to each other than to any other value.
_MOST_VARIANTS, _ISOLATION = 32, 10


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
    for j, own in _changed(list(values.reshape(len(values), -1).T), sizes):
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
    if mended is steps:
        return items
    return objects(map(_like, items, np.split(np.asarray(mended), ends[:-1])))


def _like(item: object, values: Array) -> object:
    """The values in the item's own lists or tuples, on which a user's kernel may rely."""
    if isinstance(item, np.ndarray):
        return values
    if not isinstance(item, list | tuple):
        return item if item == values else float(values)
    build = getattr(item, "_make", type(item))  # a named tuple has `_make`
    return build(map(_like, item, values))


def _changed(columns: Sequence[Array], sizes: Sequence[int]) -> list[tuple[int, Array]]:
    """The position and the new values of each column that holds noise."""

    def changed(positions: Sequence[int]) -> Iterator[tuple[int, Array]]:
        block = np.array([columns[j] for j in positions], dtype=float)
        # The largest float stands for an infinity, which has no precision.
        block[~(np.abs(block) < LARGEST)] = np.nan
        parts = [SortedBlock.of(own) for own in np.split(block, np.cumsum(sizes)[:-1], axis=1)]
        # A stable sort merges sorted runs in linear time.
        pooled = SortedBlock(np.sort(np.hstack([own.values for own in parts]), kind="stable"))
        picks = [quantiles(part, _PICKS) for part in parts]
        for i in np.flatnonzero(_has_close_values(pooled)).tolist():
            given, samples = block[i], [present(own[i]) for own in picks]
            mended = _mended(given, samples, present(pooled.values[i]))
            if mended is not given and not np.array_equal(mended, given, equal_nan=True):
                yield positions[i], np.where(np.isnan(given), columns[positions[i]], mended)

    with np.errstate(over="ignore", invalid="ignore"):
        return map_columns(changed, range(len(columns)), sum(sizes))


def _has_close_values(block: SortedBlock) -> Array:
    """A quick check that most columns fail. A few close values do not matter unless some repeat."""
    gaps, size = np.diff(block.values), np.maximum(-block.values[:, :1], block.at(block.known - 1))
    ties = np.count_nonzero(gaps == 0, axis=1)
    close = np.count_nonzero(gaps <= 1e-6 * size + 1e-10, axis=1) - ties
    return close > np.where(ties, 0, np.maximum(block.known[:, 0] - 1, 0) / 100)


def _mended(column: Array, samples: list[Array], ordered: Array) -> Array:
    """Round a column to the coarsest grid that storage has left, and merge what is nearly equal.

    `samples` holds some quantiles of each sample, and `ordered` the column's sorted finite values.
    """
    samples = [picks for picks in samples if len(picks)]
    size, spreads = _size_and_spreads(samples)
    coarsest = _FINE * (spreads.max() or size)
    # Beside a constant sample, the spread of the other may be nothing but its noise.
    float32 = any(map(_was_float32, samples)) and (size * 2.0**-23 <= coarsest or not spreads.min())
    if float32 and not np.array_equal(digits.nearest_float32(column), column, equal_nan=True):
        column = digits.to_float32(column)
    grids = (Rounding.of(label, picks) for label, picks in enumerate(samples))
    stored = [own for own in grids if own and own.is_storage and own.step(size) <= coarsest]
    of_value, of_spread = _ERRORS_FLOAT32 if float32 else _ERRORS
    if stored:
        grid = max(stored, key=lambda grid: grid.step(size))
        column = grid.apply(column)
        if grid.significant == 7 and len(stored) < len(samples):
            of_value = 1e-6  # a float32 that is printed with 7 digits can be wrong in the last one
    if spreads.min():  # the variation of every sample, around a large offset, is no error
        of_value = min(of_value, max(_FINE * spreads.min() / size, _LEAST_ERROR))
    if float32 or stored:
        ordered = np.sort(column[np.isfinite(column)])
    return _merged(column, ordered, of_value, of_spread, spreads.max())


def _size_and_spreads(samples: list[Array]) -> tuple[float, Array]:
    """The magnitude of the picks and their range in each sample, which a bad row cannot change."""
    most = max(map(len, samples))
    bulks = [
        picks[[round(0.1 * (len(picks) - 1)), round(0.9 * (len(picks) - 1))]]
        for picks in samples
        if len(picks) > most / 10
    ]
    return np.abs(bulks).max(), np.ptp(bulks, axis=1)


def _was_float32(values: Array) -> bool:
    """Whether the values that are too long to be float32 by chance are float32, or print one."""
    lengths, places = digits.digits_and_places(values)
    whole = places >= 0
    telling = (lengths > digits.FLOAT32_DIGITS + 1) & (~whole | (np.abs(values) >= 2**26))
    printing_error = np.where(whole, 0, 0.51 * 10.0 ** places.clip(max=0))
    fits = np.abs(values.astype(np.float32) - values) <= printing_error + 1e-15 * np.abs(values)
    good, bad = int(np.sum(telling & fits)), int(np.sum(telling & ~fits))
    return good > bad + 1 and bad <= max(good // 10, 1)


def _merged(
    column: Array, ordered: Array, of_value: float, of_spread: float, spread: float
) -> Array:
    """Give one value to each isolated chain of values that are within these errors of the next."""
    widest = of_value * max(-ordered[0], ordered[-1]) + of_spread * spread
    if 2 * np.count_nonzero(np.diff(ordered) <= widest) <= len(column) / 1000:  # quicker than below
        return column
    values, counts = counts_of_sorted(ordered)
    gaps = np.diff(values)
    linked = gaps <= of_value * np.abs(values[1:]) + of_spread * spread
    linked[linked] = ~(_is_exact(values[1:][linked]) & _is_exact(values[:-1][linked]))
    if (counts[1:] + counts[:-1])[linked].sum() <= len(column) / 1000:  # too few rows to matter
        return column
    starts = np.flatnonzero(np.append(True, ~linked))
    lengths = np.diff(starts, append=len(values))
    low, high = values[starts], values[starts + lengths - 1]
    between = np.concatenate([[np.inf], gaps[~linked], [np.inf]])
    isolated = np.minimum(between[:-1], between[1:]) > _ISOLATION * (high - low)
    # Tiny values such as 1e-20 and 1e-30 are distinct, unless they are residues beside a 0.
    # A subtraction cannot leave a residue that is far below the precision of its operands.
    residues = np.logical_and.reduceat((values == 0) | (np.abs(values) > 1e-20 * spread), starts)
    alike = high - low <= _FINE * np.abs(low)
    alike |= np.logical_or.reduceat(values == 0, starts) & residues
    merge = np.repeat((lengths > 1) & (lengths <= _MOST_VARIANTS) & isolated & alike, lengths)
    # A chain becomes the 0 or the short decimal in it, or else one of its ends.
    chosen = digits.to_digits(np.clip(0, low, high), digits.FLOAT32_DIGITS).clip(low, high)
    replacements, column = np.where(merge, np.repeat(chosen, lengths), values), column.copy()
    finite = np.isfinite(column)
    column[finite] = replacements[dense_ranks(column[finite])]
    return column


def _is_exact(values: Array) -> Array:
    """Whether each value is a whole number or a short decimal, perhaps stored as a float32."""
    whole = (values == np.rint(values)) & (np.abs(values) < 2**53)
    short = digits.to_digits(values, _SHORT)
    return whole | (short == values) | (digits.nearest_float32(short) == values)
