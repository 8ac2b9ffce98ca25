"""Which pairs of columns are related differently in two samples.

A relation is a correlation between normal scores of ranks, indicators of the commonest categories,
or indicators of missing values. A change in the columns themselves can show up here too.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kernelmean.core.threads import map_tasks, run_tasks
from kernelmean.core.types import Array
from kernelmean.data.blocks import map_columns
from kernelmean.design.design import Design
from kernelmean.design.permutations import subset
from kernelmean.design.relabellings import BINS, Relabellings
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.columns.bad_rows import BadUnits, cell_counts, surviving_share
from kernelmean.inference.homogeneity.columns.scores import ColumnScores
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import permutation_pvalue, z_scores

_MOST_SCORES = 512  # whose pairs `PairTests` examines
_MOST_PAIRS = 300  # of columns, that it gives p-values for
_SCREENING_CELLS = 2**21  # rows times scores, for the pooled correlations
_THREADED_CELLS = 2**14  # numbers that a bin must involve for threads to pay
_TILE = 512  # scores
# Rounded at this length, two vectors have an exact product in single precision, in any order.
_WHOLE = 4000


class PairSums(NamedTuple):
    """Pairs of scores a and b. Each field but the last has a row for each pair."""

    columns: Array  # the positions of the two columns
    scores: Array  # the position of each score in its column's `pairing`
    correlations: Array  # ρ, over the pooled rows
    sums: Array  # of ab − ρ(a² + b²)/2, with a row for each bin and a column for each pair


class PairTests:
    """Tests of every pair of columns, with max-T adjusted p-values.

    Attributes:
        strongest: For the pairs of names whose relation changed most, in that order, the position
            of their most changed pair of scores.
    """

    def __init__(
        self,
        columns: Mapping[str, ColumnScores],
        samples: Samples,
        design: Design,
        options: Options,
    ) -> None:
        bins = BINS if len(columns) <= 200 else BINS // 3  # each bin holds a sum for each pair
        self.columns, names = columns, list(columns)
        self.relabellings = design.relabellings(samples, options.n_resamples, options.rng, bins)
        self.pairs = pair_sums(list(columns.values()), self.relabellings, _MOST_SCORES, options.rng)
        self.largest, self.observed = np.zeros(len(self.relabellings)), np.empty(0)

        def extremes(pairs: Sequence[int]) -> list[tuple[Array, Array]]:
            scores = pair_scores(self.pairs.sums[:, pairs[0] : pairs[-1] + 1], self.relabellings)
            return [(scores.max(axis=1), scores[0].copy())]

        count, rows = self.pairs.sums.shape[1], self.relabellings.bins.count
        if found := map_columns(extremes, range(count), rows, heavy=True):
            self.largest = np.max([largest for largest, _ in found], axis=0)
            self.observed = np.concatenate([observed for _, observed in found])
        self.strongest: dict[tuple[str, str], int] = {}
        for position in np.argsort(-self.observed, kind="stable").tolist():
            i, j = self.pairs.columns[position]
            self.strongest.setdefault((names[i], names[j]), position)
            if len(self.strongest) == _MOST_PAIRS:
                break

    def pvalue(self, names: tuple[str, str], bad: BadUnits = (0, 0)) -> float:
        """The p-value of one pair of columns, if this many units may be bad."""
        if (position := self.strongest.get(names)) is None:
            return 1.0
        observed = self.observed[position]
        if any(bad):
            first, second = (self.columns[name] for name in names)
            i, j = self.pairs.scores[position]
            a, b = first.pairing[:, i, None], second.pairing[:, j]
            table = a * b - self.pairs.correlations[position] * (a * a + b * b) / 2
            cells = first.cells.astype(int) * len(b) + second.cells
            counts = cell_counts(cells, table.size, self.relabellings)
            observed *= surviving_share(table.reshape(-1, 1), counts, bad)[0]
        return permutation_pvalue(self.largest, observed)


def pair_sums(
    columns: Sequence[ColumnScores], relabellings: Relabellings, most: int, rng: np.random.Generator
) -> PairSums:
    """For each pair of scores a and b of two columns, each bin's sum of ab − ρ(a² + b²)/2.

    That is the influence of a row on the correlation, where ρ is the pooled correlation. Unlike
    ab alone, it also shows small changes in a correlation near 1. At most `most` scores are used.
    """
    if len(columns) < 2:
        none = np.empty((0, 2), dtype=int)
        return PairSums(none, none, np.empty(0), np.empty((relabellings.bins.count, 0)))
    owners = np.repeat(np.arange(len(columns)), [c.pairing.shape[1] for c in columns])
    scores = [(column.cells, table) for column in columns for table in column.pairing.T]
    rows = subset(relabellings.movable_rows(), max(1000, _SCREENING_CELLS // len(owners)), rng)
    sample = np.array([table[cells[rows]] for cells, table in scores])
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-9)
    kept = most_dependent(sample, owners, most)
    places = (np.arange(len(owners)) - np.searchsorted(owners, owners))[kept]
    owners, correlations = owners[kept], sample[kept] @ sample[kept].T
    pairs = np.argwhere(owners[:, None] < owners)
    i, j = pairs.T
    halves = correlations[i, j] / 2
    sums, flat = np.zeros((relabellings.bins.count, len(i)), dtype=np.float32), i * len(kept) + j
    gram_of = _bin_grams([scores[k] for k in kept], relabellings)

    def fill(own: int) -> None:
        gram = gram_of(own)
        squares = gram.diagonal().copy()
        sums[own] = np.round(gram.take(flat) - halves * (squares[i] + squares[j]), 7)

    is_long = len(kept) * max(len(kept), len(relabellings.units) // len(sums)) > _THREADED_CELLS
    map_tasks(fill, range(len(relabellings.bin_strata)), description="Pairs", threaded=is_long)
    return PairSums(owners[pairs], places[pairs], correlations[i, j], sums)


def pair_scores(sums: Array, relabellings: Relabellings) -> Array:
    """The absolute z-scores of these sums on each relabelling."""
    scores = z_scores(relabellings, sums)
    return np.abs(scores, out=scores)


def most_dependent(sample: Array, owners: Array, most: int) -> Array:
    """The scores that are most strongly correlated with a score of another column.

    `sample` has a row of unit length for each score, and `owners` are their sorted columns.
    """
    if len(owners) <= most:
        return np.arange(len(owners))
    whole, strongest = np.rint(sample * _WHOLE).astype(np.float32), np.zeros(len(owners))

    def with_later_ones(start: int) -> Array:
        rows, found = slice(start, start + _TILE), np.zeros(len(owners), np.float32)
        for first in range(start, len(owners), _TILE):
            others = slice(first, first + _TILE)
            tile = whole[rows] @ whole[others].T
            np.abs(tile, out=tile)
            if owners[rows][-1] >= owners[first]:
                tile *= owners[rows, None] != owners[others]
            found[rows] = np.maximum(found[rows], tile.max(axis=1))
            found[others] = np.maximum(found[others], tile.max(axis=0))
        return found

    def collect(found: Array) -> None:
        np.maximum(strongest, found, out=strongest)

    run_tasks(with_later_ones, range(0, len(owners), _TILE), collect, description="Pairs")
    return np.sort(np.argsort(-strongest, kind="stable")[:most])


def _bin_grams(
    scores: list[tuple[Array, Array]], relabellings: Relabellings
) -> Callable[[int], Array]:
    """A function for one bin's sums of products of the scores, given as cells and tables."""
    bins = relabellings.bins
    order = np.argsort(bins.labels.astype(np.int16), kind="stable")
    ends = np.cumsum(np.bincount(bins.labels, minlength=bins.count))
    cells = np.array([own for own, _ in scores]).T.copy()
    values = np.concatenate([table for _, table in scores])
    starts = np.cumsum([0, *(len(table) for _, table in scores)])[:-1]
    each = np.split(order, ends)

    def gram_of(own: int) -> Array:
        rows, gram = each[own], np.zeros((len(scores), len(scores)))
        for start in range(0, len(rows), 4096):
            part = rows[start : start + 4096]
            block = values.take(cells.take(part, axis=0) + starts)
            gram += block.T @ (block if bins.weights is None else block * bins.weights[part, None])
        return gram

    return gram_of
