"""Exact tests of whether values are standard normal, in linear time."""

import numpy as np
from scipy.special import ndtr

from kernelmean.core.types import Array
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.inference.goodness.discrepancy import Embedded, Evidence, kernel_test
from kernelmean.kernels.vectors.kernels import Radial

_CENTRES = np.linspace(-4, 4, 129)  # of the cells; the outer two reach to infinity
_EDGES = (_CENTRES[1:] + _CENTRES[:-1]) / 2
_CHANCES = np.diff(ndtr(_EDGES), prepend=0, append=1)
_EXTREME_SHARE = 0.1  # of the level


def normal_test(
    values: Array, kernel: Radial | None, bad: int, resamples: int, rng: np.random.Generator
) -> Evidence:
    """Test by the MMD to the standard normal distribution, and by the most extreme value.

    The values are counted in narrow cells. Under the model the counts of the good rows are
    multinomial, so the null distribution is simulated exactly, at a cost that does not grow with n.
    """
    counts = np.bincount(np.searchsorted(_EDGES, values), minlength=len(_CENTRES))
    simulated = rng.multinomial(len(values) - bad, _CHANCES, resamples)
    roots = np.sqrt(_CHANCES)
    draws = np.vstack([counts, simulated]) / roots

    def embed(own: Radial) -> Embedded:
        gram = own(_CENTRES)
        features = gram @ orthonormal_basis(gram)
        features -= _CHANCES @ features
        return Embedded(features, counts, roots[:, None] * features, draws)

    mmd = kernel_test(embed, kernel, 1, bad)
    pvalue = min(mmd.pvalue / (1 - _EXTREME_SHARE), extreme_pvalue(values, bad) / _EXTREME_SHARE)
    return Evidence(mmd.statistic, min(pvalue, 1.0))


def extreme_pvalue(values: Array, bad: int) -> float:
    """The chance that a good value is as far out as the furthest one that bad rows cannot explain.

    A bounded kernel barely notices one row, even if the model makes that row impossible.
    """
    tail = 2 * ndtr(-np.partition(np.abs(values), -bad - 1)[-bad - 1])
    with np.errstate(divide="ignore"):
        return float(-np.expm1((len(values) - bad) * np.log1p(-tail)))
