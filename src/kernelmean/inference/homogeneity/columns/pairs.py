"""Which pairs of columns are related differently in two samples.

A relation is a correlation between normal scores of ranks, indicators of the commonest categories,
or indicators of missing values. A change in the columns themselves can show up here too.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.design import Design
from kernelmean.design.permutations import subset
from kernelmean.design.relabellings import BINS, Relabellings
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.columns.scores import ColumnScores
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import permutation_pvalue, z_scores

_MOST_SCORES = 512  # whose pairs `pair_pvalues` examines
_MOST_PAIRS = 10  # that it reports
_SCREENING_CELLS = 2**21  # rows times scores, for the pooled correlations
_BLOCK = 2**20  # numbers held at once


def pair_pvalues(
    columns: Mapping[str, ColumnScores], samples: Samples, design: Design, options: Options
) -> list[tuple[str, str, float]]:
    """The ten pairs of columns whose relation changed most, with max-T adjusted p-values."""
    bins = BINS if len(columns) <= 200 else BINS // 3  # each bin holds a sum for each pair
    relabellings = design.relabellings(samples, options.n_resamples, options.rng, bins)
    owners, sums = pair_sums(list(columns.values()), relabellings, _MOST_SCORES, options.rng)
    if not len(owners):
        return []
    largest, observed = np.zeros(len(relabellings)), []
    for scores in pair_scores(sums, relabellings):
        largest = np.maximum(largest, scores.max(axis=1))
        observed.append(scores[0].copy())
    strengths, names = np.concatenate(observed), list(columns)
    pvalues: dict[tuple[int, int], float] = {}
    for position in np.argsort(-strengths, kind="stable"):
        pvalues.setdefault(
            tuple(owners[position]), permutation_pvalue(largest, strengths[position])
        )
        if len(pvalues) == _MOST_PAIRS:
            break
    return [(names[i], names[j], pvalue) for (i, j), pvalue in pvalues.items()]


def pair_sums(
    columns: Sequence[ColumnScores], relabellings: Relabellings, most: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """For each pair of scores a and b, their two columns and each bin's sum of ab − ρ(a² + b²)/2.

    That is the influence of a row on the correlation, where ρ is the pooled correlation. Unlike
    ab alone, it also shows small changes in a correlation near 1. At most `most` scores are used.
    """
    if len(columns) < 2:
        return np.empty((0, 2), dtype=int), np.empty((relabellings.bins.count, 0))
    owners = np.repeat(np.arange(len(columns)), [c.pairing.shape[1] for c in columns])
    scores = [(column.cells, table) for column in columns for table in column.pairing.T]
    rows = subset(relabellings.movable_rows(), max(1000, _SCREENING_CELLS // len(owners)), rng)
    sample = np.array([table[cells[rows]] for cells, table in scores])
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-9)
    kept = _most_dependent(sample, owners, most)
    owners, correlations = owners[kept], sample[kept] @ sample[kept].T
    i, j = np.nonzero(owners[:, None] < owners)
    halves = correlations[i, j] / 2
    sums = np.zeros((relabellings.bins.count, len(i)), dtype=np.float32)
    for own, gram in enumerate(_bin_grams([scores[k] for k in kept], relabellings)):
        squares = gram.diagonal()
        sums[own] = np.round(gram[i, j] - halves * (squares[i] + squares[j]), 7)
    return np.column_stack([owners[i], owners[j]]), sums


def pair_scores(sums: Array, relabellings: Relabellings) -> Iterator[Array]:
    """The absolute z-scores of these sums on each relabelling, for a few pairs at a time."""
    step = max(1, _BLOCK // len(relabellings))
    for start in range(0, sums.shape[1], step):
        yield np.abs(z_scores(relabellings, sums[:, start : start + step]))


def _most_dependent(sample: Array, owners: Array, most: int) -> Array:
    """The scores that are most strongly correlated with a score of another column."""
    if len(owners) <= most:
        return np.arange(len(owners))
    strongest = np.empty(len(owners))
    for start in range(0, len(owners), 256):
        part = slice(start, start + 256)
        others = owners[part, None] != owners
        strongest[part] = (np.abs(sample[part] @ sample.T) * others).max(axis=1)
    return np.sort(np.argsort(-strongest.round(9), kind="stable")[:most])


def _bin_grams(scores: list[tuple[Array, Array]], relabellings: Relabellings) -> Iterator[Array]:
    """For each bin that moves, the sums of products of the scores, given as cells and tables."""
    bins = relabellings.bins
    order = np.argsort(bins.labels.astype(np.int16), kind="stable")
    ends = np.cumsum(np.bincount(bins.labels, minlength=bins.count))
    cells = np.array([own for own, _ in scores]).T.copy()
    values = np.concatenate([table for _, table in scores])
    starts = np.cumsum([0, *(len(table) for _, table in scores)])[:-1]
    for rows in np.split(order, ends)[: relabellings.moves.sum()]:
        gram = np.zeros((len(scores), len(scores)))
        for start in range(0, len(rows), 4096):
            part = rows[start : start + 4096]
            block = values[cells[part] + starts]
            gram += block.T @ (block if bins.weights is None else block * bins.weights[part, None])
        yield gram
