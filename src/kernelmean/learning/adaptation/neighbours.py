"""Distances between rows in the feature space of their kernel."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.weight_rows import runs
from kernelmean.engine.sums import kernel_diagonal, kernel_sums

_SIDE = 1500  # of a block of distances


def squared_distances(samples: Samples, rows: Array, others: Array) -> Array:
    """The matrix of squared distances between two sets of rows."""
    kernel, a, b = samples.kernel, samples.items[rows], samples.items[others]
    norms = kernel_diagonal(kernel, a)[:, None] + kernel_diagonal(kernel, b)
    return np.maximum(norms - 2 * kernel_sums(kernel, a, b), 0)


def to_nearest(samples: Samples, rows: Array, others: Array) -> Array:
    """The squared distance from each row to the nearest of the others, apart from itself."""
    nearest = np.full(len(rows), np.inf)
    for run in runs(len(rows), _SIDE):
        for part in runs(len(others), _SIDE):
            block = squared_distances(samples, rows[run], others[part])
            block[rows[run, None] == others[part]] = np.inf
            nearest[run] = np.minimum(nearest[run], block.min(axis=1))
    return nearest
