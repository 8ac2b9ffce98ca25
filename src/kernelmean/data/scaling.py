"""A centre and a scale that are robust to ties and to outliers."""

import numpy as np

from kernelmean.core.types import Array

LARGEST = float(np.finfo(float).max)  # it stands for an infinity that is compared as a value
_NORMAL_UPPER_QUARTILE = 1.1503493803760079  # of |z|


def robust_scale(values: Array) -> tuple[float, float]:
    """The median of the finite values, and a positive scale that is σ for normal data.

    The scale comes from the upper quartile of the non-zero distances to the median. Leaving out
    the zeros suits columns that are mostly one value; the quartile suits those with two modes.
    """
    values = values.astype(float, copy=False)
    values = values[np.abs(values) < LARGEST]
    if not len(values):
        return 0.0, 1.0
    values.partition(len(values) // 2)
    centre = values[: (len(values) + 1) // 2].max() / 2 + values[len(values) // 2] / 2
    with np.errstate(over="ignore"):
        distances = np.abs(values[values != centre] - centre)
    return float(centre), quartile_scale(distances) if len(distances) else 1.0


def quartile_scale(distances: Array) -> float:
    """The σ of a normal distribution with the same upper quartile of distances to its centre."""
    rank = (3 * len(distances) - 1) // 4
    return float(min(np.partition(distances, rank)[rank], 1e308) / _NORMAL_UPPER_QUARTILE)
