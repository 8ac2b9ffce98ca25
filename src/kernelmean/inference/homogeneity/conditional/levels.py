"""Finds covariates that act value by value, which no smooth curve can adjust for.

Sites that are coded as integers do so, and dates with a weekend effect, and two categories that
interact. Rows with equal values then have alike residuals, and such values are made strata.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks, row_codes
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.design import Design
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.conditional.covariates import normal_scores
from kernelmean.inference.homogeneity.conditional.fit import Fit

_CLEAR = 3.5  # the z-score at which residuals are alike
_ROUNDS = 4
_OUTCOMES, _CROSSED = 20, 10  # the compared columns that are examined; the covariates in pairs
_FEW_VALUES = 50


def fit_of(samples: Samples, design: Design, frame: Frame | None, rng: np.random.Generator) -> Fit:
    """Fit two samples, with strata where the covariates need them. `frame` has the given rows."""
    fit = Fit.of(samples, design, frame, rng)
    if frame is not None and (groupings := list(_groupings(frame[samples.rows]))):
        measures = samples.measures.columns if samples.measures else {}
        outcomes = [_score(measures[name]) for name in sorted(measures)[:_OUTCOMES]]
        for _ in range(_ROUNDS):
            finer = _finer(fit, groupings, np.column_stack([fit.labels, *outcomes]))
            if finer is None:
                break
            fit = finer
    fit.require_comparable_rows()
    return fit.with_propensity_terms() if fit.covariates.terms.size else fit


def _groupings(frame: Frame) -> Iterator[Array]:
    """Codes for the values of each number that repeats, and for crossed discrete columns."""
    discrete = []
    for _, column in sorted(frame.columns.items()):
        codes = dense_ranks(column.values)
        if column.kind != "category" and 2 <= codes.max() < 0.9 * len(frame):
            yield codes
        if codes.max() < _FEW_VALUES:
            discrete.append(codes)
    for pair in combinations(islice(discrete, _CROSSED), 2):
        yield row_codes(pair, len(frame))
    if len(discrete) > 2:
        yield row_codes(discrete, len(frame))


def _score(column: Column) -> Array:
    if column.kind == "category":
        return 1.0 * (column.values + 1 == np.bincount(column.values + 1).argmax())
    return normal_scores(column.values)


def _finer(fit: Fit, groupings: list[Array], features: Array) -> Fit | None:
    """The fit with one more grouping as strata, if any is called for.

    A bias needs both the label, which is the first feature, and a column to follow the grouping,
    but the test may see only one of them. The label alone is not enough if the strata would lose
    most of the information, as when the samples were taken on alternate days.
    """
    residuals = fit.residuals(features)
    label = residuals[:, :1]
    slopes = fit.weights @ (label * residuals) / max(fit.weights @ label[:, 0] ** 2, 1e-300)
    residuals[:, 1:] -= label * slopes[1:]  # a real difference is no effect of the grouping
    scores = np.array([_likeness(fit, codes, residuals) for codes in groupings])
    for best in np.argsort(-scores.max(axis=1), kind="stable"):
        if scores[best].max() < _CLEAR:
            break
        strata = row_codes([fit.covariates.strata, groupings[best]], len(features))
        finer = replace(fit, covariates=replace(fit.covariates, strata=strata))
        if scores[best, 1:].max(initial=0) > _CLEAR or 2 * finer.information > fit.information:
            return finer
    return None


def _likeness(fit: Fit, codes: Array, residuals: Array) -> Array:
    """For each column, the z-score of the sum of the products of units that share a code."""
    sums, add = fit.sums_by_unit(codes, residuals)
    squares = add @ sums**2
    variance = 2 * (squares**2 - add @ sums**4).sum(axis=0)
    return ((add @ sums) ** 2 - squares).sum(axis=0) / np.sqrt(variance.clip(1e-300) + 1e-12)
