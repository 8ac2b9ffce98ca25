"""Reads NumPy's .npy files. Nothing is ever unpickled."""

import math
import os
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from kernelmean.core.errors import EmptyInput, InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import unpadded
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import File


def read_npy(path: Path, encoding: str | None = None) -> Collection:
    """Read numbers or strings (one axis), vectors (two), series (three) or images (four)."""
    array = _load(path)
    padded = array.ndim == 3 and array.dtype.kind == "f" and np.isnan(array[:, -1]).all(1).any()
    return Collection([unpadded(series) for series in array] if padded else array)


def read_npy_series(path: Path, encoding: str | None = None) -> Collection:
    """Like `read_npy`, but each row of a matrix is a series with one channel."""
    array = _load(path)
    if array.ndim == 1 or array.dtype.kind == "U":
        raise EmptyInput(f"{path} holds no series. Save an array with a row of numbers for each.")
    return Collection([unpadded(series) for series in np.atleast_3d(array)])


def _load(path: Path) -> Array:
    """Load the array after checking its header, so that a false size cannot exhaust memory."""
    with File(path).binary() as stream:
        try:
            old = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, _, dtype = read_header(stream)
        except Exception:  # the header is Python source, and fails in all the ways that parsing can
            raise InputError(f"{path} is not a .npy file. Write it with numpy.save.") from None
        if dtype.kind not in "biufU":
            found = "pickled objects, which are never loaded" if dtype.hasobject else dtype
            raise InputError(f"{path} holds {found}. Save an array of real numbers or of strings.")
        if not 1 <= len(shape) <= 4 or min(shape) < 1 or not dtype.itemsize:
            raise InputError(f"{path} has shape {shape}. It needs 1 to 4 axes, none of them empty.")
        start, size = stream.tell(), math.prod(shape) * dtype.itemsize
        if size != (held := stream.seek(0, os.SEEK_END) - start):
            raise InputError(
                f"{path} should hold {size:,} bytes of values for its shape {shape}, but holds "
                f"{held:,}. Save or copy it again."
            )
        stream.seek(0)
        array = np.load(stream, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
