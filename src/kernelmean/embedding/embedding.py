"""A mean embedding: a function, and a vector of the kernel's Hilbert space."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, as_sample
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, finite, joined, prepared
from kernelmean.kernels.default import resolve_kernel

_ROUNDING = 1e-5  # allows for a kernel that was computed in single precision


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """μ = Σᵢ wᵢ k(xᵢ, ·), for the `points` xᵢ, `weights` wᵢ and fitted `kernel` k."""

    points: Sample
    weights: Array
    kernel: Kernel

    __array_ufunc__ = None  # so that NumPy scalars leave `2.0 * mu` to __rmul__

    def __call__(self, points: Any) -> Array:
        """The function's value at each of these points."""
        own, other = self._prepared_with(points=points)
        values = kernel_sums(self.kernel, own, other, left=Blocks.column(self.weights))
        return finite(values[0], self.kernel)

    def inner(self, other: Embedding) -> float:
        """⟨μ, ν⟩."""
        self._require_same_space(other)
        left, right = Blocks.column(self.weights), Blocks.column(other.weights)
        items = self._prepared_with(other=other.points)
        return finite(kernel_sums(self.kernel, *items, left=left, right=right), self.kernel).item()

    def norm(self) -> float:
        """‖μ‖."""
        is_contrast = abs(self.weights.sum()) <= 1e-13 * np.abs(self.weights).sum()
        items = prepared(self.kernel, self.points, centred=is_contrast)
        return weighted_norm(self.kernel, items, self.weights)

    def __add__(self, other: Embedding) -> Embedding:
        if not isinstance(other, Embedding):
            return NotImplemented
        self._require_same_space(other)
        points = self._joined(other=other.points)
        return Embedding(points, np.concatenate([self.weights, other.weights]), self.kernel)

    def __radd__(self, other: int) -> Embedding:
        """0 + μ, with which `sum` begins."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __mul__(self, factor: float) -> Embedding:
        if not isinstance(factor, Real):
            return NotImplemented
        return Embedding(self.points, self.weights * float(factor), self.kernel)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Embedding:
        return self * (1 / divisor)

    def __neg__(self) -> Embedding:
        return self * -1.0

    def __sub__(self, other: Embedding) -> Embedding:
        return self + -other

    def __repr__(self) -> str:
        return f"Embedding({counted(len(self.points), 'point')}, kernel={self.kernel!r})"

    def _joined(self, **data: Any) -> Sample:
        return joined(self.kernel, partitioned=True, embedding=self.points, **data)[0]

    def _prepared_with(self, **data: Any) -> tuple[Items, Items]:
        items = prepared(self.kernel, self._joined(**data))
        return items[: len(self.points)], items[len(self.points) :]

    def _require_same_space(self, other: Embedding) -> None:
        if not isinstance(other, Embedding):
            raise InputError(f"Expected an Embedding; got a {type(other).__name__}. Use km.embed.")
        if self.kernel != other.kernel:
            raise InputError(
                f"These embeddings have different kernels, {self.kernel!r} and {other.kernel!r}, "
                "so they cannot be combined. Fit one kernel on all the data and pass it to both."
            )


def embed(x: Any, kernel: Kernel | None = None, *, weights: Any = None) -> Embedding:
    """The mean embedding of a sample.

    Args:
        x: The sample.
        kernel: By default the one for x's type. It is fitted on x if it needs to be.
        weights: One for each item, used as given: they may be negative, and need not sum to 1.
            By default each is 1/n.
    """
    sample = as_sample(x, "x")
    kernel = resolve_kernel(kernel, sample)
    kernel = kernel.choose(joined(kernel, x=sample)[0])
    count = len(sample)
    weights = np.full(count, 1 / count) if weights is None else _checked(weights, count)
    return Embedding(sample[np.arange(count)], weights, kernel)


def weighted_norm(kernel: Kernel, items: Items, weights: Array) -> float:
    """‖Σᵢ wᵢ φ(xᵢ)‖."""
    square = finite(kernel_sums(kernel, items, left=Blocks.column(weights)), kernel).item()
    require_semidefinite(square, kernel, items, np.abs(weights).sum())
    return math.sqrt(max(square, 0.0))


def require_semidefinite(square: float, kernel: Kernel, items: Items, mass: float) -> None:
    """Refuse a squared norm that rounding cannot have made so negative. `mass` is Σ|wᵢ|."""
    if square >= 0:
        return
    # The row gives a scale to −‖x − y‖, whose diagonal is 0 but whose MMD is sound.
    row = kernel_sums(kernel, items[:1], items, left=Blocks.column(np.ones(1)))
    largest = np.abs(np.append(row, kernel_diagonal(kernel, items))).max()
    if -square / mass / mass > _ROUNDING * largest:
        raise InputError(
            f"{kernel!r} is not positive semidefinite: it gives the squared norm {square:.3g}. "
            "If it is a distance d, use a kernel such as exp(-d). kernels.check_kernel tests one."
        )


def _checked(weights: Any, count: int) -> Array:
    try:
        weights = np.array(weights, dtype=float)
    except (TypeError, ValueError):
        raise InputError("weights must be numbers, one for each row of x.") from None
    if weights.shape != (count,):
        raise InputError(f"weights has shape {weights.shape}, but x has {counted(count, 'row')}.")
    if not np.isfinite(weights).all():
        raise InputError(f"weights is not finite at row {np.isfinite(weights).argmin()}. Mend it.")
    return weights
