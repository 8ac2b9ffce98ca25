"""Tiles on a PyTorch device, in float64."""

import math
import warnings

import numpy as np
import torch

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Tensor
from kernelmean.engine.items import Bundle, Items, Tiler
from kernelmean.engine.tiles import Job
from kernelmean.engine.weights import Side

_TILE_COPIES = 8  # tile-sized arrays that a kernel may hold at once
_LARGEST_TILE = 8192
_UNKNOWN_MEMORY = 2**28  # assumed where a device cannot say how much is free


def device_sums(device: str, kernel: Tiler, left: Side, right: Side) -> Array:
    """Compute AᵀKB with the tiles on a device."""
    try:
        placed = DeviceKernel(kernel, device)
        rows = DeviceSide(left, placed)
        return Job(placed, rows, rows if right is left else DeviceSide(right, placed)).run()
    except torch.OutOfMemoryError:
        pass  # an error raised in here would keep the tensors alive, through this one's traceback
    raise InputError(
        f"The device {device!r} ran out of memory. Free some, as other programs may be using it, "
        "or leave the device option out to use the CPU."
    )


class DeviceKernel:
    """Wraps a kernel so that the engine computes its tiles with `device_tile`."""

    threaded = False

    def __init__(self, kernel: Tiler, device: str) -> None:
        self.kernel, self.device = kernel, torch.device(device)
        on_cuda = self.device.type == "cuda"
        self.memory = torch.cuda.mem_get_info(self.device)[0] if on_cuda else _UNKNOWN_MEMORY

    def tile_size(self, items: Items) -> int:
        """Choose a size at which the tiles, and their rows, fit in a quarter of free memory."""
        row_bytes = max(1, _bytes(items) // len(items))
        by_cells = math.isqrt(self.memory // (4 * 8 * _TILE_COPIES))
        return max(1, min(_LARGEST_TILE, by_cells, self.memory // (4 * 32 * row_bytes)))

    def _row_summer(self, items: Items) -> None:
        return None

    def tile(self, a: Items, b: Items) -> Tensor:
        return self.kernel.device_tile(_moved(a, self.device), _moved(b, self.device))


class DeviceSide(Side):
    """A side that moves to the device once or, if it is too large, a tile at a time."""

    def __init__(self, side: Side, kernel: DeviceKernel) -> None:
        self.width, self.labels, self.device = side.width, side.labels, kernel.device
        self.items, self.weights = side.items, side.weights
        if _bytes(self.items) + _bytes(self.weights) <= kernel.memory // 4:
            self.items = _moved(self.items, self.device)
            self.weights = _moved(self.weights, self.device)

    def reduce(self, rows: slice, matrix: Tensor) -> Tensor:
        if self.weights is None:
            return matrix
        weights = _moved(self.weights[rows], self.device).double()
        if self.labels is None:
            return weights.T @ matrix
        labels = self.labels[rows] - self.labels[rows.start]
        if labels[-1] == 0:
            return weights[None] @ matrix
        out = matrix.new_zeros((labels[-1] + 1, matrix.shape[1]))
        return out.index_add_(0, _moved(labels, self.device), matrix * weights[:, None])

    def fetch(self, result: Tensor) -> Array:
        return np.asarray(result.cpu().numpy())


def _moved(value: object, device: torch.device) -> Tensor:
    """Move an array, or a bundle of arrays, to the device."""
    if isinstance(value, Bundle):
        return Bundle(*(_moved(part, device) for part in value.parts))
    if not isinstance(value, np.ndarray):
        return value
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*not writable")  # nothing writes to it
        return torch.from_numpy(np.ascontiguousarray(value)).to(device)


def _bytes(value: object) -> int:
    if isinstance(value, Bundle):
        return sum(map(_bytes, value.parts))
    return getattr(value, "nbytes", 0)
