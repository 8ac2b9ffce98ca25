"""What the engine asks of a kernel, and containers for the items that a kernel has prepared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from kernelmean.core.types import Array

# Anything with a length that a slice or an array of positions cuts into more of the same.
Items: TypeAlias = Any


class Tiler(Protocol):
    """The tile protocol. `Kernel` documents each method."""

    @property
    def threaded(self) -> bool: ...
    @property
    def has_device_route(self) -> bool: ...
    def validate(self, samples: Mapping[str, Any]) -> None: ...
    def prepare(self, sample: Any) -> Items: ...
    def prepare_centred(self, sample: Any, anchor: Any = None) -> Items: ...
    def device_tile(self, a: Items, b: Items) -> Any: ...
    def tile_size(self, items: Items) -> int: ...
    def tile(self, a: Items, b: Items) -> Array: ...
    def _row_summer(self, items: Items) -> Callable[..., Array] | None: ...
    def tile_diagonal(self, items: Items) -> Array: ...
    def features(self, items: Items) -> Any: ...


class Bundle:
    """Several arrays, sparse matrices or other items, with one row each for every item."""

    def __init__(self, *parts: Any) -> None:
        self.parts = parts

    def __len__(self) -> int:
        first = self.parts[0]
        return int(first.shape[0]) if hasattr(first, "shape") else len(first)

    def __getitem__(self, rows: slice | Array) -> Bundle:
        return Bundle(*(part[rows] for part in self.parts))


@dataclass(frozen=True, eq=False)
class Ragged:
    """Arrays of different lengths in one buffer: item i is `values[starts[i]:][:lengths[i]]`."""

    values: Array
    starts: Array
    lengths: Array

    @classmethod
    def of(cls, arrays: Sequence[Array]) -> Ragged:
        return cls.split(np.concatenate(arrays), [len(array) for array in arrays])

    @classmethod
    def split(cls, values: Items, sizes: Sequence[int] | Array) -> Ragged:
        """The values cut into consecutive items of these sizes."""
        lengths = np.asarray(sizes, dtype=np.int64)
        return cls(values, np.cumsum(lengths) - lengths, lengths)

    def gather(self) -> tuple[Items, Array]:
        """The values of these items, one item after another, and the item that owns each."""
        owners = np.repeat(np.arange(len(self)), self.lengths)
        shifts = self.starts - np.cumsum(self.lengths) + self.lengths
        return self.values[np.arange(len(owners)) + shifts[owners]], owners

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Array) -> Ragged:
        return Ragged(self.values, self.starts[rows], self.lengths[rows])
