"""Kernels made of other kernels."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Bundle, Items
from kernelmean.engine.sums import kernel_diagonal
from kernelmean.kernels.base import Kernel


def as_kernel(kernel: Any, name: str = "kernel") -> Kernel:
    """The argument, if it is a kernel."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type) and issubclass(kernel, Kernel):
        raise InputError(f"{name} is a class. Pass an instance: {kernel.__name__}().")
    raise InputError(
        f"{name} must be a kernel, such as kernels.Gaussian(); got {kernel!r:.80}. "
        "Wrap a function of two items in kernels.Function."
    )


@dataclass(frozen=True, eq=False, repr=False)
class Composite(Kernel):
    """Passes checking, fitting and preparing on to its parts. Its items bundle theirs."""

    parts: tuple[Kernel, ...]

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for part in self.parts:
            part.validate(samples)

    @property
    def fitted(self) -> bool:
        return all(part.fitted for part in self.parts)

    def choose(self, sample: Sample) -> Self:
        return replace(self, parts=tuple(part.choose(sample) for part in self.parts))

    def prepare(self, sample: Sample) -> Items:
        return Bundle(*(part.prepare(sample) for part in self.parts))

    def tile(self, a: Items, b: Items) -> Array:
        pairs = zip(self.parts, a.parts, b.parts, strict=True)
        return self._combine([part.tile(own_a, own_b) for part, own_a, own_b in pairs])

    def device_tile(self, a: Items, b: Items) -> Any:
        pairs = zip(self.parts, a.parts, b.parts, strict=True)
        return self._combine([part.device_tile(own_a, own_b) for part, own_a, own_b in pairs])

    @property
    def has_device_route(self) -> bool:
        return all(part.has_device_route for part in self.parts)

    def tile_diagonal(self, items: Items) -> Array:
        return self._combine([part.tile_diagonal(own) for part, own in self._each(items)])

    def tile_size(self, items: Items) -> int:
        return min(part.tile_size(own) for part, own in self._each(items))

    @property
    def threaded(self) -> bool:
        return all(part.threaded for part in self.parts)

    @property
    def bounds(self) -> tuple[float, float] | None:
        known = [part.bounds for part in self.parts if part.bounds]
        if len(known) < len(self.parts):
            return None
        corners = self._combine(list(np.meshgrid(*known)))
        return float(corners.min()), float(corners.max())

    def coordinates(self, sample: Sample) -> Array | None:
        found = [c for part in self.parts if (c := part.coordinates(sample)) is not None]
        return max(found, key=lambda matrix: matrix.shape[1], default=None)

    def _combine(self, values: list[Any]) -> Any:
        raise NotImplementedError

    def _each(self, items: Items) -> list[tuple[Kernel, Items]]:
        return list(zip(self.parts, items.parts, strict=False))


class Sum(Composite):
    """k₁ + k₂."""

    def prepare_centred(self, sample: Sample, anchor: Sample = None) -> Items:
        return Bundle(*(part.prepare_centred(sample, anchor) for part in self.parts))

    def features(self, items: Items) -> Any:
        from scipy import sparse

        found = [part.features(own) for part, own in self._each(items)]
        if any(features is None for features in found):
            return None
        if any(map(sparse.issparse, found)):
            return sparse.hstack([sparse.csr_array(features) for features in found], format="csr")
        return np.hstack(found)

    def _combine(self, values: list[Any]) -> Any:
        return values[0] + values[1]

    def __repr__(self) -> str:
        return f"({self.parts[0]!r} + {self.parts[1]!r})"


class Product(Composite):
    """k₁ · k₂."""

    def _combine(self, values: list[Any]) -> Any:
        return values[0] * values[1]

    def __repr__(self) -> str:
        return f"{self.parts[0]!r} * {self.parts[1]!r}"


@dataclass(frozen=True, eq=False, repr=False)
class Scaled(Composite):
    """c · k, for c above 0."""

    factor: float

    def __post_init__(self) -> None:
        checks.positive(self.factor, "A kernel's multiplier")

    def prepare_centred(self, sample: Sample, anchor: Sample = None) -> Items:
        return Bundle(self.parts[0].prepare_centred(sample, anchor))

    def features(self, items: Items) -> Any:
        features = self.parts[0].features(items.parts[0])
        return None if features is None else math.sqrt(self.factor) * features

    def _combine(self, values: list[Any]) -> Any:
        return self.factor * values[0]

    def __repr__(self) -> str:
        return f"{self.factor!r} * {self.parts[0]!r}"


class Normalized(Composite):
    """k(x, y) / √(k(x, x) k(y, y)).

    Items with k(x, x) = 0, such as empty strings, get 1 with each other and 0 with the rest.
    """

    def __init__(self, kernel: Kernel) -> None:
        super().__init__((as_kernel(kernel),))

    def choose(self, sample: Sample) -> Self:
        return type(self)(self.parts[0].choose(sample))

    def prepare(self, sample: Sample) -> Items:
        items = self.parts[0].prepare(sample)
        diagonal = kernel_diagonal(self.parts[0], items)
        with np.errstate(all="ignore"):
            scales = np.where(diagonal == 0, 0.0, diagonal**-0.5)
        return Bundle(items, np.where(np.isfinite(diagonal), scales, np.nan))

    def features(self, items: Items) -> Any:
        from scipy import sparse

        features, scales = self.parts[0].features(items.parts[0]), items.parts[1][:, None]
        if features is None:
            return None
        if not sparse.issparse(features):
            return np.hstack([features * scales, scales == 0])
        parts = [features.multiply(scales), scales == 0]
        return sparse.hstack([sparse.csr_array(part, dtype=float) for part in parts], format="csr")

    def tile(self, a: Items, b: Items) -> Array:
        return _normalised(self.parts[0].tile(a.parts[0], b.parts[0]), a.parts[1], b.parts[1])

    def device_tile(self, a: Items, b: Items) -> Any:
        return _normalised(
            self.parts[0].device_tile(a.parts[0], b.parts[0]), a.parts[1], b.parts[1]
        )

    def tile_diagonal(self, items: Items) -> Array:
        return np.where(np.isnan(items.parts[1]), np.nan, 1.0)

    @property
    def bounds(self) -> tuple[float, float]:
        inner = self.parts[0].bounds
        return (0.0 if inner and inner[0] >= 0 else -1.0), 1.0

    def __repr__(self) -> str:
        return f"Normalized({self.parts[0]!r})"


def _normalised(tile: Any, row_scales: Any, column_scales: Any) -> Any:
    tile *= row_scales[:, None]
    tile *= column_scales
    if (row_scales == 0).any():
        tile[(row_scales == 0)[:, None] & (column_scales == 0)] = 1.0
    return tile
