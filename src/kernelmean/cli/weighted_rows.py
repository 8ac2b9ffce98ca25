"""Writes the output of `kernelmean reweight`: the rows of the source, each with its weight."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from kernelmean.core.errors import counted, warn
from kernelmean.core.types import Array
from kernelmean.data.table.cells import as_text
from kernelmean.io.contents import Contents
from kernelmean.io.items.collection import Collection
from kernelmean.io.writing import write_csv


def source_columns(file: Contents) -> Mapping[str, pl.Series]:
    """A table's columns as they are stored. Items are named by their number, id, class and text."""
    if file.verbatim is not None:
        # As Python objects, cells of these types would gain or lose digits.
        inexact = pl.Float32, pl.Datetime
        return {n: as_text(c) if c.dtype in inexact else c for n, c in file.verbatim.items()}
    assert isinstance(file.values, Collection)
    items = file.values.items
    texts = items if all(isinstance(item, str) for item in items) else None
    numbers = range(1, len(items) + 1)
    columns = {"row": numbers, "id": file.values.ids, "class": file.values.classes, "item": texts}
    return {title: pl.Series(list(own)) for title, own in columns.items() if own is not None}


def write_weighted(path: Path, columns: Mapping[str, pl.Series], name: str, weights: Array) -> None:
    """Write the columns and then the weights as CSV, and warn if any cell had to be changed."""
    table = pl.DataFrame({str(j): own for j, own in enumerate(columns.values())})
    rows = ((*row, weight) for row, weight in zip(table.iter_rows(), weights.tolist(), strict=True))
    formulas = write_csv(path, [*columns, name], rows)
    texts = (own.head(1000) for own in columns.values() if own.dtype == pl.String)
    if any(own.str.contains(r"^-?\d+,\d+$").any() for own in texts):
        warn(
            "Some numbers of the source hold a comma and were copied as written, but the weights "
            "have a decimal point. Read the output with that in mind."
        )
    if formulas:
        warn(
            f"Put an apostrophe before {counted(formulas, 'cell')} of the output that a "
            "spreadsheet would run as a formula."
        )
