"""Items that each own a run of rows: the points of a set, or the states of a model."""

from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.engine.items import Ragged
from kernelmean.kernels.shared.costs import tile_side


def runs(rows: Any, lengths: Any) -> Ragged:
    """The items that own these rows, which may be anything that positions can cut."""
    lengths = np.asarray(lengths, dtype=np.int64)
    return Ragged(rows, np.cumsum(lengths) - lengths, lengths)


def gather(items: Ragged) -> tuple[Any, Array]:
    """The rows of a cut of the items, and the item that owns each row."""
    owners = np.repeat(np.arange(len(items)), items.lengths)
    shifts = items.starts - np.cumsum(items.lengths) + items.lengths
    return items.values[np.arange(len(owners)) + shifts[owners]], owners


def run_tile_side(items: Ragged, steps: float) -> int:
    """The side of a tile, when each pair of rows takes this many steps."""
    return tile_side(steps * np.mean(items.lengths.astype(float) ** 2))
