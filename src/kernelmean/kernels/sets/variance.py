"""The inverse generalised variance kernel on sets of points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Bundle
from kernelmean.kernels.base import Kernel, diagonal_by_tiles, positive_median
from kernelmean.kernels.densities.overlaps import MOST_DIMENSIONS, overlap_steps, overlaps
from kernelmean.kernels.shared.validation import as_matrix, each_array, matrix_of


@dataclass(frozen=True, eq=False)
class InverseGeneralizedVariance(Kernel[Array, Bundle]):
    """The inverse generalised variance kernel on sets of points (Cuturi et al. 2005).

    It is 1 / det(I + Σ/η), where Σ is the covariance of an equal mixture of the two sets.

    Args:
        regularization: The variance η. By default `fit` takes each set's mean squared distance from
            the median of all the sets' means, and chooses the median of these.

    Examples:
        >>> kernels.InverseGeneralizedVariance(1.0)([[-1, 1]], [[-1, 1], [1, 3]]).round(3)
        array([[0.5 , 0.333]])
    """

    regularization: float | None = None

    _parameters_to_choose = ("regularization",)

    def __post_init__(self) -> None:
        if self.regularization is not None:
            checks.positive(self.regularization, "regularization")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        widths: dict[int, str] = {}
        for where, item in each_array(self, samples):
            points = as_matrix(item)
            if points is None or not points.size or points.shape[1] > MOST_DIMENSIONS:
                raise InputError(
                    f"InverseGeneralizedVariance needs sets of points, but {where} is {item!r:.60}."
                    " Pass a list of arrays, each with a row for each of 1 or more points, and up "
                    f"to {MOST_DIMENSIONS:,} columns."
                )
            widths.setdefault(points.shape[1], where)
            if len(widths) > 1:
                found = " but ".join(f"{at} has {counted(w, 'column')}" for w, at in widths.items())
                raise InputError(f"All points need the same columns: {found}.")

    def choose(self, sample: Array) -> Self:
        if self.fitted:
            return self
        means, covariances = self.prepare(sample).parts
        with np.errstate(all="ignore"):
            offsets = np.square(means - np.median(means, axis=0)).sum(axis=1)
            spreads = offsets + np.trace(covariances, axis1=1, axis2=2)
        return replace(self, regularization=positive_median(spreads) or 1.0)

    def prepare(self, sample: Array) -> Bundle:
        means, covariances = [], []
        with np.errstate(all="ignore"):
            for points in map(matrix_of, sample):
                means.append(points[0] + (points - points[0]).mean(axis=0))
                covariances.append((points - means[-1]).T @ (points - means[-1]) / len(points))
        return Bundle(np.array(means), np.array(covariances))

    def tile(self, a: Bundle, b: Bundle) -> Array:
        # Σ = (A + B)/2 + ddᵀ/4, d being the difference of the means, and det(M + vvᵀ) is
        # det(M)(1 + vᵀM⁻¹v).
        eta, identity = self.regularization or 1.0, np.eye(a.parts[0].shape[1])
        halves = [(identity + own.parts[1] / eta) / 2 for own in (a, b)]
        logs, squares = overlaps(a.parts[0], halves[0], b.parts[0], halves[1])
        values = np.exp(-logs) / (1 + squares / (4 * eta))
        # The factors fail only when Σ/η is past 10¹⁵, where the kernel is 0 to rounding.
        return np.clip(np.nan_to_num(values, posinf=0), 0, 1)

    def tile_diagonal(self, items: Bundle) -> Array:
        return diagonal_by_tiles(self, items)

    def _nanoseconds_per_pair(self, items: Bundle) -> float:
        return overlap_steps(items.parts[0].shape[1])

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    def rescaled(self, factor: float) -> Self | None:
        eta = self.regularization
        return replace(self, regularization=eta * factor**2) if eta else None
