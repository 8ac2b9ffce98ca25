"""A kernel scaled to 1 on its diagonal."""

from __future__ import annotations

from typing import Self

import numpy as np

from kernelmean.core.types import Array, Matrix, Tensor
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Bundle
from kernelmean.engine.sums import kernel_diagonal
from kernelmean.kernels.base import Composite, Kernel


class Normalized(Composite):
    """The normalised kernel k(x, y) / √(k(x, x) k(y, y)).

    Items with k(x, x) = 0, such as empty strings, get 1 with each other and 0 with the rest.

    Args:
        kernel: The kernel k.

    Examples:
        >>> kernels.Normalized(kernels.Linear())([[3, 4]], [[1, 0]])
        array([[0.6]])
    """

    def __init__(self, kernel: Kernel) -> None:
        super().__init__((kernel,))

    def choose(self, sample: Sample) -> Self:
        return type(self)(self.parts[0].choose(sample))

    def prepare(self, sample: Sample) -> Bundle:
        items = self.parts[0].prepare(sample)
        return Bundle(items, inverse_roots(kernel_diagonal(self.parts[0], items)))

    def features(self, items: Bundle) -> Matrix | None:
        features = self.parts[0].features(items.parts[0])
        return None if features is None else unit_rows(features, items.parts[1])

    def tile(self, a: Bundle, b: Bundle) -> Array:
        return _normalised(self.parts[0].tile(a.parts[0], b.parts[0]), a.parts[1], b.parts[1])

    def device_tile(self, a: Bundle, b: Bundle) -> Tensor:
        return _normalised(
            self.parts[0].device_tile(a.parts[0], b.parts[0]), a.parts[1], b.parts[1]
        )

    def tile_diagonal(self, items: Bundle) -> Array:
        return np.where(np.isnan(items.parts[1]), np.nan, 1.0)

    @property
    def bounds(self) -> tuple[float, float]:
        inner = self.parts[0].bounds
        return (0.0 if inner and inner[0] >= 0 else -1.0), 1.0

    def __repr__(self) -> str:
        return f"Normalized({self.parts[0]!r})"


def inverse_roots(diagonal: Array) -> Array:
    """Compute 1/√k(x, x), but give 0 where k(x, x) is 0 and NaN where it has overflowed."""
    with np.errstate(all="ignore"):
        scales = np.where(diagonal == 0, 0.0, diagonal**-0.5)
    return np.where(np.isfinite(diagonal), scales, np.nan)


def unit_rows(features: Matrix, scales: Array) -> Matrix:
    """Scale each row of features, and add a column that marks the rows whose scale is 0."""
    from scipy import sparse

    column = scales[:, None]
    if isinstance(features, np.ndarray):
        return np.hstack([features * column, column == 0])
    parts = [features.multiply(column), column == 0]
    return sparse.hstack([sparse.csr_array(part, dtype=float) for part in parts], format="csr")


def _normalised(tile: Array, row_scales: Array, column_scales: Array) -> Array:
    tile *= row_scales[:, None]
    tile *= column_scales
    if (row_scales == 0).any():
        tile[(row_scales == 0)[:, None] & (column_scales == 0)] = 1.0
    return tile
