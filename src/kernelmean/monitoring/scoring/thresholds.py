"""The threshold of each measure, from the scores that the reference batches get when held out.

A measure's threshold is a factor times its own high score in the reference, so that a restless
column does not make the monitor blind to a steady one. One factor serves all the measures. It is
chosen as in conformal prediction: if a new batch is exchangeable with B reference batches, the
chance that it needs a larger factor than the one with rank r among them is r / (B + 1). A rank
that is not whole is interpolated.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kernelmean.core.types import Array

_LEAST_FACTOR = 1.5  # later batches reach a little further than the reference did
# A batch that needs a larger factor is taken for a fault, as that factor would hide other faults.
_LARGEST_FACTOR = 8


class Thresholds(NamedTuple):
    """The threshold of each measure, and the share of ordinary batches that may exceed one."""

    values: Array
    level: float


def thresholds(scores: Array, figures: int, alpha: float) -> Thresholds:
    """Calibrate on scores with a row for each batch and a column for each measure.

    No threshold is below Bonferroni's for this many normally distributed `figures`.
    """
    count, floor = len(scores), -ndtri(alpha / 2 / figures)
    rank = max(1, alpha * (count + 1))
    place = max(round(rank), 2)  # never the highest score, which may be a fault's
    high, next_high = np.maximum(-np.sort(-scores, axis=0)[place - 1 : place + 1], 1)
    high_of_others = np.where(scores >= high, next_high, high)
    needed = -np.sort(-np.where(scores > floor, scores / high_of_others, 0).max(axis=1))
    rank = max(rank, 1 + int(np.sum(needed > _LARGEST_FACTOR)))
    factor = np.interp(rank - 1, np.arange(count), needed.clip(_LEAST_FACTOR, _LARGEST_FACTOR))
    level = max(alpha, round(float(rank / (count + 1)), 12))
    return Thresholds(np.maximum(floor, factor * high), level)
