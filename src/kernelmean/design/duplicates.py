"""Finds duplicated records, which a test would wrongly count as independent rows.

Values that repeat by chance, as in discrete data, fall in both samples as often as dealing the
rows at random would put them there. The copies of a record stay together in one sample.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.blocks import map_rows
from kernelmean.data.equality import equality_codes, row_codes
from kernelmean.data.rounding import coarser_rounding
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.design.repeats import MOST_COPIES, Repeats
from kernelmean.embedding.samples import Samples

_CHANCE = 0.002  # the level of the test that repeated rows are copies
_FEWEST = 5  # repeated values; fewer suggest a stuck sensor or a code for a missing value
_COMMON = 0.01  # a value that exceeds both this share and `MOST_COPIES` rows is common
_MANY_VALUES = 100
_WIDEST = 50  # columns; rounding alone does not make wider rows equal
_FEWEST_RECORDS, _LOOKED_AT = 20, 2000
_MIX = np.uint64(0x9E3779B97F4A7C15)


def hidden_copies(samples: Samples) -> Array | None:
    """A mask of the rows to keep if the samples hold duplicated records, and otherwise None.

    Repeated rows are copies if the data are not discrete, and the repeated values occur in both
    samples significantly less often than chance would give. They must also do so at most half as
    often, unless one sample repeats far more rows than the other, as after a join. The mask keeps
    the first of each set of identical rows within each sample. A common value, such as the zero
    of a sparse column, is part of the distribution: it is not counted, and keeps all its rows.
    If one sample is rounded more coarsely, the rows must also look like copies when both are.
    """
    if len(samples.names) > 2:
        return _copies_among_many(samples)
    keys = sample_keys(samples)
    keep = None if keys is None else _without_copies(samples, keys)
    if keep is None or (columns := _columns(samples)) is None or len(columns) > _WIDEST:
        return keep
    rounded = [_rounded_alike(column, samples) for column in columns]
    return None if _without_copies(samples, _hashes(rounded)) is None else keep


def _copies_among_many(samples: Samples) -> Array | None:
    """Apply the rule to the earlier samples against the later ones, but merge within each."""
    before = 1 + int(np.abs(np.cumsum(samples.sizes)[:-1] - len(samples) / 2).argmin())
    keep = hidden_copies(as_two(samples, before))
    if keep is not None and (keys := sample_keys(samples)) is not None:
        keep[np.unique(row_codes([samples.labels, keys], len(keys)), return_index=True)[1]] = True
    return None if keep is None or keep.all() else keep


def as_two(samples: Samples, before: int) -> Samples:
    """The same rows as two samples, of which the first joins those with labels below `before`."""
    sizes = sum(samples.given_sizes[:before]), sum(samples.given_sizes[before:])
    return replace(samples, names=(samples.names[0], samples.names[-1]), given_sizes=sizes)


def _rounded_alike(column: Array, samples: Samples) -> Array:
    rounding = coarser_rounding(*samples.split(column)) if column.dtype.kind == "f" else None
    return rounding.apply(column) if rounding else column


def _without_copies(samples: Samples, keys: Array) -> Array | None:
    ordered = np.sort(keys)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < _FEWEST:
        return None
    repeats = Repeats.of(samples.split(keys))
    sides, (in_x, in_y) = repeats.codes, repeats.counts
    if (_discrete(in_x) or _discrete(in_y)) and not _measured(samples, sides):
        return None
    common = _common(in_x) | _common(in_y)
    repeated = (in_x + in_y > 1) & ~common
    if np.count_nonzero(repeated) < _FEWEST:
        return None
    copies, share = (in_x + in_y)[repeated], in_x[~common].sum() / (in_x + in_y)[~common].sum()
    chance = np.mean(1 - share**copies - (1 - share) ** copies)
    in_both = np.count_nonzero(repeated & (in_x > 0) & (in_y > 0))
    if bdtr(in_both, len(copies), chance) > _CHANCE:
        return None
    if in_both > chance * len(copies) / 2 and repeats.change_pvalue() > _CHANCE:
        return None
    keep = common[np.concatenate(sides)]
    for start, side in zip((0, samples.sizes[0]), sides, strict=True):
        keep[start + np.unique(side, return_index=True)[1]] = True
    return keep


def _discrete(counts: Array) -> bool:
    """Whether a sample is a few values over and over, rather than records with some copies."""
    distinct = np.count_nonzero(counts)
    return bool(distinct <= counts.sum() / (10 if distinct >= _MANY_VALUES else 2))


def _measured(samples: Samples, sides: Sequence[Array]) -> bool:
    """Whether each sample's distinct rows look like measurements, however often each occurs.

    They do if there are many, and two columns each have mostly distinct, fractional values.
    """
    columns = _columns(samples)
    if columns is None:
        return False
    for start, side in zip((0, samples.sizes[0]), sides, strict=True):
        rows = start + np.unique(side[:_LOOKED_AT], return_index=True)[1]
        if len(rows) < _FEWEST_RECORDS:
            return False
        values = (np.unique(column[rows].astype(float)) for column in columns)
        if sum(np.count_nonzero(own > np.floor(own)) > len(rows) / 2 for own in values) < 2:
            return False
    return True


def _common(counts: Array) -> Array:
    return counts > max(MOST_COPIES, _COMMON * counts.sum())


def _columns(samples: Samples) -> list[Array] | None:
    """The columns of a table or an array, or None for other items."""
    sample = samples.local
    if isinstance(sample, Frame):
        return [sample[name].values for name in sorted(sample.columns.keys() - samples.unread)]
    return list(sample.reshape(len(sample), -1).T) if is_numeric(sample) else None


def sample_keys(samples: Samples) -> Array | None:
    """The `row_keys` of what the kernel reads."""
    sample = samples.local
    if isinstance(sample, Frame):  # copies differ in the ids and dates that the kernel leaves out
        sample = sample.select(sorted(sample.columns.keys() - samples.unread))
    return row_keys(sample)


def row_keys(sample: Sample) -> Array | None:
    """Integers that are equal where rows are, or None if rows cannot be matched."""
    if isinstance(sample, Frame):
        return _hashes([column.values for column in sample.columns.values()])
    if is_numeric(sample) and sample[0].size <= len(sample):
        return _hashes(list(sample.reshape(len(sample), -1).T))
    try:
        return equality_codes(sample)
    except (InputError, TypeError, ValueError, RecursionError):
        return None


def _hashes(columns: list[Array]) -> Array:
    """A 64-bit hash of each row: the sum of a hash of each cell with its column's salt."""
    salts = np.random.default_rng(0).integers(2**64, size=(len(columns), 1), dtype=np.uint64)

    def of_rows(rows: slice) -> Array:
        block = np.array([column[rows] for column in columns], dtype=float)
        block += 0.0  # −0 becomes 0
        block[np.isnan(block)] = np.nan
        hashes = block.view(np.uint64) ^ salts
        for _ in range(3):
            hashes ^= hashes >> np.uint64(32)
            hashes *= _MIX
        return hashes.sum(axis=0)

    return np.concatenate(
        [np.empty(0, np.uint64), *map_rows(of_rows, len(columns[0]), len(columns))]
    )
