"""Kernels on bags: each item is a sample of anything that the base kernel takes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.equality import equality_codes
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.engine.items import Bundle, Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import BandwidthKernel, Kernel, UnitKernel, as_kernel, positive_median
from kernelmean.kernels.sets.bag_input import require_finite_points, unbag
from kernelmean.kernels.sets.weighted_sets import Sets, WeightedSum

_FIT_POINTS = 10_000  # about this many points, in 20 to 500 bags, choose a bandwidth
_ROUNDING = 1e-12  # of a squared distance, relative to the squared norms


@dataclass(frozen=True, eq=False)
class MeanMap(WeightedSum[Sample]):
    """The inner product of two bags' mean embeddings: the mean of k(a, b) over their points.

    A sample is a list of bags, a 2-D array (bags of scalars) or a 3-D array (bags of vectors).

    Args:
        base: The kernel k on points. `fit` fits it to the points of all the bags.

    Examples:
        >>> kernels.MeanMap(kernels.Linear())([[1, 3]], [[2, 4, 6]])
        array([[8.]])
    """

    base: Kernel

    def __post_init__(self) -> None:
        as_kernel(self.base, "base")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        self.base.validate(
            {f"the pooled bags of {name}": unbag(bags, name)[0] for name, bags in samples.items()}
        )

    @property
    def fitted(self) -> bool:
        return self.base.fitted

    def choose(self, sample: Sample) -> Self:
        return replace(self, base=self.base.choose(_points(sample)[0]))

    def prepare(self, sample: Sample) -> Sets:
        points, sizes = _points(sample)
        return self._bagged(self.base.prepare(points), sizes)

    def prepare_centred(self, sample: Sample, anchor: Sample | None = None) -> Sets:
        points, sizes = _points(sample)
        anchor = None if anchor is None else _points(anchor)[0]
        return self._bagged(self.base.prepare_centred(points, anchor), sizes)

    @property
    def bounds(self) -> tuple[float, float] | None:
        return self.base.bounds

    @property
    def _inner(self) -> Kernel:
        return self.base

    def _bagged(self, points: Items, sizes: Array) -> Sets:
        return self._items(points, np.repeat(1 / sizes, sizes), sizes)


@dataclass(frozen=True, eq=False)
class GaussianMeanMap(UnitKernel, BandwidthKernel):
    """A Gaussian kernel on bags, exp(−d² / 2b²), where d is the MMD between two bags.

    Args:
        base: The kernel on points, which defines the MMD. Bags are given as for `MeanMap`.
        bandwidth: The length scale b. By default `fit` chooses the median of d.

    Examples:
        >>> kernels.GaussianMeanMap(kernels.Linear(), bandwidth=2)([[1, 3]], [[2, 4, 6]]).round(3)
        array([[0.607]])
    """

    base: Kernel
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        as_kernel(self.base, "base")
        super().__post_init__()

    def validate(self, samples: Mapping[str, Sample]) -> None:
        self._inner.validate(samples)

    @property
    def fitted(self) -> bool:
        return self.base.fitted and self.bandwidth is not None

    def choose(self, sample: Sample) -> Self:
        inner = self._inner.choose(sample)
        return replace(self, base=inner.base, bandwidth=self.bandwidth or _median(inner, sample))

    def prepare(self, sample: Sample) -> Bundle:
        bags = self._inner.prepare_centred(sample)
        return Bundle(bags, kernel_diagonal(self._inner, bags))

    def tile(self, a: Bundle, b: Bundle) -> Array:
        squares = _squares(self._inner.tile(a.parts[0], b.parts[0]), a.parts[1], b.parts[1])
        bandwidth = self.bandwidth or 1.0
        return np.exp(squares / bandwidth / (-2 * bandwidth))

    def tile_diagonal(self, items: Bundle) -> Array:
        return np.where(np.isfinite(items.parts[1]), 1.0, np.nan)

    def _nanoseconds_per_pair(self, items: Bundle) -> float:
        return self._inner._nanoseconds_per_pair(items.parts[0])

    @property
    def threaded(self) -> bool:
        return self.base.threaded

    @property
    def _inner(self) -> MeanMap:
        return MeanMap(self.base)


def _points(sample: Sample) -> tuple[Sample, Array]:
    points, sizes = unbag(sample, "the data")
    require_finite_points(points, sizes, "the data")
    return points, sizes


def _squares(inner: Array, left: Array, right: Array) -> Array:
    """Turn inner products and squared norms into squared distances, with rounding set to 0."""
    norms = np.add.outer(left, right)
    squares = norms - 2 * inner
    squares[squares < _ROUNDING * norms] = 0.0
    return squares


def _median(kernel: MeanMap, sample: Sample) -> float:
    """The median non-zero distance in a subset of the bags, chosen regardless of their order."""
    points, sizes = _points(sample)
    bags = kernel.prepare_centred(sample)
    count = int(np.clip(_FIT_POINTS / sizes.mean(), 20, 500))
    if len(bags) > count:
        if is_numeric(points) or isinstance(points, Frame):  # their codes follow from their values
            keys = np.add.reduceat(np.sin(equality_codes(points) + 1), np.cumsum(sizes) - sizes)
        else:
            keys = kernel_sums(kernel, bags, bags, left=Blocks.column(np.ones(len(bags))))[0]
        bags = bags[np.argsort(keys)[np.linspace(0, len(keys) - 1, count).astype(int)]]
    gram = kernel_sums(kernel, bags)
    with np.errstate(all="ignore"):
        return positive_median(np.sqrt(_squares(gram, np.diag(gram), np.diag(gram)))) or 1.0
