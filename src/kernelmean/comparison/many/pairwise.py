"""Tests a study with strata, covariates or weights by running `compare` on each contrast."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelmean.comparison.api import compare
from kernelmean.comparison.inputs.sources import Source
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.many.decisions import Decisions
from kernelmean.comparison.many.evidence import ColumnEvidence, Evidence, Pairs
from kernelmean.comparison.records import ColumnChange
from kernelmean.comparison.result import Comparison
from kernelmean.core.errors import InputError, KernelMeanWarning, collected_notes, counted, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.table.frame import Frame
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import holm
from kernelmean.kernels.base import Kernel

MOST_CONTRASTS = 120
Kernels = Kernel | Sequence[Kernel] | None


def evidence_pairwise(study: Study, pairs: Pairs, kernel: Kernels, options: Options) -> Evidence:
    """The overall p-value is the least of the contrasts', times their number."""
    if len(pairs) > MOST_CONTRASTS:
        raise InputError(
            f"With strata, adjust or weights, each contrast is tested on its own, and at most "
            f"{MOST_CONTRASTS} can be; there are {len(pairs):,}. Choose fewer samples (--levels)"
            + ("." if pairs.with_control else ", or compare each with one control (--control).")
        )
    results = {}
    for pair, rng in enumerate(options.rng.spawn(len(pairs))):
        if found := _noted(study, pairs, pair, kernel, replace(options, rng=rng)):
            results[pair] = found
    if not results:
        raise InputError("No two samples could be compared. The warnings above give the reasons.")
    (ordinary, robust, smallest), effects = np.ones((3, len(pairs))), np.zeros((3, len(pairs)))
    effects[2], is_robust = 1, any(options.contamination)
    changes: dict[str, dict[int, ColumnChange]] = {}
    for pair, own in results.items():
        ordinary[pair], robust[pair] = own.pvalue, own.robust_pvalue
        smallest[pair] = (own.robust_test if is_robust else own.ordinary_test).smallest_pvalue
        effects[:, pair] = own.effect, *own.effect_interval
        for column in own.columns:
            changes.setdefault(_title(study, column.name), {})[pair] = column
    overall = float(holm(ordinary).min())
    decisions = Decisions.of(
        overall, ordinary, robust if is_robust else None, smallest, options.alpha
    )
    raw = [min(1, len(pairs) * min(c.raw_pvalue for c in own.values())) for own in changes.values()]
    columns = [
        _column(name, own, pvalues, decisions)
        for (name, own), *pvalues in zip(changes.items(), holm(raw).tolist(), raw, strict=True)
    ]
    exact = all(own.exact_level for own in results.values())
    return Evidence(
        pairs, decisions, effects, columns, lambda name, i: changes[name][i].summary, exact
    )


def _title(study: Study, name: str) -> str:
    """The user's name for a column. Those of an array were renumbered if some were left out."""
    titles = study.usable.column_names
    return name if titles is None else titles[int(name)]


def _column(
    name: str, changes: dict[int, ColumnChange], pvalues: list[float], decisions: Decisions
) -> ColumnEvidence:
    changed, effects = np.zeros(len(decisions.robust), dtype=bool), np.zeros(len(decisions.robust))
    for pair, own in changes.items():
        changed[pair], effects[pair] = own.changed and decisions.either_rejects[pair], own.effect
    largest = max(changes, key=lambda pair: (changed[pair], changes[pair].changed, effects[pair]))
    top, (pvalue, raw) = changes[largest], pvalues
    return ColumnEvidence(
        name, top.kind, pvalue, raw, changed, effects, largest, top.effect, top.effect_interval
    )


def _noted(
    study: Study, pairs: Pairs, pair: int, kernel: Kernels, options: Options
) -> Comparison | None:
    """Run one contrast, and put its names before its warnings. If it cannot run, warn of why."""
    labels, result = (pairs.first[pair], pairs.second[pair]), None
    with collected_notes() as notes:
        known = len(notes)
        with warnings.catch_warnings(action="ignore", category=KernelMeanWarning):
            try:
                result = _compared(study, labels, kernel, options)
            except InputError as error:
                warn(f"These could not be compared. {error}")
        new, notes[known:] = notes[known:], []
        for note in new:
            warn(f"{' → '.join(pairs.named(pair))}: {note}")
    return result


def _compared(study: Study, labels: Sequence[int], kernel: Kernels, options: Options) -> Comparison:
    """Compare two samples on the columns that were typed and chosen for all of them."""
    conditions, design = study.conditions, study.unmerged_design
    sides = [study.usable.each[label] for label in labels]
    shared = np.intersect1d(design.strata[sides[0].rows], design.strata[sides[1].rows])
    if not len(shared):
        raise InputError("They share no stratum.")
    kept = [side.take(np.isin(design.strata[side.rows], shared)) for side in sides]
    if alone := sum(map(len, sides)) - sum(map(len, kept)):
        warn(f"Left out {counted(alone, 'row')} in strata that hold only one of the two.")

    def of_rows(values: Array | Frame | None) -> list[Data] | None:
        return None if values is None else [values[side.rows] for side in kept]

    x, y = (Source(study.sources[i].name, side.local) for i, side in zip(labels, kept, strict=True))
    return compare(
        x,
        y,
        kernel,
        contamination=options.contamination,
        alpha=options.alpha,
        columns=list(x.sample.columns) if isinstance(x.sample, Frame) else None,
        groups=of_rows(None if design.independent_rows else design.units),
        strata=of_rows(conditions.sampling.strata),
        adjust=of_rows(conditions.covariates),
        weights=of_rows(conditions.sampling.weights),
        counts=of_rows(np.ones(len(design.units)) if conditions.sampling.counted else None),
        rng=options.rng,
    )
