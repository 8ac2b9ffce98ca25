"""Runs the tests behind the findings, which share one significance level among them."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from kernelmean.comparison.explain.features import clause
from kernelmean.comparison.explain.pairs import ChangedPair
from kernelmean.comparison.findings.aspects import Aspect, aspects_of
from kernelmean.comparison.findings.repeats import (
    duplicates_findings,
    repeated_contents,
    shared_findings,
)
from kernelmean.comparison.findings.schema import schema_findings, size_findings
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import ColumnChange, FeatureChange, Finding, FindingKind
from kernelmean.comparison.verdict import Verdict
from kernelmean.inference.homogeneity.options import Options

# Each family of tests has a share of alpha. Those that cannot apply give theirs to the others.
_WEIGHTS = {"aspects": 10, "features": 4, "pairs": 4, "whole": 4, "duplicates": 1, "shared": 1}


def findings_of(
    study: Study,
    verdict: Verdict,
    columns: Sequence[ColumnChange],
    pairs: Sequence[ChangedPair],
    features: Sequence[FeatureChange],
    effect: float,
    options: Options,
) -> tuple[tuple[Finding, ...], int]:
    """The findings in order of kind and then of effect, and the number of shared rows."""
    bad_rows = study.bad_rows(options.contamination)
    aspects = list(aspects_of(study, bad_rows, {own.name: own for own in columns if own.changed}))
    width = 0 if study.cells is None else len(study.cells.columns)
    with_items = bool(study.item_kinds)
    applies = {"aspects": bool(aspects), "pairs": width > 1, "whole": width != 1 or with_items}
    applies["features"] = with_items
    weights = {family: weight * applies.get(family, True) for family, weight in _WEIGHTS.items()}

    def significant(family: str, findings: Iterable[Finding]) -> Iterator[Finding]:
        for finding in findings if weights[family] else ():
            assert finding.pvalue is not None
            pvalue = float(f"{finding.pvalue * sum(weights.values()) / weights[family]:.12g}")
            if pvalue <= options.alpha:
                yield replace(finding, pvalue=max(pvalue, sys.float_info.min))

    found = [*significant("aspects", _changed_aspects(aspects, verdict, options))]
    explained = [*significant("features", _changed_items(study, verdict, features, options))]
    keys = {(own.kind, own.columns) for own in explained}
    found = [own for own in found if (own.kind, own.columns) not in keys] + explained
    found += significant("pairs", _changed_pairs(pairs))
    named = {name for finding in found for name in finding.columns}
    if named <= study.left_out.keys():
        found += significant("whole", _whole(study, verdict, features, effect))
    duplicates = [*significant("duplicates", duplicates_findings(study, named, bad_rows))]
    found += {finding.columns: finding for finding in reversed(duplicates)}.values()
    contents = repeated_contents(study)
    if contents and not study.design.paired:  # the two rows of a pair may well be identical
        found += significant("shared", shared_findings(study, contents, named, sum(bad_rows)))
    found += size_findings(study.sources, study.conditions.sampling.sizes)
    if study.tables:
        found += schema_findings(study.tables)
    kinds = get_args(FindingKind)
    found.sort(key=lambda own: (kinds.index(own.kind), -(own.effect or 0), own.columns))
    return tuple(found), contents.shared_rows if contents else 0


def _changed_aspects(
    aspects: Sequence[Aspect], verdict: Verdict, options: Options
) -> Iterator[Finding]:
    """The findings of each aspect that changed. Aspects of one column can give the same one."""
    columns = [(aspect.column, aspect.name) for aspect in aspects]
    pvalues = np.max([view.known_cell_pvalues(columns, options) for view in verdict.views], axis=0)
    described = set()
    found: dict[tuple[str, tuple[str, ...]], Finding] = {}
    for position in np.argsort(pvalues, kind="stable"):
        findings, pvalue = aspects[position].findings, float(pvalues[position])
        if pvalue <= options.alpha and findings not in described:
            described.add(findings)
            for finding in findings():
                found.setdefault((finding.kind, finding.columns), replace(finding, pvalue=pvalue))
    yield from found.values()


def _changed_items(
    study: Study, verdict: Verdict, listed: Sequence[FeatureChange], options: Options
) -> Iterator[Finding]:
    """A finding for each column of text or of vectors that has a feature listed."""
    clearest = {own.column: own for own in reversed(listed) if own.column is not None}
    if not clearest:
        return
    features = study.family.features
    columns = [(features.column(own), None) for own in features.by_key.values()]
    pvalues = np.max([view.known_cell_pvalues(columns, options) for view in verdict.views], axis=0)
    for name, first in clearest.items():
        pvalue = float(pvalues[[own.owner == name for own in features.by_key.values()]].min())
        message = f"{name!r} changed, most clearly in {clause(first)}."
        yield Finding("values", (name,), message, first.effect, pvalue)


def _changed_pairs(pairs: Sequence[ChangedPair]) -> Iterator[Finding]:
    """One shuffled column changes many pairs, so a column is in at most one finding."""
    named: set[str] = set()
    for change, pvalue in sorted(pairs, key=lambda own: (own.robust_pvalue, -own.change.effect)):
        if named.isdisjoint(change.columns):
            named.update(change.columns)
            message = "The relation between {!r} and {!r} changed".format(*change.columns)
            message += f": {change.summary}." if change.correlation else "."
            yield Finding("values", change.columns, message, change.effect, pvalue)


def _whole(
    study: Study, verdict: Verdict, features: Sequence[FeatureChange], effect: float
) -> Iterator[Finding]:
    """The verdict as a finding, for a difference that no column or pair accounts for."""
    message = "The samples differ."
    if features:
        message = f"The samples differ, most clearly in {clause(features[0])}."
    elif study.cells is not None:
        message = "The rows differ as wholes, though no column or pair is a finding by itself."
    yield Finding("values", (), message, effect, verdict.decisive.pvalue)
