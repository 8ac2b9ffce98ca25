"""Reads the formats that name and type their own columns: Parquet and JSON Lines."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.table.cells import RawTable, as_text
from kernelmean.data.table.frame import EXACT_INTEGERS
from kernelmean.io.options import FORMATS, ReadOptions
from kernelmean.io.tables.source import Source, check_size, text_blocks
from kernelmean.io.text import File, numbered_lines

_BLOCK = 2**22  # characters
_MOST_DEPTH = 16  # of records within records
_PANDAS_INDEX = "__index_level_0__"


def open_parquet(file: File) -> Source:
    with _explained(file.label):
        return _source(file.label, _scan(file.content))


def open_parquet_folder(folder: Path) -> Source:
    """Read the parts under a folder as one table. A subfolder year=2024 adds a column."""
    parts = {}
    with _explained(str(folder)):
        for path in sorted(folder.rglob("*")):
            steps = path.relative_to(folder).parts
            hidden = any(step.startswith((".", "_")) for step in steps)
            if FORMATS.get(path.suffix.lower()) == "parquet" and path.is_file() and not hidden:
                keys = dict(unquote(step).split("=", 1) for step in steps[:-1] if "=" in step)
                partitions = map(_partition, keys, keys.values())
                parts["/".join(steps)] = _scan(path.absolute()).with_columns(partitions)
        if not parts:
            raise InputError(f"{folder} is a folder with no Parquet files in it. Name a file.")
        source = _source(str(folder), pl.concat(parts.values(), how="diagonal_relaxed"))
        source.parts = {name: _height(part) for name, part in parts.items()}
        return source


def _scan(content: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(content, glob=False, hive_partitioning=False)


def _partition(name: str, value: str) -> pl.Expr:
    # Polars' own Hive reader turns zip=02134 into 2134, and also reads the folders above ours.
    if re.fullmatch("0|[1-9][0-9]{0,14}", value):
        return pl.lit(int(value), pl.Int64).alias(name)
    return pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value).alias(name)


@contextmanager
def _explained(label: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"Cannot read {label} as Parquet ({str(error).splitlines()[0][:200]}). "
            "Check that it is whole, or name its kind with --format."
        ) from None


def open_json_lines(file: File, options: ReadOptions) -> Source:
    """Read one object a line.

    Polars' own parser refuses the NaN that Python writes and lists of mixed types, and it
    crashes the process on deep nesting.
    """
    numbers: list[int] = []
    blocks, before = [], 0
    with file.text(options.encoding) as stream:
        for text in text_blocks(stream, file.label, _BLOCK):
            lines = {before + n: line for n, line in numbered_lines(text)}
            records = [_record(line, n, file.label) for n, line in lines.items()]
            names = dict.fromkeys(chain.from_iterable(records))
            numbers += lines
            before += text.count("\n")
            check_size(file.label, before, len(names))
            columns = {name: _series([record.get(name) for record in records]) for name in names}
            blocks.append((columns, pl.Series(dtype=pl.Float64).clear(len(records))))
    names = dict.fromkeys(name for columns, _ in blocks for name in columns)
    table = {name: _joined([own.get(name, absent) for own, absent in blocks]) for name in names}
    # A nested record that is null on some lines is not also a column of its own.
    parents = {name[:i] for name in names for i, c in enumerate(name) if c == "."}
    kept = {name: cells for name, cells in table.items() if name not in parents or cells.count()}
    return _source(file.label, pl.LazyFrame(kept), pl.Series(numbers))


def _joined(pieces: list[pl.Series]) -> pl.Series:
    """Concatenate the blocks of a column, in a type that holds them all."""
    if lists := [piece for piece in pieces if piece.dtype.is_nested()]:
        return lists[0].clear(sum(map(len, pieces)))
    has_text = any(piece.dtype == pl.String for piece in pieces)
    return pl.concat(map(as_text, pieces) if has_text else pieces)


def _record(line: str, number: int, label: str) -> dict[str, object]:
    try:
        if isinstance(record := json.loads(line), dict):
            return dict(_flattened(record, "", 0)) if line.count("{") > 1 else record
        problem = "it is not an object"
    except RecursionError:
        problem = f"it is nested over {_MOST_DEPTH} deep"
    except ValueError as error:
        problem = getattr(error, "msg", "a number is too long")
    raise InputError(
        f"{label}, line {number:,} is not a JSON record: {problem}. "
        'JSON Lines has one object, such as {"x": 1}, on each line.'
    )


def _flattened(record: dict[str, object], prefix: str, depth: int) -> Iterator[tuple[str, object]]:
    if depth > _MOST_DEPTH:
        raise RecursionError
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, value


def _series(values: list[object]) -> pl.Series:
    """JSON values as floats if that is exact, and otherwise as text. Lists are not kept."""
    types = set(map(type, values)) - {type(None)}
    if list in types:
        return pl.Series(dtype=pl.List(pl.Null)).clear(len(values))
    exact = (abs(value) < EXACT_INTEGERS for value in values if type(value) is int)
    if types <= {float} or (types <= {int, float} and all(exact)):
        return pl.Series(values, dtype=pl.Float64)
    texts = (v if v is None or isinstance(v, str) else json.dumps(v) for v in values)
    # Text may hold half of a surrogate pair, which Polars refuses.
    return pl.Series([text and text.encode(errors="backslashreplace").decode() for text in texts])


def _source(label: str, table: pl.LazyFrame, lines: pl.Series | None = None) -> Source:
    fields = [
        field
        for j, (name, dtype) in enumerate(table.collect_schema().items())
        for field in _leaves(name, pl.nth(j), dtype)
    ]
    rows = _height(table)
    if not fields or not rows:
        raise InputError(f"{label} has no rows. Check the export that made it.")
    check_size(label, rows, len(fields))

    def load(names: Mapping[int, str], as_text: set[str]) -> RawTable:
        with _explained(label):
            cells = table.select(fields[j][1].alias(str(j)) for j in names).collect()
        columns = dict(zip(names.values(), cells, strict=True))
        if nested := [n for n, c in columns.items() if c.dtype.is_nested() or c.dtype == pl.Binary]:
            warn(f"Left out {listing(nested)} of {label}: lists or raw bytes.")
        columns = {name: column for name, column in columns.items() if name not in nested}
        if lines is None:
            return RawTable(label, columns, range(1, rows + 1), "row", "typed")
        return RawTable(label, columns, lines, "line", "typed")

    return Source(label, ["Unnamed: 0" if n == _PANDAS_INDEX else n for n, _ in fields], load)


def _height(table: pl.LazyFrame) -> int:
    return int(table.select(pl.len()).collect().item())


def _leaves(name: str, cells: pl.Expr, dtype: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for i, inner in enumerate(dtype.fields):
            yield from _leaves(f"{name}.{inner.name}", cells.struct[i], inner.dtype)
    else:
        yield name, cells
