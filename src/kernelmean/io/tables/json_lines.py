"""Reads JSON Lines."""

import json
from collections.abc import Iterator
from itertools import chain

import polars as pl

from kernelmean.core.errors import InputError
from kernelmean.data.table.cells import as_text
from kernelmean.data.table.frame import EXACT_INTEGERS
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.records import records_source
from kernelmean.io.tables.source import Source, check_size, text_blocks
from kernelmean.io.text import File, numbered_lines

_BLOCK = 2**22  # characters
_MOST_DEPTH = 16  # of records within records
_VECTORS, _OTHER_LISTS = pl.List(pl.Float64), pl.List(pl.Null)  # the others are left out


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
    return records_source(file.label, pl.LazyFrame(kept), pl.Series(numbers), "line")


def _joined(pieces: list[pl.Series]) -> pl.Series:
    """Concatenate the blocks of a column, in a type that holds them all."""
    if any(piece.dtype.is_nested() for piece in pieces):
        pieces = [p if p.count() or p.dtype.is_nested() else p.cast(_VECTORS) for p in pieces]
        if all(piece.dtype == _VECTORS for piece in pieces):
            return pl.concat(pieces)
        return pl.Series(dtype=_OTHER_LISTS).clear(sum(map(len, pieces)))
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
    """JSON values as floats if that is exact, and otherwise as text. Lists must hold numbers."""
    types = set(map(type, values)) - {type(None)}
    if list in types:
        cells = [value for value in values if isinstance(value, list)]
        inner = set(map(type, chain.from_iterable(cells)))
        if len(types) > 1 or not inner <= {int, float, type(None)}:
            return pl.Series(dtype=_OTHER_LISTS).clear(len(values))
        return pl.Series(values, dtype=_VECTORS, strict=False)
    exact = (abs(value) < EXACT_INTEGERS for value in values if type(value) is int)
    if types <= {float} or (types <= {int, float} and all(exact)):
        return pl.Series(values, dtype=pl.Float64)
    texts = (v if v is None or isinstance(v, str) else json.dumps(v) for v in values)
    # Text may hold half of a surrogate pair, which Polars refuses.
    return pl.Series([text and text.encode(errors="backslashreplace").decode() for text in texts])
