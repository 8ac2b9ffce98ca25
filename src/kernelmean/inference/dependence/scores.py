"""The scores of x and of y on which the robust test of independence is run.

Nothing here affects that test's level, as long as only `canonical_directions` sees which x goes
with which y, and only for the pairs that it is given.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.homogeneity.witness.kernel_features import Features, landmark_values
from kernelmean.kernels.base import Kernel

_BANDWIDTHS = (1.0, 0.3)  # multiples of the default
_AXIS_ROWS = 2000  # the rows that find the principal axes
_NEGLIGIBLE = 1e-9  # an axis with this share of the greatest variance is dropped
_RIDGE = 10.0  # times the total variance, over the number of pairs


@dataclass(frozen=True, eq=False)
class Variable:
    """One variable's bounded kernel features, along their principal axes, the largest first.

    The rows are held in a random order of their own, so that neither the landmarks nor rounding
    can carry a trace of the pairing. Row i of the sample is at `places[i]`.
    """

    places: Array
    kernel_values: list[Features]
    axes: Array

    @classmethod
    def of(
        cls, sample: Sample, kernel: Kernel, adaptive: bool, rng: np.random.Generator
    ) -> Variable:
        """The features of a fitted kernel or, if `adaptive`, of its sum over two bandwidths."""
        order = rng.permutation(len(sample))
        samples = Samples.of_stacked(sample[order], {"x": len(order)}, kernel, drop_nonfinite=False)
        rows, functions, whiteners = np.arange(min(len(order), _AXIS_ROWS)), [], []
        for factor in _BANDWIDTHS if adaptive else [1.0]:
            if (rescaled := samples.rescaled(factor)) is not None:
                values, landmarks = landmark_values(rescaled, rows)
                functions.append(values)
                whiteners.append(orthonormal_basis(values(landmarks)))
        whitener = block_diag(*whiteners)
        features = np.hstack([values(rows) for values in functions]) @ whitener
        features -= features.mean(axis=0)
        variances, axes = np.linalg.eigh(features.T @ features)
        rank = max(1, np.sum(variances > _NEGLIGIBLE * variances[-1]))
        return cls(np.argsort(order), functions, whitener @ axes[:, ::-1][:, :rank])

    def features(self, rows: Array) -> Array:
        """The coordinates of some rows along the axes."""
        return self._values(self.places[rows]) @ self.axes

    def scores(self, directions: Array) -> Array:
        """Every row's projection on each direction, in single precision so that equal rows tie."""
        weights, held = self.axes @ directions, np.arange(len(self.places))
        parts = [self._values(held[run]) @ weights for run in runs(len(held), len(weights))]
        return np.concatenate(parts, dtype=np.float32)[self.places]

    def _values(self, places: Array) -> Array:
        return np.hstack([values(places) for values in self.kernel_values])


def canonical_directions(left: Array, right: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` pairs of directions of greatest correlation, by ridge-regularised CCA."""
    left, right = left - left.mean(axis=0), right - right.mean(axis=0)
    a, b = _whitener(left), _whitener(right)
    u, _, v = np.linalg.svd(a.T @ (left.T @ right) @ b, full_matrices=False)
    return a @ u[:, :count], b @ v[:count].T


def _whitener(centred: Array) -> Array:
    variances, axes = np.linalg.eigh(centred.T @ centred)
    shares = variances / (variances.sum() or 1.0)
    return axes / np.sqrt(shares + _RIDGE / len(centred))
