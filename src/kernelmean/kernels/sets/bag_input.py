"""Converts bags, in any of the forms that users hold them, to one sample of points."""

from collections.abc import Set

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, as_sample, is_numeric, nonfinite_rows, stack
from kernelmean.data.table.frame import Frame


def unbag(bags: Sample, name: str) -> tuple[Sample, Array]:
    """Concatenate the points of all the bags. Also return the size of each bag."""
    if isinstance(bags, Frame):
        bags = _rows(bags, name)
    if not is_numeric(bags):
        named = {f"bag {i} of {name}": bag for i, bag in enumerate(bags)}
        parts = {title: _bag(bag, title) for title, bag in named.items()}
        return stack(parts), np.array([len(part) for part in parts.values()])
    if bags.ndim == 1:
        raise InputError(
            f"{name} must hold a bag (a list or array of points) in each row, but it holds single "
            f"numbers. Reshape your data: [{name}] is one bag."
        )
    if not bags.shape[1]:
        raise InputError(f"The bags of {name} are empty; each needs at least 1 point.")
    return bags.reshape(-1, *bags.shape[2:]), np.full(len(bags), bags.shape[1])


def require_finite_points(points: Sample, sizes: Array, name: str) -> None:
    """Refuse bags that hold a NaN or an infinity, naming the first."""
    if (bad := nonfinite_rows(points)).any():
        bag = np.searchsorted(np.cumsum(sizes), bad.argmax(), side="right")
        raise InputError(
            f"Bag {bag} of {name} (counted from 0) has a NaN or an infinity. Remove that point: "
            "bags may differ in size, so they need no padding."
        )


def _bag(bag: Data, name: str) -> Sample:
    return as_sample(sorted(bag, key=repr) if isinstance(bag, Set) else bag, name)


def _rows(frame: Frame, name: str) -> Array:
    for title, column in frame.columns.items():
        if column.kind != "number" or column.missing.any():
            raise InputError(
                f"Each row of the table {name} is read as a bag of numbers, but column {title!r} "
                "has other or missing values. Pass a list of bags, such as one table for each."
            )
    return frame.matrix()
