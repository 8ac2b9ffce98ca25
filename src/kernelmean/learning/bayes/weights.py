"""The weights of kernel Bayes' rule, and the steps that make them a distribution."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from kernelmean.core.types import Array
from kernelmean.embedding.nystrom import FeatureMap, Features
from kernelmean.embedding.simplex import project_to_strata
from kernelmean.embedding.weight_rows import runs
from kernelmean.learning.ridge import projections


@dataclass(frozen=True, eq=False)
class Smoother:
    """Weighted kernel ridge regression with an intercept, as weights on the training rows.

    Attributes:
        shares: The weight dᵢ of each row. They sum to 1.
        coordinates: The rows' centred features tᵢ, along their principal axes.
        spectrum: The variance s along each axis.
        inputs: The map from a new row to its coordinates.
    """

    shares: Array
    coordinates: Array
    spectrum: Array
    inputs: FeatureMap

    @classmethod
    def of(cls, mapping: FeatureMap, features: Features, shares: Array) -> Smoother:
        values = features[:]
        mean, parts = shares @ values, runs(*values.shape)
        values -= mean
        scatter = sum(values[run].T @ (shares[run, None] * values[run]) for run in parts)
        spectrum, axes = np.linalg.eigh(scatter)
        for run in parts:
            values[run] = values[run] @ axes
        return cls(shares, values, np.maximum(spectrum, 0), mapping.moved(-mean).then(axes))

    def ratios(self, t: Array, ridge: float) -> Array:
        """wᵢ/dᵢ = 1 + tᵀtᵢ / (s + λ), with a row for each query t. Some are negative."""
        return 1 + (t / (self.spectrum + ridge)) @ self.coordinates.T

    def residuals(self, targets: Array, ridge: float) -> Array:
        """Each row's targets, minus their prediction from the other rows."""
        t, gains = self.coordinates, 1 / (self.spectrum + ridge)
        centred = targets - self.shares @ targets
        slopes = gains[:, None] * (t.T @ (self.shares[:, None] * centred))
        leverages = self.shares * (1 + np.einsum("ij,ij,j->i", t, t, gains))
        return (centred - t @ slopes) / np.maximum(1 - leverages, 1e-9)[:, None]

    def variances(self, queries: Features, ridge: float) -> Array:
        """The variance of the matching Gaussian process, relative to that of the rows' mean.

        It is large where the regression falls back on that mean for lack of rows, which the
        weights alone do not show.
        """
        gains, parts = 1 / (self.spectrum + ridge), projections(queries, self.inputs.offset)
        return 1 + np.concatenate([t**2 @ gains + outside / ridge for _, t, outside in parts])

    def probabilities(self, ratios: Array) -> Array:
        """The distribution that is nearest to one query's weights, in the chi-squared distance."""
        count = len(ratios)
        strata, caps = np.zeros(count, dtype=int), np.full(count, np.inf)
        return self.shares * project_to_strata(ratios, self.shares, strata, caps)


def sharpened(probabilities: Array, values: Array, residuals: Array) -> Array:
    """Narrow a posterior over numeric `values` to the spread of the regression's `residuals`.

    Non-negative weights average over neighbouring observations, whose posteriors have other means,
    so their covariance C is too large. The residuals' covariance S under the same weights is not.
    The weights are multiplied by exp(−τq/2), for the quadratic form q with the matrix S⁻¹ − C⁻¹.
    τ = 1 is exact for a Gaussian posterior. Other shapes need a smaller τ to reach the same spread.
    """
    used = np.flatnonzero(probabilities)
    masses, errors = probabilities[used], residuals[used]
    offsets = values[used] - masses @ values[used]
    wanted, found = (
        np.linalg.pinv(own.T @ (masses[:, None] * own), 1e-10, hermitian=True)
        for own in (errors, offsets)
    )
    sizes, axes = np.linalg.eigh(wanted - found)
    form, goal = ((own @ axes) ** 2 @ np.maximum(sizes, 0) for own in (offsets, errors))

    def tilted(strength: float) -> Array:
        weights = masses * np.exp(-strength * (form - form.min()) / 2)
        return weights / weights.sum()

    def excess(strength: float) -> float:
        return float(tilted(strength) @ form - masses @ goal)

    if excess(0) <= 0:
        return probabilities
    result = np.zeros(len(probabilities))
    result[used] = tilted(1.0 if excess(1) >= 0 else brentq(excess, 0, 1, xtol=1e-9))
    return result
