"""The base class of kernels on sets of weighted points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from kernelmean.core.types import Array, Matrix
from kernelmean.engine.explicit import feature_sums
from kernelmean.engine.items import Bundle, Items, Ragged, Read
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks, Side
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.cost import CHEAP_STEPS

Sets: TypeAlias = Bundle | Ragged[Bundle]  # features, or else each set's points and weights


class WeightedSum(Kernel[Read, Sets]):
    """The sum Σᵢⱼ vᵢ wⱼ k(xᵢ, yⱼ) over the weighted points of two sets, which may be empty."""

    @property
    def _inner(self) -> Kernel:
        raise NotImplementedError

    def _items(self, points: Items | None, weights: Array, sizes: Sequence[int] | Array) -> Sets:
        if points is None:
            return Bundle(np.zeros((len(sizes), 1)))
        if self._inner.features(points[:1]) is None:
            return Ragged.split(Bundle(points, weights), sizes)
        blocks = Blocks(np.repeat(np.arange(len(sizes)), sizes), len(sizes), weights)
        with np.errstate(all="ignore"):
            return Bundle(feature_sums(self._inner, Side(points, blocks)))

    def features(self, items: Sets) -> Matrix | None:
        return items.parts[0] if isinstance(items, Bundle) else None

    def tile(self, a: Sets, b: Sets) -> Array:
        if isinstance(a, Bundle) or isinstance(b, Bundle):
            return super().tile(a, b)
        if not a.lengths.any() or not b.lengths.any():
            return np.zeros((len(a), len(b)))
        x, left = _weighted(a)
        if a is b:
            return kernel_sums(self._inner, x, left=left)
        y, right = _weighted(b)
        return kernel_sums(self._inner, x, y, left=left, right=right)

    def tile_diagonal(self, items: Sets) -> Array:
        if isinstance(items, Bundle):
            return super().tile_diagonal(items)
        # Small sets share a tile: the wasted values cost less than a call for each set.
        room = max(1, self._inner.tile_size(_some_points(items)) // 4)
        groups = np.cumsum(items.lengths + 1) // room
        rows = np.split(np.arange(len(items)), np.flatnonzero(np.diff(groups)) + 1)
        cuts = map(items.__getitem__, rows)
        return np.concatenate([np.diag(self.tile(sets, sets)) for sets in cuts])

    def _nanoseconds_per_pair(self, items: Sets) -> float:
        if isinstance(items, Bundle):
            return super()._nanoseconds_per_pair(items)
        each = max(self._inner._nanoseconds_per_pair(_some_points(items)), CHEAP_STEPS)
        return each * (items.lengths.mean() / 8) ** 2  # the points' own sums are tiled again

    @property
    def threaded(self) -> bool:
        return self._inner.threaded


def _some_points(items: Ragged[Bundle]) -> Sets:
    return items.values.parts[0][:4096]


def _weighted(items: Ragged[Bundle]) -> tuple[Items, Blocks]:
    rows, owners = items.gather()
    return rows.parts[0], Blocks(owners, len(items), rows.parts[1])
