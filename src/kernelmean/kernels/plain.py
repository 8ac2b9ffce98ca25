"""Converts a kernel to JSON values and back.

A kernel is `{"kernel": its class name, "parameters": {...}}`. Among the parameters, a list stands
for a tuple, `{"array": nested lists, "shape": [...]}` for an array of floats, and `{"pairs": [[key,
value], ...]}` for a dictionary. Rebuilding calls only built-in constructors.
"""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from kernelmean import kernels
from kernelmean.core.errors import InputError
from kernelmean.kernels.base import Kernel, Product, Scaled, Sum, as_kernel
from kernelmean.kernels.normalized import Normalized

Json: TypeAlias = "str | int | float | bool | list[Json] | dict[str, Json] | None"

_OPERATIONS = {kind.__name__: kind for kind in (Sum, Product, Scaled)}


def is_built_in(kernel: Kernel) -> bool:
    return type(kernel) is _kernel_class(type(kernel).__name__)


def to_plain(kernel: Kernel) -> dict[str, Json]:
    """Describe the kernel's given and fitted parameters in a form that `json.dumps` takes."""
    if not is_built_in(kernel):
        raise InputError(
            f"{type(kernel).__name__} cannot be stored as plain data, because rebuilding it would "
            "need your own code. Use a kernel from kernelmean.kernels."
        )
    if isinstance(kernel, kernels.Encoded):
        raise InputError(
            f"{kernel!r} cannot be stored as plain data, because it holds an encoder. To save a "
            "monitor, encode each batch yourself and let the monitor learn from the matrices."
        )
    given = {"kernel": kernel.parts[0]} if isinstance(kernel, Normalized) else vars(kernel)
    parameters = {name: _encoded(value, kernel) for name, value in given.items()}
    return {"kernel": type(kernel).__name__, "parameters": parameters}


def from_plain(data: object) -> Kernel:
    """Rebuild the kernel that `to_plain` described."""
    try:
        return as_kernel(_decoded(data), "The value")
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"The stored kernel is damaged, or from a later version: {error}"
        ) from None


def _kernel_class(name: str) -> type[Kernel] | None:
    kind = getattr(kernels, name) if name in dir(kernels) else _OPERATIONS.get(name)
    return kind if isinstance(kind, type) and issubclass(kind, Kernel) else None


def _encoded(value: object, owner: Kernel) -> Json:
    match value.item() if isinstance(value, np.generic) else value:
        case None | str() | int() | float() as scalar:
            return scalar
        case Kernel() as kernel:
            return to_plain(kernel)
        case tuple() as parts:
            return [_encoded(part, owner) for part in parts]
        case np.ndarray() as array:
            return {"array": array.tolist(), "shape": list(array.shape)}
        case Mapping() as mapping:
            return {"pairs": _encoded(tuple(mapping.items()), owner)}
    raise InputError(
        f"{type(owner).__name__} cannot be stored as plain data, because it holds {value!r:.60}. "
        "Only built-in kernels, numbers, strings and tuples can be stored."
    )


def _decoded(data: object) -> object:
    match data:
        case None | str() | int() | float():
            return data
        case list():
            return tuple(map(_decoded, data))
        case {"array": list(values), "shape": list(shape)}:
            return np.array(values, dtype=float).reshape(shape)
        case {"pairs": list(pairs)}:
            return {_decoded(key): _decoded(value) for key, value in pairs}
        case {"kernel": str(name), "parameters": dict(given)} if kind := _kernel_class(name):
            return kind(**{key: _decoded(value) for key, value in given.items()})
    raise ValueError(f"{data!r:.80} is not a known kernel or parameter.")
