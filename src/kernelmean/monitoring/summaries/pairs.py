"""How strongly the columns of a batch go together.

Both figures come from ranks and frequencies within the batch. A change in one column alone, such as
a new unit, therefore does not change them.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame

Names = tuple[str, str]
Relation = tuple[float | None, float | None]  # Cramér's V, and Spearman's correlation

MOST_ROWS = 5_000  # of a batch; they give a correlation to within the allowance for bad rows
MOST_COLUMNS = 100
_MOST_PAIRS = 300
_CELLS = 4  # quartiles of numbers, or the three commonest levels and the rest
_FEWEST = 5  # rows in a cell; two rare values that meet by chance would look like a relation


def chosen_pairs(table: Frame) -> tuple[Names, ...]:
    """The most strongly related pairs of columns, and the strongest pair of every column."""
    pairs = list(combinations(table.columns, 2))
    if len(pairs) <= _MOST_PAIRS:
        return tuple(pairs)
    strengths = [max(v or 0, abs(rho or 0)) for v, rho in relations(table, pairs)]
    ranked = [pairs[i] for i in np.argsort(np.negative(strengths), kind="stable")]
    strongest = {name: pair for pair in reversed(ranked) for name in pair}
    return tuple(dict.fromkeys([*ranked[:_MOST_PAIRS], *strongest.values()]))


def relations(table: Frame, pairs: Sequence[Names]) -> tuple[Relation, ...]:
    """The relation within each pair. A figure is None if the batch cannot give it."""
    names = {name: j for j, name in enumerate(table.columns)}
    if len(names) < 2 or not pairs:
        return ((None, None),) * len(pairs)
    if len(table) > MOST_ROWS:  # evenly spaced rows could fall in step with a cycle in the table
        table = table[np.random.default_rng(0).choice(len(table), MOST_ROWS, replace=False)]
    cells, ranks = zip(*map(_cells_and_ranks, table.columns.values()), strict=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        strengths = _cramers_v(np.stack(cells, axis=1))
        correlations = np.where(np.isnan(strengths), np.nan, _correlations(np.stack(ranks, axis=1)))

    def figure(matrix: Array, a: str, b: str) -> float | None:
        value = matrix[names[a], names[b]] if a in names and b in names else np.nan
        return None if np.isnan(value) else round(float(value), 3)

    return tuple((figure(strengths, *pair), figure(correlations, *pair)) for pair in pairs)


def _cells_and_ranks(column: Column) -> tuple[Array, Array]:
    """Each row's cell or −1, and its midrank from 0 to 1, which is NaN unless it is a number."""
    known = ~column.missing
    cells, ranks = np.full(len(known), -1), np.full(len(known), np.nan)
    _, codes, counts = np.unique(column.values[known], return_inverse=True, return_counts=True)
    if column.kind == "category":
        places = np.argsort(np.argsort(-counts, kind="stable"))
        cells[known] = np.minimum(places, _CELLS - 1)[codes]
    else:
        ranks[known] = ((np.cumsum(counts) - counts / 2) / max(len(codes), 1))[codes]
        cells[known] = ranks[known] * _CELLS
    return np.where(np.bincount(cells + 1)[cells + 1] < _FEWEST, -1, cells), ranks


def _cramers_v(cells: Array) -> Array:
    """Cramér's V for all pairs of columns, less the bias that it has under independence."""
    rows, width = cells.shape
    flags = (cells[:, :, None] == np.arange(_CELLS)).reshape(rows, -1).astype(np.float32)
    tables = (flags.T @ flags).astype(float).reshape(width, _CELLS, width, _CELLS).swapaxes(1, 2)
    first, second = tables.sum(axis=3), tables.sum(axis=2)
    phi_squared = np.nansum(tables**2 / first[..., None] / second[..., None, :], axis=(2, 3)) - 1
    freedom = np.count_nonzero(first, axis=2) - 1, np.count_nonzero(second, axis=2) - 1
    phi_squared -= freedom[0] * freedom[1] / (first.sum(axis=2) - 1)
    most = np.minimum(*freedom)
    return np.where(most > 0, np.sqrt(np.clip(phi_squared / most, 0, 1)), np.nan)


def _correlations(ranks: Array) -> Array:
    """The correlation of each pair of columns, over the rows in which both are known."""
    known, values = 1.0 * ~np.isnan(ranks), np.nan_to_num(ranks - 0.5)
    counts, sums = known.T @ known, values.T @ known
    variances = (values**2).T @ known - sums**2 / counts
    covariances = values.T @ values - sums * sums.T / counts
    return np.clip(covariances / np.sqrt(variances * variances.T), -1, 1)
