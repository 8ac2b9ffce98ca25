"""The test of each pair of samples, with and without an allowance for bad units.

It has the two members of the witness test (docs/robust-test.md), in a form that serves thousands
of pairs at once. All of its tails are exact or are upper bounds, so its p-values can be as small as
a correction for that many pairs needs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.design.design import Design
from kernelmean.design.units import Units
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.many import counts
from kernelmean.inference.homogeneity.many.counts import RankTests
from kernelmean.inference.homogeneity.many.learned import (
    Witness,
    kernel_witness,
    product_witness,
    witness_pvalues,
)
from kernelmean.inference.homogeneity.many.tails import mann_whitney_tail
from kernelmean.inference.homogeneity.witness import unsplit
from kernelmean.inference.homogeneity.witness.level import SMALLEST, Draw
from kernelmean.inference.homogeneity.witness.unsplit import Weights, centred_ranks

_LEARNED_SHARE, _LEARNED_SHARE_WITHOUT_COLUMNS = 0.15, 0.4
_PART_ROWS = 32_000  # in each part of the split, over all the samples
_RARE = 2e-12  # the chance that a part holds more bad units than are allowed for
_BATCH = 2**20  # numbers in the arrays for one batch of scores
_MOST_MULTIPLIED = 128  # columns among which a changed correlation is sought
_GROUPED_LEVELS = 20  # of a category, whose shares in each group are tested


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The p-values of the pairs, before any correction for their number.

    Attributes:
        pvalues: A row for each allowance, and a column for each pair.
        smallest: In the same layout, the p-value if one score were to separate the pair.
        columns: For each column that varies, its p-value in each pair under the first allowance.
        scores: The scores that are not single columns, with a column for each of some units.
        labels: The sample of each of those units.
        witnesses: The scores that were learned for each pair.
    """

    pvalues: Array
    smallest: Array
    columns: dict[str, Array]
    scores: Array
    labels: Array
    witnesses: list[Witness]

    @classmethod
    def of(
        cls,
        family: Family,
        design: Design,
        units: Units,
        tests: RankTests,
        rng: np.random.Generator,
    ) -> Contrasts:
        """Test the pairs. `units` are all the intact units, in an order that ignores the labels."""
        frame, sizes = family.samples.columns, np.bincount(units.populations)
        varying = {n: c for n, c in (frame.columns if frame else {}).items() if unsplit.varies(c)}
        of_columns = _column_pvalues(list(varying.values()), units, tests)
        tested = list(varying.values()) if family.adaptive else []
        each = Weights.of(len(tested), len(family.members))
        learned_share = _LEARNED_SHARE if tested else _LEARNED_SHARE_WITHOUT_COLUMNS

        most = _PART_ROWS // len(sizes)
        learning = np.minimum(sizes // 2, most)
        testing = np.minimum(sizes - learning, most)
        length = max(1, _PART_ROWS // int(testing.sum()))
        first, second, _ = design.holdout(family.samples, [learning, testing], rng)
        first, second = first.shortened(length), second.shortened(length)
        witnesses = [kernel_witness(family, first, second, rng)]
        numbers = [column.values for column in tested if column.kind != "category"]
        if (
            not each.products and 1 < len(numbers) <= _MOST_MULTIPLIED
        ):  # too many to test each product
            witnesses.append(product_witness(numbers, first, second, len(sizes), rng))
        in_part, chance = _among(testing, sizes, tests)
        found = [witness_pvalues(own, testing, in_part) for own in witnesses]
        learned = len(found) * np.min(found, axis=0) + chance

        drawn = design.holdout(family.samples, [learning + testing], rng)[0].shortened(length)
        scores, weights = _other_scores(family, numbers, drawn, each, rng)
        in_part, chance = _among(learning + testing, sizes, tests)
        of_scores = _score_pvalues(scores, drawn.populations, in_part)
        fixed = (
            np.min([own / w for own, w in zip(of_scores, weights, strict=True)], axis=0) + chance
        )
        if tested:
            fixed = np.minimum(fixed, of_columns.min(axis=0) / each.column)

        kept = np.maximum(sizes - tests.bad, 0)
        separated = mann_whitney_tail(np.array(0), kept[:, tests.first], kept[:, tests.second])
        return cls(
            np.minimum(fixed / (1 - learned_share), learned / learned_share).clip(SMALLEST, 1),
            2 * separated / (counts.LOCATION_SHARE * each.largest * (1 - learned_share)),
            dict(zip(varying, of_columns[:, 0].clip(SMALLEST, 1), strict=True)),
            scores,
            drawn.populations,
            witnesses,
        )


def _column_pvalues(columns: Sequence[Column], units: Units, tests: RankTests) -> Array:
    """The p-values for each column, allowance and pair."""
    pvalues = np.full((len(columns), len(tests.bad), len(tests.first)), np.inf)
    grouped, owners = len(units) < len(units.rows), list[tuple[int, float]]()

    def scores() -> Iterator[Array]:
        for j, column in enumerate(columns):
            if column.kind == "category" and not grouped:
                codes, samples = column.values[units.rows], tests.bad.shape[1]
                pvalues[j] = tests.of_levels(counts.level_counts(codes, units.populations, samples))
                continue
            for score, weight in _column_scores(column, units, grouped):
                owners.append((j, weight))
                yield score

    for position, own in enumerate(_score_pvalues(scores(), units.populations, tests)):
        j, weight = owners[position]
        pvalues[j] = np.minimum(pvalues[j], own / weight)
    return pvalues


def _column_scores(column: Column, units: Units, grouped: bool) -> Iterator[tuple[Array, float]]:
    """A column's scores for each unit, each with the share of the rows that it describes."""
    values = column.values[units.rows]
    if column.kind == "category":
        levels, rows = np.unique(values, return_counts=True)
        common = np.argsort(-rows, kind="stable")[: 1 if len(rows) == 2 else _GROUPED_LEVELS]
        for level in common:
            yield _means(1.0 * (values == levels[level]), units), rows[level] / rows[common].sum()
        return
    if (share := np.isnan(values).mean()) > 0:
        yield _means(1.0 * np.isnan(values), units), share
    if share < 1:  # ranks keep a wild row from moving its group's mean far
        yield _means(centred_ranks(values[None])[0], units) if grouped else values, 1 - share


def _other_scores(
    family: Family, numbers: list[Array], units: Units, each: Weights, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The scores that combine columns or come from a kernel, for each unit, and their weights."""
    found = [unsplit.kernel_scores(member, units.rows, each, rng) for member in family.members]
    if numbers:
        ranks = centred_ranks(np.array([values[units.rows] for values in numbers]))
        found += unsplit.joint_scores(ranks, each)
    scores, weights = map(np.concatenate, zip(*found, strict=True))
    return _means(scores[weights > 0].T, units).T, weights[weights > 0]


def _means(values: Array, units: Units) -> Array:
    """Each unit's mean of the values that are not NaN."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return units.reduce(np.where(present, values, 0)) / units.reduce(1.0 * present)


def _score_pvalues(scores: Iterable[Array], labels: Array, tests: RankTests) -> Iterator[Array]:
    """For each score, the p-value for each allowance and pair."""
    samples, scores = tests.bad.shape[1], iter(scores)
    cells = counts.cell_count(len(labels), samples)
    size = max(1, _BATCH // max(samples * cells, len(labels), 10 * len(tests.first)))
    while batch := list(islice(scores, size)):
        table = counts.number_counts(np.array(batch), labels, samples, cells)
        yield from tests.of_numbers(table[:, :, :-1]).swapaxes(0, 1)


def _among(drawn: Array, sizes: Array, tests: RankTests) -> tuple[RankTests, Array]:
    """The tests of units drawn at random, and each pair's chance of more bad ones than allowed."""
    bad, chances = np.minimum(tests.bad, drawn), np.zeros(tests.bad.shape)
    for allowance, label in np.argwhere((tests.bad > 1) & (drawn < sizes)):
        allowed = min(tests.bad[allowance, label], sizes[label])
        values, _, tails = Draw(sizes[label], drawn[label], allowed).law()
        beyond = np.append(tails[1:], 0)
        least = np.argmax(beyond <= _RARE)
        bad[allowance, label], chances[allowance, label] = values[least], beyond[least]
    return replace(tests, bad=bad), chances[:, tests.first] + chances[:, tests.second]
