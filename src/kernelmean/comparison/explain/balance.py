"""How alike the covariates are before and after weighting, with warnings if that is not enough."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.records import Record
from kernelmean.core.errors import listing, warn
from kernelmean.core.phrases import percent
from kernelmean.core.types import Array
from kernelmean.data.ordered import effective_size
from kernelmean.data.scaling import LARGEST
from kernelmean.data.table.frame import Column, Frame

if TYPE_CHECKING:
    from kernelmean.comparison.inputs.balancing import Balancing

BALANCED = 0.1  # the usual limit for a standardised mean difference
_BY_CHANCE = 2.3  # the 0.999 quantile of Kuiper's distance, in units of √(1/n + 1/m)
_RARE = 0.05  # a row with fewer `counterparts` than this has almost none
# Such rows may make up this share of a sample without a warning. Overfitting finds some by chance,
# so the second number, over the root of the smaller sample's size, is added.
_MOST_UNMATCHED, _UNMATCHED_BY_CHANCE = 0.2, 1.5


@dataclass(frozen=True, kw_only=True)
class Balance(Record):
    """How much one covariate differs between the samples, before and after weighting.

    Attributes:
        name: The covariate's name.
        smd_before, smd_after: The absolute standardised mean difference. Both are in units of the
            standard deviation before weighting. For categories it is the largest over the levels,
            and being missing counts as a level of any column.
        effect_before, effect_after: The share of rows that would have to change for the
            covariate to match, from 0 to 1. It is measured like the effect of a column.
        balanced: Whether weighting left no imbalance to speak of, by either measure.
    """

    name: str
    smd_before: float
    smd_after: float
    effect_before: float
    effect_after: float
    balanced: bool


def covariate_balance(balancing: Balancing, names: Sequence[str]) -> tuple[Balance, ...]:
    """Each covariate's balance, the worst before weighting first. Warn if it falls short."""
    found = column_balance(
        balancing.covariates, balancing.labels, balancing.before, balancing.after
    )
    _warn_of_overlap(balancing, names)
    _warn_of_imbalance([own for own in found if not own.balanced])
    return found


def column_balance(
    covariates: Frame, labels: Array, before: Array, after: Array
) -> tuple[Balance, ...]:
    """The balance under two weightings of the pooled rows, with a mean of 1 in each sample."""
    sizes = np.bincount(labels)
    weightings = before / sizes[labels], after / sizes[labels]
    # With few rows even the best weights leave a distance, so only one beyond chance counts.
    limit = max(BALANCED, _BY_CHANCE * float(np.linalg.norm(weightings[1])))
    a, b = labels == 0, labels == 1
    sides = [(weights[a], weights[b]) for weights in weightings]
    found = []
    for name, column in covariates.columns.items():
        counts = [Counts.of_columns(column.take(a), column.take(b), own) for own in sides]
        smds = np.maximum(
            _level_smds(column, counts), _mean_smds(column, labels, weightings)
        ).tolist()
        record = Balance(
            name=name,
            smd_before=smds[0],
            smd_after=smds[1],
            effect_before=counts[0].effect(),
            effect_after=counts[1].effect(),
            balanced=smds[1] <= BALANCED and counts[1].raw_distance <= limit,
        )
        found.append(record)
    return tuple(sorted(found, key=lambda own: (-own.smd_before, own.name)))


def _warn_of_overlap(balancing: Balancing, names: Sequence[str]) -> None:
    labels, sizes = balancing.labels, np.bincount(balancing.labels)
    shares = np.bincount(labels, balancing.before * (balancing.counterparts < _RARE)) / sizes
    if shares.max() > _MOST_UNMATCHED + _UNMATCHED_BY_CHANCE / np.sqrt(sizes.min()):
        first, second = (
            f"{effective_size(balancing.after[labels == i]):,.0f} of {sizes[i]:,} rows"
            for i in (0, 1)
        )
        warn(
            f"The covariates overlap poorly: about {percent(shares[0])} of {names[0]} and "
            f"{percent(shares[1])} of {names[1]} have almost no counterpart in the other sample. "
            "The result describes only the rows where the samples overlap. The effective sample "
            f"sizes are {first} and {second}."
        )


def _warn_of_imbalance(left: Sequence[Balance]) -> None:
    if left:
        smd, effect = np.max([(own.smd_after, own.effect_after) for own in left], axis=0)
        warn(
            f"Weighting could not balance {listing((own.name for own in left), 5)}: the "
            f"standardised mean difference is still up to {smd:.2f}, and the effect up to "
            f"{effect:.2f}. The adjusted effects and differences may partly reflect that. Adjust "
            "for fewer columns, or compare only the rows where the samples overlap."
        )


def _level_smds(column: Column, counts: Sequence[Counts]) -> Array:
    """The standardised differences of the level that differs most. A number has only "missing"."""
    bins = slice(None) if column.kind == "category" else slice(-1, None)
    shares = np.array([np.array(own.shares)[:, bins] for own in counts])
    return _standardised(shares, (shares * (1 - shares))[0])


def _mean_smds(column: Column, labels: Array, weightings: Sequence[Array]) -> Array:
    """The standardised differences of the mean of the finite numbers, or 0 if there are none."""
    known = (np.abs(column.values) < LARGEST) & (column.kind != "category")
    totals = np.array([np.bincount(labels, weights * known) for weights in weightings])
    if not totals.all():
        return np.zeros(len(weightings))
    values, labels = column.values[known], labels[known]
    values = values / (np.abs(values).max() or 1.0)  # so that no square overflows
    values -= values[0]  # so that a constant's mean is exactly 0
    means = np.array([np.bincount(labels, own[known] * values) for own in weightings]) / totals
    squares = np.bincount(labels, weightings[0][known] * (values - means[0, labels]) ** 2)
    return _standardised(means[..., None], (squares / totals[0])[:, None])


def _standardised(means: Array, variances: Array) -> Array:
    """For each weighting, the largest |mean in b − mean in a| / √((variance in a + in b) / 2).

    `means` is indexed by weighting, sample and level, and `variances` by the last two.
    """
    gaps = np.abs(means[:, 1] - means[:, 0])
    spreads = np.sqrt(variances.mean(axis=0).clip(0))
    spreads = np.where(spreads > 0, spreads, gaps[0] / 2)  # two constants: their pooled deviation
    return (gaps / np.where(spreads > 0, spreads, np.inf)).max(axis=1)
