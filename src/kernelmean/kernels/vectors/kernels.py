"""Kernels on vectors.

A 1-D sample is n scalars, and a dataframe's columns are matched by name. In an array with four or
more axes, such as a stack of images, each item is flattened. Three axes mean time series.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.config import settings
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Matrix, Tensor
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.scaling import robust_scale
from kernelmean.data.table.frame import Frame
from kernelmean.engine.items import Bundle, Items
from kernelmean.kernels.base import BandwidthKernel, Kernel, UnitKernel
from kernelmean.kernels.vectors import distances
from kernelmean.kernels.vectors.device_distances import device_radial_tile
from kernelmean.kernels.vectors.distances import Profile, points, radial_tile, spread_rows

_MOST_MONOMIALS = 1000  # past this, a polynomial kernel's tiles are usually the quicker route


class VectorKernel(Kernel):
    """A kernel on rows of numbers, which it prepares as a float64 matrix."""

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for name, sample in samples.items():
            if isinstance(sample, Frame):
                self._validate_frame(sample, name)
            elif not is_numeric(sample):
                raise InputError(
                    f"{type(self).__name__} needs rows of numbers, but {_flaw(sample, name)}"
                )
            elif sample.ndim == 3 or not sample.size:
                raise InputError(
                    f"{type(self).__name__} needs rows of numbers, but {name} has shape "
                    f"{sample.shape}. Reshape it to (rows, columns)."
                )
        shapes = {name: s.shape[1:] for name, s in samples.items() if is_numeric(s)}
        if len(set(shapes.values())) > 1 and max(map(len, shapes.values())) > 1:
            found = " but ".join(f"{name} has {shape}" for name, shape in shapes.items())
            raise InputError(f"The items need one shape, but {found}. Resize or transpose them.")
        widths = {name: s[0].size for name, s in samples.items() if is_numeric(s)}
        if len(set(widths.values())) > 1:
            found = " but ".join(f"{name} has {counted(w, 'column')}" for name, w in widths.items())
            raise InputError(f"{found}. They need the same columns; a 1-D array is one column.")

    def _validate_frame(self, frame: Frame, name: str) -> None:
        for title, column in frame.columns.items():
            if column.kind == "category" or column.missing.any():
                flaw = "holds categories" if column.kind == "category" else "has missing values"
                raise InputError(
                    f"{type(self).__name__} needs numbers, but column {title!r} of {name} {flaw}. "
                    "Use the default kernel, Table(), or leave the column out."
                )

    def coordinates(self, sample: Sample) -> Array:
        if isinstance(sample, Frame):
            return sample.matrix()
        return np.ascontiguousarray(sample, dtype=float).reshape(len(sample), -1)

    def prepare(self, sample: Sample) -> Items:
        return self.coordinates(sample)

    def _centred(self, sample: Sample, anchor: Sample | None) -> Array:
        matrix = self.coordinates(sample)
        rows = matrix[spread_rows(matrix)] if anchor is None else self.coordinates(anchor)
        with np.errstate(over="ignore"):
            return matrix - np.quantile(rows, 0.5, axis=0, method="lower")


def _flaw(sample: Array, name: str) -> str:
    first = np.asarray(sample[0], dtype=object).size
    for row, item in enumerate(sample):
        cells = np.asarray(item, dtype=object).ravel()
        if len(cells) != first:
            return f"row {row} of {name} has {counted(len(cells), 'value')} and row 0 has {first}."
        for column, cell in enumerate(cells):
            if not is_numeric(np.asarray(cell)):
                return (
                    f"{name} has {cell!r:.60} at row {row}, column {column}. Write missing "
                    "numbers as NaN, and pass mixed types as a dataframe."
                )
    return f"{name} holds other objects."


@dataclass(frozen=True, eq=False)
class Radial(UnitKernel, BandwidthKernel, VectorKernel):
    """A function of ‖x − y‖/b that falls from 1 to 0, for a bandwidth b."""

    bandwidth: float | None = None

    @property
    def _profile(self) -> Profile:
        raise NotImplementedError

    def choose(self, sample: Sample) -> Self:
        if self.fitted:
            return self
        matrix = self.coordinates(sample)
        matrix = matrix[spread_rows(matrix)]
        with np.errstate(over="ignore"):
            unit = robust_scale((matrix - np.median(matrix, axis=0)).ravel())[1]
        return replace(self, bandwidth=distances.median_distance(points(matrix), unit))

    def prepare(self, sample: Sample) -> Bundle:
        return points(self.coordinates(sample))

    def tile(self, a: Bundle, b: Bundle) -> Array:
        return radial_tile(a, b, self._profile, self.bandwidth or 1.0)

    def _row_summer(self, items: Bundle) -> Callable[..., Array] | None:
        if (
            type(self).tile is not Radial.tile
            or not distances.is_narrow(items)
            or settings().small_job
        ):
            return None
        return partial(distances.radial_sums, self._profile, self.bandwidth or 1.0)

    def device_tile(self, a: Bundle, b: Bundle) -> Tensor:
        return device_radial_tile(a, b, self._profile, self.bandwidth or 1.0)


class Gaussian(Radial):
    """The Gaussian kernel exp(−‖x − y‖² / 2b²), which is the default for vectors.

    Args:
        bandwidth: The length scale b. By default `fit` chooses the median distance between rows.

    Examples:
        >>> kernels.Gaussian(bandwidth=1)([0], [0, 1]).round(3)
        array([[1. , 0.607]])
    """

    _profile = Profile.GAUSSIAN


class Laplace(Radial):
    """The Laplace kernel exp(−‖x − y‖ / b), with the Euclidean distance.

    Args:
        bandwidth: The length scale b. By default `fit` chooses the median distance between rows.

    Examples:
        >>> kernels.Laplace(bandwidth=5)([[0, 0]], [[3, 4]]).round(3)
        array([[0.368]])
    """

    _profile = Profile.LAPLACE


class InverseMultiquadric(Radial):
    """The inverse multiquadric kernel 1 / √(1 + ‖x − y‖² / b²).

    Args:
        bandwidth: The length scale b. By default `fit` chooses the median distance between rows.

    Examples:
        >>> kernels.InverseMultiquadric(bandwidth=4)([0], [3])
        array([[0.8]])
    """

    _profile = Profile.MULTIQUADRIC


_MATERN = {0.5: Profile.LAPLACE, 1.5: Profile.MATERN_3_2, 2.5: Profile.MATERN_5_2}


@dataclass(frozen=True, eq=False)
class Matern(Radial):
    """The Matérn kernel, a function of r = √(2ν) ‖x − y‖ / b.

    Args:
        bandwidth: The length scale b. By default `fit` chooses the median distance between rows.
        nu: The smoothness ν: 0.5 gives e⁻ʳ, 1.5 gives (1 + r)e⁻ʳ, and 2.5 gives (1 + r + r²/3)e⁻ʳ.

    Examples:
        >>> kernels.Matern(bandwidth=1, nu=2.5)([0], [1]).round(3)
        array([[0.524]])
    """

    nu: float = 1.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu not in tuple(_MATERN):
            raise InputError(f"nu must be 0.5, 1.5 or 2.5; got {self.nu!r}.")

    @property
    def _profile(self) -> Profile:
        return _MATERN[self.nu]


@dataclass(frozen=True, eq=False)
class Energy(VectorKernel):
    """The energy kernel (‖x‖ + ‖y‖ − ‖x − y‖) / 2, whose MMD² is half the energy distance.

    Examples:
        >>> kernels.Energy()([2], [3])
        array([[2.]])
    """

    def prepare(self, sample: Sample) -> Bundle:
        return points(self.coordinates(sample))

    def prepare_centred(self, sample: Sample, anchor: Sample | None = None) -> Bundle:
        return points(self._centred(sample, anchor))

    def tile(self, a: Bundle, b: Bundle) -> Array:
        halves = radial_tile(a, b, Profile.DISTANCE, 2.0)
        np.subtract(self.tile_diagonal(a)[:, None] / 2, halves, out=halves)
        halves += self.tile_diagonal(b) / 2
        return halves

    def device_tile(self, a: Bundle, b: Bundle) -> Tensor:
        norms = a.parts[0].norm(dim=1)[:, None] + b.parts[0].norm(dim=1)
        return norms.sub_(device_radial_tile(a, b, Profile.DISTANCE, 1.0)).div_(2)

    def tile_diagonal(self, items: Bundle) -> Array:
        return np.sqrt(np.einsum("ij,ij->i", items.parts[0], items.parts[0]))


@dataclass(frozen=True, eq=False)
class Linear(VectorKernel):
    """The linear kernel ⟨x, y⟩, whose MMD is the distance between the means.

    Examples:
        >>> kernels.Linear()([[1, 2]], [[3, 4]])
        array([[11.]])
    """

    def prepare_centred(self, sample: Sample, anchor: Sample | None = None) -> Array:
        return self._centred(sample, anchor)

    def features(self, items: Array) -> Matrix | None:
        return items

    def device_tile(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b.T


@dataclass(frozen=True, eq=False)
class Polynomial(VectorKernel):
    """The polynomial kernel (⟨x, y⟩ + c)ᵖ, which compares moments up to order p.

    Args:
        degree: The power p, a positive integer.
        offset: The constant c, which is 0 or more.

    Examples:
        >>> kernels.Polynomial(degree=2, offset=1)([2], [3])
        array([[49.]])
    """

    degree: int = 2
    offset: float = 1.0

    def __post_init__(self) -> None:
        checks.whole(self.degree, "degree")
        checks.positive(self.offset, "offset", or_zero=True)

    def features(self, items: Array) -> Matrix | None:
        width = items.shape[1] + 1
        if self.degree > 20 or math.comb(width + self.degree - 1, self.degree) > _MOST_MONOMIALS:
            return None
        factors, roots = _monomials(width, self.degree)
        padded = np.column_stack([items, np.full(len(items), math.sqrt(self.offset))])
        return math.prod((padded[:, factor] for factor in factors.T), start=roots)

    def tile(self, a: Array, b: Array) -> Array:
        return (a @ b.T + self.offset) ** self.degree

    device_tile = tile

    def tile_diagonal(self, items: Array) -> Array:
        return (np.einsum("ij,ij->i", items, items) + self.offset) ** self.degree


@cache
def _monomials(width: int, degree: int) -> tuple[Array, Array]:
    """List each monomial's variables, and the square root of its multinomial coefficient."""
    factors = list(combinations_with_replacement(range(width), degree))
    repeats = [math.prod(map(math.factorial, Counter(factor).values())) for factor in factors]
    return np.array(factors), np.sqrt(math.factorial(degree) / np.array(repeats))


@dataclass(frozen=True, eq=False)
class Exponential(VectorKernel):
    """The exponential kernel exp(γ⟨x, y⟩). It is unbounded and overflows easily.

    Args:
        gamma: The positive factor γ.

    Examples:
        >>> kernels.Exponential(gamma=0.5)([1], [2]).round(3)
        array([[2.718]])
    """

    gamma: float = 1.0

    def __post_init__(self) -> None:
        checks.positive(self.gamma, "gamma")

    def tile(self, a: Array, b: Array) -> Array:
        exponents = (self.gamma * a) @ b.T
        return np.exp(exponents, out=exponents)

    def device_tile(self, a: Tensor, b: Tensor) -> Tensor:
        return ((self.gamma * a) @ b.T).exp_()

    def tile_diagonal(self, items: Array) -> Array:
        return np.exp(self.gamma * np.einsum("ij,ij->i", items, items))
