"""A table's columns as groups of rows that share a value."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError, listing
from kernelmean.data.missing import is_missing
from kernelmean.data.table.frame import Frame


def row_ids(table: Any) -> list[Any] | None:
    """A pandas object's index. It names the rows, as it does for `Distributions`."""
    return table.index.tolist() if hasattr(table, "iloc") else None


def table_columns(table: Any, names: Sequence[Any]) -> list[list[Any]]:
    """The cells of the named columns, with None for missing. Integers stay exact."""
    if not isinstance(table, Frame):
        import narwhals as nw

        if not nw.dependencies.is_into_dataframe(table):
            raise InputError(
                f"table must be a pandas, Polars or Arrow table; got a {type(table).__name__}."
            )
        table = nw.from_native(table, eager_only=True)
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(
            f"The table has no column {listing(absent)}; it has {listing(table.columns)}."
        )
    if isinstance(table, Frame):
        return [list(map(table[name].cell, range(len(table)))) for name in names]
    return [
        [None if null else cell for cell, null in zip(s.to_list(), s.is_null(), strict=True)]
        for s in map(table.get_column, names)
    ]


def group_rows(cells: Sequence[Any], separator: str | None) -> Any:
    """The incidence matrix of rows × values. Spaces around text are dropped."""
    edge_of: dict[Hashable, int] = {}
    edges: list[int] = []
    ends = [0]
    for row, cell in enumerate(cells):
        try:
            edges += {edge_of.setdefault(v, len(edge_of)) for v in _values(cell, separator)}
        except TypeError as error:
            raise InputError(f"Row {row} (counted from 0) holds an {error}.") from None
        ends.append(len(edges))
    entries = np.ones(len(edges)), np.array(edges, dtype=np.int64), ends
    return sparse.csr_array(entries, (len(cells), len(edge_of)))


def _values(cell: Any, separator: str | None) -> list[Any]:
    if isinstance(cell, str):
        parts = cell.split(separator) if separator else [cell]
        return [text for part in parts if (text := part.strip())]
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        return [value for part in cell for value in _values(part, separator)]
    return [] if is_missing(cell) else [cell]
