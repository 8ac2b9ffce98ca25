"""Finds a covariate along which a change reverses, so that the balanced samples would hide it.

Effects are then measured within ranges of that covariate, as they are within strata.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.verdict import Verdict
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.equality import row_codes
from kernelmean.data.table.frame import Column
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.conditional.columns import ConditionalColumns
from kernelmean.inference.homogeneity.conditional.fit import Fit

_BY_CHANCE = 0.01  # that a covariate is chosen although no change reverses
_COLUMNS, _LEVELS, _RANGES = 20, 12, 4


def split_where_opposed(study: Study, verdict: Verdict) -> Study:
    """The study to describe, which has the ranges of such a covariate as further strata."""
    covariates, tests = study.conditions.covariates, verdict.views[0].columns
    if (
        covariates is None
        or not isinstance(tests, ConditionalColumns)
        or not verdict.either_rejects
    ):
        return study
    if (features := tests.likeliest_changes(_COLUMNS)) is None:
        return study
    residuals = tests.fit.residuals(features)
    cuts = {name: _cut(column) for name, column in sorted(covariates.columns.items())}
    pvalues = {
        name: _reversal_pvalue(tests.fit, residuals, codes[study.tested.rows])
        for name, (codes, _) in cuts.items()
    }
    best = min(pvalues, key=pvalues.__getitem__)
    return _within(study, best, *cuts[best]) if pvalues[best] * len(cuts) < _BY_CHANCE else study


def _cut(column: Column) -> tuple[Array, list[str]]:
    """A code for each row and a name for each code: the commonest levels, or the quartiles."""
    if column.kind == "category":
        common = np.argsort(-np.bincount(column.values + 1), kind="stable")[:_LEVELS]
        codes = np.full(len(column.levels) + 1, len(common))
        codes[common] = np.arange(len(common))
        return codes[column.values + 1], [
            *(("missing", *column.levels)[i] for i in common),
            "other",
        ]
    known = np.sort(column.values[~column.missing])
    edges = np.unique(known[np.arange(1, _RANGES) * len(known) // _RANGES] if len(known) else known)
    edges = np.append(edges, known[-1:]) if len(np.unique(known)) > _LEVELS else np.unique(known)
    codes = np.searchsorted(edges, column.values)
    return codes, [*_range_names(column, codes, len(edges)), "missing"]


def _range_names(column: Column, codes: Array, count: int) -> Iterator[str]:
    text = phrases.date if column.kind == "date" else phrases.number
    for code in range(count):
        own = column.values[codes == code]
        yield " to ".join(dict.fromkeys(map(text, (own.min(), own.max())))) if len(own) else ""


def _reversal_pvalue(fit: Fit, residuals: Array, codes: Array) -> float:
    """A bound on the p-value of Gail and Simon's test, times the number of features."""
    products, add = fit.sums_by_unit(codes, fit.label_residuals[:, None] * residuals)
    z = add @ products / np.sqrt(add @ products**2).clip(1e-12)
    least = np.minimum((z.clip(min=0) ** 2).sum(axis=0), (z.clip(max=0) ** 2).sum(axis=0))
    return float(chdtrc(max(len(z) - 1, 1), least.max()) * z.shape[1])


def _within(study: Study, title: str, codes: Array, names: list[str]) -> Study:
    """Cross the strata with the codes. A group that spans several is described as that many."""
    conditions, before = study.conditions, study.design.strata
    strata, old = row_codes([before, codes], len(codes)), conditions.sampling.stratum_names
    firsts = np.unique(strata, return_index=True)[1]
    prefixes = [f"{name}, " for name in old] if study.design.stratified else [""]
    sampling = replace(
        conditions.sampling,
        stratum_names=[prefixes[before[row]] + names[codes[row]] for row in firsts],
    )
    titles = {**conditions.titles, "strata": (*conditions.titles.get("strata", ()), title)}

    def split(design: Design) -> Design:
        units = (
            design.units if design.unit == "row" else row_codes([design.units, codes], len(codes))
        )
        return replace(design, strata=strata, units=units)

    design = split(study.design)
    return replace(
        study,
        design=design,
        unmerged_design=split(study.unmerged_design) if study.has_merged_copies else design,
        conditions=replace(conditions, sampling=sampling, titles=titles),
    )
