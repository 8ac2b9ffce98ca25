"""The prototypes and criticisms of a file, with their places in it and their cells as text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.comparison.overview.records import Excerpt, Pool
from kernelmean.core.types import Array
from kernelmean.data.sample import array_of, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.samples import Samples
from kernelmean.io.contents import Contents
from kernelmean.io.items.collection import Collection
from kernelmean.io.tables.names import matching
from kernelmean.learning.compression.prototypes import Prototypes

if TYPE_CHECKING:
    import polars as pl

Cells = Sequence[str | None]


@dataclass(frozen=True)
class ChosenRow:
    """A prototype or a criticism.

    Attributes:
        role: "prototype" or "criticism".
        row: Its number among the rows or items of the file, counted from 1.
        place: Where it is in the file, such as "line 14" or "item 3".
        cells: Its value in each column, or None where that is empty.
        excerpt: A description or a thumbnail of an item that cannot be written as text.
    """

    role: str
    row: int
    place: str
    cells: Cells
    excerpt: Excerpt | None


@dataclass(frozen=True)
class ChosenRows:
    """The prototypes of a file, and then its criticisms.

    Attributes:
        name: The name of the file.
        columns: All the columns of a table. Items have "item", and "id" and "class" if known.
        used: The columns of a table that the choice rests on.
        rows: The chosen rows.
    """

    name: str
    columns: Sequence[str]
    used: Sequence[str]
    rows: Sequence[ChosenRow]

    @classmethod
    def of(
        cls, result: Prototypes, file: Contents, samples: Samples, asked: Sequence[str] | None
    ) -> ChosenRows:
        """Look the rows up in a file that was read `verbatim`, with these columns `asked` for."""
        positions = np.concatenate([result.positions, result.criticisms])
        excerpts: Sequence[Excerpt | None] = [None] * len(positions)
        if isinstance(file.values, Collection) and file.verbatim is None:
            columns, excerpts = _item_columns(file.values, positions, samples)
        else:
            columns = {n: _texts(own[positions]) for n, own in (file.verbatim or {}).items()}
        rows = [
            ChosenRow(
                role="prototype" if i < len(result.positions) else "criticism",
                row=position + 1,
                place=file.places.of(position) if file.places else f"item {position + 1:,}",
                cells=[cells[i] for cells in columns.values()],
                excerpt=excerpts[i],
            )
            for i, position in enumerate(positions.tolist())
        ]
        names = samples.values.columns if isinstance(samples.values, Frame) else asked or ()
        used = matching(columns, names)
        return cls(file.name, list(columns), [name for name in columns if name in used], rows)

    def with_role(self, role: str) -> list[ChosenRow]:
        return [row for row in self.rows if row.role == role]

    def as_table(self) -> tuple[list[str], list[list[object]]]:
        """The header and the rows of a CSV file. The file's own columns keep their names."""
        added = []
        for title in "role", "row", "place":
            while title in map(str.casefold, self.columns):
                title += "_"
            added.append(title)
        rows: list[list[object]] = [[r.role, r.row, r.place, *r.cells] for r in self.rows]
        return [*added, *self.columns], rows

    def to_dict(self) -> dict[str, object]:
        rows = [
            {"role": own.role, "row": own.row, "place": own.place}
            | {"cells": dict(zip(self.columns, own.cells, strict=True))}
            for own in self.rows
        ]
        return {"name": self.name, "rows": rows}


def _texts(cells: pl.Series) -> Cells:
    """The cells of a column as text. Polars cannot write durations, and Python can."""
    import polars as pl

    from kernelmean.data.table.cells import as_text

    if cells.dtype in (pl.String, pl.Duration):
        return [None if cell is None else str(cell) for cell in cells.to_list()]
    return as_text(cells).to_list()


def _item_columns(
    file: Collection, positions: Array, samples: Samples
) -> tuple[dict[str, Cells], Sequence[Excerpt | None]]:
    """The names, classes and contents of the items at these positions, and their excerpts."""
    known = {"id": file.ids, "class": file.classes}
    columns: dict[str, Cells] = {
        title: [own[i] for i in positions] for title, own in known.items() if own is not None
    }
    items, excerpts = [file.items[i] for i in positions], [None] * len(positions)
    if is_numeric(file.items) and file.items.ndim <= 2:
        matrix = file.items[positions].reshape(len(positions), -1)
        return {str(j): list(map(str, own)) for j, own in enumerate(matrix.T)}, excerpts
    if all(isinstance(item, str) for item in items):
        return columns | {"item": list(map(str, items))}, excerpts
    found = _excerpts(samples, np.searchsorted(samples.rows, positions))
    return columns | {"item": [own.quote if own else None for own in found]}, found


def _excerpts(samples: Samples, rows: Array) -> list[Excerpt | None]:
    """What the report of a comparison would show of these items."""
    from kernelmean.comparison.overview.domains import domain_overview  # loads every domain

    every, shares = np.arange(len(rows)), np.full(len(rows), 1 / len(rows))
    listed = {("a", i): i for i in range(len(rows))}
    pool = Pool(array_of(samples.values)[rows], every, (every, every), (shares, shares), (), listed)
    return list(map(domain_overview(pool, samples.kernel).excerpts.get, listed))
