"""The engine's entry points, which choose between feature maps, tiles, partitions and memory.

All the items in one call must be selected from the result of one `Kernel.prepare`. A kernel value
that overflows is returned as an infinity or a NaN, without a warning, for the caller to handle.
"""

import numpy as np

from kernelmean.core.config import settings
from kernelmean.core.errors import warn
from kernelmean.core.types import Array
from kernelmean.data.partitioned import Partitioned
from kernelmean.engine import explicit
from kernelmean.engine.items import Items, Tiler
from kernelmean.engine.partitions import partitioned_sums, prepared
from kernelmean.engine.remembered import Remembered, plain
from kernelmean.engine.tiles import Job
from kernelmean.engine.weights import Side, Weights


def kernel_sums(
    kernel: Tiler, x: Items, y: Items | None = None, *, left: Weights = None, right: Weights = None
) -> Array:
    """Compute Aᵀ K(x, y) B without storing the Gram matrix K.

    A is `left` and B is `right`; None stands for the identity matrix. Without `y` the result is Aᵀ
    K(x, x) A, which takes half the time because it is symmetric.
    """
    if y is not None and left is None and right is not None:
        return kernel_sums(kernel, y, x, left=right).T
    with np.errstate(all="ignore"):
        if isinstance(x, Partitioned) and isinstance(y, Partitioned | None):
            return partitioned_sums(kernel_sums, kernel, x, y, left, right)
        if isinstance(x, Remembered) and isinstance(y, Remembered | None):
            y, right = (x, left) if y is None else (y, right)
            return x.sums(kernel_sums, kernel, y, left, right)
        device, first = _device(kernel), Side(x, left)
        second = first if y is None else Side(y, right)
        reduces = left is not None and len(second.items)
        if reduces and explicit.suits(kernel, first.items, left, right):
            return explicit.explicit_sums(kernel, first, second)
        if device is None:
            return Job(kernel, first, second).run()
        from kernelmean.engine.device import device_sums

        return device_sums(device, kernel, first, second)


def kernel_diagonal(kernel: Tiler, x: Items) -> Array:
    """Compute k(xᵢ, xᵢ) for each item."""
    if isinstance(x, Partitioned):
        anchor = x.anchor
        return x.map(lambda piece: kernel_diagonal(kernel, prepared(kernel, piece, anchor)))
    x = plain(x)
    with np.errstate(all="ignore"):
        parts = [kernel.tile_diagonal(x[rows]) for rows in Side(x, None).cuts(2**14)]
    return np.concatenate([np.empty(0), *parts])


def _device(kernel: Tiler) -> str | None:
    device = settings().device
    if device is not None and not kernel.has_device_route:
        warn(f"{kernel!r} has no route on a PyTorch device, so it runs on the CPU, not {device!r}.")
        return None
    return device
