"""The estimated cost of a kernel value, and the tile size that follows from it.

Each kernel estimates its work from the sizes of the items, in steps of about a nanosecond. Nothing
is timed, so a method that is chosen by cost is the same on every machine.
"""

import math

from kernelmean.engine.items import Items, Tiler

_LARGEST_SIDE = 512
CHEAP_STEPS = 1e8 / _LARGEST_SIDE**2  # at which the largest tile takes a tenth of a second


def pair_cost(kernel: Tiler, items: Items) -> float:
    """Estimate the relative cost of one kernel value between these items, from 1 to 512².

    The Gaussian kernel costs 1, as does any kernel that takes under `CHEAP_STEPS`. A user's kernel
    costs 64 if it only defines `evaluate`, and otherwise the same as its parent class.
    """
    return float(min(max(kernel._nanoseconds_per_pair(items) / CHEAP_STEPS, 1), _LARGEST_SIDE**2))


def tile_side(kernel: Tiler, items: Items) -> int:
    """The side of a tile that takes at most about a tenth of a second."""
    return int(_LARGEST_SIDE / math.sqrt(pair_cost(kernel, items)) + 1e-9)
