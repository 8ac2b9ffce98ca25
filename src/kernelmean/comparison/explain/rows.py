"""Finds the outliers and the typical rows, and gives each its row number and id in the input."""

from collections.abc import Sequence

import numpy as np

from kernelmean.comparison.explain.outliers import (
    CELLS_SHOWN,
    Outlier,
    cell_of,
    distant_items,
    table_outliers,
)
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import Cell, Row
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.samples import Samples
from kernelmean.robust.centre import centre_distances

_MOST_MEASURES = 200  # numbers computed from an item; with more, only distances find outliers


def outlying_rows(study: Study, rng: np.random.Generator) -> tuple[dict[int, Row], int]:
    """Each outlier's record by its pooled position, highest first, and the number of tail rows."""
    found = [
        Outlier(row, np.inf, _unusable_cells(study.cells, row))
        for row in study.usable.unusable.tolist()
    ]
    tail_rows = 0
    for sample in study.centred:
        table = sample.columns
        own, tail = _far_items(sample, rng) if table is None else table_outliers(table)
        tail_rows += len(tail)
        found += [outlier._replace(row=int(sample.rows[outlier.row])) for outlier in own]
    found.sort(key=lambda outlier: (-outlier.score, outlier.row))
    return {outlier.row: _named(study, *outlier) for outlier in found}, tail_rows


def typical_row(study: Study, row: int, score: float, columns: Sequence[str]) -> Row:
    """The record of a row, given its pooled position, with its cells in the first columns."""
    table, shown = study.cells, columns[:CELLS_SHOWN]
    return _named(study, row, score, [cell_of(table, name, row) for name in shown] if table else ())


def _named(study: Study, row: int, score: float, cells: Sequence[Cell]) -> Row:
    label, position = study.usable.locate(row)
    source = study.sources[label]
    name = None if source.ids is None else source.ids[position]
    number, place = source.row(position), source.place(position)
    return Row(sample="ab"[label], row=number, id=name, score=score, cells=(*cells,), place=place)


def _far_items(sample: Samples, rng: np.random.Generator) -> tuple[list[Outlier], set[int]]:
    """Strings, graphs and other items that are far from their sample's centre in feature space.

    A bounded kernel caps those distances. If the kernel computes numbers from each item, as it
    does for a time series, those numbers are therefore checked for outliers too.
    """
    distances = centre_distances(sample.kernel, sample.items, rng)
    scores = {outlier.row: outlier.score for outlier in distant_items(distances)}
    tail: set[int] = set()
    if sample.measures is not None and len(sample.measures.columns) <= _MOST_MEASURES:
        outliers, tail = table_outliers(sample.measures)
        for row, score, _ in outliers:
            scores[row] = max(score, scores.get(row, 0.0))
    return [Outlier(row, score, ()) for row, score in scores.items()], tail.difference(scores)


def _unusable_cells(frame: Frame | None, row: int) -> tuple[Cell, ...]:
    """The cells that make a row unusable: its infinities or, if it has none, its NaNs."""
    if frame is None:
        return ()
    values = {name: column.values[row] for name, column in frame.columns.items()}
    names = [name for name, value in values.items() if np.isinf(value)]
    names = names or [name for name, value in values.items() if np.isnan(value)]
    return tuple(Cell(name, str(values[name])) for name in names[:CELLS_SHOWN])
