"""Support for kernels that are computed one pair at a time, as by a dynamic program."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from kernelmean.core.compiled.lanes import LANES
from kernelmean.core.threads import check_stop
from kernelmean.core.types import Array
from kernelmean.engine.items import Prepared, Ragged
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.cost import CHEAP_STEPS

Runs = TypeVar("Runs", bound=Ragged)

_BUDGET = 2e8  # nanoseconds of work in one batch


def tile_of_pairs(paired: Callable[[Prepared, Prepared], Array], a: Prepared, b: Prepared) -> Array:
    """Build a tile from a function that gives k(a[i], b[i]) for each i, using symmetry."""
    out = np.empty((len(a), len(b)))
    rows, columns = np.triu_indices(len(a)) if a is b else np.indices(out.shape).reshape(2, -1)
    out[rows, columns] = values = paired(a[rows], b[columns])
    if a is b:
        out[columns, rows] = values
    return out


class PairedKernel(Kernel[Array, Runs]):
    """A kernel on `Ragged` items. It passes the pairs of a tile to `_pairs` in batches."""

    def _pairs(self, a: Runs, b: Runs) -> Array:
        """Compute k(a[i], b[i]) for each i."""
        raise NotImplementedError

    def _cost(self, items: Runs) -> Array:
        """Estimate the nanoseconds that each item takes against one of its own size."""
        raise NotImplementedError

    def _order(self, a: Runs, b: Runs) -> Array:
        """Order the pairs so that neighbours, which share a SIMD vector, have similar sizes."""
        groups = np.unique((2 * np.log2(a.lengths + 1)).astype(np.int16), return_inverse=True)[1]
        return np.lexsort((np.where(groups % 2, b.lengths, -b.lengths), -groups))  # back and forth

    def tile(self, a: Runs, b: Runs) -> Array:
        return tile_of_pairs(self._in_batches, a, b)

    def tile_diagonal(self, items: Runs) -> Array:
        return self._in_batches(items, items)

    def _nanoseconds_per_pair(self, items: Runs) -> float:
        each = (1 + np.sqrt(self._cost(items)).mean()) ** 2 / 2
        return max(each, 16 * CHEAP_STEPS)  # listing and ordering the pairs takes time too

    def tile_size(self, items: Runs) -> int:
        shared_out = max(len(items) / 3, 16)  # at least six tiles, for the threads to share
        return 4 * math.ceil(min(super().tile_size(items), shared_out) / 4)

    def _in_batches(self, a: Runs, b: Runs) -> Array:
        out, order = np.empty(len(a)), self._order(a, b)
        cost = 1 + np.sqrt(self._cost(a).max(initial=0) * self._cost(b).max(initial=0))
        size = LANES * math.ceil(_BUDGET / cost / LANES)
        for start in range(0, len(order), size):
            check_stop()
            batch = order[start : start + size]
            out[batch] = self._pairs(a[batch], b[batch])
        return out
