"""A centre and a scale that are robust to ties and to outliers."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock

LARGEST = float(np.finfo(float).max)  # it stands for an infinity that is compared as a value
_NORMAL_UPPER_QUARTILE = 1.1503493803760079  # of |z|


def robust_scale(values: Array) -> tuple[float, float]:
    """The median of the finite values, and a positive scale that is σ for normal data.

    The scale comes from the upper quartile of the non-zero distances to the median. Leaving out
    the zeros suits columns that are mostly one value; the quartile suits those with two modes.
    """
    if not values.size:
        return 0.0, 1.0
    centre, scale = robust_scales(SortedBlock.of(values.reshape(1, -1)))
    return centre.item(), scale.item()


def robust_scales(block: SortedBlock) -> tuple[Array, Array]:
    """The `robust_scale` of each column."""
    start, stop = block.finite
    count = stop - start
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = block.at(start + (count - 1) // 2), block.at(start + count // 2)
        centre = np.where(count > 0, low / 2 + high / 2, 0.0)
        zeros = np.count_nonzero(block.values == centre, axis=1, keepdims=True)
        # The values that are nearest to the centre are consecutive, so try each run of that length.
        span = zeros + quartile_rank(count - zeros)
        firsts = np.minimum(start + np.arange(max((count - span).max(), 1)), stop - span - 1)
        reach = np.maximum(centre - block.at(firsts), block.at(firsts + span) - centre)
    return centre, np.where(count > zeros, as_sigma(reach.min(axis=1, keepdims=True)), 1.0)


def quartile_scale(distances: Array) -> float:
    """The σ of a normal distribution with the same upper quartile of distances to its centre."""
    rank = quartile_rank(np.array(len(distances)))
    return float(as_sigma(np.partition(distances, rank)[rank]))


def quartile_rank(count: Array) -> Array:
    """The position of the upper quartile among this many sorted distances."""
    return (3 * count - 1) // 4


def as_sigma(quartile: Array) -> Array:
    """The σ of a normal distribution whose distances to its centre have this upper quartile."""
    return np.minimum(quartile, 1e308) / _NORMAL_UPPER_QUARTILE
