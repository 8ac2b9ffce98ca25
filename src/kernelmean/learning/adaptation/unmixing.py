"""Estimates the shares of a mixture from features of its rows, with confidence intervals.

The functions take `contrasts`: the class probabilities of each labelled row, less their mean over
the target. Under label shift, the class means of the contrasts add up to 0 when they are weighted
by the true shares. That holds however poor the probabilities are.
"""

import numpy as np
from scipy.special import ndtri

from kernelmean.core.types import Array
from kernelmean.embedding.simplex import nearest_mixture

_SINGULAR = 1e-7  # a singular value of the class means that may be only rounding error
_GRID = np.sin(np.linspace(0, np.pi / 2, 4001)) ** 2  # shares to try, which are finest at the ends


def class_means(values: Array, codes: Array) -> Array:
    """The mean of the rows of each class."""
    return np.array([values[codes == j].mean(axis=0, dtype=float) for j in range(codes.max() + 1)])


def mixture_shares(contrasts: Array, codes: Array) -> Array:
    """The shares that bring the mixture of the class means nearest to the target's mean."""
    return nearest_mixture(class_means(contrasts, codes))


def share_intervals(contrasts: Array, codes: Array, target_rows: int, alpha: float) -> Array:
    """A confidence interval for each share, by inverting a score test.

    The features are mapped linearly to votes h, such that the mean of hₖ is 1 in class k and 0 in
    the others. The mean of hₖ over the m rows of the target then estimates the share πₖ. If hₖ has
    the variance σ²ⱼₖ among the nⱼ labelled rows of class j, the estimate has the variance

        (πₖ(1 − πₖ) + Σⱼ πⱼ σ²ⱼₖ) / m  +  Σⱼ πⱼ² σ²ⱼₖ / nⱼ.

    The interval holds the values of πₖ that are near enough to the estimate, when the variance is
    taken at that value. It is Wilson's interval for a perfect classifier and many labels, and
    Fieller's for two classes.
    """
    sizes, shares = np.bincount(codes), mixture_shares(contrasts, codes)
    count = len(sizes)
    features = contrasts + 1 / count  # so the target's mean is 1 / count, and each row sums to 1
    means = class_means(features, codes)
    intervals = np.tile([0.0, 1.0], (count, 1))
    if np.linalg.svd(means, compute_uv=False)[-1] < _SINGULAR:
        return intervals
    inverse = np.linalg.inv(means)
    errors = features @ inverse - np.eye(count)[codes]
    variances = class_means(errors**2, codes) * (sizes / (sizes - 1))[:, None]
    # A class in which no error was seen may still have some, so one is added to each variance.
    of_means = (variances + 1 / sizes[:, None]) / sizes[:, None]
    for k, estimate in enumerate(inverse.mean(axis=0)):
        tried = _with_other_values(shares, k, variances[:, k])
        variance = (_GRID * (1 - _GRID) + variances[:, k] @ tried) / target_rows
        variance += of_means[:, k] @ tried**2
        # The estimate may be outside [0, 1], so the interval is stretched to the reported share.
        kept = (estimate.clip(0, 1) - _GRID) ** 2 <= ndtri(alpha / 2) ** 2 * variance
        places = np.append(np.flatnonzero(kept), np.searchsorted(_GRID, shares[k]))
        intervals[k] = _GRID.take([places.min() - 1, places.max() + 1], mode="clip")  # outwards
    return intervals


def _with_other_values(shares: Array, k: int, confusion: Array) -> Array:
    """A column of shares for each value of the grid, which becomes the share of class k.

    What it gains comes from the other classes in proportion to their shares. What it loses goes to
    them in proportion to their `confusion` with it, since those are the likely owners of its rows.
    """
    givers, takers = (
        np.where(np.arange(len(own)) == k, 0, own + 1e-9) for own in (shares, confusion)
    )
    gains = _GRID - shares[k]
    partners = np.where(gains > 0, givers[:, None] / givers.sum(), takers[:, None] / takers.sum())
    tried = shares[:, None] - gains * partners
    tried[k] = _GRID
    return tried
