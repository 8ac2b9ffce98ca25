"""The distance between the samples in the contingency table of every pair of columns."""

from collections.abc import Iterable

import numpy as np

from kernelmean.comparison.intervals.cells import table_cells
from kernelmean.comparison.intervals.rows import WeightedRows
from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column


def farthest_pair(columns: Iterable[Column], rows: WeightedRows) -> tuple[float, int, int]:
    """The largest total variation distance of two or more pooled columns, and which two have it."""
    cells = np.array([table_cells(column.take(rows.rows)) for column in columns])
    width, best = int(cells.max()) + 1, (0.0, 0, 1)
    for i in range(len(cells) - 1):
        found = _distances(cells[i], cells[i + 1 :], width, rows.weights, rows.starts)
        if found.max() > best[0]:
            best = float(found.max()), i, i + 1 + int(found.argmax())
    return best


@jit
def _distances(first: Array, others: Array, width: int, weights: Array, starts: Array) -> Array:
    """The distance in the table of one column with each other column, summed over the strata."""
    found, table = np.zeros(len(others)), np.zeros((width, width))
    for j in range(len(others)):
        for stratum in range(len(starts) - 1):
            for row in range(starts[stratum], starts[stratum + 1]):
                table[first[row], others[j, row]] += weights[row]
            for cell in np.ndindex(width, width):
                found[j] += abs(table[cell]) / 2
                table[cell] = 0
    return found
