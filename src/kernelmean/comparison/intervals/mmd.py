"""A confidence interval for the MMD, from the Gram matrix of a few bins of units.

The MMD is the norm of μₓ − μᵧ. By the triangle inequality, its error is at most the norm of
(μ̂ₓ − μₓ) − (μ̂ᵧ − μᵧ), which can be bootstrapped even where the MMD is 0.
"""

import math

import numpy as np
from scipy.special import ndtri

from kernelmean.comparison.intervals.bounds import REPLICATES, around, upper_quantile
from kernelmean.comparison.intervals.rows import WeightedRows
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.design.design import Design
from kernelmean.embedding.samples import Samples

_BINS = 64  # of each sample


class MMDInterval:
    """Deals the rows into bins, so that the pass which computes the MMD can give its interval too.

    Attributes:
        bins: The bin of each row in use.
    """

    def __init__(
        self, samples: Samples, design: Design, alpha: float, rng: np.random.Generator
    ) -> None:
        self.samples, self.alpha = samples, alpha
        self._bootstrap = design.bootstrap(samples, REPLICATES, rng, _BINS)
        self.bins = self._bootstrap.bins[samples.rows].astype(int)
        weights = np.zeros(len(design.units))
        weights[samples.rows] = samples.mean_weights()
        # The MMD is between the samples as wholes, so strata enter only through the weights.
        rows = WeightedRows.of(samples.rows, samples.labels, weights, design.without_strata())
        assert rows is not None
        self._rows = rows

    def around(self, mmd: float, gram: Array) -> Interval:
        """The interval, given the Gram matrix of each bin's part of its sample's mean embedding."""
        labels, multipliers = self._bootstrap.labels, self._bootstrap.multipliers
        shares = np.bincount(self.bins, self.samples.mean_weights())
        # Column j is bin j's deviation from its share of the mean, with the sign of its sample.
        deviations = np.eye(len(labels)) - np.equal.outer(labels, labels) * shares
        deviations *= (self._rows.inflation(self._bootstrap, self.alpha)[0] * [1, -1])[labels]
        draws = deviations @ multipliers
        errors = np.sqrt(np.einsum("ir,ir->r", gram @ draws, draws).clip(min=0))
        error = float(upper_quantile(errors, self.alpha))
        # The estimate falls short by at most the error in the one direction of the true difference.
        shortfall = min(error, -ndtri(self.alpha / 2) * _largest_deviation(draws, gram))
        # This is how far apart two rows typically are in feature space if they share nothing.
        diagonal = self.samples.diagonal().clip(min=0)
        scale = math.sqrt(2 * diagonal.mean())
        below, above = (self._rows.widened(own, self.alpha, scale) for own in (error, shortfall))
        # A normalised kernel puts every row, and so both means, in the unit ball.
        most = 2.0 if np.allclose(diagonal, 1) else math.inf
        return around(mmd, mmd - below, mmd + above, most)


def _largest_deviation(draws: Array, gram: Array) -> float:
    """The largest standard deviation of the replicates in any direction of feature space."""
    size = np.abs(gram).max() or 1.0  # squares of kernel values may overflow
    covariance = (gram / size) @ (draws @ draws.T) / draws.shape[1]
    # The root of the sum of the squared eigenvalues is at least the largest of them.
    return math.sqrt(size) * max(float(np.sum(covariance * covariance.T)), 0.0) ** 0.25
