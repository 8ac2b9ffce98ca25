"""What is compared in a column: its location, its spread, its levels and its missing cells.

The mean of any score can differ between the samples by at most 1.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kernelmean.comparison.segments.contrast import Rows, Score
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.data.table.frame import Column

_LEVELS = 20  # of a category, the commonest that are compared one by one


def scores_of(column: Column, labels: Array) -> dict[str, Score]:
    """The named scores of a column that has a cell for each row of the search."""
    missing, scores = column.missing, dict[str, Score]()
    codes = np.where(missing, -1, dense_ranks(column.values))
    distinct = np.count_nonzero(np.bincount(codes[~missing]))
    if column.kind == "category" and distinct > 1:
        scores.update(_level_scores(codes, labels))
    if column.kind != "category" and distinct > 1:
        scores["location"] = partial(_location, codes)
    if column.kind != "category" and distinct > 2:
        scores["spread"] = partial(_spread, codes)
    if distinct and missing.any():
        scores["missing"] = partial(_holds, codes, -1)
    return scores


def ranks_within(codes: Array, strata: Array) -> Array:
    """Each code's midrank in its stratum, scaled to lie between −1 and 1. A code of −1 gets NaN."""
    known, ranks = codes >= 0, np.full(len(codes), np.nan)
    if known.any():
        strata = strata[known]
        ties = dense_ranks(strata * (codes.max() + 1) + codes[known])
        tied, sizes = np.bincount(ties), np.bincount(strata)
        below = (np.cumsum(tied) - tied / 2)[ties] - (np.cumsum(sizes) - sizes)[strata]
        ranks[known] = 2 * below / sizes[strata] - 1
    return ranks


def _location(codes: Array, rows: Rows) -> Array:
    return ranks_within(codes[rows.positions], rows.strata)


def _spread(codes: Array, rows: Rows) -> Array:
    """The distance of a rank from the middle, as in Ansari and Bradley's test."""
    if not rows.paired:
        return np.abs(_location(codes, rows))
    # The two rows of a pair are equally far from its middle, so the middle of all the rows is used.
    distances = np.abs(ranks_within(codes[rows.positions], 0 * rows.strata))
    steps = np.nan_to_num(np.round(len(rows) * distances), nan=-1).astype(int)
    return ranks_within(steps, rows.strata)


def _level_scores(codes: Array, labels: Array) -> Iterator[tuple[str, Score]]:
    """An indicator for each of the commonest levels.

    Those that only one sample has count as one level, because a level that was renamed throughout
    would otherwise seem to have changed in the slices where it is common.
    """
    known = codes >= 0
    counts = np.bincount(2 * codes[known] + labels[known], None, 2 * codes.max() + 2).reshape(-1, 2)
    totals = counts.sum(axis=1)
    levels = np.argsort(-totals, kind="stable")[: min(_LEVELS, np.count_nonzero(totals))]
    if len(alone := levels[counts[levels].min(axis=1) == 0]) > 1:
        codes = np.where(np.isin(codes, alone), alone[0], codes)
        levels = levels[~np.isin(levels, alone[1:])]
    for level in levels[:1] if len(levels) == 2 else levels:  # one of two implies the other
        yield f"level {level}", partial(_holds, codes, level)


def _holds(codes: Array, code: int, rows: Rows) -> Array:
    """Whether a cell has this code. A missing cell has no level, so it gets NaN for a level."""
    own = codes[rows.positions]
    return np.where((own < 0) & (code >= 0), np.nan, own == code)
