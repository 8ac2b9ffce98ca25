"""Puts the samples of a comparison into the form in which the built-in kernels read them best.

Each step looks at all the samples together, and treats them alike. A kernel of the user's own gets
the samples as they were given.
"""

import os
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kernelmean import kernels
from kernelmean.core.errors import warn
from kernelmean.core.types import Array
from kernelmean.data.sample import (
    Sample,
    array_of,
    as_sample,
    from_tensor,
    is_numeric,
    is_tensor,
    objects,
    unpadded,
)
from kernelmean.data.scaling import LARGEST
from kernelmean.data.table.column_types import reconciled, typed_alike
from kernelmean.data.table.declared import NO_TYPES, Types
from kernelmean.data.table.frame import Frame, stack_frames
from kernelmean.data.table.identifiers import is_free_text
from kernelmean.data.table.integers import counted_from_origin, floats_blur, integers_as_numbers
from kernelmean.data.table.vectors import holds_vectors
from kernelmean.io.items.sequences import case_folded
from kernelmean.kernels.base import Composite
from kernelmean.kernels.vectors.kernels import Radial, VectorKernel
from kernelmean.kernels.vectors.table import Table

_PADDED_SHARE = 0.25  # of a matrix's rows; fewer that end in NaN are more likely bad rows


def adapted(
    samples: Mapping[str, Sample], kernel: object, *, infinities: bool
) -> dict[str, Sample]:
    """Adapt the named samples to a kernel, or to the default kernel if it is None.

    With `infinities`, an infinity that every sample has in a column becomes the largest float, so
    that it is compared as a value.
    """
    frames = {name: own for name, own in samples.items() if isinstance(own, Frame)}
    arrays = {name: own for name, own in samples.items() if not isinstance(own, Frame)}
    if frames and arrays:  # the caller refuses a table beside an array
        return dict(samples)
    if frames:
        frames = adapted_tables(frames, kernel, infinities=infinities)
        return (lone_text(frames) if kernel is None else None) or {**frames}
    for name, own in arrays.items():
        _warn_of_file_names(own, name)
    arrays = _without_padding(_without_tensors(arrays, kernel), kernel)
    shapes = {own.shape[1:] if own.ndim > 1 else (1,) for own in arrays.values()}
    if _by_distance(kernel) and len(shapes) == 1 and len(min(shapes)) == 1:
        arrays = _with_exact_integers(arrays)
        if infinities and all(own.dtype.kind == "f" for own in arrays.values()):
            arrays = dict(zip(arrays, _with_infinities(list(arrays.values())), strict=True))
    return {**arrays}


def adapted_tables(
    frames: Mapping[str, Frame], kernel: object, *, infinities: bool, types: Types = NO_TYPES
) -> dict[str, Frame]:
    """As `adapted`, for tables. Columns whose `types` were declared keep them."""
    is_fitted = any(isinstance(part, Table) and part.fitted for part in _parts(kernel))
    if is_fitted or not _by_distance(kernel):
        return dict(frames)
    frames = integers_as_numbers(reconciled(typed_alike(frames)), types)
    return _tables_with_infinities(frames) if infinities else frames


def lone_text(frames: Mapping[str, Frame], types: Types = NO_TYPES) -> dict[str, Sample] | None:
    """The strings of tables whose only column is free text, in which a missing cell is empty."""
    title, *others = {title for frame in frames.values() for title in frame.columns} or [None]
    if title is None or others:
        return None
    column = stack_frames(frames)[title]
    if not is_free_text(title, column, types) or (title not in types and holds_vectors(column)):
        return None
    warn(f"Comparing {title!r} as text: its values rarely repeat.")
    cells = {name: frame[title].texts(missing="") for name, frame in frames.items()}
    return {name: objects(case_folded(own)) for name, own in cells.items()}


def _parts(kernel: object) -> list[object]:
    """The kernels that a sum or a product is made of. The default kernel, None, has no parts."""
    if isinstance(kernel, Composite):
        return [own for part in kernel.parts for own in _parts(part)]
    return [] if kernel is None else [kernel]


def _by_distance(kernel: object) -> bool:
    """Whether the kernel reads only distances between rows, so that a shift does not change it."""
    return all(isinstance(part, Radial) and not _is_for_series(part) for part in _parts(kernel))


def _is_for_series(kernel: object) -> bool:
    return type(kernel).__module__ == f"{kernels.__name__}.series.kernels"


def _warn_of_file_names(sample: Array, name: str) -> None:
    if all(isinstance(item, str) and os.path.isfile(item) for item in sample):
        warn(
            f"The strings in {name} all name files, such as {sample[0]!r}, but are compared as "
            "text. To compare what the files hold, make each a pathlib.Path and call compare."
        )


def _without_tensors(arrays: dict[str, Array], kernel: object) -> dict[str, Array]:
    if not all(isinstance(p, VectorKernel) or _is_for_series(p) for p in _parts(kernel)):
        return arrays
    return {
        name: array_of(as_sample(_as_arrays(list(own)), name)) if _has_tensor(own[0]) else own
        for name, own in arrays.items()
    }


def _has_tensor(item: object) -> bool:
    return _has_tensor(item[0]) if isinstance(item, list | tuple) and item else is_tensor(item)


def _as_arrays(item: object) -> object:
    if isinstance(item, list | tuple):
        return list(map(_as_arrays, item))
    return from_tensor(item) if is_tensor(item) else item


def _without_padding(arrays: dict[str, Array], kernel: object) -> dict[str, Array]:
    """Cut the NaNs off the ends of series that were padded to one length."""
    numeric = [own for own in arrays.values() if is_numeric(own) and own.ndim in (2, 3)]
    padded = any(own.size and np.isnan(own[:, -1]).any() for own in numeric)
    if not padded or not all(map(_is_for_series, _parts(kernel))):
        return arrays
    if kernel is None and any(own.ndim == 2 for own in numeric):
        if not _are_padded_rows([own for own in numeric if own.ndim == 2]):
            return arrays
        warn("The rows end in runs of NaN, so they are read as time series of different lengths.")
    return {
        name: objects(map(unpadded, own)) if is_numeric(own) and own.ndim in (2, 3) else own
        for name, own in arrays.items()
    }


def _are_padded_rows(matrices: list[Array]) -> bool:
    """Whether NaN comes only at the ends of rows, and in runs of several lengths in many rows."""
    gaps = [np.isnan(matrix) for matrix in matrices]
    if any((own[:, :-1] & ~own[:, 1:]).any() for own in gaps):
        return False
    runs = np.concatenate([own.sum(axis=1)[~own[:, 0]] for own in gaps])
    return len(np.unique(runs)) > 2 and bool(np.mean(runs > 0) > _PADDED_SHARE)


def _with_exact_integers(arrays: dict[str, Array]) -> dict[str, Array]:
    """Count each column of integers that floats would blur from an origin near its values."""
    if not all(own.dtype.kind in "iu" and own.itemsize == 8 for own in arrays.values()):
        return arrays
    exact = [own.reshape(len(own), -1) for own in arrays.values()]
    floats = np.concatenate(exact, dtype=float)
    blurred = [j for j, column in enumerate(floats.T) if floats_blur(column)]
    for j in blurred:
        floats[:, j] = np.concatenate(counted_from_origin([own[:, j] for own in exact], str(j)))
    parts = np.split(floats, np.cumsum([len(own) for own in exact])[:-1])
    return dict(zip(arrays, parts, strict=True)) if blurred else arrays


def _tables_with_infinities(frames: dict[str, Frame]) -> dict[str, Frame]:
    tables = {name: dict(frame.columns) for name, frame in frames.items()}
    for title in next(iter(frames.values())).columns:
        if all(title in table and table[title].kind == "number" for table in tables.values()):
            columns = _with_infinities([table[title].values for table in tables.values()])
            for table, values in zip(tables.values(), columns, strict=True):
                table[title] = replace(table[title], values=values)
    return {name: Frame(table) for name, table in tables.items()}


def _with_infinities(parts: list[Array]) -> list[Array]:
    """Replace an infinity with the largest float of its sign, where all parts' columns have it."""
    for sign in (1, -1):
        found = [part == sign * np.inf for part in parts]
        shared = np.all([own.reshape(len(own), -1).any(axis=0) for own in found], axis=0)
        if shared.any():
            parts = [
                np.where(own & shared, sign * LARGEST, part.astype(float))
                for own, part in zip(found, parts, strict=True)
            ]
    return parts
