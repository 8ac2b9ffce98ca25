"""Least-squares problems on the probability simplex."""

import numpy as np

from kernelmean.core.types import Array


def project_to_simplex(matrix: Array) -> Array:
    """For each row v, the nearest p with p ≥ 0 and Σp = 1: max(v − θ, 0) for one number θ."""
    matrix = np.asarray(matrix, dtype=float)
    # A shift leaves the answer as it is, and keeps the 1 from vanishing beside large entries.
    shifted = np.maximum(matrix - matrix.max(axis=-1, keepdims=True), -1.0)
    # θ is the largest of (the sum of the j greatest entries − 1) / j.
    thresholds = np.cumsum(np.sort(shifted, axis=-1)[..., ::-1], axis=-1)
    thresholds -= 1
    thresholds /= np.arange(1, matrix.shape[-1] + 1)
    shifted -= thresholds.max(axis=-1, keepdims=True)
    np.maximum(shifted, 0.0, out=shifted)
    shifted /= shifted.sum(axis=-1, keepdims=True)
    return shifted


def project_to_strata(values: Array, masses: Array, strata: Array, caps: Array) -> Array:
    """The g nearest to `values` with 0 ≤ g ≤ `caps` and a mean of 1 in each stratum.

    Both the squared distance and the mean are weighted by the positive `masses`, and the caps must
    allow that mean. The answer is clip(v − θ, 0, cap), with one number θ for each stratum.

    Each round shifts the free entries to the right mean, and then fixes those beyond whichever
    bound is exceeded by more in total (variable fixing; Bitran and Hax 1981).
    """
    found, free = np.empty(len(values)), np.arange(len(values))
    left = np.bincount(strata, masses)  # what each stratum's free entries must add up to
    count = len(left)
    while len(free):
        excess = np.bincount(strata, masses * values, count) - left
        values = values - excess[strata] / np.bincount(strata, masses, count)[strata]
        found[free] = clipped = np.clip(values, 0, caps)
        moved = np.sign(clipped - values)
        net = np.sign(np.bincount(strata, masses * (clipped - values), count))[strata]
        fixed = (net == 0) | (moved == net)
        left -= np.bincount(strata, masses * clipped * fixed, count)
        free, values, masses, strata, caps = (
            own[~fixed] for own in (free, values, masses, strata, caps)
        )
    return found


def nearest_mixture(points: Array) -> Array:
    """The convex weights on the rows whose weighted mean is nearest to the origin.

    They are proportional to the x ≥ 0 that minimises ‖Σᵢ xᵢ pᵢ‖² + (1 − Σᵢ xᵢ)², which is a
    non-negative least-squares problem. A typical row should have a length near 1.
    """
    from scipy.optimize import nnls

    system = np.vstack([points.T, np.ones(len(points))])
    lengths = np.linalg.norm(system, axis=0)
    weights = nnls(system / lengths, np.eye(len(system))[-1], maxiter=100 * len(points))[0]
    return weights / lengths / np.sum(weights / lengths)
