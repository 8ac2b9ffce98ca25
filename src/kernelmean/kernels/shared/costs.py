"""Tile sizes and diagonals for kernels whose cost depends on the items."""

import math

import numpy as np

from kernelmean.core.types import Array
from kernelmean.engine.items import Items, Tiler

_TILE_STEPS = 1e8


def tile_side(steps: float) -> int:
    """The side of a tile whose every value takes this many steps, each about a nanosecond."""
    return min(max(int(math.sqrt(_TILE_STEPS / max(steps, 1))), 1), 512)


def diagonal_by_tiles(kernel: Tiler, items: Items) -> Array:
    """k(xᵢ, xᵢ) from small tiles, large enough to spread the cost of a call."""
    side = kernel.tile_size(items) // 16 + 1
    cuts = (items[start : start + side] for start in range(0, len(items), side))
    return np.concatenate([np.diag(kernel.tile(cut, cut)) for cut in cuts])
