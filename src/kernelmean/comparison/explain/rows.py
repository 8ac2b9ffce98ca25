"""Outlying and typical rows, named as their reader knows them."""

from collections.abc import Sequence

import numpy as np

from kernelmean.comparison.explain.outliers import Found, cell_of, distant_items, table_outliers
from kernelmean.comparison.inputs.source import Source
from kernelmean.comparison.result import Cell, Row
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.samples import Pooled
from kernelmean.robust.trimming import row_distances

_CELLS_TOLD = 4
_MOST_MEASURES = 200


def named_row(sources: Sequence[Source], found: Found) -> Row:
    """The row at a position in x-then-y."""
    position, score, cells = found
    side = int(position >= len(sources[0].sample))
    source, position = sources[side], position - side * len(sources[0].sample)
    name = None if source.ids is None else source.ids[position]
    return Row(sample="ab"[side], row=source.row(position), id=name, score=score, cells=cells)


def outlying_rows(
    pooled: Pooled, frames: Sequence[Frame] | None, rng: np.random.Generator
) -> list[Found]:
    """Each sample's outliers, farthest first, by position in x-then-y. Unusable rows lead."""
    distances = row_distances(pooled, rng) if frames is None else None
    found: list[Found] = []
    for side, rows in enumerate((slice(pooled.n), slice(pooled.n, None))):
        offset, used = side * pooled.sizes[0], pooled.rows[rows]
        frame = None if frames is None else frames[side]
        found += [
            (offset + i, np.inf, _unusable_cells(frame, i)) for i in pooled.absent()[side].tolist()
        ]
        if distances is not None:
            own = _far_items(distances[rows], pooled.kernel.coordinates(pooled.sample[rows]))
        elif frame is not None:
            own = table_outliers(frame if len(used) == len(frame) else frame[used - offset])
        found += [(int(used[i]), score, cells) for i, score, cells in own]
    return sorted(found, key=lambda row: -row[1])


def _far_items(distances: Array, measures: Array | None) -> list[Found]:
    """A bounded kernel caps distances, so any measures that it has of each item count too."""
    scores = {i: score for i, score, _ in distant_items(distances)}
    if measures is not None and 0 < measures.shape[1] <= _MOST_MEASURES:
        for i, score, _ in table_outliers(Frame.of_matrix(measures)):
            scores[i] = max(score, scores.get(i, 0.0))
    return [(i, score, ()) for i, score in scores.items()]


def _unusable_cells(frame: Frame | None, row: int) -> tuple[Cell, ...]:
    if frame is None:
        return ()
    values = {name: column.values[row] for name, column in frame.columns.items()}
    names = [name for name, value in values.items() if np.isinf(value)]
    names = names or [name for name, value in values.items() if np.isnan(value)]
    return tuple(Cell(name, str(values[name])) for name in names[:_CELLS_TOLD])


def with_cells(
    position: int, score: float, frames: Sequence[Frame] | None, names: Sequence[str]
) -> Found:
    """A row at a position in x-then-y, with its cells in the first few of these columns."""
    if frames is None:
        return position, score, ()
    side = int(position >= len(frames[0]))
    row = position - side * len(frames[0])
    return position, score, tuple(cell_of(frames[side], name, row) for name in names[:_CELLS_TOLD])
