"""Loads the columns of the formats that name and type their own: Parquet and JSON Lines."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

from kernelmean.core.errors import EmptyInput, listing, warn
from kernelmean.data.table.cells import RawTable
from kernelmean.io.tables.source import Source, check_size


class _Field(NamedTuple):
    name: str
    cells: pl.Expr
    dtype: object


def records_source(label: str, table: pl.LazyFrame, lines: pl.Series | range, unit: str) -> Source:
    """Offer a table's columns, with a nested record as columns such as address.city."""
    fields = [
        field
        for j, (name, dtype) in enumerate(table.collect_schema().items())
        for field in _leaves(name, pl.nth(j), dtype)
    ]
    if not fields or not len(lines):
        raise EmptyInput(f"{label} has no rows. Check the export that made it.")
    check_size(label, len(lines), len(fields))
    lists = {j for j, field in enumerate(fields) if is_list_of_numbers(field.dtype)}

    def load(names: Mapping[int, str], as_text: set[str]) -> RawTable:
        chosen = (
            _written(fields[j].cells) if j in lists and name in as_text else fields[j].cells
            for j, name in names.items()
        )
        cells = table.select(own.alias(str(j)) for j, own in enumerate(chosen)).collect()
        columns = dict(zip(names.values(), cells, strict=True))
        if unfit := [n for n, c in columns.items() if c.dtype.is_nested() or c.dtype == pl.Binary]:
            warn(
                f"Left out {listing(unfit)} of {label}: lists, raw bytes or another type that "
                "cannot be compared. For lists of numbers, give the type 'vector' in --types."
            )
        columns = {name: column for name, column in columns.items() if name not in unfit}
        return RawTable(label, columns, lines, unit, "typed")

    return Source(label, [field.name for field in fields], load, lists=lists)


def is_list_of_numbers(dtype: object) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def _written(lists: pl.Expr) -> pl.Expr:
    numbers = lists.cast(pl.List(pl.String)).list.eval(pl.element().fill_null("nan"))
    return "[" + numbers.list.join(", ") + "]"


def _leaves(name: str, cells: pl.Expr, dtype: object) -> Iterator[_Field]:
    if isinstance(dtype, pl.Struct):
        for i, inner in enumerate(dtype.fields):
            yield from _leaves(f"{name}.{inner.name}", cells.struct[i], inner.dtype)
    else:
        yield _Field(name, cells, dtype)
