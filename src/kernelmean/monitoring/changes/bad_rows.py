"""How much of the difference between two runs of rows remains if some of the rows are bad."""

import numpy as np

from kernelmean.core.types import Array


def surviving_share(scores: Array, weights: Array, cut: int, bad_rows: int) -> float:
    """The share of a two-sample z-score that is left after deleting the worst `bad_rows` rows.

    The z-score measures how far the weighted mean of the scores rises at the row `cut`. The worst
    rows are the lowest before the cut and the highest after it, and every way of dividing
    `bad_rows` between the two sides is tried.
    """
    if min(cut, len(scores) - cut) <= bad_rows:
        return 0.0
    minus_low, before = _without_highest(-scores[:cut], weights[:cut], bad_rows)
    high, after = _without_highest(scores[cut:], weights[cut:], bad_rows)
    whole = (high[0] + minus_low[0]) / np.sqrt(1 / after[0] + 1 / before[0])
    rest = (high + minus_low[::-1]) / np.sqrt(1 / after + 1 / before[::-1])
    return float(np.clip(rest.min() / whole, 0, 1)) if whole > 0 else 0.0


def _without_highest(scores: Array, weights: Array, most: int) -> tuple[Array, Array]:
    """The weighted mean and the total weight, without each number of rows from 0 to `most`."""
    mean = np.average(scores, weights=weights)
    excess = weights * (scores - mean)
    worst = np.argpartition(-excess, most)[:most]
    worst = worst[np.argsort(-excess[worst])]
    left = weights.sum() - np.cumsum(np.append(0, weights[worst]))
    return mean - np.cumsum(np.append(0, excess[worst])) / left, left
