"""Two-sample statistics on Nyström features.

The landmarks and covariances come from the pooled rows without regard to their labels, so a
permutation test on these features has an exact level however rough the approximation is.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.permutations import subset
from kernelmean.design.relabellings import Relabellings
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.engine.weights import Blocks
from kernelmean.inference.homogeneity.statistics import ROUNDING, u_statistics
from kernelmean.inference.resampling import Permuted, centred_within, z_scores
from kernelmean.kernels.base import finite


@dataclass(frozen=True, eq=False)
class Noise:
    """A random subset of units, whose variation within strata estimates the features' covariance.

    Attributes:
        means: The matrix that averages the rows of each chosen unit.
        strata: The stratum of each chosen unit.
    """

    means: Blocks
    strata: Array

    @classmethod
    def draw(cls, relabellings: Relabellings, count: int, rng: np.random.Generator) -> Noise:
        """Choose up to `count` strata, and then `count` of their units or two for each stratum."""
        rows, units, strata = relabellings.movable_rows(), relabellings.units, relabellings.strata
        chosen = subset(np.flatnonzero(np.bincount(strata[rows])), count, rng)
        within = np.flatnonzero(np.bincount(units[rows[np.isin(strata[rows], chosen)]]))
        chosen = subset(within, max(count, 2 * len(chosen)), rng)
        labels, unit_strata = np.full((2, units.max() + 1), -1)
        labels[chosen], unit_strata[units] = np.arange(len(chosen)), strata
        return cls(
            Blocks(labels[units], len(chosen), relabellings.bins.weights), unit_strata[chosen]
        )


@dataclass(frozen=True, eq=False)
class Sketch:
    """For each bin, its sum of kernel values at the landmarks (`sums`), minus their pooled mean."""

    landmarks: Landmarks
    relabellings: Relabellings
    sums: Array

    @classmethod
    def of(cls, landmarks: Landmarks, relabellings: Relabellings) -> Sketch:
        sums, counts = landmarks.sums(relabellings.bins), relabellings.counts
        return cls(
            landmarks, relabellings, sums - np.outer(counts, sums.sum(axis=0) / counts.sum())
        )

    @property
    def _rounding(self) -> float:
        return ROUNDING * float(self.landmarks.gram.diagonal().mean())

    def plain(self) -> Permuted:
        """An unbiased estimate of the squared MMD between the projections."""
        features = self.sums @ self.landmarks.basis
        return Permuted(self._u_statistics(features), self._rounding)

    def whitened(self, noise: Noise, ridge: float) -> Permuted:
        """The same for ‖(Σ + λ tr Σ)^(−1/2) (μₓ − μᵧ)‖², with the ridge λ and Σ from `noise`."""
        basis = self.landmarks.basis
        draws = centred_within(self.landmarks.sums(noise.means) @ basis, noise.strata)
        variances, axes = np.linalg.eigh(draws.T @ draws / len(draws))
        trace = max(variances.sum(), self._rounding) or 1.0
        values = self._u_statistics(self.sums @ (basis @ axes) / np.sqrt(variances + trace * ridge))
        return Permuted(values, ROUNDING + 1e-8 * np.abs(values).max())

    def centrality(self) -> Permuted:
        """How much closer one sample lies to the landmarks than the other: a test of spread."""
        similarity = self.sums.mean(axis=1, keepdims=True)
        if np.abs(similarity).max() <= self._rounding * self.relabellings.counts.max():
            similarity[:] = 0.0
        return Permuted(z_scores(self.relabellings, similarity)[:, 0] ** 2)

    def _u_statistics(self, features: Array) -> Array:
        """The U-statistic over the bins that move, given each bin's sum of features."""
        relabellings, moves = self.relabellings, self.relabellings.moves
        with np.errstate(all="ignore"):
            squares = (relabellings.totals(features) ** 2).sum(axis=1)
            own = (features**2).sum(axis=1) * moves
            values = u_statistics(relabellings, squares, own, moves * relabellings.counts**2)
        return finite(values, self.landmarks.samples.kernel)
