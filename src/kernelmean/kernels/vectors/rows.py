"""Items that are a row of numbers, such as a histogram's bins or the ranks of alternatives."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, array_of, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.kernels import Linear


def holds_rows(sample: Sample) -> bool:
    """Whether the sample is an array, a table, or dictionaries from column names to numbers."""
    return is_numeric(sample) or isinstance(sample, Frame) or _holds_dictionaries(sample)


def as_rows(sample: Sample) -> Array:
    """Convert a validated sample to a matrix. A key that a dictionary lacks gets 0."""
    if isinstance(sample, Frame):
        return sample.matrix()
    if is_numeric(sample):
        return sample.reshape(len(sample), -1)
    keys = row_titles(sample)
    return np.array([[item.get(key, 0) for key in keys] for item in sample], dtype=float)


def row_titles(sample: Sample) -> list[Hashable]:
    """The name of each column of `as_rows`. Those of an array are its positions."""
    if isinstance(sample, Frame):
        return list(sample.columns)
    if is_numeric(sample):
        return list(range(sample[0].size))
    return sorted({key for item in sample for key in item}, key=repr)


def _holds_dictionaries(sample: Sample) -> bool:
    return not isinstance(sample, Frame) and all(isinstance(item, Mapping) for item in sample)


def _validate_dictionaries(samples: Mapping[str, Sample]) -> None:
    for name, sample in samples.items():
        for row, item in enumerate(array_of(sample)):
            for key, value in item.items():
                if not isinstance(value, Real) or not math.isfinite(value):
                    raise InputError(
                        f"In row {row} of {name}, {key!r:.60} has the value {value!r:.60}. It must "
                        "be a finite number."
                    )


def validate_rows(kernel: Kernel, samples: Mapping[str, Sample], part: str) -> None:
    """Require dictionaries of numbers, or rows of at least 2 numbers, all of one length.

    `part` is the word for a column in error messages, such as "bin".
    """
    if all(map(_holds_dictionaries, samples.values())):
        _validate_dictionaries(samples)
        return
    try:
        Linear().validate(samples)
    except InputError as error:
        raise InputError(str(error).replace("Linear", type(kernel).__name__, 1)) from None
    for name, sample in samples.items():
        if as_rows(sample[:1]).shape[1] < 2:
            raise InputError(
                f"{type(kernel).__name__} needs a row for each item and a column for each {part}, "
                f"but {name} has only 1 column. Put a single item in a list."
            )
