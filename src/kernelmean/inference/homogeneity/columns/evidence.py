"""Which columns differ between two samples, and which pairs of columns in their dependence."""

from collections.abc import Iterator, Sequence

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.design.design import Units
from kernelmean.design.relabellings import BINS, Splits
from kernelmean.embedding.samples import Pooled
from kernelmean.inference.homogeneity.columns.scores import Cells, cut_frame
from kernelmean.inference.homogeneity.sketch import draw
from kernelmean.inference.homogeneity.statistics import SCORE_ROUNDING, log_mean_exp

_MOST_SCORES = 512  # whose pairs `pair_pvalues` examines
_MOST_PAIRS = 100  # that it reports
_SCREENING_CELLS = 2**21  # rows times scores, for the pooled correlations
_BLOCK = 2**20  # numbers held at once


def column_pvalues(
    frame: Frame, pooled: Pooled, units: Units, *, n_resamples: int, rng: np.random.Generator
) -> dict[str, float]:
    """For each column, the p-value of no change, adjusted for the family by step-down max-T.

    The frame has the rows of `pooled`.
    """
    splits, cut = Splits.of(pooled, units, n_resamples, rng), cut_frame(frame, rng)
    pvalues = dict.fromkeys(frame.columns, 1.0)
    evidence = column_evidence(list(cut.values()), splits)[0].T
    largest, steps = np.full(len(splits.in_x), -np.inf), []
    for name, own in sorted(zip(cut, evidence, strict=True), key=lambda pair: pair[1][0]):
        largest = np.maximum(largest, own)
        steps.append((name, float(np.mean(largest >= own[0] - SCORE_ROUNDING))))
    floor = 0.0
    for name, pvalue in reversed(steps):
        pvalues[name] = floor = max(floor, pvalue)
    return pvalues


def pair_pvalues(
    frame: Frame, pooled: Pooled, units: Units, *, n_resamples: int, rng: np.random.Generator
) -> list[tuple[str, str, float]]:
    """Up to 100 pairs of columns, those whose dependence differs most first, with max-T p-values.

    Dependence is the correlation between normal scores of ranks, indicators of the commonest
    categories, and indicators of missing values. A change in the columns themselves can show too.
    """
    bins = BINS if len(frame.columns) <= 200 else BINS // 3
    splits, cut = Splits.of(pooled, units, n_resamples, rng, bins), cut_frame(frame, rng)
    owners, sums = pair_sums(list(cut.values()), splits, _MOST_SCORES, rng)
    if not len(owners):
        return []
    largest, observed = np.zeros(len(splits.in_x)), []
    for scores in pair_scores(sums, splits):
        largest = np.maximum(largest, scores.max(axis=1))
        observed.append(scores[0].copy())
    strengths, names = np.concatenate(observed), list(cut)
    pvalues: dict[tuple[int, int], float] = {}
    for position in np.argsort(-strengths, kind="stable"):
        pvalue = float(np.mean(largest >= strengths[position] - SCORE_ROUNDING))
        pvalues.setdefault(tuple(sorted(owners[position])), pvalue)
        if len(pvalues) == _MOST_PAIRS:
            break
    return [(names[i], names[j], pvalue) for (i, j), pvalue in pvalues.items()]


def column_evidence(columns: Sequence[Cells], splits: Splits) -> tuple[Array, Array]:
    """For each split and column: about −ln p against any change, and the first normal score."""
    bins = splits.bins
    evidence, shifts = np.empty((2, len(columns), len(splits.in_x)))
    step = max(1, _BLOCK // 32 // len(splits.in_x))
    for start in range(0, len(columns), step):
        batch, sums = columns[start : start + step], []
        for cells in batch:
            count = len(cells.scores)
            table = np.bincount(bins.labels * count + cells.codes, bins.weights, bins.count * count)
            sums.append(table.reshape(bins.count, count) @ cells.scores)
        ends = np.cumsum([own.shape[1] for own in sums])
        scores = np.split(splits.scores(np.hstack(sums)), ends[:-1], axis=1)
        for j, (cells, z) in enumerate(zip(batch, scores, strict=True), start):
            singles = surprise(z[:, : len(cells.weights) - 1])
            joint = _joint_surprise(z**2 @ cells.joint, cells.joint.sum())
            evidence[j] = log_mean_exp(np.column_stack([singles, joint]), cells.weights)
            shifts[j] = z[:, 0]
    return evidence.T, shifts.T


def surprise(z: Array) -> Array:
    """About −ln P(|Z| > |z|), for a standard normal Z."""
    return z * z / 2 + np.log1p(np.abs(z))


def _joint_surprise(squares: Array, degrees: float) -> Array:
    """About −ln P(χ² > squares), from the signed root of the deviance, corrected for its bias."""
    ratio = np.maximum(squares / degrees, 1e-9)
    deviance = np.maximum(degrees * (ratio - 1 - np.log(ratio)), 0)
    z = np.maximum(np.copysign(np.sqrt(deviance), ratio - 1) + np.sqrt(2 / degrees) / 3, 0)
    return z * z / 2 + np.log1p(2 * z)


def pair_sums(
    columns: Sequence[Cells], splits: Splits, most: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The two columns of each pair of scores a and b, and each bin's sum of ab − ρ(a² + b²)/2.

    That is the influence of a row on the correlation, ρ being the pooled one. Unlike ab, it
    also shows small changes in a correlation near 1.
    """
    if len(columns) < 2:
        return np.empty((0, 2), dtype=int), np.empty((splits.bins.count, 0))
    owners = np.repeat(np.arange(len(columns)), [c.pairing.shape[1] for c in columns])
    scores = [(cells.codes, table) for cells in columns for table in cells.pairing.T]
    rows = draw(splits.movable_rows(), max(1000, _SCREENING_CELLS // len(owners)), rng)
    sample = np.array([table[codes[rows]] for codes, table in scores])
    sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-9)
    kept = _most_dependent(sample, owners, most)
    owners, correlations = owners[kept], sample[kept] @ sample[kept].T
    i, j = np.nonzero(owners[:, None] < owners)
    halves = correlations[i, j] / 2
    sums = np.zeros((splits.bins.count, len(i)), dtype=np.float32)
    for label, gram in _bin_grams([scores[k] for k in kept], splits):
        squares = gram.diagonal()
        sums[label] = np.round(gram[i, j] - halves * (squares[i] + squares[j]), 7)
    return np.column_stack([owners[i], owners[j]]), sums


def pair_scores(sums: Array, splits: Splits) -> Iterator[Array]:
    """The size of the normal scores of these sums on each split, for a few pairs at a time."""
    step = max(1, _BLOCK // len(splits.in_x))
    for start in range(0, sums.shape[1], step):
        yield np.abs(splits.scores(sums[:, start : start + step]))


def _most_dependent(sample: Array, owners: Array, most: int) -> Array:
    """The scores whose pooled correlation with one of another column's is strongest."""
    if len(owners) <= most:
        return np.arange(len(owners))
    strongest = np.empty(len(owners))
    for start in range(0, len(owners), 256):
        part = slice(start, start + 256)
        others = owners[part, None] != owners
        strongest[part] = (np.abs(sample[part] @ sample.T) * others).max(axis=1)
    return np.sort(np.argsort(-strongest.round(9), kind="stable")[:most])


def _bin_grams(scores: list[tuple[Array, Array]], splits: Splits) -> Iterator[tuple[int, Array]]:
    """For each bin that moves, the sums of products of scores, each given as codes and a table."""
    bins = splits.bins
    order = np.argsort(bins.labels.astype(np.int16), kind="stable")
    ends = np.cumsum(np.bincount(bins.labels, minlength=bins.count))
    codes = np.array([own for own, _ in scores]).T.copy()
    values = np.concatenate([table for _, table in scores])
    starts = np.cumsum([0, *(len(table) for _, table in scores)])[:-1]
    for label, rows in enumerate(np.split(order, ends)[: bins.count - 2]):
        gram = np.zeros((len(scores), len(scores)))
        for start in range(0, len(rows), 4096):
            part = rows[start : start + 4096]
            block = values[codes[part] + starts]
            gram += block.T @ (block if bins.weights is None else block * bins.weights[part, None])
        yield label, gram
