"""The persistence weighted Gaussian kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.kernels.base import BandwidthKernel
from kernelmean.kernels.sets.weighted_sets import Sets, WeightedSum
from kernelmean.kernels.shared.validation import as_matrix, each_array, matrix_of
from kernelmean.kernels.vectors.kernels import Gaussian


@dataclass(frozen=True, eq=False)
class PersistenceWeighted(BandwidthKernel, WeightedSum[Array]):
    """The persistence weighted Gaussian kernel on persistence diagrams (Kusano et al. 2016).

    It is Σ w(x) w(y) exp(−‖x − y‖² / 2b²) over the (birth, death) points x and y of two diagrams,
    with the weight w = arctan(((death − birth)/s)ᵖ).

    Args:
        bandwidth: The length scale b. By default `fit` chooses the median distance between points.
        scale: The lifetime s. By default `fit` chooses the median lifetime.
        power: The exponent p. A larger one gives short-lived points less weight.

    Examples:
        >>> kernels.PersistenceWeighted(bandwidth=1, scale=1)([[(0, 1)]], [[(1, 2)]]).round(3)
        array([[0.227]])
    """

    bandwidth: float | None = None
    scale: float | None = None
    power: float = 5.0

    _parameters_to_choose = ("bandwidth", "scale")

    def __post_init__(self) -> None:
        checks.positive(self.power, "power")
        super().__post_init__()
        if self.scale is not None:
            checks.positive(self.scale, "scale")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for where, item in each_array(self, samples):
            points = as_matrix(item)
            if points is None or (points.size and points.shape[1] != 2):
                raise InputError(
                    f"PersistenceWeighted needs diagrams, but {where} is {item!r:.60}. Pass a list "
                    "of arrays, each with a row (birth, death) for each point."
                )
            births, deaths = points.reshape(-1, 2).T
            if np.isposinf(deaths).any():
                raise InputError(
                    f"The diagram in {where} has a point that never dies. Drop such points, as in "
                    "d[np.isfinite(d[:, 1])], or set their deaths to the end of the filtration."
                )
            if (deaths < births).any():
                raise InputError(
                    f"Point {np.argmax(deaths < births)} of the diagram in {where} dies before it "
                    "is born. The columns are birth, then death."
                )

    def choose(self, sample: Array) -> Self:
        if self.fitted:
            return self
        points = np.concatenate(_diagrams(sample))
        if not len(points):
            points = np.array([[0.0, 1.0]])
        scale = self.scale or float(np.median(points[:, 1] - points[:, 0]))
        return replace(self, bandwidth=self._inner.choose(points).bandwidth, scale=scale)

    @property
    def _inner(self) -> Gaussian:
        return Gaussian(self.bandwidth)

    def prepare(self, sample: Array) -> Sets:
        diagrams = _diagrams(sample)
        points = np.concatenate(diagrams)
        with np.errstate(over="ignore"):
            weights = np.arctan(((points[:, 1] - points[:, 0]) / self.scale) ** self.power)
        prepared = self._inner.prepare(points) if len(points) else None
        return self._items(prepared, weights, list(map(len, diagrams)))


def _diagrams(sample: Array) -> list[Array]:
    """Return the diagrams without their points on the diagonal, whose weight is 0."""
    diagrams = (matrix_of(item).reshape(-1, 2) for item in sample)
    return [points[points[:, 1] > points[:, 0]] for points in diagrams]
