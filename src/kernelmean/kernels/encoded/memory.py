"""Remembers the vectors of items, so that fitting and preparing a kernel encode each one once."""

from collections.abc import Hashable
from hashlib import blake2b
from numbers import Number
from typing import NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.digests import digests
from kernelmean.data.items.images import ImageFile, is_pillow
from kernelmean.data.sample import is_numeric
from kernelmean.kernels.encoded.batches import Encoder, in_batches, require_one_width
from kernelmean.kernels.encoded.pretrained import Pretrained

_MOST_BYTES = 2**28  # of vectors; beyond it, new items displace those that are not in use


class _Known(NamedTuple):
    vector: Array
    owner: object  # an item that is known by its address, which no other may take meanwhile


class Memory:
    """The vectors that one encoder has given. A copy, or a pickle, starts empty."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._known: dict[Hashable, _Known] = {}

    def vectors(self, sample: Array) -> Array:
        """A row for each item. New items are encoded in the order of their hashes.

        That shuffles the pooled items, and does not depend on which sample each came from.
        """
        items = sample.tolist() if sample.ndim == 1 else list(sample)
        keys, known = list(map(_key, items)), self._known
        if new := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
            added = self._encoded(new)
            vector = next(iter(added.values())).vector
            if known:
                require_one_width(len(next(iter(known.values())).vector), len(vector))
            if len(known) * vector.nbytes > _MOST_BYTES:
                known = {key: known[key] for key in keys if key in known}
            self._known = known = known | added  # a new dictionary, as other threads may be reading
        return np.array([known[key].vector for key in keys], dtype=float)

    def _encoded(self, items: dict[Hashable, object]) -> dict[Hashable, _Known]:
        keys = list(items)
        hashes = digests(key.digest if isinstance(key, _Address) else key for key in keys)
        keys = [keys[position] for position in np.argsort(hashes, kind="stable")]
        shuffled, encoder = [items[key] for key in keys], self.encoder
        # A pretrained model makes its own batches, once it has checked all the items.
        is_own = isinstance(encoder, Pretrained)
        matrix = np.asarray(encoder(shuffled) if is_own else in_batches(encoder, shuffled))
        return {
            key: _Known(vector, items[key] if isinstance(key, _Address) else None)
            for key, vector in zip(keys, matrix, strict=True)
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory) and self.encoder == other.encoder

    def __reduce__(self) -> tuple[type, tuple[Encoder]]:
        return Memory, (self.encoder,)


class _Address(NamedTuple):
    """The key of an object whose contents may be hidden. The digest notices most changes to it."""

    address: int
    digest: int


def _key(item: object) -> Hashable:
    """A key that two items share only if they are the same."""
    if isinstance(item, str | bytes | Number | ImageFile):
        return item
    if is_numeric(item):
        return item.shape, item.dtype.str, blake2b(item.tobytes()).digest()
    if is_pillow(item):
        return (
            item.size,
            item.mode,
            blake2b(item.convert("RGBA").tobytes() + item.tobytes()).digest(),
        )
    return _Address(id(item), int(digests([item])[0]))
