"""A model of the noise in each feature, and the filter that removes its autocorrelation.

The mean of a feature in bin t is μₜ + uₜ + eₜ. Here μ steps at the change points, u is an
autoregression of order 1 with the coefficient φ, and e is independent sampling noise whose variance
is inversely proportional to the rows in the bin. The autoregression has the share s of the
variance. With φ = 0 it is a random effect of each bin, such as the weather on one day.

A step in μ that is overlooked looks like autocorrelation, and autocorrelation that is overlooked
looks like steps. So the bins count as independent unless they are still correlated after steps have
been fitted freely. If they are, then (φ, s) and the steps are chosen together, by penalised
likelihood: first any steps that many features share, which may be too small to show in one feature,
and then each feature's own. The steps serve only to choose the model, and are not the changes that
are reported.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array
from kernelmean.monitoring.changes.steps import Steps

# The models that are tried.
_PURE = 1 - np.geomspace(0.9, 0.002, 28)  # values of φ, with s = 1
_MIXED, _MIXED_SHARES = 1 - np.geomspace(0.4, 0.002, 9), (0.1, 0.3, 0.6)  # values of φ, and of s
_EFFECT_SHARES = (0.1, 0.3, 0.6, 0.9, 1.0)  # values of s with φ = 0, for bins of unequal size
_FEWEST_CYCLES = 15  # correlation times in the sequence, for a mixed model to be told from steps

# Penalties, on the scale of the deviance (−2 times the log-likelihood).
_FREE_STEP, _DEAR_STEP = 13.0, 22.0  # for a step, before and after autocorrelation was found
_SHARED_STEP = 4.0  # for each feature that takes part in a shared step
_PURE_PENALTY = 2.0
_PLAUSIBLE = 5.0  # the most persistent model within this of the best is used

# The z-scores at which autocorrelation is suspected. They are low, as a false alarm costs little.
_POOLED_Z, _SINGLE_Z = 1.5, 0.7  # for all features; for one, beyond the √(2 ln d) of the largest

_MAJOR = 0.2  # the least variance of a major feature, relative to the largest
_PROBED_BINS = 256  # from which the correlations between features are estimated


class _Models(NamedTuple):
    phi: Array
    share: Array
    penalty: Array


@dataclass(frozen=True, eq=False)
class Noise:
    """The fitted model.

    Attributes:
        phi, share: φ and s for each feature.
        sampling: For each bin, the variance of e relative to its average over the bins.
    """

    phi: Array
    share: Array
    sampling: Array

    @classmethod
    def fit(cls, means: Array, sizes: Array) -> Noise:
        """Fit the model to each column of `means`, given the number of rows in each bin."""
        sampling, steps = 1 / sizes / np.mean(1 / sizes), Steps.of(means)
        is_correlated = _is_correlated(steps.residuals_at(_FREE_STEP))
        if is_correlated:
            steps = Steps.of(_without_shared_steps(means, _models(sizes, True), sampling))
            is_correlated = _is_correlated(steps.residuals_at(_FREE_STEP))
        models = _models(sizes, is_correlated)
        chosen = np.zeros(means.shape[1], dtype=int)
        if len(models.phi) > 1:
            deviances = np.array(np.inf)
            for count in steps.counts:
                own = _deviances(steps, count, models, sampling) + count * _DEAR_STEP
                deviances = np.minimum(deviances, own)
            is_plausible = deviances <= deviances.min(axis=0) + _PLAUSIBLE
            memory = _memory(models.phi, models.share)[:, None] * is_plausible
            chosen = np.where(memory == memory.max(axis=0), deviances, np.inf).argmin(axis=0)
        return cls(models.phi[chosen], models.share[chosen], sampling)

    def of_features(self, features: slice) -> Noise:
        return Noise(self.phi[features], self.share[features], self.sampling)

    @property
    def memory(self) -> Array:
        """Each feature's correlation time: the bins that tell as much as one independent bin."""
        return _memory(self.phi, self.share)

    def innovations(self, means: Array, start: int) -> Array:
        """Filter the means of the bins from `start`, and remove a constant by least squares."""
        sampling = self.sampling[start : start + len(means)]
        errors, constant = np.subtract(means, means[0], order="C"), np.ones(means.shape)
        for own in errors, constant:
            _filter(own, self.phi, self.share, sampling)
        return errors - constant * ((constant * errors).sum(axis=0) / (constant**2).sum(axis=0))


def is_major(means: Array) -> Array:
    """Which features have much of the variance. The others are mostly a few spikes."""
    variances = means.var(axis=0)
    return variances >= _MAJOR * variances.max()


def _memory(phi: Array, share: Array) -> Array:
    return 1 + 2 * share * phi / (1 - phi)


def _is_correlated(residuals: Array) -> bool:
    """Whether neighbouring residuals are alike, in all the features together or in any one."""
    products = residuals[1:] * residuals[:-1]
    products = np.column_stack([products.sum(axis=1), products])
    z = products.sum(axis=0) / np.sqrt((products**2).sum(axis=0) + 1e-20)
    return z[0] > _POOLED_Z or z[1:].max() > _SINGLE_Z + math.sqrt(2 * math.log(len(z) - 1))


def _models(sizes: Array, is_correlated: bool) -> _Models:
    models = [(0.0, 0.0, 0.0)]
    if sizes.min() < sizes.max():
        models += [(0.0, share, 0.0) for share in _EFFECT_SHARES]
    if is_correlated:
        slow = _MIXED[_memory(_MIXED, np.ones(1)) * _FEWEST_CYCLES <= len(sizes)]
        models += [(phi, 1.0, _PURE_PENALTY) for phi in _PURE]
        models += [(phi, s, 2 * math.log(len(sizes))) for phi in slow for s in _MIXED_SHARES]
    return _Models(*np.array(models).T.copy())


def _without_shared_steps(means: Array, models: _Models, sampling: Array) -> Array:
    """The means minus the steps, if any, that explain many features better than the models do."""
    major = means[:, is_major(means)]
    steps = Steps.shared(major)
    each = np.array([_deviances(steps, own, models, sampling).min(axis=0) for own in steps.counts])
    each = np.minimum(each + _SHARED_STEP * steps.counts[:, None], each[0])
    totals = each.sum(axis=1) / _redundancy(major) + _DEAR_STEP * steps.counts
    return replace(steps, values=means).residuals(steps.counts[totals.argmin()])


def _redundancy(means: Array) -> float:
    """How many features tell the same: the mean sum of one's squared correlations with all."""
    moves = np.diff(means, axis=0)[:: -(-len(means) // _PROBED_BINS)]
    moves = moves[:, moves.any(axis=0)]
    moves /= np.linalg.norm(moves, axis=0)
    count, width = moves.shape
    return max(float(np.sum((moves @ moves.T) ** 2)) / max(width, 1) - width / count, 1.0)


def _deviances(steps: Steps, count: int, models: _Models, sampling: Array) -> Array:
    """The penalised deviance of each model for each feature, after `count` steps are fitted."""
    length, width = steps.values.shape
    # A little alternating noise keeps the likelihood finite where the steps fit exactly.
    jitter = (1e-4 * steps.values.std(axis=0) + 1e-100) * (-1) ** np.arange(length)[:, None]
    residuals = np.add(steps.residuals(count), jitter, order="C")
    deviances = np.empty((len(models.phi), width))
    for row, phi, share in zip(deviances, models.phi, models.share, strict=True):
        log_determinant = _sum_squared_errors(residuals, phi, share, sampling, row)
        row[:] = length * np.log(row) + log_determinant
    return deviances + models.penalty[:, None]


@jit
def _filter(values: Array, phi: Array, share: Array, sampling: Array) -> None:
    """Replace each column by the standardised prediction errors of its Kalman filter."""
    state, variance = np.zeros(len(phi)), share.copy()
    for t in range(len(values)):
        for j in range(len(phi)):
            total = variance[j] + (1 - share[j]) * sampling[t]
            error, gain = values[t, j] - state[j], variance[j] / total
            values[t, j] = error / math.sqrt(total)
            state[j] = phi[j] * (state[j] + gain * error)
            variance[j] = phi[j] ** 2 * variance[j] * (1 - gain) + share[j] * (1 - phi[j] ** 2)


@jit
def _sum_squared_errors(
    values: Array, phi: float, share: float, sampling: Array, out: Array
) -> float:
    """As `_filter` with one model for all columns, which is many times faster.

    It puts each column's sum of squares in `out`, and returns the covariance's log-determinant.
    """
    state, variance, log_determinant = np.zeros(len(out)), share, 0.0
    out[:] = 0.0
    for t in range(len(values)):
        total = variance + (1 - share) * sampling[t]
        gain, weight, row = variance / total, 1 / total, values[t]
        for j in range(len(out)):
            error = row[j] - state[j]
            out[j] += weight * error * error
            state[j] = phi * (state[j] + gain * error)
        variance = phi**2 * variance * (1 - gain) + share * (1 - phi**2)
        log_determinant += math.log(total)
    return log_determinant
