"""How alike the covariates are before and after weighting, with warnings if that is not enough."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.inputs.balancing import Balancing
from kernelmean.comparison.records import Record
from kernelmean.core.errors import listing, warn
from kernelmean.core.phrases import percent
from kernelmean.core.types import Array
from kernelmean.data.ordered import effective_size
from kernelmean.data.scaling import LARGEST
from kernelmean.data.table.frame import Column

BALANCED = 0.1  # the usual limit for a standardised mean difference
_BY_CHANCE = 2.3  # the 0.999 quantile of Kuiper's distance, in units of √(1/n + 1/m)
_RARE = 0.05  # a row with fewer `counterparts` than this has almost none
_MOST_UNMATCHED = 0.3  # the share of a sample that may be such rows without a warning


@dataclass(frozen=True, kw_only=True)
class Balance(Record):
    """How much one covariate differs between the samples, before and after weighting.

    Attributes:
        name: The covariate's name.
        smd_before, smd_after: The absolute standardised mean difference. Both are in units of the
            standard deviation before weighting. For categories it is the largest over the levels,
            and being missing counts as a level of any column.
        distance_before, distance_after: The share of rows that would have to change for the
            covariate to match, from 0 to 1. Unlike an effect, it is not corrected for noise.
        balanced: Whether weighting left no imbalance to speak of, by either measure.
    """

    name: str
    smd_before: float
    smd_after: float
    distance_before: float
    distance_after: float
    balanced: bool


def covariate_balance(balancing: Balancing, names: Sequence[str]) -> tuple[Balance, ...]:
    """Each covariate's balance, the worst before weighting first. Warn if it falls short."""
    labels, sizes = balancing.labels, np.bincount(balancing.labels)
    weightings = balancing.before / sizes[labels], balancing.after / sizes[labels]
    # With few rows even the best weights leave a distance, so only one beyond chance counts.
    limit = max(BALANCED, _BY_CHANCE * float(np.linalg.norm(weightings[1])))
    found = []
    for name, column in balancing.covariates.columns.items():
        counts = [_shares(column, labels, weights) for weights in weightings]
        smds = _largest_smds(column, counts)
        distances = [min(own.raw_distance, 1.0) for own in counts]
        record = Balance(
            name=name,
            smd_before=smds[0],
            smd_after=smds[1],
            distance_before=distances[0],
            distance_after=distances[1],
            balanced=smds[1] <= BALANCED and distances[1] <= limit,
        )
        found.append(record)
    found.sort(key=lambda own: (-own.smd_before, own.name))
    _warn_of_overlap(balancing, names)
    _warn_of_imbalance([own for own in found if not own.balanced])
    return tuple(found)


def _warn_of_overlap(balancing: Balancing, names: Sequence[str]) -> None:
    labels, sizes = balancing.labels, np.bincount(balancing.labels)
    shares = np.bincount(labels, balancing.before * (balancing.counterparts < _RARE)) / sizes
    if shares.max() > _MOST_UNMATCHED:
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
        smd, distance = np.max([(own.smd_after, own.distance_after) for own in left], axis=0)
        warn(
            f"Weighting could not balance {listing((own.name for own in left), 5)}: the "
            f"standardised mean difference is still up to {smd:.2f}, and the distance up to "
            f"{distance:.2f}. The adjusted effects and differences may partly reflect that. Adjust "
            "for fewer columns, or compare only the rows where the samples overlap."
        )


def _shares(column: Column, labels: Array, weights: Array) -> Counts:
    """Each sample's weight at each level or distinct number, and last at the missing value."""
    if column.kind == "category":
        values, size, cells = None, len(column.levels), column.values.astype(int)
    else:
        values, cells = np.unique(np.where(column.missing, 0, column.values), return_inverse=True)
        size = len(values)
    cells[column.missing] = size
    a, b = np.bincount(2 * cells + labels, weights, 2 * size + 2).reshape(-1, 2).T
    return Counts(a, b, values)


def _largest_smds(column: Column, counts: Sequence[Counts]) -> list[float]:
    """The largest standardised difference, of the levels or of the mean, under each weighting."""
    shares = np.array([own.shares for own in counts])  # weighting × sample × cell
    means = shares if column.kind == "category" else shares[..., -1:]
    smds = _standardised(means, (means * (1 - means))[0])
    if (values := counts[0].edges) is not None:
        finite = np.abs(values) < LARGEST
        values, shares = values[finite], shares[..., :-1][..., finite]
        if (totals := shares.sum(axis=-1, keepdims=True)).all():
            values = values / (np.abs(values).max() or 1.0)  # so that no square overflows
            values -= values[shares[0, 0].argmax()]  # so that a constant's mean is exactly 0
            means = (shares / totals) @ values[:, None]
            variances = (shares[0] / totals[0] * (values - means[0]) ** 2).sum(1, keepdims=True)
            smds = np.maximum(smds, _standardised(means, variances))
    return smds.tolist()


def _standardised(means: Array, variances: Array) -> Array:
    """For each weighting, the largest |mean in b − mean in a| / √((variance in a + in b) / 2)."""
    gaps = np.abs(means[:, 1] - means[:, 0])
    spreads = np.sqrt(variances.mean(axis=0).clip(0))
    spreads = np.where(spreads > 0, spreads, gaps[0] / 2)  # two constants: their pooled deviation
    return (gaps / np.where(spreads > 0, spreads, np.inf)).max(axis=1)
