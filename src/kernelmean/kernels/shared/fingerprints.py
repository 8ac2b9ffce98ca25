"""Hashes of words and labels that, unlike Python's own, are the same in every process."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array


def fingerprint(name: object) -> int:
    """Compute a 64-bit hash. Names that compare equal, such as 1 and 1.0, get the same one."""
    return int.from_bytes(blake2b(ascii(_canonical(name)).encode(), digest_size=8).digest())


def fingerprints(names: Iterable[object]) -> Array:
    return np.fromiter(map(fingerprint, names), np.uint64)


def _canonical(name: object) -> object:
    if isinstance(name, np.number | np.bool_ | np.character):
        name = name.item()
    if isinstance(name, tuple):
        return tuple(map(_canonical, name))
    if isinstance(name, int) or (isinstance(name, float) and name.is_integer()):
        return int(name)
    if name is None or type(name) in (str, bytes, float):
        return name
    raise InputError(
        f"The token or label {name!r:.60} cannot be matched across batches. Use strings, numbers "
        "or tuples of those."
    )
