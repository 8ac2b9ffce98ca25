"""The kernel mean embedding of a sample."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import AnySample, as_sample, stack
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, finite, joined, prepared, usable
from kernelmean.kernels.default import resolve_kernel

_ROUNDING = 1e-5  # allows for a kernel that was computed in single precision


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """A weighted sum of kernel functions, μ = Σᵢ wᵢ k(xᵢ, ·). Make one with `embed`.

    Embeddings under one kernel can be added, subtracted and scaled. The norm of the difference of
    two mean embeddings is the maximum mean discrepancy (MMD) between their samples.

    Attributes:
        points: The items xᵢ.
        weights: The weights wᵢ.
        kernel: The fitted kernel k.

    Examples:
        >>> a, b = km.embed([1, 3], kernels.Linear()), km.embed([4, 6], kernels.Linear())
        >>> (a - b).norm(), a.inner(b)
        (3.0, 10.0)
    """

    points: AnySample
    weights: Array
    kernel: Kernel

    __array_ufunc__ = None  # so that NumPy scalars leave `2.0 * mu` to __rmul__

    def __call__(self, points: Data) -> Array:
        """Evaluate the embedding as a function.

        Args:
            points: Items of the kind that were embedded.

        Returns:
            The value μ(x) at each item x.
        """
        own, other = self._prepared_with(points=points)
        values = kernel_sums(self.kernel, own, other, left=Blocks.column(self.weights))
        return finite(values[0], self.kernel)

    def inner(self, other: Embedding) -> float:
        """Take the inner product with another embedding.

        Args:
            other: An embedding ν under the same kernel.

        Returns:
            ⟨μ, ν⟩ in the kernel's Hilbert space.
        """
        self._require_same_space(other)
        left, right = Blocks.column(self.weights), Blocks.column(other.weights)
        items = self._prepared_with(other=other.points)
        return finite(kernel_sums(self.kernel, *items, left=left, right=right), self.kernel).item()

    def norm(self) -> float:
        """Return the norm ‖μ‖ in the kernel's Hilbert space."""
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

    def _joined(self, **data: Data) -> AnySample:
        named = {"embedding": self.points, **data}
        samples = {name: as_sample(own, name, partitioned=True) for name, own in named.items()}
        return stack(usable(self.kernel, samples))

    def _prepared_with(self, **data: Data) -> tuple[Items, Items]:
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


def embed(x: Data, kernel: Kernel | None = None, *, weights: ArrayLike | None = None) -> Embedding:
    """Compute the kernel mean embedding of a sample.

    Args:
        x: The sample.
        kernel: By default the kernel for x's type. Parameters left at None are fitted on x.
        weights: One weight for each item, by default 1/n. They are used as given, so they may be
            negative and need not sum to 1.

    Returns:
        The embedding Σᵢ wᵢ k(xᵢ, ·).

    Examples:
        >>> km.embed([0.0, 1.0], kernels.Gaussian(1.0))([0.5, 3.0]).round(2)
        array([0.88, 0.07])
    """
    sample = as_sample(x, "x")
    kernel = resolve_kernel(kernel, sample)
    kernel = kernel.choose(joined(kernel, x=sample)[0])
    count = len(sample)
    weights = np.full(count, 1 / count) if weights is None else weights
    return Embedding(sample[np.arange(count)], checked_weights(weights, count, "row"), kernel)


def weighted_norm(kernel: Kernel, items: Items, weights: Array) -> float:
    """The norm ‖Σᵢ wᵢ φ(xᵢ)‖ of a weighted sum of the items' features."""
    square = finite(kernel_sums(kernel, items, left=Blocks.column(weights)), kernel).item()
    require_semidefinite(square, kernel, items, np.abs(weights).sum())
    return math.sqrt(max(square, 0.0))


def require_semidefinite(square: float, kernel: Kernel, items: Items, mass: float) -> None:
    """Refuse a squared norm that is too negative to be a rounding error. `mass` is Σ|wᵢ|."""
    if square >= 0:
        return
    # The diagonal alone is no scale for the kernel −‖x − y‖, so one row is used as well.
    row = kernel_sums(kernel, items[:1], items, left=Blocks.column(np.ones(1)))
    largest = np.abs(np.append(row, kernel_diagonal(kernel, items))).max()
    if -square / mass / mass > _ROUNDING * largest:
        raise InputError(
            f"{kernel!r} is not positive semidefinite: it gives the squared norm {square:.3g}. "
            "If it is a distance d, use a kernel such as exp(-d). kernels.check_kernel tests one."
        )


def checked_weights(weights: ArrayLike, count: int, noun: str) -> Array:
    """A copy of the user's weights: one finite number for each of `count` rows or edges."""
    try:
        weights = np.array(weights, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"weights must be numbers, one for each {noun}.") from None
    if weights.shape != (count,):
        raise InputError(f"weights has shape {weights.shape}, for {counted(count, noun)}.")
    if not (valid := np.isfinite(weights)).all():
        raise InputError(f"weights is not finite at {noun} {valid.argmin()} (counted from 0).")
    return weights
