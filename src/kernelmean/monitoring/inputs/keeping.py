"""Computes the partitions of a Dask dataframe once, and keeps them out of this machine's memory.

A cluster keeps them on its workers. Without one, their columns go to temporary files, which are
mapped into memory only while rows are taken from them.
"""

from __future__ import annotations

import io
import pickle
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.data.partitioned import (
    DaskData,
    Partitions,
    blocks_of,
    cluster,
    compute,
    held,
    task,
)

_ALIGNMENT = 64  # bytes


def kept(table: DaskData) -> Partitions:
    """The partitions of a Dask dataframe. They are released when the result is no longer used."""
    import dask

    if cluster() is not None:
        return Partitions.of(table, held(blocks_of(table))[1])
    parent = dask.config.get("temporary_directory", None)
    folder = Path(tempfile.mkdtemp(prefix="kernelmean-", dir=parent))
    try:
        blocks = enumerate(blocks_of(table))
        saved = compute(*(task(_save, block, folder / str(i)) for i, block in blocks))
        partitions = Partitions.of(table, [task(own.load) for own in saved])
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(partitions, shutil.rmtree, folder, ignore_errors=True)
    return partitions


class _Saved(NamedTuple):
    """A partition whose arrays lie in a file, at these `spans` of bytes.

    The pickled `outline` says how they fit together. It stays in memory, so that nothing which is
    read from a file is run as code.
    """

    outline: bytes
    path: Path
    spans: list[tuple[int, int]]

    def load(self) -> DaskData:
        contents = np.memmap(self.path, mode="r")
        return pickle.loads(self.outline, buffers=[contents[a:b] for a, b in self.spans])


class _Outliner(pickle.Pickler):
    """Sets aside arrays of dates and durations too, which NumPy would keep inside the pickle."""

    def reducer_override(self, value: object) -> object:  # type: ignore[override]
        if isinstance(value, np.ndarray) and value.dtype.kind in "mM":
            return np.ndarray.view, (value.view(np.int64), value.dtype)
        return NotImplemented


def _save(block: DaskData, path: Path) -> _Saved:
    arrays: list[pickle.PickleBuffer] = []
    outline, spans = io.BytesIO(), []
    _Outliner(outline, 5, buffer_callback=arrays.append).dump(block.copy())  # a copy is contiguous
    try:
        with path.open("wb") as file:
            for array in arrays:
                start = file.tell()
                spans.append((start, start + file.write(array.raw())))
                file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(bytes(1))  # an empty file cannot be mapped
    except OSError as error:
        raise InputError(
            f"The partitions cannot be kept in {path.parent} ({error.strerror}). Set Dask's "
            "temporary_directory to a folder with room for the table, or use a client."
        ) from None
    return _Saved(outline.getvalue(), path, spans)
