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
        return _row_codes([column.values for column in sample.columns.values()], len(sample))
    if is_numeric(sample):
        return _row_codes(sample.reshape(len(sample), -1).T, len(sample))
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(_key(item), len(seen)) for item in sample], dtype=np.int64)


def _row_codes(columns: Iterable[Array], count: int) -> Array:
    """Refine the codes a column at a time, looking only at the rows that are still tied."""
    codes, tied = np.zeros(count, dtype=np.int64), np.arange(count)
    for values in columns:
        if not len(tied):
            break
        own = np.unique(values[tied], return_inverse=True)[1]
        before = np.unique(codes[tied], return_inverse=True)[1]
        _, after, sizes = np.unique(before * count + own, return_inverse=True, return_counts=True)
        codes[tied] = codes.max() + 1 + after
        tied = tied[sizes[after] > 1]
    return np.unique(codes, return_inverse=True)[1]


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
