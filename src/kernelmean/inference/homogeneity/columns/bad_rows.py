"""How much of a difference in some scores is left if the rows that favour it most are bad.

A z-score is multiplied by this share before it is compared with its permutation distribution.
That only lowers it, so without bad rows the level stays exact. With bad rows the level is
approximate, because they also take part in the permutations.
"""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.relabellings import Relabellings

BadUnits = tuple[int, int]  # the most units that may be bad in each sample


def cell_counts(cells: Array, count: int, relabellings: Relabellings) -> Array:
    """The units of each sample in each cell, with a row for each sample."""
    bins = relabellings.bins
    labels = relabellings.labels[0].astype(int)[bins.labels]
    return np.bincount(labels * count + cells, bins.weights, 2 * count).reshape(2, count)


def surviving_share(scores: Array, counts: Array, bad: BadUnits) -> Array:
    """For each column of `scores`, its z-score without the bad units, over that with them.

    `scores` has a row for each cell, and `counts` is from `cell_counts`. Both may be stacks of such
    matrices. The sample with the higher mean loses its highest units, and the other its lowest.
    """
    scores, counts = scores.mT, np.moveaxis(counts, -2, 0)[..., None, :]  # the cells come last
    before = _z(scores, *counts)
    signed = scores * np.sign(before)[..., None]
    order = np.argsort(signed)
    below_a, below_b = np.cumsum(np.take_along_axis(counts, order[None], axis=-1), axis=-1)
    kept_a = np.minimum(below_a, np.maximum(below_a[..., -1:] - bad[0], 0))
    a, b = np.diff([kept_a, np.maximum(below_b - bad[1], 0)], prepend=0)
    after = _z(np.take_along_axis(signed, order, axis=-1), a, b)
    return np.clip(after / np.maximum(np.abs(before), 1e-9), 0, 1)


def _z(scores: Array, a: Array, b: Array) -> Array:
    """The permutation z-score of a's total, if units with these counts were independent."""
    n, m, pooled = a.sum(axis=-1), b.sum(axis=-1), a + b
    total = np.maximum(n + m, 1)
    centred = scores - (np.vecdot(pooled, scores) / total)[..., None]
    variance = n * m / total**2 * np.vecdot(pooled, centred**2)
    return np.vecdot(a, centred) / np.sqrt(np.maximum(variance, 1e-12))
