"""Reads a Parquet file, or a folder of them."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from kernelmean.core.errors import InputError
from kernelmean.io.options import FORMATS
from kernelmean.io.tables.parquet_types import plain, requested
from kernelmean.io.tables.records import records_source
from kernelmean.io.tables.source import Source
from kernelmean.io.text import File

_NAMELESS_INDEX = re.compile(r"__(?:index_level_([0-9]+)|null_dask_index)__")
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
# Table formats that keep deleted rows in their folder, by the files that mark such a folder.
_LAKES = {"_delta_log": "Delta Lake", "metadata/*.metadata.json*": "Iceberg", ".hoodie*": "Hudi"}


def open_parquet(file: File) -> Source:
    with _reading(file.label):
        table = _scan(file.content)
        return _source(file.label, table, _height(table), _pandas_index(file.content))


def open_parquet_folder(folder: Path) -> Source:
    """Read the parts under a folder as one table. A subfolder year=2024 adds a column."""
    label = str(folder)
    with _reading(label):
        paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
        paths = [path for path in paths if _is_part(path)]
        _refuse_lake(folder, paths)
        if not paths:
            raise InputError(f"{folder} is a folder with no Parquet files in it. Name a file.")
        parts = {p: _scan(folder.absolute() / p).with_columns(_partitions(p)) for p in paths}
        heights = {path.as_posix(): _height(part) for path, part in parts.items()}
        table = pl.concat(parts.values(), how="diagonal_relaxed")
        index = _pandas_index(folder.absolute() / paths[0])
        return replace(_source(label, table, sum(heights.values()), index), parts=heights)


def _is_part(path: Path) -> bool:
    hidden = any(step.startswith((".", "_")) for step in path.parts)
    return FORMATS.get(path.suffix.lower()) == "parquet" and not hidden


def _refuse_lake(folder: Path, parts: list[Path]) -> None:
    """Refuse a folder that is, holds, or is a partition of a table with a log of changes."""
    folders = [folder.resolve()]
    while "=" in folders[-1].name or folders[-1].name == "data":
        folders.append(folders[-1].parent)
    folders += sorted({folder / above for part in parts for above in part.parents})
    for root in folders:
        for marker, lake in _LAKES.items():
            if any(root.glob(marker)):
                raise InputError(
                    f"Cannot read {folder} as a folder of Parquet files: {root} holds a table in "
                    f"the {lake} format, whose files also keep rows that were deleted or replaced. "
                    f"Export the current rows to Parquet or CSV with a program that reads {lake}, "
                    "such as Spark, or load them into a dataframe and pass that."
                )


def _partitions(part: Path) -> Iterator[pl.Expr]:
    # Polars' own Hive reader turns zip=02134 into 2134, and also reads the folders above ours.
    keys = dict(unquote(step).split("=", 1) for step in part.parent.parts if "=" in step)
    for name, value in keys.items():
        if re.fullmatch("0|[1-9][0-9]{0,14}", value):
            yield pl.lit(int(value), pl.Int64).alias(name)
        else:
            yield pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value).alias(name)


def _scan(content: Path | bytes) -> pl.LazyFrame:
    scan = partial(pl.scan_parquet, content, glob=False, hive_partitioning=False)
    schema = {name: requested(dtype) for name, dtype in scan().collect_schema().items()}
    columns = (plain(pl.nth(j), schema[name]).alias(name) for j, name in enumerate(schema))
    cast = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
    return scan(schema=schema, cast_options=cast).with_columns(columns)


def _height(table: pl.LazyFrame) -> int:
    return int(table.select(pl.len()).collect().item())


def _pandas_index(content: Path | bytes) -> list[object]:
    """The names of the columns in which pandas saved an index. A range is saved as a record."""
    try:
        return list(json.loads(pl.read_parquet_metadata(content)["pandas"])["index_columns"])
    except (KeyError, TypeError, ValueError):  # another program wrote the file
        return []


def _source(label: str, table: pl.LazyFrame, height: int, index: list[object]) -> Source:
    source = records_source(label, table, range(1, height + 1), "row")
    for j, title in enumerate(source.titles):
        if nameless := _NAMELESS_INDEX.fullmatch(title):
            source.titles[j] = f"Unnamed: {nameless[1] or 0}"  # as in a CSV file from pandas
        if nameless or title in index:
            source.index.add(j)
    return replace(source, load=_reading(label)(source.load))


@contextmanager
def _reading(label: str) -> Iterator[None]:
    """Explain Polars' errors, and keep it from panicking at a time zone such as +05:30."""
    unset = _ANY_ZONE not in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"Cannot read {label} as Parquet ({str(error).splitlines()[0][:200]}). "
            "Check that it is whole, or name its kind with --format."
        ) from None
    finally:
        if unset:
            os.environ.pop(_ANY_ZONE, None)
