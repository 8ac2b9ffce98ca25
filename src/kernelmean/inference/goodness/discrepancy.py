"""What the two kernel tests share: their bandwidths, the allowance for bad rows, and the p-value.

Both tests give each row a feature vector whose mean under the model is zero. Their statistic is
the norm of the sum of those vectors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.nystrom import Features
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.resampling import Permuted, combine
from kernelmean.kernels.vectors.kernels import InverseMultiquadric, Radial

_WIDE, _NARROW = 3.0, 0.1  # bandwidths, as multiples of the typical distance between two rows
_WEIGHTS = (4.0, 2.0, 1.0)  # of the wide kernel, its whitened form and the narrow kernel
_RIDGE = 0.01  # whitening adds this share of the greatest variance to each variance
_STEPS = 12
_CLOSE = 0.98  # the search stops once its lower bound is this share of its upper bound
_TIE = 1e-9


@dataclass(frozen=True)
class Evidence:
    """A discrepancy between the sample and the model, and its p-value."""

    statistic: float
    pvalue: float


@dataclass(frozen=True, eq=False)
class Embedded:
    """A sample under one kernel.

    Attributes:
        features: A feature vector for each kind of row.
        counts: The number of rows of each kind.
        terms: A few vectors, from which the sum of the features is made. `termsᵀ terms` is
            proportional to the covariance of the features under the model.
        draws: The coefficients of the terms: first in the observed sum, then in each resampled sum.
    """

    features: Array | Features
    counts: Array
    terms: Array
    draws: Array

    @cached_property
    def _principal_axes(self) -> tuple[Array, Array]:
        return np.linalg.svd(self.terms, full_matrices=False)[1:]

    def norms(self, bad: int, *, whitened: bool = False) -> Permuted:
        """The norm of each sum. The observed one is lowered by all that bad rows could add."""
        deviations, axes = self._principal_axes
        metric = axes.T
        if whitened and deviations[0]:
            metric = metric / np.sqrt((deviations / deviations[0]) ** 2 + _RIDGE)
        sums = self.draws @ (self.terms @ metric)
        norms = np.linalg.norm(sums, axis=1)
        if bad:
            norms[0] = trimmed_norm(self.features, metric, self.counts, sums[0], bad)
        return Permuted(norms, _TIE * norms.max())


def kernel_test(
    embed: Callable[[Radial], Embedded], kernel: Radial | None, columns: int, bad: int
) -> Evidence:
    """Test with the given kernel, or else with the default ones, on standardised rows.

    The wide kernel finds a shift. Whitening it gives changes of spread and shape a like weight.
    The narrow kernel finds local changes. The statistic is that of the first kernel.
    """
    distance = float(np.sqrt(2 * columns))
    if kernel is None:
        first = embed(InverseMultiquadric(_WIDE * distance))
        members = [first.norms(bad), first.norms(bad, whitened=True)]
        members.append(embed(InverseMultiquadric(_NARROW * distance)).norms(bad))
    else:
        first = embed(kernel if kernel.fitted else type(kernel)(distance))
        members = [first.norms(bad)]
    statistic = members[0].values[0] / (first.counts.sum() - bad)
    return Evidence(float(statistic), combine(members, _WEIGHTS[: len(members)]).pvalue)


def trimmed_norm(
    features: Array | Features, metric: Array, counts: Array, total: Array, bad: int
) -> float:
    """A lower bound on the norm of the sum of the features, whichever `bad` rows are left out.

    Row i of `features @ metric` occurs `counts[i]` times, and `total` is the sum of them all. A
    norm is at least the projection on any unit vector, and a projection is least when the rows that
    project furthest are left out. So every direction gives a bound. Frank and Wolfe's method,
    applied to the smallest sum that can be left, finds a good direction.
    """
    width, current, bound = features.shape[1], total, 0.0
    for _ in range(_STEPS):
        length = float(np.linalg.norm(current))
        if bound >= _CLOSE * length:
            break
        weights = metric @ current
        projections = np.concatenate([features[run] @ weights for run in runs(len(counts), width)])
        order = np.argsort(-projections)
        removed = np.diff(np.minimum(np.cumsum(counts[order]), bad), prepend=0)
        rows, removed = order[removed > 0], removed[removed > 0]
        parts = [removed[run] @ features[rows[run]] for run in runs(len(rows), width)]
        rest = total - np.sum(parts, axis=0) @ metric
        bound = max(bound, float(rest @ current) / length)
        if current is total:  # the total itself is not among the sums that can be left
            current = rest
        elif (step := current - rest).any():
            current = current - np.clip(current @ step / (step @ step), 0, 1) * step
    return bound
