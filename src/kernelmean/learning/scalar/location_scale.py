"""The location-scale model y = m(x) + s(x)·ε, fitted by two kernel regressions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.data.scaling import quartile_scale
from kernelmean.learning.ridge import KernelRidge
from kernelmean.learning.scalar.encoding import Encoding
from kernelmean.learning.scalar.regression import Regression

_SIZE_LANDMARKS = 200  # the size of the noise is a smoother function than the mean
_LEAST_SIZE = 0.2  # as a share of the average size
_LARGEST_SIZE = 2.0  # times the 95th percentile of the sizes, so that outliers do not set them
_CUT = 3.0  # robust standard deviations, at which residuals are cut
_EXCESS = 2.0  # the mean is fitted again if that cut divides their variance by more than this
_REFITS = 3
_JITTER = 0.2  # in units of a row's residual spread


@dataclass(frozen=True, eq=False)
class LocationScale:
    """Predicts m(x) and s(x).

    m is a regression of y on x. s is the spread of that regression, times a second regression of
    the sizes of its standardised held-out residuals. If a few outliers dominate the residuals, m is
    fitted again with those cut back.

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

        def regress(targets: Array) -> Regression:
            return Regression.fit(solver, targets, solver.best_penalty(targets[:, None], rng))

        return cls._fit(None, regress, regress, y, rng)

    @classmethod
    def learn(
        cls, encoding: Encoding, x: Sample, y: Array, landmarks: int, rng: np.random.Generator
    ) -> Self:
        """Learn a kernel for each regression."""
        regress = partial(Regression.learn, encoding(x), encoding.groups, rng=rng)
        detailed = partial(regress, landmarks=landmarks)
        coarse = partial(regress, landmarks=min(landmarks, _SIZE_LANDMARKS))
        return cls._fit(encoding, detailed, coarse, y, rng)

    @classmethod
    def _fit(
        cls,
        encoding: Encoding | None,
        regress_mean: Callable[[Array], Regression],
        regress_size: Callable[[Array], Regression],
        y: Array,
        rng: np.random.Generator,
    ) -> Self:
        mean = _robustly(regress_mean, y)
        spreads = mean.held_out_spreads
        sizes = np.abs(y - mean.held_out) / spreads
        sizes = np.minimum(sizes, _LARGEST_SIZE * np.quantile(sizes, 0.95)) + 1e-12 * np.ptp(y)
        keys = mean.held_out + _JITTER * np.median(sizes) * spreads * rng.normal(size=len(y))
        return cls(encoding, mean, regress_size(sizes), keys, _LEAST_SIZE * sizes.mean())

    def predict(self, x: Sample) -> tuple[Array, Array]:
        """The location and the scale at each input."""
        x = self.encoding(x) if self.encoding else x
        sizes = np.maximum(self.size.predict(x), self.floor)
        return self.mean.predict(x), self.mean.spreads(x) * sizes

    def held_out(self) -> tuple[Array, Array]:
        """The location and the scale of each training row, predicted without that row."""
        sizes = np.maximum(self.size.held_out, self.floor)
        return self.mean.held_out, self.mean.held_out_spreads * sizes


def _robustly(regress: Callable[[Array], Regression], y: Array) -> Regression:
    """Regress y, and again with its large residuals cut back for as long as they dominate."""
    fitted, targets = regress(y), y
    for _ in range(_REFITS):
        centres, spreads = fitted.held_out, fitted.held_out_spreads
        residuals = (y - centres) / spreads
        limit = _CUT * quartile_scale(np.abs(residuals))
        cut = np.clip(residuals, -limit, limit)
        if np.sum(((targets - centres) / spreads) ** 2) <= _EXCESS * (cut @ cut):
            break
        targets = centres + cut * spreads
        fitted = regress(targets)
    return fitted
