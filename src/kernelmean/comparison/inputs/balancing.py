"""The weights that give two samples the same distribution of the covariates in `adjust`.

They start as the overlap weights of Li, Morgan and Zaslavsky (2018): each row counts in proportion
to its chance of being in the other sample. That stresses the rows that have counterparts, and keeps
the weights bounded. Those chances come from a model, so energy balancing then removes the imbalance
that its errors leave.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array
from kernelmean.data.ordered import effective_size
from kernelmean.data.scaling import LARGEST
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.design import Design
from kernelmean.design.sampling import standardised
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.simplex import nearest_mixture
from kernelmean.inference.homogeneity.conditional.fit import Fit
from kernelmean.inference.homogeneity.conditional.levels import fit_of
from kernelmean.learning.matching import TableEnergy, mutual_weights

_LEAST_CHANCE = 1e-6  # a row with less chance of being in the other sample gets no weight
# Flexible weights would undo unequal sampling weights by shrinking single heavy rows. So the ridge
# grows by this much for each unit of the sampling weights' squared coefficient of variation.
_RIDGE_FOR_VARIATION = 10
_WILD = 10  # robust standard deviations
_SEPARATED = (
    "The samples do not overlap in {}: taken together, these columns tell which sample each row is "
    "in. So there are no similar rows to compare. Adjust for fewer columns."
)


@dataclass(frozen=True, eq=False)
class Balancing:
    """The weighting of two samples. Each field has a row for each of their rows in use.

    Attributes:
        before, after: The sampling and the balancing weights, with a mean of 1 in each sample.
        counterparts: The number of similar rows in the other sample for each one in the row's own.
            If the other sample is smaller, it is counted as if it were as large.
        fit: The regression on the covariates.
    """

    covariates: Frame
    labels: Array
    before: Array
    after: Array
    counterparts: Array
    fit: Fit

    @classmethod
    def of(cls, samples: Samples, design: Design, covariates: Frame) -> Balancing:
        """Balance `covariates`, which has a row for each given row. No seed affects the weights."""
        used, labels = covariates[samples.rows], samples.labels
        _require_overlap(used, labels)
        fit = fit_of(samples, design, covariates, np.random.default_rng(0))
        before = samples.mean_weights() * np.take(samples.sizes, labels)
        after = balancing_weights(
            used, labels, fit.propensities, strata=fit.covariates.strata, weights=before
        )
        chances = fit.propensities.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        odds, totals = chances / (1 - chances), np.bincount(labels, fit.weights)
        counterparts = np.where(labels, 1 / odds, odds) * (totals.max() / totals)[1 - labels]
        return cls(used, labels, before, after, counterparts, fit)

    def unexplained(self, column: Column) -> Array:
        """A number's values less what the covariates explain, as in an analysis of covariance.

        The difference between the samples stays in them. Wild values do not bend the fit.
        """
        values, (centre, scale) = column.values, column.centre_and_scale
        with np.errstate(over="ignore"):
            tame = np.nan_to_num((values - centre) / scale).clip(-_WILD, _WILD)
        fit = self.fit.without(column.missing) if column.missing.any() else self.fit
        spare = 1 - fit.covariates.terms.shape[1] / max(np.count_nonzero(fit.weights), 1)
        if spare < 0.5 or fit.information < 1e-9:
            return values
        residuals, label = fit.residuals(tame[:, None])[:, 0], fit.label_residuals
        shift = fit.weights @ (label * residuals) / fit.information
        noise = (residuals - shift * label) / np.sqrt(spare)  # fitting shrank it
        with np.errstate(over="ignore"):
            return (values + scale * (noise + shift * self.labels - tame)).clip(-LARGEST, LARGEST)


def balancing_weights(
    covariates: Frame,
    labels: Array,
    propensities: Array,
    *,
    strata: Array | None = None,
    weights: Array | None = None,
) -> Array:
    """A weight for each pooled row, with a mean of 1 in each of the two samples.

    Args:
        covariates: The columns to balance.
        labels: Each row's sample, 0 or 1.
        propensities: Each row's estimated probability of being in the second sample.
        strata: Each row's stratum, numbered from 0. Each gets the same share of both samples.
        weights: The sampling weights.
    """
    strata = np.zeros(len(labels), dtype=int) if strata is None else strata
    weights = np.ones(len(labels)) if weights is None else weights
    chances = np.where(labels, 1 - propensities, propensities)
    overlap = chances * (chances > _LEAST_CHANCE) * weights
    cells = np.bincount(2 * strata + labels, overlap, 2 * strata.max() + 2).reshape(-1, 2)
    used = np.flatnonzero(overlap * (cells.min(axis=1) > 0)[strata])
    if not len(used) or propensities[labels == 0].max() < propensities[labels == 1].min():
        raise InputError(_SEPARATED.format(listing(covariates.columns, 5)))
    sizes = np.bincount(labels)
    variation = max(sizes[i] / effective_size(weights[labels == i]) - 1 for i in (0, 1))
    labels, strata = labels[used], strata[used]
    base = standardised(overlap[used], labels, strata) / np.bincount(labels)[labels]
    table = _with_strata(covariates[used], strata)
    kernel = TableEnergy(columns=list(table.columns)).choose(table)
    found = np.zeros(sizes.sum())
    ridge = _RIDGE_FOR_VARIATION * variation
    found[used] = mutual_weights(kernel, table, labels, base, strata, ridge) * sizes[labels]
    return found


def _require_overlap(covariates: Frame, labels: Array) -> None:
    """Refuse covariates that separate the samples, alone or in a linear combination."""
    for name, column in covariates.columns.items():
        if reason := _separation(column.take(labels == 0), column.take(labels == 1)):
            raise InputError(
                f"Cannot adjust for {name!r}, because {reason}. No rows are alike in it and in "
                "different samples, so its influence cannot be told from theirs. Leave it out of "
                "adjust (--adjust)."
            )
    numbers = {name: own for name, own in covariates.columns.items() if own.kind != "category"}
    if len(numbers) > 1 and _plane_separates(list(numbers.values()), labels):
        raise InputError(_SEPARATED.format(listing(numbers, 5)))


def _separation(a: Column, b: Column) -> str | None:
    """How a column separates the samples, if it does."""
    if a.missing.any() and b.missing.any():
        return None
    if a.missing.all() or b.missing.all():
        return "it is missing in all of one sample and in none of the other"
    first, second = a.values[~a.missing], b.values[~b.missing]
    if a.kind == "category":
        return None if np.isin(first, second).any() else "the samples share none of its categories"
    if first.max() < second.min() or second.max() < first.min():
        return "all its values in one sample are below all those in the other"
    return None


def _plane_separates(numbers: list[Column], labels: Array) -> bool:
    """Whether the points ±(x, 1), signed by sample, lie on one side of a plane through 0."""
    points = np.ones((len(labels), len(numbers) + 1))
    for j, column in enumerate(numbers):
        centre, scale = column.centre_and_scale
        with np.errstate(over="ignore"):
            points[:, j] = np.nan_to_num((column.values - centre) / scale).clip(-1e6, 1e6)
    points *= ((2 * labels - 1) / np.linalg.norm(points, axis=1))[:, None]
    return bool(np.all(points @ (nearest_mixture(points) @ points) > 0))


def _with_strata(covariates: Frame, strata: Array) -> Frame:
    """Add the strata as a category, so that the covariates are balanced within them as well."""
    columns = {f"covariate {name}": column for name, column in covariates.columns.items()}
    levels = tuple(map(str, range(strata.max() + 1)))
    return Frame({**columns, "strata": Column("category", strata, levels)})
