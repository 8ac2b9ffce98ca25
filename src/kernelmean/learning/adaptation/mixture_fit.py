"""Tests whether a sample is a mixture of some labelled classes, in any proportions.

One test looks at the whole distribution, through the MMD. The other looks for rows that are far
from every labelled row, which finds a small new class much sooner. They share the level equally.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats

from kernelmean.core.types import Array
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.simplex import nearest_mixture
from kernelmean.embedding.weight_rows import runs
from kernelmean.learning.adaptation.neighbours import to_nearest
from kernelmean.learning.adaptation.unmixing import class_means
from kernelmean.learning.matching import standard_features

_REFERENCES = 2000  # labelled rows among which the nearest is sought
_TAIL = 12  # the power of a row's quantile, which stresses about the furthest tenth of the rows
_ROUNDING = 1e-10


def mixture_pvalue(samples: Samples, codes: Array, rng: np.random.Generator) -> float:
    """The p-value for the second sample being a mixture of the classes `codes` of the first."""
    features = standard_features(samples.kernel, samples.local, samples.mean_weights())
    mixture = Mixture.nearest(features, codes)
    pvalues = mixture.distance_pvalue(), mixture.excess_pvalue(_novelty(samples, rng))
    return min(1.0, 2 * min(pvalues))


def _novelty(samples: Samples, rng: np.random.Generator) -> Array:
    """A score from 0 to 1 that grows with a row's distance to the nearest other labelled row."""
    references = rng.permutation(samples.sizes[0])[:_REFERENCES]
    nearest = to_nearest(samples, np.arange(len(samples)), references)
    return (stats.rankdata(nearest) / len(samples)) ** _TAIL


@dataclass(frozen=True, eq=False)
class Mixture:
    """The mixture of the classes that is nearest to the target in feature space.

    Attributes:
        features: Those of the labelled rows and then of the target, with a total variance near 1.
        groups: Each row's class. The target counts as one more, which comes last.
        means: The mean features of each group.
        shares: The share of each class in the mixture.
    """

    features: Array
    groups: Array
    means: Array
    shares: Array

    @classmethod
    def nearest(cls, features: Array, codes: Array) -> Mixture:
        groups = np.append(codes, np.full(len(features) - len(codes), codes.max() + 1))
        means = class_means(features, groups)
        return cls(features, groups, means, nearest_mixture(means[:-1] - means[-1]))

    def distance_pvalue(self) -> float:
        """The p-value of the squared MMD between the mixture and the target.

        The null distribution is that of a wild bootstrap: ‖Σᵢ ±eᵢ‖² with random signs, where eᵢ is
        a row's contribution to the residual, without the directions that the fitted shares absorb.
        A gamma distribution with the same first three moments stands in for it.
        """
        statistic = np.sum((self.shares @ self.means[:-1] - self.means[-1]) ** 2)
        if statistic < _ROUNDING:
            return 1.0
        present = self.means[:-1][self.shares > 0]
        absorbed, parts = linalg.orth((present - present[0]).T), runs(*self.features.shape)
        scales = self._scales()

        def contributions(run: slice) -> Array:
            groups = self.groups[run]
            deviations = scales[groups, None] * (self.features[run] - self.means[groups])
            return deviations - deviations @ absorbed @ absorbed.T

        total = np.zeros((len(absorbed), len(absorbed)))
        for e in map(contributions, parts):
            total += e.T @ e
        # The moments are traces of powers of the matrix of eᵢ·eⱼ, without its diagonal.
        second, third = np.sum(total**2), np.sum(total @ total * total)
        for e in map(contributions, parts):
            norms = np.sum(e**2, axis=1)
            second -= norms @ norms
            third += norms @ (2 * norms**2 - 3 * np.sum(e @ total * e, axis=1))
        deviation = np.sqrt(max(2 * second, _ROUNDING**2))
        skewness = np.clip(8 * third / deviation**3, 0, np.sqrt(8))
        return float(stats.pearson3.sf(statistic, skewness, np.trace(total), deviation))

    def excess_pvalue(self, scores: Array) -> float:
        """The p-value of a z-test that the mean score is higher in the target than in the mixture.

        The noise of the fitted shares enters by the delta method. High scores are rare, so a small
        class may show none. Each class is therefore given at least the variance of the target.
        """
        means, sizes = class_means(scores, self.groups), np.bincount(self.groups)
        excess = means[-1] - self.shares @ means[:-1]
        centred = self.means[:-1] - self.means[:-1].mean(axis=0)
        slopes, _, rank, _ = np.linalg.lstsq(centred, means[:-1], rcond=1e-5)
        if rank < len(self.shares) - 1:  # other shares fit as well, and may leave no excess
            return 1.0
        residuals = scores - self.features @ slopes.astype(self.features.dtype)
        residuals -= class_means(residuals, self.groups)[self.groups]
        variances = class_means(residuals**2, self.groups)
        variance = self._scales() ** 2 @ (sizes * np.maximum(variances, variances[-1]))
        return float(stats.norm.sf(excess / np.sqrt(variance + _ROUNDING)))

    def _scales(self) -> Array:
        """The weight of a row of each group in the residual.

        With n − 3 in place of n − 1, a mean of few rows gets the variance of Student's t.
        """
        sizes = np.bincount(self.groups)
        return np.append(self.shares, 1) / np.sqrt(sizes * (sizes - 3))
