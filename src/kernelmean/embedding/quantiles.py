"""The quantiles of many distributions on one numeric support."""

import math

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.weight_rows import CHUNK_CELLS, WeightRows, is_proper, runs

_TIE = 1e-12  # a cumulative probability this close to q has reached it


def quantiles(weights: WeightRows, values: Array, levels: Array) -> Array:
    """The quantiles of each column of `values`. The axes are rows, levels and those columns."""
    mixing, basis = weights.mixing, weights.basis
    if isinstance(mixing, np.ndarray) and is_proper(mixing) and is_proper(basis):
        return np.dstack([_of_mixtures(mixing, basis, own, levels) for own in values.T])
    out = np.empty((len(weights), len(levels), values.shape[1]))
    for rows, columns, part in weights.probabilities():
        for axis, coordinate in enumerate(values.T):
            order = np.argsort(coordinate[columns], axis=1)
            ordered = np.take_along_axis(coordinate[columns], order, axis=1)
            below = np.cumsum(np.take_along_axis(part, order, axis=1), axis=1)
            for k, level in enumerate(levels):
                first = _first_to_reach(below, _mass_at(level, below))
                out[rows, k, axis] = np.take_along_axis(ordered, first[:, None], axis=1)[:, 0]
    return out


def _of_mixtures(mixing: Array, basis: Matrix, values: Array, levels: Array) -> Array:
    """The quantiles of the rows of `mixing @ basis`, without forming that product.

    The n entries of `basis` are sorted by their outcome and cut into about √n blocks. A search
    finds the block that holds a quantile, and then the entry in that block.
    """
    cells, components = sparse.coo_array(basis), basis.shape[0]
    order = np.argsort(values[cells.col])
    count = max(1, min(math.isqrt(cells.nnz), CHUNK_CELLS // components))
    owners, masses, outcomes = (
        np.pad(own[order], (0, -cells.nnz % count)).reshape(count, -1)  # the padding has no mass
        for own in (cells.row, cells.data, values[cells.col])
    )
    block_masses = np.column_stack(
        [np.bincount(*block, components) for block in zip(owners, masses, strict=True)]
    )
    out = np.empty((len(mixing), len(levels)))
    for rows in runs(len(mixing), max(masses.shape)):
        shares = mixing[rows]
        below = np.cumsum(shares @ block_masses, axis=1)
        for k, level in enumerate(levels):
            wanted = _mass_at(level, below)
            block = _first_to_reach(below, wanted)
            before = np.where(block > 0, below[np.arange(len(block)), block - 1], 0)
            inside = np.take_along_axis(shares, owners[block], axis=1) * masses[block]
            entry = _first_to_reach(np.cumsum(inside, axis=1), wanted - before)
            out[rows, k] = outcomes[block, entry]
    return out


def _mass_at(level: float, below: Array) -> Array:
    """The cumulative mass at each row's quantile. It is positive even at the level 0."""
    return np.maximum((level - _TIE) * below[:, -1], np.finfo(float).smallest_subnormal)


def _first_to_reach(below: Array, wanted: Array) -> Array:
    """Where each row of cumulative masses first reaches `wanted`, or else its total."""
    return (below >= np.minimum(wanted, below[:, -1])[:, None]).argmax(axis=1)
