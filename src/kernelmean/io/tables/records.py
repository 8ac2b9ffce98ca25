"""Formats that name and type their own columns: Parquet and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from kernelmean.core.errors import InputError, listing
from kernelmean.io.options import FORMATS, ReadOptions
from kernelmean.io.tables.source import (
    EXACT,
    MOST_DEPTH,
    Cells,
    File,
    Source,
    as_text,
    check_size,
    text_blocks,
)

_BLOCK = 2**22  # characters
_PANDAS_INDEX = "__index_level_0__"


def open_parquet(file: File) -> Source:
    with _explained(file.label):
        return _parquet_source(_scan(file.whole()), file.label)


def open_parquet_folder(folder: Path) -> Source:
    """The parts under a folder as one table. A subfolder named year=2024 adds that column."""
    parts = []
    with _explained(str(folder)):
        for path in sorted(folder.rglob("*")):
            steps = path.relative_to(folder).parts
            hidden = any(step.startswith((".", "_")) for step in steps)
            if FORMATS.get(path.suffix.lower()) == "parquet" and path.is_file() and not hidden:
                keys = dict(unquote(step).split("=", 1) for step in steps[:-1] if "=" in step)
                parts.append(_scan(path.absolute()).with_columns(*map(_partition, keys.items())))
        if not parts:
            raise InputError(f"{folder} is a folder with no Parquet files in it. Name a file.")
        return _parquet_source(pl.concat(parts, how="diagonal_relaxed"), str(folder))


def _partition(pair: tuple[str, str]) -> pl.Expr:
    name, value = pair
    if re.fullmatch("0|[1-9][0-9]{0,14}", value):
        return pl.lit(int(value), pl.Int64).alias(name)
    return pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else value).alias(name)


def _scan(content: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(content, glob=False, hive_partitioning=False)


def _parquet_source(table: pl.LazyFrame, label: str) -> Source:
    fields = [
        field
        for j, (name, dtype) in enumerate(table.collect_schema().items())
        for field in _leaves(name, pl.nth(j), dtype)
    ]
    rows = table.select(pl.len()).collect().item()
    check_size(label, rows, len(fields))

    def fetch(positions: Sequence[int]) -> list[pl.Series]:
        with _explained(label):
            return (
                table.select(fields[j][1].alias(str(j)) for j in positions).collect().get_columns()
            )

    titles = ["Unnamed: 0" if name == _PANDAS_INDEX else name for name, _ in fields]
    return _source(label, titles, fetch, range(1, rows + 1), "row")


def _leaves(name: str, cells: pl.Expr, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for i, inner in enumerate(dtype.fields):
            yield from _leaves(f"{name}.{inner.name}", cells.struct[i], inner.dtype)
    else:
        yield name, cells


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
    """One object a line. A key that a line lacks is a missing value."""
    blocks: list[pl.DataFrame] = []
    numbers: list[pl.Series] = []
    position: dict[str, int] = {}
    before = 0
    with file.text(options.encoding) as stream:
        for text in text_blocks(stream, file.label, _BLOCK):
            lines = text.removeprefix("\ufeff").split("\n")[:-1]
            filled = {n: line for n, line in enumerate(lines, before + 1) if line.strip()}
            records = [_record(line, file.label, n) for n, line in filled.items()]
            names = list(
                {name: None for keys in {tuple(r): None for r in records} for name in keys}
            )
            position |= {
                n: j for j, n in enumerate((n for n in names if n not in position), len(position))
            }
            before += len(lines)
            check_size(file.label, before, len(position))
            columns = {str(position[n]): _series([r.get(n) for r in records]) for n in names}
            numbers.append(pl.Series("line", list(filled), pl.Int64))
            blocks.append(pl.DataFrame({"line": numbers[-1], **columns}))
    columns = {n: _joined(blocks, str(j)) for n, j in position.items()}
    parents = {name[:i] for name in columns for i, c in enumerate(name) if c == "."}
    kept = [n for n, c in columns.items() if n not in parents or c.null_count() < len(c)]
    where = pl.concat(numbers) if numbers else range(0)
    return _source(file.label, kept, lambda js: [columns[kept[j]] for j in js], where, "line")


def _record(line: str, label: str, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
        if type(record) is dict:
            return dict(_flat(record, "", 0)) if line.count("{") > 1 else record
        problem = "it is not an object"
    except RecursionError:
        problem = f"it is nested over {MOST_DEPTH} deep"
    except ValueError as error:
        problem = getattr(error, "msg", "a number is too long")
    raise InputError(
        f"{label}, line {number:,} is not a JSON record: {problem}. "
        'JSON Lines has one object, such as {"x": 1}, on each line.'
    )


def _flat(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > MOST_DEPTH:
        raise RecursionError
    for name, value in record.items():
        if type(value) is dict:
            yield from _flat(value, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, value


def _series(values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if not types or list in types:
        return pl.Series([None] * len(values), dtype=pl.List(pl.Null) if types else pl.Null)
    if types == {float} or (types <= {int, float} and all(abs(v or 0) <= EXACT for v in values)):
        return pl.Series(values, dtype=pl.Float64)
    text = [v if v is None or type(v) is str else json.dumps(v) for v in values]
    try:
        return pl.Series(text, dtype=pl.String)
    except UnicodeError:  # half of a surrogate pair
        return pl.Series([t and t.encode(errors="backslashreplace").decode() for t in text])


def _joined(blocks: Sequence[pl.DataFrame], name: str) -> pl.Series:
    pieces = [b.get_column(name, default=pl.Series([None]).clear(len(b))) for b in blocks]
    if lists := [piece for piece in pieces if piece.dtype.is_nested()]:
        return lists[0]
    if any(piece.dtype == pl.String for piece in pieces):
        return pl.concat(map(as_text, pieces))
    return pl.concat(piece.cast(pl.Float64) for piece in pieces)


def _source(
    label: str,
    titles: list[str],
    fetch: Callable[[Sequence[int]], list[pl.Series]],
    lines: pl.Series | range,
    unit: str,
) -> Source:
    if not titles or not len(lines):
        raise InputError(f"{label} has no rows. Check the export that made it.")

    def load(wanted: Mapping[int, bool]) -> Cells:
        cells, nested = Cells({}, lines), []
        for j, column in zip(wanted, fetch(list(wanted)), strict=True):
            if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
                nested.append(titles[j])
            else:
                cells.columns[j] = as_text(column) if wanted[j] else _plain(column)
        if nested:
            cells.notes.append(f"Left out {listing(nested)} of {label}: lists or raw bytes.")
        return cells

    return Source(label, titles, load, unit=unit, typed=True)


def _plain(column: pl.Series) -> pl.Series:
    """Floats, datetimes or text."""
    dtype = column.dtype
    if dtype in (pl.Date, pl.Datetime):
        return column
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype == pl.Float32:  # 0.1 must equal the 0.1 of a text file
        column = column.cast(pl.String)
    elif not dtype.is_numeric():
        return as_text(column)
    numbers = column.cast(pl.Float64).fill_nan(None)
    return as_text(column) if dtype.is_integer() and (numbers.abs() >= EXACT).any() else numbers
