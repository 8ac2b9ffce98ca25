"""Kernel ridge regression of one number, with a held-out prediction for every training row."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, array_of
from kernelmean.embedding.nystrom import FeatureMap
from kernelmean.kernels.base import finite
from kernelmean.learning.ridge import KernelRidge
from kernelmean.learning.scalar.length_scales import KERNEL, learn_weights

_ROWS_PER_SCALE = 20  # with fewer rows for each length scale, the length scales overfit
_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regression.

    A spread is the predictive standard deviation of a Gaussian process, divided by that of its
    noise. It is near 1 among many training rows, and larger away from them.

    Attributes:
        held_out: The prediction for each training row, made without that row.
        held_out_spreads: The spreads of those predictions.
        weights: The factors by which the coordinates are multiplied, if they were learned.
    """

    solver: KernelRidge
    penalty: float
    function: FeatureMap
    held_out: Array
    held_out_spreads: Array
    weights: Array | None = None

    @classmethod
    def fit(cls, solver: KernelRidge, y: Array, penalty: float) -> Regression:
        """Regress y with the solver's kernel."""
        residuals, variances = solver.left_out(y[:, None], penalty, np.arange(len(y)))
        function = solver.regression(y[:, None], penalty)
        return cls(solver, penalty, function, y - residuals[:, 0], np.sqrt(variances))

    @classmethod
    def learn(
        cls, x: Array, groups: Array, y: Array, landmarks: int, rng: np.random.Generator
    ) -> Regression:
        """Regress y with a Matérn kernel that has a length scale for each group of coordinates.

        If the length scales are many, they fit the noise, and leave-one-out residuals are too
        small. The held-out predictions of each fold of the rows then come from length scales that
        were learned without that fold.
        """

        def tuned_on(rows: slice | Array) -> Regression:
            weights, noise = learn_weights(x[rows], groups, y[rows], rng)
            solver = KernelRidge(KERNEL, x * weights, True, landmarks, rng)
            # What the landmarks cannot represent acts as further noise.
            penalty = noise + solver.missed_variance()
            return replace(cls.fit(solver, y, penalty), weights=weights)

        final = tuned_on(slice(None))
        if len(y) >= _ROWS_PER_SCALE * (groups.max() + 1):
            return final
        folds = rng.permutation(len(y)) % _FOLDS
        held_out, spreads = np.empty((2, len(y)))
        for fold in range(_FOLDS):
            own, part = folds == fold, tuned_on(folds != fold)
            held_out[own], spreads[own] = part.held_out[own], part.held_out_spreads[own]
        return replace(final, held_out=held_out, held_out_spreads=spreads)

    def predict(self, x: Sample) -> Array:
        return self.function(self._weighted(x))[:][:, 0]

    def spreads(self, x: Sample) -> Array:
        with np.errstate(all="ignore"):
            variances = self.solver.variances(self._weighted(x), self.penalty)
        return np.sqrt(finite(variances, self.function.kernel))

    def _weighted(self, x: Sample) -> Sample:
        return x if self.weights is None else array_of(x) * self.weights
