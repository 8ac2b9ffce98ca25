"""One p-value from many, one for each number of bad units that the second part may hold."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.witness.tails import log_choose

# The p-values after allowing for each count in x (a column) and each count in y (a row).
Pvalues = Callable[[Array, Array], Array]

SMALLEST = 1e-300
_SPARE = 0.03  # η: the share of the level that a sample spends on unusually large counts
_TILT = 1.8  # about the slope of −log p against z where the decision is close
_STEPS = log_ndtr(-np.array([-1, -0.5, 0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 7, 11, 20, 37]))


@dataclass(frozen=True)
class Draw:
    """`second` units drawn at random from `size`, of which `bad` are bad."""

    size: int
    second: int
    bad: int

    def law(self) -> tuple[Array, Array, Array]:
        """The distribution of the number of bad units drawn, rounded up to one of a few values.

        Returns:
            Those values, the probability of each, and the probability of each or a larger one.
        """
        size, second, bad = np.array([self.size, self.second, self.bad])
        mean = second * bad / max(size, 1)
        # By Bernstein's inequality, counts outside this window are too rare for floating point.
        least = max(0, bad + second - size, int(mean - 10 * math.sqrt(mean)))
        counts = np.arange(least, min(bad, second, int(mean + 40 * math.sqrt(mean)) + 500) + 1)
        logs = log_choose(bad, counts) + log_choose(size - bad, second - counts)
        at_least = np.logaddexp.accumulate(logs[::-1])[::-1]
        at_least -= at_least[0]
        ends = np.unique([*(np.searchsorted(-at_least, -_STEPS) - 1), len(counts) - 1])
        tails = np.exp(at_least[[0, *(ends[:-1] + 1)]])
        return counts[ends], tails - np.append(tails[1:], 0), tails


def robust_pvalue(pvalues: Pvalues, x: Draw, y: Draw) -> float:
    """Combine the p-values p(k) for each count k of bad units, as in docs/robust-test.md.

    It is the maximum over k of min(p(k)/((1 − ηₓ − ηᵧ) g(k)), P(Kₓ ≥ kₓ)/ηₓ, P(Kᵧ ≥ kᵧ)/ηᵧ).
    The weights g have mean 1 over the split, and grow with k about as p(k) does, so that the
    test pays for the usual count and not for a high one. They depend on the sizes alone: if they
    suited the statistic, which is chosen after seeing part of the data, the level would not hold.
    """
    counts, weights, unusual, spent = [], [], [], 0.0
    for own, other in (x, y), (y, x):
        count, chances, tails = own.law()
        # One bad unit adds √(3/scale) to the z of the rank statistic. Pairs have no other sample.
        scale = own.second * (1 + own.second / other.second) if other.second else own.second
        weight = np.exp(np.minimum(_TILT * math.sqrt(3 / max(scale, 1)) * (count - count[0]), 14))
        spare = _SPARE if tails[-1] < _SPARE / 10 else 0.0
        counts.append(count)
        weights.append(weight / (weight @ chances))
        unusual.append(tails / spare if spare else np.ones(len(count)))
        spent += spare
    each = pvalues(counts[0][:, None], counts[1][None, :])
    needed = np.minimum(each / ((1 - spent) * np.outer(*weights)), np.minimum.outer(*unusual))
    return float(np.clip(needed.max(), SMALLEST, 1))
