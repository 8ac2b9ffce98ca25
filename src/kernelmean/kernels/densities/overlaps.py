"""The determinants and Mahalanobis distances on which kernels between Gaussians are built."""

import math

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array

MOST_DIMENSIONS = 1000
_LANES = 32


def overlap_steps(dimension: int) -> float:
    """Estimate the nanoseconds that one pair takes."""
    return 20 + 10 * dimension + dimension**2 + dimension**3 / 10


def overlaps(
    a_means: Array, a_covariances: Array, b_means: Array, b_covariances: Array
) -> tuple[Array, Array]:
    """Compute log det(A + B) and (a − b)ᵀ(A + B)⁻¹(a − b) for all Gaussians (a, A), (b, B)."""
    arrays = a_means, a_covariances, b_means, b_covariances
    return _overlaps(*(np.require(array, float, ["C", "W"]) for array in arrays))


@jit
def _overlaps(
    a_means: Array, a_covariances: Array, b_means: Array, b_covariances: Array
) -> tuple[Array, Array]:
    """Factor A + B as LDLᵀ, several B at once in vector lanes, with a − b as one more row."""
    size, count = a_means.shape[1], len(b_means)
    logs, squares = np.zeros((len(a_means), count)), np.zeros((len(a_means), count))
    lanes = min(_LANES, count)
    block, work = np.zeros((size + 1, size, lanes)), np.zeros((size + 1, size, lanes))
    factors = np.empty(lanes)
    for first in range(0, count, _LANES):
        width = min(_LANES, count - first)
        for lane in range(width):
            for i in range(size):
                block[size, i, lane] = b_means[first + lane, i]
                for j in range(i + 1):
                    block[i, j, lane] = b_covariances[first + lane, i, j]
        for a in range(len(a_means)):
            for i in range(size + 1):
                for j in range(min(i + 1, size)):
                    own = a_covariances[a, i, j] if i < size else -a_means[a, j]
                    for lane in range(lanes):
                        work[i, j, lane] = block[i, j, lane] + own
            for k in range(size):
                for i in range(k + 1, size + 1):
                    for lane in range(lanes):
                        factors[lane] = work[i, k, lane] / work[k, k, lane]
                    for j in range(k + 1, min(i + 1, size)):
                        target, column = work[i, j], work[j, k]
                        for lane in range(lanes):
                            target[lane] -= factors[lane] * column[lane]
                for lane in range(width):
                    logs[a, first + lane] += math.log(work[k, k, lane])
                    squares[a, first + lane] += factors[lane] * work[size, k, lane]
    return logs, squares
