"""Converts what the user passes into a sample, and stacks and checks samples.

A sample is a numeric array, a 1-D array of objects, or a `Frame`. Each has a length, and gives a
smaller sample when indexed with a slice or an array of positions. So does a `Partitioned` sample.
"""

import sys
from collections.abc import Iterable, Mapping, Set
from functools import partial
from numbers import Real
from pathlib import PurePath
from typing import TypeAlias, TypeGuard, cast, overload

import numpy as np

from kernelmean.core.errors import EmptyInput, InputError, warn
from kernelmean.core.types import Array, Data, Tensor
from kernelmean.data.items.images import is_unreadable
from kernelmean.data.partitioned import Partitioned, compute, is_dask_collection
from kernelmean.data.table.annotated import gene_table, is_annotated
from kernelmean.data.table.column_types import UntypedFrame, typed_alike
from kernelmean.data.table.frame import Frame, stack_frames

Sample: TypeAlias = Array | Frame
AnySample: TypeAlias = Sample | Partitioned  # for code that can leave the rows in Dask


@overload
def as_sample(data: Data, name: str) -> Sample: ...
@overload
def as_sample(data: Data, name: str, *, partitioned: bool) -> AnySample: ...
def as_sample(data: Data, name: str, *, partitioned: bool = False) -> AnySample:
    """Convert the user's data to a sample. Messages call it `name`.

    A Dask collection stays in its partitions if `partitioned`, and is gathered otherwise.
    """
    if not is_dask_collection(data) and not isinstance(data, Partitioned):
        sample: AnySample = _convert(data, name)
    elif not partitioned:
        warn(f"{name} is gathered on this machine: this method cannot work on its partitions.")
        sample = (
            data.gather() if isinstance(data, Partitioned) else _convert(compute(data)[0], name)
        )
    elif isinstance(data, Partitioned):
        sample = data
    else:
        sample = Partitioned.of(data, partial(_convert, name=name), stack)
    if len(sample) == 0:
        raise EmptyInput(f"{name} is empty (0 rows); it needs at least 1.")
    return sample


def head(sample: AnySample) -> Sample:
    """The sample itself or, if it is partitioned, its first rows gathered on this machine."""
    if not isinstance(sample, Partitioned):
        return sample
    # A partition must not be read before it is typed, or it would be typed alone.
    return sample.excerpt if isinstance(sample.excerpt, UntypedFrame) else sample[:100].gather()


def objects(items: Iterable[object]) -> Array:
    """A 1-D array of the items, whatever each of them is."""
    return np.fromiter(items, dtype=object)


def array_of(sample: AnySample) -> Array:
    """Tell the type checker that a sample is an array, where validation has shown that it is."""
    return cast(Array, sample)


def is_numeric(sample: object) -> TypeGuard[Array]:
    return isinstance(sample, np.ndarray) and sample.dtype.kind in "biuf"


@overload
def stack(samples: Mapping[str, Sample]) -> Sample: ...
@overload
def stack(samples: Mapping[str, AnySample]) -> AnySample: ...
def stack(samples: Mapping[str, AnySample]) -> AnySample:
    """Concatenate the named samples. The columns of tables are typed jointly."""
    parts = list(samples.values())
    if len(parts) == 1:
        return parts[0]
    if any(isinstance(part, Partitioned) for part in parts):
        first, *rest = (
            p if isinstance(p, Partitioned) else Partitioned.of(p, np.asarray, stack) for p in parts
        )
        return sum(rest, first)
    tables = {name: sample for name, sample in samples.items() if isinstance(sample, Frame)}
    if len(tables) == len(parts):
        return stack_frames(typed_alike(tables))
    if tables:
        table, other = next(iter(tables)), next(name for name in samples if name not in tables)
        raise InputError(f"{table} is a dataframe and {other} is not. Pass both the same way.")
    arrays = list(map(array_of, parts))
    if all(map(is_numeric, arrays)):
        if {array.shape[1:] for array in arrays} == {(), (1,)}:
            arrays = [array.reshape(-1) for array in arrays]
        if len({array.shape[1:] for array in arrays}) == 1:
            return np.concatenate(arrays)
    return objects(item for array in arrays for item in array)


def nonfinite_rows(sample: AnySample) -> Array:
    """Which rows hold an infinity or, outside a dataframe, a NaN or an unreadable image."""
    if isinstance(sample, Partitioned):
        return sample.map(nonfinite_rows)
    if isinstance(sample, Frame):
        bad = np.zeros(len(sample), dtype=bool)
        for column in sample.columns.values():
            bad |= np.isinf(column.values)
        return bad
    if is_numeric(sample):
        return np.logical_not(np.isfinite(sample).all(axis=tuple(range(1, sample.ndim))))
    return np.fromiter(map(_is_nonfinite, sample), dtype=bool)


def require_finite(sample: AnySample, name: str, advice: str = "Remove or mend that row.") -> None:
    """Refuse a sample with a non-finite row, naming the first one and its column."""
    rows = np.flatnonzero(nonfinite_rows(sample))
    if not len(rows):
        return
    row, found, column = rows[0], "a NaN or an infinity", ""
    single = head(sample[row : row + 1])
    if isinstance(single, Frame):
        title = next(n for n, c in single.columns.items() if np.isinf(c.values[0]))
        found, column = "an infinity", f", column {title!r}"
    elif is_unreadable(image := single[0]):
        found = f"the unreadable image {image.label!r}"
    elif is_numeric(single):
        values = np.atleast_1d(single[0])
        cell = tuple(np.argwhere(~np.isfinite(values))[0])
        found, column = "a NaN" if np.isnan(values[cell]) else "an infinity", f", column {cell[0]}"
    others = f"; {len(rows):,} rows are not finite in all" if len(rows) > 1 else ""
    raise InputError(f"{name} has {found} at row {row}{column} (counted from 0){others}. {advice}")


def unpadded(series: Array) -> Array:
    """Drop the final steps that are all NaN, with which shorter series are padded to one length."""
    series = series.reshape(len(series), -1)
    return series[: len(series) - np.isnan(series[::-1]).all(axis=1).argmin()]


def _is_nonfinite(item: object, depth: int = 3) -> bool:
    if isinstance(item, float | np.floating):
        return not np.isfinite(item)
    if isinstance(item, np.ndarray) and item.dtype.kind == "f":
        return not np.isfinite(item).all()
    if not depth or not isinstance(item, list | tuple):
        return is_unreadable(item)
    return any(_is_nonfinite(part, depth - 1) for part in item if not isinstance(part, str))


def _is_a(data: object, module: str, kind: str) -> bool:
    """Test for a type of another library without importing that library."""
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def is_tensor(data: object) -> TypeGuard[Tensor]:
    return _is_a(data, "torch", "Tensor")


def from_tensor(tensor: Tensor) -> Array:
    """A PyTorch tensor as an array, without its gradient."""
    tensor = tensor.detach().cpu().to_dense()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def _convert(data: Data, name: str) -> Sample:
    if isinstance(data, Frame):
        return data
    if is_annotated(data):
        return gene_table(data, name)
    _refuse_path(data, name)
    if _is_a(data, "pyarrow", "RecordBatch"):
        data = sys.modules["pyarrow"].table(data)
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    elif is_tensor(data):
        data = from_tensor(data)
    elif hasattr(data, "toarray"):
        data = data.toarray()
    elif not isinstance(data, np.ndarray | list | tuple):
        import narwhals.dependencies

        if narwhals.dependencies.is_into_dataframe(data):
            from kernelmean.data.table.dataframes import from_dataframe

            return from_dataframe(data, name)
        if hasattr(data, "collect"):
            raise InputError(f"{name} is a lazy table. Pass {name}.collect().")
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data), name)
    is_graph = hasattr(data, "adjacency")  # iterating over one gives its nodes
    if is_graph or isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise InputError(
            f"{name} must be an ordered collection of items, such as an array, a list or a "
            f"dataframe; got a {type(data).__name__}. Put a single item in a list."
        )
    return _from_items(list(data), name)


def _refuse_path(value: object, name: str) -> None:
    if isinstance(value, PurePath):
        raise InputError(
            f"{name} holds the path {str(value)!r}, and not the data in it. "
            "Read it with km.read(path), and pass the result."
        )


def _from_array(array: Array, name: str) -> Sample:
    if array.ndim == 0:
        raise InputError(f"{name} is a single value, not a sample. Put it in a list.")
    if array.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers. Pass their parts as separate columns.")
    return array if is_numeric(array) else _from_items(array.tolist(), name)


def _from_items(items: list[object], name: str) -> Sample:
    _refuse_path(items[0] if items else None, name)
    if items and _looks_numeric(items[0]):
        try:
            array = np.asarray(items)
        except (ValueError, TypeError):  # ragged
            return objects(items)
        if array.dtype.kind in "biufc":
            return _from_array(array, name)
    return objects(items)


def _looks_numeric(item: object) -> bool:
    while isinstance(item, list | tuple) and item:
        item = item[0]
    return isinstance(item, Real | complex | np.bool_ | np.ndarray)
