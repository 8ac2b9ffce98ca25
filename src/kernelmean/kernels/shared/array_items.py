"""Items that are each an array of numbers: a series, a set of points or a diagram."""

from collections.abc import Iterator, Mapping, Set

import numpy as np

from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame


def each_item(kernel: object, samples: Mapping[str, Sample]) -> Iterator[tuple[str, object]]:
    """The words that name each item, and the item. Dataframes must agree in their columns."""
    columns: dict[tuple[str, ...], str] = {}
    for name, sample in samples.items():
        if isinstance(sample, Frame):
            raise InputError(
                f"{type(kernel).__name__} needs a list of items, but {name} is a table. Pass its "
                "values as an array, or a list with an array for each item."
            )
        for row, item in enumerate(sample):
            where = f"row {row} of {name}"
            if hasattr(item, "columns"):
                columns.setdefault(tuple(map(str, item.columns)), where)
            if len(columns) > 1:
                found = " but ".join(f"{at} has {listing(own)}" for own, at in columns.items())
                raise InputError(f"The items need the same columns, in one order, but {found}.")
            if _hides_gaps(item):
                raise InputError(
                    f"The {type(item).__name__} in {where} has a missing or infinite value. Drop "
                    "it or fill it in."
                )
            yield where, item


def matrix_of(item: object) -> Array:
    """`as_matrix` for an item that has been validated."""
    values = np.asarray(list(item) if isinstance(item, Set) else item, dtype=float)
    return values[:, None] if values.ndim == 1 else values


def as_matrix(item: object) -> Array | None:
    """The item with a row for each step or point, or None if it is not an array of numbers."""
    try:
        values = np.asarray(list(item) if isinstance(item, Set) else item)
    except (TypeError, ValueError):  # ragged
        return None
    return matrix_of(values) if is_numeric(values) and values.ndim in (1, 2) else None


def _hides_gaps(item: object) -> bool:
    """A NaN in an array or a list makes a bad row. In any other container it would go unseen."""
    if isinstance(item, np.ndarray | list | tuple):
        return bool(np.ma.is_masked(item))
    return (values := as_matrix(item)) is not None and not np.isfinite(values).all()
