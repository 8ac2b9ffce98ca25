"""Outlying and typical rows, named as the user knows them."""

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
from kernelmean.comparison.result import Cell, Row
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.samples import Samples
from kernelmean.robust.centre import centre_distances
from kernelmean.robust.trimming import recentred

_MOST_MEASURES = 200


def outlying_rows(study: Study, rng: np.random.Generator) -> dict[int, Row]:
    """The outliers of both samples by given row, farthest first. Unusable rows come first."""
    found = [
        Outlier(row, np.inf, _unusable_cells(study.cells, row))
        for row in study.usable.unusable.tolist()
    ]
    for sample in study.usable.each:
        own = _far_items(sample, rng) if sample.columns is None else table_outliers(sample.columns)
        found += [outlier._replace(row=int(sample.rows[outlier.row])) for outlier in own]
    found.sort(key=lambda outlier: -outlier.score)
    return {outlier.row: _named(study, *outlier) for outlier in found}


def typical_row(study: Study, row: int, score: float, columns: Sequence[str]) -> Row:
    """A given row, with its cells in the first few of these columns."""
    if study.cells is None:
        return _named(study, row, score, ())
    return _named(study, row, score, [cell_of(study.cells, c, row) for c in columns[:CELLS_SHOWN]])


def _named(study: Study, row: int, score: float, cells: Sequence[Cell]) -> Row:
    label, position = study.usable.locate(row)
    source = study.sources[label]
    name = None if source.ids is None else source.ids[position]
    return Row(sample="ab"[label], row=source.row(position), id=name, score=score, cells=(*cells,))


def _far_items(sample: Samples, rng: np.random.Generator) -> list[Outlier]:
    """Strings, graphs and other items that are far from their sample's centre in feature space.

    A bounded kernel caps those distances, so any numbers that it computes from an item count too.
    """
    distances = centre_distances(sample.kernel, recentred(sample).items, rng)
    scores = {outlier.row: outlier.score for outlier in distant_items(distances)}
    if sample.measures is not None and len(sample.measures.columns) <= _MOST_MEASURES:
        for row, score, _ in table_outliers(sample.measures):
            scores[row] = max(score, scores.get(row, 0.0))
    return [Outlier(row, score, ()) for row, score in scores.items()]


def _unusable_cells(frame: Frame | None, row: int) -> tuple[Cell, ...]:
    if frame is None:
        return ()
    values = {name: column.values[row] for name, column in frame.columns.items()}
    names = [name for name, value in values.items() if np.isinf(value)]
    names = names or [name for name, value in values.items() if np.isnan(value)]
    return tuple(Cell(name, str(values[name])) for name in names[:CELLS_SHOWN])
