"""Finds the items of a sample that are equal to each other."""

from collections.abc import Hashable, Iterable, Mapping, Set

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame


def equality_codes(sample: Sample) -> Array:
    """Number the distinct items from 0, and give each item its number."""
    if isinstance(sample, Frame):
        return row_codes([column.values for column in sample.columns.values()], len(sample))
    if is_numeric(sample):
        return row_codes(sample.reshape(len(sample), -1).T, len(sample))
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(_key(item), len(seen)) for item in sample], dtype=np.int64)


def row_codes(columns: Iterable[Array], count: int) -> Array:
    """Number the distinct rows from 0, in an order that depends only on the ranks of their cells.

    The codes are refined a column at a time, on the rows that are still tied, so one column of
    distinct values is enough.
    """
    codes, tied = np.zeros(count, dtype=np.int64), np.arange(count)
    classes = codes.copy()  # of the tied rows
    for values in columns:
        own = dense_ranks(values[tied])
        classes = dense_ranks(classes * (own.max(initial=0) + 1) + own)
        codes[tied] = codes.max(initial=0) + 1 + classes
        repeated = np.bincount(classes)[classes] > 1
        tied, classes = tied[repeated], classes[repeated]
        if not len(tied):
            break
    return dense_ranks(codes)


def dense_ranks(values: Array) -> Array:
    """The position of each value among the sorted distinct values."""
    if (
        values.dtype.kind == "i"
        and len(values)
        and 0 <= values.min() <= values.max() < 4 * len(values)
    ):
        return (np.cumsum(np.bincount(values) > 0) - 1)[values]  # counting is faster than sorting
    return np.unique(values, return_inverse=True)[1]


def counts_of_sorted(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    is_first = np.ones(len(ordered), dtype=bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(is_first)
    return ordered[starts], np.diff(starts, append=len(ordered))


def _key(item: object) -> Hashable:
    if isinstance(item, np.ndarray):
        item = item.tolist()
    if isinstance(item, list | tuple):
        return tuple(map(_key, item))
    if isinstance(item, Set):
        return frozenset(item)
    if isinstance(item, Mapping):
        return frozenset((key, _key(value)) for key, value in item.items())
    if not isinstance(item, Hashable):
        raise InputError(f"Items of type {type(item).__name__} must be hashable to be matched.")
    return item
