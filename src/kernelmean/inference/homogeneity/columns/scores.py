"""A column cut into a few dozen cells, and the scores on them that column tests compare.

Cells depend only on the order of the pooled column or on its frequencies, so scores ignore
labels, units of measurement, wild values and the names of categories.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from kernelmean.core.threads import run_tasks
from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals, category_cells, present
from kernelmean.data.equality import counts_of_sorted
from kernelmean.data.table.frame import Column, Frame

_QUANTILES = ndtr(np.linspace(-3.5, 3.5, 48))  # finer in the tails
_WAVES = 6
_TAILS = (0.02, 0.002, 0.0002)
_FEWEST_ROWS = 6  # in a tail, or of one value, for a test of its own
_OWN_CELLS, _SHARED_CELLS = 40, 8  # for the commonest categories, and for all the others
_PAIRED_LEVELS = 6


@dataclass(frozen=True, eq=False)
class ColumnScores:
    """The scores of one column, as matrices with a row for each cell. Each score has mean 0.

    Attributes:
        cells: The cell of each row.
        scores: What the tests compare. For numbers, the first is the normal score of the rank.
        weights: The share of the level for the test of each leading score, and last for the joint
            test. Half of the level goes to a number's location, or to a category's joint test.
        joint: The weight of each score in the joint test's sum of squares. That sum is χ², and its
            degrees of freedom are the total of these weights.
        pairing: Scores of variance 1 whose products with other columns' measure dependence.
        codes: Each row's level, or −1 for none, if there are so many that levels share cells.
        known_only: Whether the last cell holds missing values, which are not compared.
    """

    cells: Array
    scores: Array
    weights: Array
    joint: Array
    pairing: Array
    codes: Array | None = None
    known_only: bool = False


def score_columns(frame: Frame, rng: np.random.Generator) -> dict[str, ColumnScores]:
    """The cells of the columns that are not constant, in order of name."""
    names = sorted(frame.columns)
    categories = any(column.kind == "category" for column in frame.columns.values())
    lots = rng.random(len(frame) * categories)
    found: list[ColumnScores | None] = []

    def cut(name: str) -> ColumnScores | None:
        return _score(frame[name], lots)

    run_tasks(cut, names, found.append, description="Columns", threaded=len(frame) > 10_000)
    return {name: cells for name, cells in zip(names, found, strict=True) if cells}


def score_known(column: Column, rng: np.random.Generator) -> ColumnScores | None:
    """Scores that compare only the cells that are not missing. A missing cell scores 0."""
    known = ~column.missing
    if not known.any() or not (own := _score(column.take(known), rng.random(known.sum()))):
        return None
    cells = np.full(len(known), len(own.scores), dtype=np.uint8)
    cells[known] = own.cells
    scores, pairing = (np.pad(table, ((0, 1), (0, 0))) for table in (own.scores, own.pairing))
    codes = None if own.codes is None else column.values
    return replace(own, cells=cells, scores=scores, pairing=pairing, codes=codes, known_only=True)


def _score(column: Column, lots: Array) -> ColumnScores | None:
    return _score_categories(column, lots) if column.kind == "category" else _score_numbers(column)


def _score_numbers(column: Column) -> ColumnScores | None:
    values = np.ascontiguousarray(column.values)
    ordered = np.sort(values)
    mode = _common_value(present(ordered))
    intervals = Intervals.at_quantiles(ordered, _QUANTILES, mode)
    counts = intervals.counts(ordered)
    tops, counts = np.append(intervals.edges, np.nan)[counts > 0], counts[counts > 0]
    count = len(present(ordered))
    if len(tops) == 1:
        return None
    missing = np.isnan(tops)
    shares, known = counts / len(values), np.where(missing, 0, counts) / count
    ranks = np.where(missing, 0.5, np.cumsum(known) - known / 2)

    def among_known(scores: Array) -> Array:
        return np.where(missing, 0.0, scores - known @ scores)

    location = among_known(ndtri(ranks))
    squares = among_known(location**2)
    spread = squares - location * (known @ (squares * location)) / (known @ location**2 or 1.0)
    tails = [share for share in _TAILS if share * count >= _FEWEST_ROWS]
    singles = [
        location,
        spread * (np.count_nonzero(known) > 2),
        missing - shares @ missing,
        among_known(np.isin(tops, mode)),
        *(among_known(side < share) for share in tails for side in (ranks, 1 - ranks)),
    ]
    singles = [scores for scores in singles if scores.any()]
    waves = [among_known(np.cos(np.pi * j * ranks)) for j in range(1, _WAVES + 1)]
    joint = _orthonormal(np.column_stack([location, spread, *waves, missing]), shares)
    return ColumnScores(
        Intervals(tops[:-1]).cells(values),
        np.column_stack([*singles, joint]),
        np.append(len(singles), np.ones(len(singles))),
        np.repeat([0.0, 1.0], [len(singles), joint.shape[1]]),
        _standardised(np.column_stack([location, missing]), shares),
    )


def _common_value(ordered: Array) -> Array:
    """The commonest of some sorted values, as an array that is empty if no value is common."""
    values, counts = counts_of_sorted(ordered)
    return values[counts == counts.max(initial=_FEWEST_ROWS)][:1]


def _score_categories(column: Column, lots: Array) -> ColumnScores | None:
    table = category_cells(column.values, len(column.levels), lots, _OWN_CELLS, _SHARED_CELLS)
    cells = table[column.values]
    shares = np.bincount(cells) / len(cells)
    if len(shares) == 1:
        return None
    indicators = np.eye(len(shares)) - shares
    pairing = indicators[:, : 1 if len(shares) == 2 else _PAIRED_LEVELS]
    weights = np.append(np.ones(len(shares)), len(shares))
    codes = column.values if len(shares) == _OWN_CELLS + _SHARED_CELLS else None
    pairing = _standardised(pairing, shares)
    return ColumnScores(cells, indicators, weights, 1 - shares, pairing, codes)


def _standardised(scores: Array, shares: Array) -> Array:
    """The scores that vary, with mean 0 and variance 1."""
    scores = scores - shares @ scores
    deviations = np.sqrt(shares @ scores**2)
    return scores[:, deviations > 1e-9] / deviations[deviations > 1e-9]


def _orthonormal(scores: Array, shares: Array) -> Array:
    """Uncorrelated scores that span the given ones, by Gram–Schmidt."""
    basis = np.ones((len(shares), 1))
    for score in scores.T:
        rest = score - basis @ (shares * score @ basis)
        if (variance := shares @ rest**2) > 1e-6 * (shares @ score**2) + 1e-18:
            basis = np.column_stack([basis, rest / np.sqrt(variance)])
    return basis[:, 1:]
