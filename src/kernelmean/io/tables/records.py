"""Loads the columns of the formats that name and type their own: Parquet and JSON Lines."""

from collections.abc import Iterator, Mapping

import polars as pl

from kernelmean.core.errors import EmptyInput, listing, warn
from kernelmean.data.table.cells import RawTable
from kernelmean.io.tables.source import Source, check_size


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

    def load(names: Mapping[int, str], as_text: set[str]) -> RawTable:
        cells = table.select(fields[j][1].alias(str(j)) for j in names).collect()
        columns = dict(zip(names.values(), cells, strict=True))
        if unfit := [n for n, c in columns.items() if c.dtype.is_nested() or c.dtype == pl.Binary]:
            warn(
                f"Left out {listing(unfit)} of {label}: lists, raw bytes or another type that "
                "cannot be compared."
            )
        columns = {name: column for name, column in columns.items() if name not in unfit}
        return RawTable(label, columns, lines, unit, "typed")

    return Source(label, [name for name, _ in fields], load)


def _leaves(name: str, cells: pl.Expr, dtype: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for i, inner in enumerate(dtype.fields):
            yield from _leaves(f"{name}.{inner.name}", cells.struct[i], inner.dtype)
    else:
        yield name, cells
