"""Hashes of the content of any items, which are the same in every process."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from hashlib import blake2b

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.items.graphs import is_networkx, is_sparse
from kernelmean.data.items.trees import Tree, preorder

_PLAIN = {str, bytes, int, float, bool, type(None)}
_DEEPEST = 50  # levels of nested containers that are read
_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


def digests(items: Iterable[object]) -> Array:
    """A 64-bit hash of each item."""
    texts = (_text(item, _DEEPEST).encode(errors="backslashreplace") for item in items)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in texts), "<u8")


def _text(item: object, depth: int) -> str:
    """Like `repr`, but not abridged, and free of memory addresses and of the order of sets."""
    if type(item) in _PLAIN:
        return repr(item)
    if depth == 0:
        return ""
    if isinstance(item, Set | Mapping):
        parts = item.items() if isinstance(item, Mapping) else item
        return "{" + ", ".join(sorted(_text(part, depth - 1) for part in parts)) + "}"
    if isinstance(item, list | tuple):
        if _PLAIN.issuperset(map(type, item)):
            return repr(list(item))
        return "[" + ", ".join(_text(part, depth - 1) for part in item) + "]"
    if isinstance(item, Tree):
        return repr(preorder(item))
    if is_networkx(item):
        return _ADDRESS.sub("", repr([*item.nodes.data(), *item.adjacency()]))
    if is_sparse(item):
        entries = item.tocoo()
        return _text([entries.shape, entries.row, entries.col, entries.data], depth - 1)
    if hasattr(item, "__array__"):
        return _text(np.asarray(item).tolist(), depth - 1)
    # The attributes of other objects may refer to each other, so only a few levels are read.
    if is_dataclass(item):
        names = (field.name for field in fields(item) if field.compare)
        return _text([getattr(item, name, None) for name in names], depth // 4)
    public = {
        name: value for name, value in getattr(item, "__dict__", {}).items() if name[0] != "_"
    }
    return _ADDRESS.sub("", repr(item)) + _text(public, depth // 4)
