"""The few cells of a column in the contingency tables that the test of equivalence uses."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals, category_cells
from kernelmean.data.table.frame import Column

# Finer tables hold more noise, and so need more rows. This does not depend on the number of rows,
# so that more rows always test the same hypothesis.
RANGES = 4


def table_cells(column: Column) -> Array:
    """Cut numbers at their quartiles. Keep the commonest categories, and merge the others."""
    values = column.values
    if column.kind == "category":
        lots = np.arange(len(values))  # the canonical order of the rows is a random one
        return category_cells(values, len(column.levels), lots, RANGES, 1)[values]
    return Intervals.at_quantiles(np.sort(values), np.arange(1, RANGES) / RANGES).cells(values)
