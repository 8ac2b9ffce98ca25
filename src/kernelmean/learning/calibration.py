"""Changes weights as little as possible, so that the weighted sum of some features is near 0.

For base weights b and features φᵢ, the weights w minimise

    ‖Σ wᵢ φᵢ‖² + r Σ (wᵢ − bᵢ)² / bᵢ,

subject to 0 ≤ wᵢ ≤ cap, and to an unchanged total in each stratum. Survey statisticians call this
penalised calibration with the chi-squared distance. The answer is wᵢ = bᵢ gᵢ, where gᵢ is λ·φᵢ plus
a constant for the stratum, clipped to the bounds. So the dual problem has only the unknown λ, with
an entry for each feature, and each step of Newton's method takes time linear in the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from kernelmean.core.errors import warn
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.embedding.simplex import project_to_strata
from kernelmean.embedding.weight_rows import runs

_MOST_STEPS = 200
_TOLERANCE = 1e-11  # on the gain that a Newton step promises, relative to the objective


def calibrated(
    features: Array,
    base: Array,
    penalty: float,
    *,
    strata: Array | None = None,
    cap: float = np.inf,
) -> Array:
    """The weights w, for positive `base` weights and the `penalty` r.

    The features may be in single precision. The `cap` must let each stratum keep its total.
    """
    strata = np.zeros(len(base), dtype=int) if strata is None else dense_ranks(strata)
    dual = _Dual(features, base, penalty, strata, cap / base)
    point = dual.at(np.zeros(features.shape[1]), np.zeros(len(base)))
    for _ in range(_MOST_STEPS):
        if (better := dual.improved(point)) is None:
            break
        point = better
    else:
        warn("The search for the weights did not converge, so they may not be the best ones.")
    return base * point.factors


@dataclass(frozen=True, eq=False)
class _Point:
    """The `multipliers` λ, each row's score λ·φ and factor g, and the dual objective there."""

    multipliers: Array
    scores: Array
    factors: Array
    value: float


@dataclass(frozen=True, eq=False)
class _Dual:
    """The convex function r‖λ‖²/2 + max over g of Σ bᵢ (gᵢ λ·φᵢ − gᵢ²/2). `caps` bound g."""

    features: Array
    base: Array
    penalty: float
    strata: Array
    caps: Array

    def at(self, multipliers: Array, scores: Array) -> _Point:
        factors = project_to_strata(scores, self.base, self.strata, self.caps)
        value = self.penalty * (multipliers @ multipliers) / 2
        value += (self.base * factors) @ (scores - factors / 2)
        return _Point(multipliers, scores, factors, value)

    def improved(self, point: _Point) -> _Point | None:
        """The point after a Newton step, which is halved until it helps. None at the minimum."""
        weights = self.base * point.factors
        gradient = self.penalty * point.multipliers
        for rows, part in self._parts(np.flatnonzero(weights)):
            gradient += weights[rows] @ part
        step = -linalg.cho_solve(linalg.cho_factor(self._hessian(point.factors)), gradient)
        change = np.concatenate([part @ step for _, part in self._parts(np.arange(len(weights)))])
        promised, length = -gradient @ step, 1.0
        while length * promised > _TOLERANCE * abs(point.value):
            trial = self.at(point.multipliers + length * step, point.scores + length * change)
            if trial.value < point.value - length * promised / 4:
                return trial
            length /= 2
        return None

    def _hessian(self, factors: Array) -> Array:
        """The penalty, plus the scatter within strata of the rows that are not at a bound."""
        free = np.flatnonzero((factors > 0) & (factors < self.caps))
        totals = np.bincount(self.strata[free], self.base[free], self.strata.max() + 1)
        means = np.zeros((len(totals), self.features.shape[1]))
        for rows, part in self._parts(free):
            held, places = np.unique(self.strata[rows], return_inverse=True)
            shares = self.base[rows] / totals[self.strata[rows]]
            means[held] += sparse.csr_array((shares, (places, np.arange(len(rows))))) @ part
        hessian = self.penalty * np.eye(self.features.shape[1])
        for rows, part in self._parts(free):
            part -= means[self.strata[rows]]
            part *= np.sqrt(self.base[rows, None])
            hessian += part.T @ part
        return hessian

    def _parts(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """These rows, a run at a time, with a copy of their features in double precision."""
        for run in runs(len(rows), self.features.shape[1]):
            yield rows[run], self.features[rows[run]].astype(float)
