"""The distance between two samples in one column, from the differences in their shares.

The bins lie along the first axis. Any further axes hold other columns, or other replicates.
"""

import numpy as np

from kernelmean.core.types import Array

_WIDE = 128  # numbers in a row, from which a loop over the rows is quicker than `accumulate`


def distance(differences: Array, *, ordered: bool) -> Array:
    """The total variation distance of categories, or Kuiper's distance of `ordered` bins.

    The differences must add up to 0. The last bin holds the missing values.
    """
    if not ordered:
        return np.abs(differences).sum(axis=0) / 2
    return kuiper_distance(_accumulated(np.add, differences[:-1]), differences[-1])


def kuiper_distance(sums: Array, missing: Array) -> Array:
    """The largest difference in the share of an interval, with or without the missing values.

    `sums` are the cumulative differences over the known values, and `missing` is the last one.
    """
    if not missing.any():
        return sums.max(axis=0, initial=0) - sums.min(axis=0, initial=0)
    rise = (sums - np.minimum(_accumulated(np.minimum, sums), 0)).max(axis=0, initial=0)
    fall = (np.maximum(_accumulated(np.maximum, sums), 0) - sums).max(axis=0, initial=0)
    return np.maximum(rise + np.maximum(missing, 0), fall - np.minimum(missing, 0))


def _accumulated(operation: np.ufunc, values: Array) -> Array:
    if values[:1].size < _WIDE:
        return operation.accumulate(values, axis=0)
    out = np.empty(values.shape, values.dtype)
    out[0] = values[0]
    for i in range(1, len(values)):
        operation(out[i - 1], values[i], out=out[i])
    return out
