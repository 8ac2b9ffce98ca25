"""Weighs each label by the amount of data behind it.

The embedding of n observations has the variance τ² + σ²/n around what the node's groups predict.
Here σ² is the variance of one observation within a label, and τ² is the variance between nodes that
the groups do not explain. A label's weight is the inverse of that sum.
"""

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions

# τ² is taken to be this share of all the variance between nodes. Weights matter most where the
# groups explain most, and the error changes little between a tenth and a half.
_UNEXPLAINED = 0.25


def precisions(labels: Distributions, points: Array | None) -> Array:
    """The weight of each label, up to 1. `points` places the outcomes, unless they are classes."""
    sizes = labels._sizes
    if sizes is None or np.ptp(sizes) == 0:
        return np.ones(len(labels))
    shares = sparse.csr_array(labels.weights)
    centres = shares if points is None else shares @ points
    squares, mean = (centres * centres).sum(axis=1), centres.mean(axis=0)
    within = (1 if points is None else shares @ (points**2).sum(axis=1)) - squares
    noise = sizes @ np.maximum(within, 0) / (sizes - 1).sum() / sizes
    deviations = squares - 2 * centres @ mean + mean @ mean
    if not noise.max() > 1e-9 * deviations.mean() > 0:
        return np.ones(len(labels))
    variances = _UNEXPLAINED * _between(deviations, noise) + noise
    return variances.min() / variances


def _between(deviations: Array, noise: Array) -> float:
    """The variance between nodes, from the labels' squared distances to their mean.

    It is a weighted mean of what each label's noise leaves unexplained. It is kept above its own
    standard error, so that one large label cannot take all the weight by chance.
    """
    excess, variance = deviations - noise, float(deviations.mean())
    for _ in range(20):
        weights = (variance / (variance + noise)) ** 2
        weights /= weights.sum()
        variance = float(max(weights @ excess, np.linalg.norm(weights * (variance + noise))))
    return variance
