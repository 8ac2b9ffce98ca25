"""Edges from the columns of a table: rows that share a value form an edge."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError, listing
from kernelmean.data.missing import is_missing
from kernelmean.propagation.graph.limits import require_size

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame


def table_columns(table: IntoDataFrame, names: Sequence[str]) -> list[list[Hashable]]:
    """The cells of the named columns. A `Frame` will not do: it rounds large ids and bars lists."""
    import narwhals as nw

    if not nw.dependencies.is_into_dataframe(table):
        raise InputError(
            f"table must be a pandas, Polars or Arrow table; got a {type(table).__name__}."
        )
    frame = nw.from_native(table, eager_only=True)
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(
            f"The table has no column {listing(absent)}; it has {listing(frame.columns)}."
        )
    require_size(nodes=len(frame))
    return [frame.get_column(name).to_list() for name in names]


def incidence_of(
    column: str, cells: Collection[object], separator: str | None
) -> tuple[sparse.csr_array, list[str]]:
    """The incidence matrix, with a row for each cell and an edge for each value, and its names."""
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
    names = [f"{column}: {v:.15g}" if isinstance(v, float) else f"{column}: {v}" for v in edge_of]
    return sparse.csr_array(entries, (len(cells), len(edge_of))), names


def _values(cell: object, separator: str | None) -> list[Hashable]:
    if isinstance(cell, str):
        parts = cell.split(separator) if separator else [cell]
        return [text for part in parts if (text := part.strip())]
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        return [value for part in cell for value in _values(part, separator)]
    return [] if is_missing(cell) else [cell]
