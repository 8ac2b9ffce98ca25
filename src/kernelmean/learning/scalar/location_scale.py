"""The location-scale model y = m(x) + s(x)·ε, fitted by two kernel regressions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.learning.ridge import KernelRidge
from kernelmean.learning.scalar.encoding import Encoding
from kernelmean.learning.scalar.regression import Regression

_SIZE_LANDMARKS = 200  # the size of the noise is a smoother function than the mean
_LEAST_SIZE = 0.2  # as a share of the average size
_LARGEST_SIZE = 0.99  # the quantile at which the sizes are cut, so that outliers do not set them
_JITTER = 0.2  # in units of a row's residual spread


@dataclass(frozen=True, eq=False)
class LocationScale:
    """Predicts m(x) and s(x).

    m is a regression of y on x. s is the spread of that regression, times a second regression of
    the sizes of its standardised held-out residuals.

    Attributes:
        encoding: The coordinates of a table, or None if both regressions use a given kernel.
        keys: The held-out locations plus a little noise, by which similar rows are found. Without
            the noise, rows with the same input would be sorted by their outputs, because leaving
            out a larger output gives a smaller mean.
        floor: The least size that is predicted.
    """

    encoding: Encoding | None
    mean: Regression
    size: Regression
    keys: Array
    floor: float

    @classmethod
    def with_kernel(cls, solver: KernelRidge, y: Array, rng: np.random.Generator) -> Self:
        """Fit both regressions with the solver's kernel."""
        mean = Regression.fit(solver, y, solver.best_penalty(y[:, None], rng))
        sizes, keys = _sizes_and_keys(mean, y, rng)
        size = Regression.fit(solver, sizes, solver.best_penalty(sizes[:, None], rng))
        return cls(None, mean, size, keys, _LEAST_SIZE * sizes.mean())

    @classmethod
    def learn(
        cls, encoding: Encoding, x: Sample, y: Array, landmarks: int, rng: np.random.Generator
    ) -> Self:
        """Learn a kernel for each regression."""
        matrix, groups = encoding(x), encoding.groups
        mean = Regression.learn(matrix, groups, y, landmarks, rng)
        sizes, keys = _sizes_and_keys(mean, y, rng)
        size = Regression.learn(matrix, groups, sizes, min(landmarks, _SIZE_LANDMARKS), rng)
        return cls(encoding, mean, size, keys, _LEAST_SIZE * sizes.mean())

    def predict(self, x: Sample) -> tuple[Array, Array]:
        """The location and the scale at each input."""
        x = self.encoding(x) if self.encoding else x
        sizes = np.maximum(self.size.predict(x), self.floor)
        return self.mean.predict(x), self.mean.spreads(x) * sizes

    def held_out(self) -> tuple[Array, Array]:
        """The location and the scale of each training row, predicted without that row."""
        sizes = np.maximum(self.size.held_out, self.floor)
        return self.mean.held_out, self.mean.held_out_spreads * sizes


def _sizes_and_keys(mean: Regression, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    sizes = np.abs(y - mean.held_out) / mean.held_out_spreads
    sizes = np.minimum(sizes, np.quantile(sizes, _LARGEST_SIZE)) + 1e-12 * np.ptp(y)
    noise = _JITTER * np.median(sizes) * mean.held_out_spreads * rng.normal(size=len(y))
    return sizes, mean.held_out + noise
