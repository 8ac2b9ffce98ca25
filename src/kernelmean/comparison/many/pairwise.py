"""Tests a study with strata, covariates or weights by running `compare` on each contrast."""

from dataclasses import replace

import numpy as np

from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.many.decisions import Decisions
from kernelmean.comparison.many.evidence import ColumnEvidence, Evidence, Pairs
from kernelmean.comparison.many.two import Kernels, attempt, joint_change, title_of
from kernelmean.comparison.records import ColumnChange
from kernelmean.core.errors import InputError, warn
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import holm

MOST_CONTRASTS = 120


def require_few_contrasts(pairs: Pairs) -> None:
    if len(pairs) > MOST_CONTRASTS:
        raise InputError(
            f"With strata, adjust or weights, each contrast is tested on its own, and at most "
            f"{MOST_CONTRASTS} can be; there are {len(pairs):,}. Choose fewer samples (--levels)"
            + ("." if pairs.with_control else ", or compare each with one control (--control).")
        )


def evidence_pairwise(study: Study, pairs: Pairs, kernel: Kernels, options: Options) -> Evidence:
    """The overall p-value is the least of the contrasts', times their number."""
    results, obstacles = {}, {}
    for pair, rng in enumerate(options.rng.spawn(len(pairs))):
        found, obstacle, notes = attempt(
            study, pairs.labels(pair), kernel, replace(options, rng=rng)
        )
        if found:
            results[pair] = found
        else:
            obstacles[pair] = obstacle
            notes.append(f"These could not be compared. {obstacle}")
        for note in notes:
            warn(f"{' → '.join(pairs.named(pair))}: {note}")
    if not results:
        raise InputError("No two samples could be compared. The warnings above give the reasons.")
    (ordinary, robust, smallest), effects = np.ones((3, len(pairs))), np.zeros((3, len(pairs)))
    effects[2], is_robust = 1, any(options.contamination)
    changes: dict[str, dict[int, ColumnChange]] = {}
    for pair, own in results.items():
        ordinary[pair], robust[pair] = own.pvalue, own.robust_pvalue
        if not own.too_small:
            smallest[pair] = (own.robust_test if is_robust else own.ordinary_test).smallest_pvalue
        effects[:, pair] = own.effect, *own.effect_interval
        for column in own.columns:
            changes.setdefault(title_of(study, column.name), {})[pair] = column
    overall = float(holm(ordinary).min())
    decisions = Decisions.of(
        overall, ordinary, robust if is_robust else None, smallest, options.alpha
    )
    raw = [min(1, len(pairs) * min(c.raw_pvalue for c in own.values())) for own in changes.values()]
    columns = [
        _column(name, own, pvalues, decisions)
        for (name, own), *pvalues in zip(changes.items(), holm(raw).tolist(), raw, strict=True)
    ]
    return Evidence(
        pairs,
        decisions,
        effects,
        columns,
        describe=lambda name, pair: changes[name][pair].summary,
        describe_jointly=lambda pair: joint_change(study, results[pair]),
        exact_level=all(own.exact_level for own in results.values()),
        obstacles=obstacles,
    )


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
