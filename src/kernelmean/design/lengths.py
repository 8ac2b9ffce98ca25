"""Groups that are longer in one sample than in the other.

The mean of a long group spreads less than that of a short one, and a permutation test takes that
for a difference even when all the rows have one distribution.
"""

import numpy as np

from kernelmean.core.types import Array

_UNLIKE = 2.0


def unlike(x: Array, y: Array, limit: float) -> bool:
    """Whether Welch's t passes the limit, for the lengths' logarithms or their reciprocals."""
    return any(
        abs(a.mean() - b.mean()) > limit * np.sqrt(a.var() / len(a) + b.var() / len(b)) + 1e-9
        for a, b in ((np.log(x), np.log(y)), (1 / x, 1 / y))
    )


def group_weights(group: Array, first_y: int, rng: np.random.Generator) -> Array:
    """A weight for each row, 1 in all for each group. Those of y are numbered from `first_y`.

    If the samples' lengths are unlike, each group keeps a random few of its rows: no more than
    the group at the same quantile of length in the other sample has.
    """
    lengths = np.bincount(group)
    x, y = lengths[:first_y], lengths[first_y:]
    if not unlike(x, y, _UNLIKE):
        return 1 / lengths[group]
    kept = np.minimum(lengths, np.append(_matches(x, y, rng), _matches(y, x, rng)))[group]
    order = np.lexsort([rng.random(len(group)), group])
    places = np.argsort(order) - (np.cumsum(lengths) - lengths)[group]
    return (places < kept) / kept


def _matches(own: Array, other: Array, rng: np.random.Generator) -> Array:
    """For each of these lengths, the other sample's at the same quantile."""
    ranks = np.argsort(np.lexsort([rng.random(len(own)), own]))
    return np.sort(other)[(2 * ranks + 1) * len(other) // (2 * len(own))]
