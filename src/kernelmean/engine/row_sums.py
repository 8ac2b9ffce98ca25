"""The compiled product of a tile with a matrix of `Blocks`."""

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array


@jit
def sum_rows(matrix: Array, labels: Array, weights: Array) -> Array:
    """Add up the weighted rows that share each label. The labels must be sorted."""
    out = np.zeros((labels[-1] - labels[0] + 1, matrix.shape[1]))
    i = 0
    while i < len(labels):
        total = out[labels[i] - labels[0]]
        if i + 3 < len(labels) and labels[i + 3] == labels[i]:  # four rows for each store
            a, b, c, d = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
            p, q, r, s = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
            for j in range(len(total)):
                total[j] = total[j] + p * a[j] + q * b[j] + r * c[j] + s * d[j]
            i += 4
        else:
            a, p = matrix[i], weights[i]
            for j in range(len(total)):
                total[j] += p * a[j]
            i += 1
    return out
