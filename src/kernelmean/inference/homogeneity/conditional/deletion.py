"""How much of a z-score is left if the units that favour it most are bad.

Deleting their products is not enough, because bad rows also bend both regressions, and so raise
the products of good rows. The units are therefore deleted in rounds, with a new fit after each.
This has no proof. `benchmarks/conditional.py` checks its level by simulation.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.columns.bad_rows import BadUnits
from kernelmean.inference.homogeneity.conditional.fit import Fit

_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Deletion:
    """One feature, signed so that its `z` is positive, and each unit's part in that z-score."""

    feature: Array
    fit: Fit
    z: float
    products: Array

    @classmethod
    def along(cls, features: Array, z_scores: Array, fit: Fit) -> Deletion:
        """Combine features in the direction in which the samples were seen to differ."""
        residuals = fit.residuals(features)
        feature = features @ (z_scores / fit.deviations(residuals, fit.products(residuals)))
        return cls(feature, fit, *fit.z_score(feature))

    def first_guess(self, bad: BadUnits) -> float:
        """The share of the statistic that is left if nothing is fitted again."""
        if self.z <= 0:
            return 0.0
        deleted = self._most_favourable(self.products, bad)
        return float(np.clip(self.products[~deleted].sum() / self.products.sum(), 0, 1))

    def surviving_share(self, bad: BadUnits) -> float:
        steps = np.ceil(np.outer(np.arange(1, _ROUNDS + 1), bad) / _ROUNDS).astype(int)
        return min(self.path(map(tuple, steps)))

    def path(self, steps: Iterable[BadUnits]) -> Iterator[float]:
        """The share of the z-score that is left as more and more units are deleted."""
        fit, products, left = self.fit, self.products, float(self.z > 0)
        deleted = np.zeros(len(products), dtype=bool)
        for bad in steps:
            chosen = self._most_favourable(np.where(deleted, np.inf, products), bad)
            if left and (fresh := chosen & ~deleted).any():
                fit, deleted = fit.without(fresh[fit.units]), deleted | chosen
                z, products = fit.z_score(self.feature)
                left = float(np.clip(z / self.z, 0, left))
            yield left

    def _most_favourable(self, products: Array, bad: BadUnits) -> Array:
        """A mask of the units with the largest products in each sample, or among the pairs."""
        chosen, labels = np.zeros(len(products), dtype=bool), np.zeros(len(products), dtype=int)
        labels[self.fit.units] = self.fit.labels * (not self.fit.paired)
        for label, count in enumerate(bad):
            own = np.flatnonzero(labels == label)
            if count := min(count, len(own)):
                chosen[own[np.argpartition(-products[own], count - 1)[:count]]] = True
        return chosen
