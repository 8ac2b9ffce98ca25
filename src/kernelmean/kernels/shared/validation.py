"""Walks through the items of named samples to validate them, and reads items that are arrays."""

from collections.abc import Iterator, Mapping, Set

import numpy as np

from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame


def each_item(kernel: object, samples: Mapping[str, Sample]) -> Iterator[tuple[str, object]]:
    """Yield each item with its place, such as "row 3 of x", for error messages."""
    for name, sample in samples.items():
        if isinstance(sample, Frame):
            raise InputError(
                f"{type(kernel).__name__} needs a list of items, but {name} is a table. Pass the "
                "column that holds the items, or the table's values as an array."
            )
        for row, item in enumerate(sample):
            yield f"row {row} of {name}", item


def each_array(kernel: object, samples: Mapping[str, Sample]) -> Iterator[tuple[str, object]]:
    """Like `each_item`, and refuse hidden missing values and dataframes of unlike columns."""
    columns: dict[tuple[str, ...], str] = {}
    for where, item in each_item(kernel, samples):
        if hasattr(item, "columns"):
            columns.setdefault(tuple(map(str, item.columns)), where)
        if len(columns) > 1:
            found = " but ".join(f"{at} has {listing(own)}" for own, at in columns.items())
            raise InputError(f"The items need the same columns, in one order, but {found}.")
        if _hides_gaps(item):
            raise InputError(
                f"The {type(item).__name__} in {where} has a missing or infinite value. Drop it or "
                "fill it in."
            )
        yield where, item


def matrix_of(item: object) -> Array:
    """Convert a validated item to a matrix with a row for each step or point."""
    values = np.asarray(list(item) if isinstance(item, Set) else item, dtype=float)
    return values[:, None] if values.ndim == 1 else values


def as_matrix(item: object) -> Array | None:
    """Like `matrix_of`, but return None if the item is not an array of numbers."""
    try:
        values = np.asarray(list(item) if isinstance(item, Set) else item)
    except (TypeError, ValueError):  # ragged
        return None
    return matrix_of(values) if is_numeric(values) and values.ndim in (1, 2) else None


def _hides_gaps(item: object) -> bool:
    """Whether the item has a missing value that the check for non-finite rows would miss."""
    if isinstance(item, np.ndarray | list | tuple):
        return bool(np.ma.is_masked(item))
    return (values := as_matrix(item)) is not None and not np.isfinite(values).all()
