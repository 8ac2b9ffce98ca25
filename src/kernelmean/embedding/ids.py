"""The ids that name distributions and the nodes of a hypergraph."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import TypeAlias

import numpy as np

from kernelmean.core.errors import InputError, counted, listing
from kernelmean.core.types import Data
from kernelmean.data.missing import is_missing

Ids: TypeAlias = Iterable[Hashable]


def split_index(data: Data, index: Ids | None) -> tuple[Data, Ids | None]:
    """The data and its ids: `index` if given, or else a pandas index or a dictionary's keys."""
    if hasattr(data, "ngroups") and isinstance(data, Iterable):  # a pandas groupby
        data = dict(iter(data))
    if isinstance(data, Mapping):
        return list(data.values()), list(data) if index is None else index
    return data, pandas_index(data) if index is None else index


def pandas_index(data: Data) -> Ids | None:
    """The index of a pandas series or dataframe, or None for other data."""
    index = getattr(data, "index", None)
    return None if callable(index) else index


def checked_index(index: Ids | None, count: int) -> tuple[Hashable, ...]:
    """One distinct id for each of `count` rows. The default is the row numbers."""
    if index is None:
        return tuple(range(count))
    advice = "To pool several observations of one id, use Distributions.from_samples."
    ids = distinct_ids(index, "index", advice)
    if len(ids) != count:
        raise InputError(f"index has {counted(len(ids), 'id')} for {counted(count, 'row')}.")
    return ids


def distinct_ids(values: Ids, name: str, advice: str = "Ids must differ.") -> tuple[Hashable, ...]:
    """As `as_ids`, and no id may be repeated."""
    ids = as_ids(values, name)
    if len(set(ids)) < len(ids):
        repeated = [value for value, times in Counter(ids).items() if times > 1]
        raise InputError(f"{name} has a repeated id: {listing(repeated, 5)}. {advice}")
    return ids


def as_ids(values: Ids, name: str) -> tuple[Hashable, ...]:
    """The ids as a tuple, with NumPy and Arrow scalars turned into Python's."""
    if isinstance(values, str | bytes | Set) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list of ids; got {values!r:.60}.")
    if isinstance(values, np.ndarray) and values.dtype.kind not in "mM":
        values = values.tolist()
    ids = tuple(values.to_pylist() if hasattr(values, "to_pylist") else values)
    for row, value in enumerate(ids):
        try:
            hash(value)
        except TypeError:
            raise InputError(f"Ids must be hashable, but {name} has {value!r:.60}.") from None
        if value is not None and is_missing(value):
            raise InputError(f"{name} has a missing id at position {row} (counted from 0).")
    return ids
