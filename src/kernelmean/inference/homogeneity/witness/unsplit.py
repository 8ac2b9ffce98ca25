"""The witness test's unsplit member: rank tests on all the units, of scores that ignore the labels.

The scores are the single columns, the mean and the products of their ranks, and two summaries of
each kernel. Each has a weight, which is its share of the member's level.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.blocks import map_columns
from kernelmean.data.table.frame import Column
from kernelmean.design.design import Design
from kernelmean.design.units import Units
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.witness import many_ranks
from kernelmean.inference.homogeneity.witness.kernel_features import landmark_values
from kernelmean.inference.homogeneity.witness.many_ranks import Bonferroni, count_below
from kernelmean.inference.homogeneity.witness.split import unlike_lengths

# A matrix with a row for each score and a column for each row of data, and the scores' weights.
Scores = tuple[Array, Array]

_MOST_GROUPED = 20_000  # rows in all; longer groups are thinned
_MOST_MULTIPLIED = 10  # columns of which every two are multiplied
_RAREST_LEVEL = 0.04  # the share of the pooled rows below which a category is not tested


@dataclass(frozen=True)
class Weights:
    """The weight of each column, of the mean rank, of all products, and of a kernel's scores."""

    column: float
    mean_rank: float
    products: float
    component: float
    centrality: float

    @classmethod
    def of(cls, columns: int, kernels: int) -> Weights:
        """Weights that sum to 1. With one column, the mean rank and the component repeat it."""
        applies = [columns > 0, columns > 1, 1 < columns <= _MOST_MULTIPLIED, columns != 1, True]
        totals = np.multiply([20, 1, 1, 2, 1], applies)
        return cls(*totals / totals.sum() / [max(columns, 1), 1, 1, kernels, kernels])

    @property
    def largest(self) -> float:
        return max(self.column, self.component)


def varying_columns(family: Family) -> list[Column]:
    """The user's columns that vary. There are none if the user chose the kernel."""
    samples = family.samples
    if not family.adaptive or samples.columns is None or samples.measures is None:
        return []
    frame = samples.measures

    def varying(names: Sequence[str]) -> Iterator[Column]:
        return compress(map(frame.columns.__getitem__, names), _vary(frame.block(names)))

    return map_columns(varying, list(frame.columns), len(frame))


def varies(column: Column) -> bool:
    return bool(_vary(column.values[None])[0])


def _vary(block: Array) -> Array:
    """Whether each column has two values. Being missing counts as a value."""
    return np.asarray((block != block[:, :1]).any(axis=1) & ~np.isnan(block).all(axis=1))


def unsplit_test(
    family: Family, columns: list[Column], design: Design, rng: np.random.Generator
) -> Bonferroni:
    """The member's p-value as a function of the numbers of bad units. It may exceed 1.

    If the samples' groups differ in length, the difference must also show when every group is cut
    to the shortest. That choice reads the labels, but it can only raise the p-value.
    """
    units, _ = design.holdout(family.samples, [design.population_sizes(family.samples)], rng)
    versions = [units]
    if design.unit != "row":
        versions = [units.shortened(_MOST_GROUPED // len(units))]
        if unlike_lengths(units):
            versions.append(versions[0].shortened(units.lengths.min()))
    tests = [_test(family, columns, own, rng) for own in versions]
    return lambda kx, ky: max(test(kx, ky) for test in tests)


def _test(
    family: Family, columns: list[Column], units: Units, rng: np.random.Generator
) -> Bonferroni:
    each = Weights.of(len(columns), len(family.members))
    found = [
        *_number_scores([c for c in columns if c.kind != "category"], units, each),
        *(_level_scores(c.values[units.rows], each) for c in columns if c.kind == "category"),
        *(kernel_scores(member, units.rows, each, rng) for member in family.members),
    ]
    scores, weights = map(np.concatenate, zip(*found, strict=True))
    scores, weights = scores[weights > 0].T, weights[weights > 0]
    with np.errstate(invalid="ignore", over="ignore"):
        if units.paired:
            return many_ranks.paired(units.reduce(scores).T, weights)
        present = ~np.isnan(scores)
        means = units.reduce(np.where(present, scores, 0)) / units.reduce(present.astype(float))
    return many_ranks.unpaired(means.T, weights, units.populations == 0)


def _number_scores(columns: list[Column], units: Units, each: Weights) -> Iterator[Scores]:
    """Each column and whether it is missing, and then the scores that combine columns.

    A column's values and its gaps divide its weight as they divide the rows. Numbers are ranked
    first, so that a wild row cannot move its group's mean far. Pairs keep their values, because
    the two rows of a pair can differ by less than a rank.
    """
    if not columns:
        return
    values = np.array([column.values[units.rows] for column in columns])
    missing = np.isnan(values)
    ranks, shares = centred_ranks(values), missing.mean(axis=1)
    yield values if units.paired else ranks, each.column * (1 - shares)
    yield missing[shares > 0], each.column * shares[shares > 0]
    yield from joint_scores(ranks, each)


def centred_ranks(values: Array) -> Array:
    """In each row, the number of values below each value minus the number above it. NaN stays."""
    return np.where(np.isnan(values), np.nan, count_below(values) - count_below(-values))


def joint_scores(ranks: Array, each: Weights) -> Iterator[Scores]:
    """The mean of several columns' centred ranks, and the products of every two."""
    if len(ranks) > 1:
        yield np.nansum(ranks, axis=0, keepdims=True), np.array([each.mean_rank])
    if len(ranks) > 1 and each.products:  # these show a change of correlation
        a, b = np.triu_indices(len(ranks), 1)
        yield ranks[a] * ranks[b], np.full(len(a), each.products / len(a))


def _level_scores(codes: Array, each: Weights) -> Scores:
    """An indicator of each common level, weighted by its frequency. Missing counts as a level."""
    levels, counts = np.unique(codes, return_counts=True)
    common = counts >= max(3, _RAREST_LEVEL * len(codes))
    if len(levels) == 2:  # one indicator says everything
        common = np.array([True, False])
    return codes == levels[common, None], each.column * counts[common] / counts[common].sum()


def kernel_scores(samples: Samples, rows: Array, each: Weights, rng: np.random.Generator) -> Scores:
    """The first principal component of the rows' kernel values, and each row's mean value.

    The first shows a change of location, and the second a change of spread. Rows are scored in
    random order and the scores are rounded, so that rounding errors cannot follow the labels.
    """
    order = rng.permutation(len(rows))
    features, _ = landmark_values(samples, rows[order])
    values = features(rows[order])
    values = values - values.mean(axis=0)
    direction = np.linalg.eigh(values.T @ values)[1][:, -1]
    scores = np.empty((2, len(rows)))
    scores[:, order] = values @ direction, values.mean(axis=1)
    return scores.round(10), np.array([each.component, each.centrality])
