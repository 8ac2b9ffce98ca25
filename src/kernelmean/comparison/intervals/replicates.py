"""The compiled form of `distance` for bootstrap replicates, which never stores them by cell."""

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array


@jit
def replicated_distances(
    starts: Array, sources: Array, entries: Array, draws: Array, width: int, ordered: bool
) -> Array:
    """For each of `width` segments, the distance in each replicate.

    The first three arguments are a sparse matrix by rows. Its product with `draws` has a row for
    each cell of each segment, in the order of `distance`. Kadane's algorithm finds the best run.
    """
    count, height, zero = draws.shape[1], (len(starts) - 1) // width, np.float32(0)
    out, state = np.empty((width, count), np.float32), np.empty((5, count), np.float32)
    error, up, down, rise, fall = state[0], state[1], state[2], state[3], state[4]
    for segment in range(width):
        for r in range(count):
            up[r] = down[r] = rise[r] = fall[r] = error[r] = zero
        for cell in range(height):
            row = cell * width + segment
            for k in range(starts[row], starts[row + 1]):
                entry, own = entries[k], draws[sources[k]]
                for r in range(count):
                    error[r] += entry * own[r]
            if ordered and cell < height - 1:
                for r in range(count):
                    up[r], down[r] = max(up[r] + error[r], zero), max(down[r] - error[r], zero)
                    rise[r], fall[r], error[r] = max(rise[r], up[r]), max(fall[r], down[r]), zero
            else:  # a category, or the missing values, may join any set
                for r in range(count):
                    rise[r] += max(error[r], zero)
                    fall[r] += max(-error[r], zero)
                    error[r] = zero
        for r in range(count):
            out[segment, r] = max(rise[r], fall[r])
    return out
