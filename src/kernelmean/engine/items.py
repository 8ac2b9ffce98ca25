"""What the engine asks of a kernel, and containers for the items that a kernel has prepared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from kernelmean.core.types import Array, Matrix, Tensor
from kernelmean.data.sample import Sample


class Items(Protocol):
    """Prepared items. A slice or an array of positions selects some of them, in the same form."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice | Array, /) -> Self: ...


Prepared = TypeVar("Prepared", bound=Items)  # the form in which one kernel holds its items
Read = TypeVar("Read", bound=Sample, contravariant=True)  # the samples that one kernel accepts
Taken = TypeVar("Taken", bound=Items, contravariant=True)


class TileSource(Protocol[Taken]):
    """Anything that computes tiles, which are rectangular blocks of a Gram matrix."""

    @property
    def threaded(self) -> bool: ...
    def tile_size(self, items: Taken) -> int: ...
    def tile(self, a: Taken, b: Taken) -> Array: ...
    def _row_summer(self, items: Taken) -> Callable[..., Array] | None: ...


class Tiler(TileSource[Prepared], Protocol[Read, Prepared]):
    """What the engine asks of a kernel. `Kernel` documents each method."""

    @property
    def has_device_route(self) -> bool: ...
    def validate(self, samples: Mapping[str, Sample]) -> None: ...
    def prepare(self, sample: Read) -> Prepared: ...
    def prepare_centred(self, sample: Read, anchor: Read | None = None) -> Prepared: ...
    def device_tile(self, a: Prepared, b: Prepared) -> Tensor: ...
    def _nanoseconds_per_pair(self, items: Prepared) -> float: ...
    def tile_diagonal(self, items: Prepared) -> Array: ...
    def features(self, items: Prepared) -> Matrix | None: ...


RaggedArrays = tuple[Array, Array, Array]  # a `Ragged` as compiled loops take it


class Bundle:
    """Several arrays, sparse matrices or other items, with one row each for every item."""

    def __init__(self, *parts: Any) -> None:  # only the kernel knows the type of each
        self.parts = parts

    def __len__(self) -> int:
        first = self.parts[0]
        return int(first.shape[0]) if hasattr(first, "shape") else len(first)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(*(rows_of(part, rows) for part in self.parts))


def rows_of(part: Any, rows: slice | Array) -> Any:
    """`part[rows]`, by a route that is three times as fast for the rows of a matrix."""
    is_matrix = type(part) is np.ndarray and part.flags.c_contiguous
    if is_matrix and isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
        return part.take(rows, axis=0)
    return part[rows]


@dataclass(frozen=True, eq=False)
class Ragged(Generic[Prepared]):
    """Arrays of different lengths in one buffer: item i is `values[starts[i]:][:lengths[i]]`."""

    values: Prepared
    starts: Array
    lengths: Array

    @staticmethod
    def of(arrays: Sequence[Array]) -> Ragged[Array]:
        return Ragged.split(np.concatenate(arrays), [len(array) for array in arrays])

    @classmethod
    def split(cls, values: Prepared, sizes: Sequence[int] | Array) -> Ragged[Prepared]:
        """Divide the values into consecutive items of these sizes."""
        lengths = np.asarray(sizes, dtype=np.int64)
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    def arrays(self) -> tuple[Prepared, Array, Array]:
        return self.values, self.starts, self.lengths

    def gather(self) -> tuple[Prepared, Array]:
        """Return the values of the selected items, concatenated, and the item that owns each."""
        owners = np.repeat(np.arange(len(self)), self.lengths)
        shifts = self.starts - np.cumsum(self.lengths) + self.lengths
        return self.values[np.arange(len(owners)) + shifts[owners]], owners

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.values, self.starts[rows], self.lengths[rows])
