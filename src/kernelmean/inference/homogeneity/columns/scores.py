"""A column cut into a few dozen cells, and the scores on them that column tests compare.

Cells depend only on the order of the pooled column or on its frequencies, so scores ignore
labels, units of measurement, wild values and the names of categories.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from kernelmean.core.types import Array
from kernelmean.data.binning import category_cells, quantile_cells
from kernelmean.data.blocks import SortedBlock, map_columns, searched, to_front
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
    """The scores of the columns that are not constant, in order of name."""
    categories = sorted(frame.columns.keys() - frame.numeric)
    lots = rng.random(len(frame) * bool(categories))
    scores = map_columns(partial(_score_numbers, frame), frame.numeric, len(frame))
    found = dict(zip(frame.numeric, scores, strict=True))
    found |= {name: _score_categories(frame[name], lots) for name in categories}
    return {name: own for name in sorted(found) if (own := found[name])}


def score_known(column: Column, rng: np.random.Generator) -> ColumnScores | None:
    """Scores that compare only the cells that are not missing. A missing cell scores 0."""
    known = ~column.missing
    if not known.any():
        return None
    present, lots = column.take(known), rng.random(known.sum())
    if column.kind == "category":
        own = _score_categories(present, lots)
    else:
        [own] = _score_numbers(Frame({"": present}), [""])
    if own is None:
        return None
    cells = np.full(len(known), len(own.scores), dtype=np.uint8)
    cells[known] = own.cells
    scores, pairing = (np.pad(table, ((0, 1), (0, 0))) for table in (own.scores, own.pairing))
    codes = None if own.codes is None else column.values
    return replace(own, cells=cells, scores=scores, pairing=pairing, codes=codes, known_only=True)


def _score_numbers(frame: Frame, names: Sequence[str]) -> Iterator[ColumnScores | None]:
    """Score a block of columns. Each array below has a row of cells for each column."""
    values = frame.block(names)
    ordered = SortedBlock.of(values)
    frame.scales(names, ordered)  # later steps need them, and would have to sort again
    modes = _common_values(ordered)
    tops, counts = quantile_cells(ordered, _QUANTILES, modes)
    tops = np.hstack([tops, np.full(modes.shape, np.nan)])  # the cell of the missing values
    counts = np.hstack([counts, ordered.size - ordered.known])
    used, tops, counts = to_front(counts > 0, tops, counts)
    shares, missing = counts / ordered.size, np.isnan(tops) & used
    known = np.where(missing, 0, counts) / np.maximum(ordered.known, 1)
    ranks = np.where(known > 0, np.cumsum(known, axis=1) - known / 2, 0.5)

    def mean(scores: Array, weights: Array = known) -> Array:
        return np.vecdot(scores, weights)[..., None]

    def among_known(scores: Array) -> Array:
        return (scores - mean(scores)) * (known > 0)

    location = among_known(ndtri(ranks))
    squares = among_known(location**2)
    spread = squares - location * mean(squares * location) / mean(location**2).clip(1e-300)
    singles = [
        location,
        spread * (np.count_nonzero(known, axis=1, keepdims=True) > 2),
        (missing - mean(missing, shares)) * used,
        among_known(tops == modes),
    ]
    for share in _TAILS:
        if (enough := share * ordered.known >= _FEWEST_ROWS).any():
            singles += [among_known(side < share) * enough for side in (ranks, 1 - ranks)]
    waves = among_known(np.cos(np.pi * np.arange(1, _WAVES + 1)[:, None, None] * ranks))
    joint = _orthonormal([location, spread, *waves, 1.0 * missing], shares)
    scores = np.stack([*singles, *joint], axis=1)
    pairing = _standardised(np.stack([location, missing], axis=1), shares[:, None])
    tested, paired = (np.count_nonzero(own, axis=2) > 0 for own in (scores, pairing))
    codes = searched(np.where(used, tops, np.nan), values, kind=np.uint8)
    sizes = [own.sum(axis=1).tolist() for own in (used, tested[:, : len(singles)], tested)]
    for j, (cells, alone, count) in enumerate(zip(*sizes, strict=True)):
        if cells == 1:
            yield None
            continue
        yield ColumnScores(
            codes[j],
            scores[j, tested[j], :cells].T,
            *_weights_of_number(alone, count - alone),
            pairing[j, paired[j], :cells].T,
        )


@cache
def _weights_of_number(singles: int, joint: int) -> tuple[Array, Array]:
    """The `weights` and `joint` of a number that has this many scores of each sort."""
    return np.append(singles, np.ones(singles)), np.repeat([0.0, 1.0], [singles, joint])


def _common_values(block: SortedBlock) -> Array:
    """The commonest value of each column, or NaN if no value is common."""
    found, reach = np.full((len(block.values), 1), np.nan), _FEWEST_ROWS - 1
    for j in np.flatnonzero((block.values[:, reach:] == block.values[:, :-reach]).any(axis=1)):
        values, counts = counts_of_sorted(block.values[j])
        found[j] = values[counts.argmax()]
    return found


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
    pairing = _standardised(pairing.T, shares).T
    return ColumnScores(cells, indicators, weights, 1 - shares, pairing, codes)


def _standardised(scores: Array, shares: Array) -> Array:
    """Give each row of scores a mean of 0 and a variance of 1, or make it 0 if it is constant."""
    scores = scores - np.vecdot(scores, shares)[..., None]
    deviations = np.sqrt(np.vecdot(scores**2, shares))[..., None]
    return scores * (deviations > 1e-9) / deviations.clip(1e-9)


def _orthonormal(scores: Sequence[Array], shares: Array) -> Array:
    """Uncorrelated scores that span the given ones, by Gram–Schmidt. A redundant one becomes 0."""
    basis = np.ones((len(scores) + 1, *shares.shape))
    for done, score in enumerate(scores, 1):
        overlaps = np.vecdot(basis[:done], shares * score)
        rest = score - np.einsum("sc,sck->ck", overlaps, basis[:done])
        variance = np.vecdot(shares, rest**2)
        is_new = variance > 1e-6 * np.vecdot(shares, score**2) + 1e-18
        basis[done] = rest * (is_new / np.sqrt(variance.clip(1e-18)))[:, None]
    return basis[1:]
