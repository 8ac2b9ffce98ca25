"""The maximum mean discrepancy (MMD): the distance between two mean embeddings."""

from typing import Any

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.embedding.embedding import require_semidefinite, weighted_norm
from kernelmean.embedding.samples import Pooled, pool
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, finite


def mmd(x: Any, y: Any, kernel: Kernel | None = None) -> float:
    """‖μₓ − μᵧ‖, the V-statistic estimate of the MMD (not of its square)."""
    return pooled_mmd(pool(x, y, kernel, partitioned=True))


def unbiased_mmd_squared(x: Any, y: Any, kernel: Kernel | None = None) -> float:
    """The U-statistic estimate of the squared MMD. It can be negative."""
    pooled = pool(x, y, kernel, partitioned=True)
    n, m = pooled.n, pooled.m
    if min(n, m) < 2:
        raise InputError(f"The U-statistic needs 2 rows in each sample; x has {n} and y has {m}.")
    means = finite(pooled.sums(Blocks.means(np.repeat([0, 1], [n, m]), 2)), pooled.kernel)
    square = means[0, 0] + means[1, 1] - 2 * means[0, 1]
    require_semidefinite(square, pooled.kernel, pooled.items, 2.0)
    diagonal = finite(pooled.diagonal(), pooled.kernel)
    within_x = means[0, 0] + (means[0, 0] - diagonal[:n].mean()) / (n - 1)
    within_y = means[1, 1] + (means[1, 1] - diagonal[n:].mean()) / (m - 1)
    return float(within_x + within_y - 2 * means[0, 1])


def pooled_mmd(pooled: Pooled) -> float:
    """The V-statistic MMD of the rows in use."""
    return weighted_norm(pooled.kernel, pooled.items, pooled.contrast())
