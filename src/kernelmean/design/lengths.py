"""Groups that are longer in one sample than in another.

The mean of a long group varies less than that of a short one. A permutation test takes that for a
difference, even when all the rows come from one distribution.
"""

from itertools import combinations, permutations

import numpy as np

from kernelmean.core.types import Array

_THINNING_T = 2.0


def lengths_differ(x: Array, y: Array, limit: float) -> bool:
    """Whether Welch's t exceeds the limit, for the lengths' logarithms or their reciprocals."""
    return any(
        abs(a.mean() - b.mean()) > limit * np.sqrt(a.var() / len(a) + b.var() / len(b)) + 1e-9
        for a, b in ((np.log(x), np.log(y)), (1 / x, 1 / y))
    )


def group_weights(groups: Array, labels: Array, rng: np.random.Generator) -> Array:
    """Weights on the rows that sum to 1 in each group. `labels` gives the sample of each group.

    If the samples' group lengths differ, each group keeps a random subset of its rows, no larger
    than the group at the same quantile of length in any other sample. The rest get weight 0.
    """
    lengths = np.bincount(groups)
    samples = [labels == label for label in np.unique(labels)]
    pairs = combinations(samples, 2)
    if not any(lengths_differ(lengths[a], lengths[b], _THINNING_T) for a, b in pairs):
        return 1 / lengths[groups]
    kept = lengths.copy()
    for own, other in permutations(samples, 2):
        kept[own] = np.minimum(kept[own], _matching_lengths(lengths[own], lengths[other], rng))
    order = np.lexsort([rng.random(len(groups)), groups])
    places = np.argsort(order) - (np.cumsum(lengths) - lengths)[groups]
    return (places < kept[groups]) / kept[groups]


def _matching_lengths(own: Array, other: Array, rng: np.random.Generator) -> Array:
    """For each length in `own`, the length at the same quantile of `other`."""
    ranks = np.argsort(np.lexsort([rng.random(len(own)), own]))
    return np.sort(other)[(2 * ranks + 1) * len(other) // (2 * len(own))]
