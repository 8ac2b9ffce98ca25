"""Names the batches that the user gives, and cuts a table into batches by its time column."""

import os
from collections.abc import Collection, Iterable, Mapping, Sized
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeGuard

import numpy as np

from kernelmean.comparison.inputs.limits import COMPARED, SizeLimit
from kernelmean.comparison.inputs.sources import Source, named_sources, read_sources
from kernelmean.core.errors import EmptyInput, InputError, listing
from kernelmean.core.types import Array, Data
from kernelmean.data.partitioned import is_dask_table, titles_of
from kernelmean.data.sample import Sample, objects
from kernelmean.data.single_columns import as_columns
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Frame
from kernelmean.io.contents import Wanted
from kernelmean.io.options import ReadOptions
from kernelmean.monitoring.inputs.dask_input import DaskTable, Period, in_memory
from kernelmean.monitoring.inputs.periods import periods

_ITEMS = COMPARED._replace(job="a monitor", remedy="Give a list of shorter batches.")
_TABLES = _ITEMS._replace(columns=25_000)  # a wider matrix can still be items for a kernel


class Batch(NamedTuple):
    """A batch that may not have been read yet."""

    name: str
    data: Data  # a sample, a path, a Dask collection or a `Period` of one

    def computed(self, wanted: Wanted) -> "Batch":
        """The batch in memory if it is a Dask collection, so that it can be read repeatedly."""
        return Batch(self.name, in_memory(self.data, self.name, wanted, _limit(self.data)))


def one_batch(data: Data, name: str) -> Batch:
    """Name a batch after its file, if it is one."""
    if not _is_path(data):
        return Batch(name, data)
    path = Path(data)
    return Batch("standard input" if str(path) == "-" else path.name or str(path), path)


def is_single(data: Data) -> bool:
    """Whether this is one table or file, and not a collection of batches."""
    is_matrix = isinstance(data, np.ndarray) and data.dtype != object and data.ndim < 3
    return is_matrix or _is_path(data) or hasattr(data, "columns")


def _is_path(data: Data) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(data, str | os.PathLike)


def batches_of(
    data: Data, time: str | None, every: str | float | None, wanted: Wanted, options: ReadOptions
) -> Iterable[Batch]:
    """The batches in any of the forms that `Monitor.learn` takes. An iterator stays one."""
    if time is None and every is not None:
        raise InputError("every= (--every) needs time= (--time), the column to cut the table by.")
    return _listed(data) if time is None else _timed(data, time, every, wanted, options)


def _listed(batches: Data) -> Iterable[Batch]:
    """The batches of a list, a mapping or an iterator, none of which is read here."""
    if is_single(batches) or not isinstance(batches, Iterable):
        raise InputError(
            "Expected several batches, but got one table or file. Give a list of batches, or name "
            "the table's time column with time= (--time)."
        )
    if isinstance(batches, Mapping):
        return (_keyed(key, data) for key, data in batches.items())
    paths = batches if isinstance(batches, list | tuple) and all(map(_is_path, batches)) else ()
    if len({Path(path).name for path in paths}) < len(paths):  # as in day=1/part.parquet
        return [Batch(str(path), Path(path)) for path in paths]
    named = (
        _keyed(*data) if _is_group(data) else one_batch(data, f"batch {number}")
        for number, data in enumerate(batches, 1)
    )
    return list(named) if isinstance(batches, list | tuple | np.ndarray) else named


def _is_group(data: Data) -> TypeGuard[tuple[object, Data]]:
    """Whether this is a key and its table, as a dataframe's groups are."""
    if not isinstance(data, tuple) or len(data) != 2:
        return False
    return hasattr(data[1], "columns") and not hasattr(data[0], "columns")


def _keyed(key: object, data: Data) -> Batch:
    name = ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
    return Batch(name, one_batch(data, "").data)


def _timed(
    data: Data, time: str, every: str | float | None, wanted: Wanted, options: ReadOptions
) -> Iterable[Batch]:
    """One batch for each period of a table, including any period without rows."""
    if not is_single(data):
        raise InputError("time= (--time) cuts one table into batches. Give one table or file.")
    batch = one_batch(data, "the table")
    columns = None if wanted.columns is None else [n for n in wanted.columns if n != time]
    with_time = replace(wanted, columns=columns, aside=[time])

    def watched(table: Frame) -> Frame:
        return _typed(table, batch.name, replace(wanted, ignore=[*(wanted.ignore or ()), time]))

    def cut(table: Frame) -> list[tuple[str, Array]]:
        times = _typed(table, batch.name, Wanted(columns=[time], types=wanted.types))
        return periods(times, every, batch.name)

    if is_dask_table(data):
        _require_time(time, titles_of(data))
        table = DaskTable.of(data, batch.name, with_time, watched)
        return [Batch(name, Period(table, rows)) for name, rows in cut(table.times)]
    source = _source(batch, with_time, options)
    sample, keys = source.sample, source.keys
    if isinstance(sample, Frame) and not keys.columns:
        _require_time(time, sample.columns)
        found, sample = cut(sample), watched(sample)
    elif len(keys.columns) == 1:
        found = periods(keys, every, batch.name)
    else:
        raise InputError(f"time= (--time) needs a table, and {batch.name} is not one.")
    return [Batch(name, sample[rows]) for name, rows in found]


def _require_time(time: str, titles: Collection[str]) -> None:
    if time not in titles:
        raise InputError(f"The table has no column {time!r}. It has {listing(titles, 40)}.")


def read_batch(batch: Batch, wanted: Wanted, options: ReadOptions) -> Sample:
    """The wanted columns that the batch has, or its items. It may be empty."""
    try:
        sample = _source(batch, wanted, options).sample
    except EmptyInput:
        return objects(())
    is_file = isinstance(batch.data, Path)  # whose reader has chosen and typed the columns
    return (
        sample if is_file or not isinstance(sample, Frame) else _typed(sample, batch.name, wanted)
    )


def _source(batch: Batch, wanted: Wanted, options: ReadOptions) -> Source:
    name, data = batch.computed(wanted)
    if isinstance(data, Period):
        data = data.read(name, _TABLES)
    if isinstance(data, Path):
        [source] = read_sources([data], wanted, options)
        _limit(source.sample).check(name, source.sample, Wanted())
        return source
    if isinstance(data, Sized) and not isinstance(data, np.ndarray) and not len(data):
        raise EmptyInput(f"{name} has no rows.")
    return named_sources(as_columns({name: data}), wanted, _limit(data))[0][0]


def _limit(data: Data) -> SizeLimit:
    return _TABLES if hasattr(data, "columns") else _ITEMS


def _typed(table: Frame, name: str, wanted: Wanted) -> Frame:
    asked = table.columns if wanted.columns is None else wanted.columns
    kept = [
        title for title in asked if title in table.columns and title not in (wanted.ignore or ())
    ]
    named = () if wanted.may_lack else (*asked, *(wanted.ignore or ()))
    if absent := [title for title in named if title not in table.columns]:
        raise InputError(
            f"{name} has no column {listing(absent)}; it has {listing(table.columns)}."
        )
    if not kept:
        raise InputError(
            f"{name} has none of the columns to watch; it has {listing(table.columns)}. "
            "Check the batch, and columns= and ignore=."
        )
    return typed_alike({name: table.select(kept)}, types=wanted.types)[name]
