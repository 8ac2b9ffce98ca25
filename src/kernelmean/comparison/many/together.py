"""Tests all the samples of a plain study together: one with no strata, covariates or weights."""

from itertools import product

import numpy as np

from kernelmean.comparison.explain.columns import described, largest_gap, missing_clause
from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.inputs.item_columns import with_rare_cells_alike
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.many.decisions import Decisions
from kernelmean.comparison.many.effects import Gaps
from kernelmean.comparison.many.evidence import ColumnEvidence, Evidence, Pairs
from kernelmean.comparison.many.two import attempt, joint_change
from kernelmean.core.errors import warn
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.design.lengths import group_weights
from kernelmean.design.tiers import tiered_relabellings
from kernelmean.inference.homogeneity.allowance import allowed
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.many.contrasts import Contrasts
from kernelmean.inference.homogeneity.many.counts import RankTests
from kernelmean.inference.homogeneity.many.omnibus import Omnibus
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import permutation_pvalue, step_down_pvalues


def evidence_together(study: Study, pairs: Pairs, options: Options) -> Evidence:
    """Run the omnibus test and the contrasts, and measure the effects."""
    design, alpha, share = study.design, options.alpha, options.contamination[0]
    for_lengths, for_omnibus, for_contrasts = options.rng.spawn(3)
    family = _comparable(study, for_lengths)
    sizes = np.array(design.population_sizes(family.samples))
    units, _ = design.holdout(family.samples, [sizes], for_omnibus)
    relabellings = tiered_relabellings(units, options.n_resamples, for_omnibus)
    omnibus = Omnibus.of(family, relabellings, for_omnibus)

    given = np.array(design.count_units(family.samples))
    bad = np.array([allowed(share, size) for size in given]) - (given - sizes)
    tests = RankTests(pairs.first, pairs.second, np.array([0 * bad, bad] if share else [0 * bad]))
    contrasts = Contrasts.of(family, design, units, tests, for_contrasts)
    ordinary, robust = contrasts.pvalues[0], contrasts.pvalues[1] if share else None
    decisions = Decisions.of(omnibus.pvalue, ordinary, robust, contrasts.smallest[-1], alpha)

    scale = np.sqrt(1 / sizes[pairs.first] + 1 / sizes[pairs.second])
    columns, effects = _columns(study, pairs, omnibus, contrasts, decisions, scale)
    if len(columns) != 1 or study.item_kinds:  # a difference may lie outside the single columns
        wanted = np.flatnonzero(decisions.either_rejects | (not columns))
        others, own = _score_effects(contrasts, pairs, wanted, decisions), effects[:, wanted]
        effects[:, wanted] = np.where(others[0] >= own[0], np.maximum(others, own), own)
    effects[1:] = np.minimum(effects[1], effects[0]), np.maximum(effects[2], effects[0])

    def describe(name: str, pair: int) -> str:
        assert study.cells is not None
        a, b = (study.cells[name].take(study.described_rows[i]) for i in pairs.labels(pair))
        sides = Sides(a, b)
        clauses = [*described(sides)[1], *missing_clause(sides.counts)]
        if not clauses and name in study.item_kinds:
            return f"the {study.item_kinds[name]}s differ; compare the two samples to see how"
        return "; ".join(clauses or largest_gap(sides))

    def describe_jointly(pair: int) -> str:
        return joint_change(study, attempt(study, pairs.labels(pair), None, options).result)

    return Evidence(pairs, decisions, effects, columns, describe, describe_jointly)


def _comparable(study: Study, rng: np.random.Generator) -> Family:
    """The rows of the intact units, with groups thinned if their lengths differ between samples."""
    samples = study.design.intact(study.tested)
    if study.design.unit != "row":
        units = study.design.units[samples.rows]
        _, first, groups = np.unique(units, return_index=True, return_inverse=True)
        if not (kept := group_weights(groups, samples.labels[first], rng) > 0).all():
            warn(
                f"The {study.design.unit}s are longer in some samples than in others, which a test "
                f"could take for a difference. So the tests use {kept.sum():,} of the "
                f"{len(kept):,} rows."
            )
        samples = samples.take(kept)
    return study.family.on_rows_of(samples)


def _columns(
    study: Study,
    pairs: Pairs,
    omnibus: Omnibus,
    contrasts: Contrasts,
    decisions: Decisions,
    scale: Array,
) -> tuple[list[ColumnEvidence], Array]:
    """The evidence on each column, and each contrast's largest effect with its interval.

    The largest of many distances holds more noise than one does. So unless a test has found the
    difference, the noise that is taken off is that of the largest.
    """
    frame, alpha = study.described.columns, decisions.alpha
    columns = frame.columns if frame else {}
    found, effects = [], np.zeros((3, len(pairs)))
    places = {name: j for j, name in enumerate(omnibus.columns)}
    count = max(len(places), 1)
    adjusted = step_down_pvalues(omnibus.evidence) if places else np.empty(0)
    for name, column in columns.items():
        own = contrasts.columns.get(name, np.ones(len(pairs)))
        pvalue = raw = 1.0
        if (j := places.get(name)) is not None:
            pvalue = float(adjusted[j])
            raw = permutation_pvalue(omnibus.evidence[:, j], omnibus.evidence[0, j])
        if raw * len(omnibus.evidence) < 1.5:  # below the permutations' least p-value, ranks decide
            raw = min(raw, float(own.min()) * len(pairs))
        changed = decisions.either_rejects & ((own * count <= alpha) | (len(columns) == 1))
        gaps, tail = Gaps.of(column, study.described.labels, pairs.first, pairs.second), alpha / 2
        sized = gaps
        if name in study.item_kinds:
            alike = with_rare_cells_alike(column)
            sized = Gaps.of(alike, study.described.labels, pairs.first, pairs.second)
        each = sized.effect(changed, 0.1 / count)
        interval = gaps.interval(scale, tail / count, tail)
        effects = np.maximum(effects, [each, *interval])
        of_many = sized.effect(changed, (0.5 if pvalue <= alpha else 0.1 / count) / len(pairs))
        largest = int(np.lexsort([gaps.raw / gaps.scale, of_many, changed])[-1])
        effect, (low, high) = of_many[largest], gaps.interval(scale, tail / len(pairs), tail).max(1)
        ends = float(min(low, effect)), float(max(high, effect))
        found.append(
            ColumnEvidence(
                name, column.kind, pvalue, raw, changed, each, largest, float(effect), ends
            )
        )
    return found, effects


def _score_effects(
    contrasts: Contrasts, pairs: Pairs, wanted: Array, decisions: Decisions
) -> Array:
    """For the `wanted` contrasts, the largest effect on a score that is not a column."""
    first, second = pairs.first[wanted], pairs.second[wanted]
    rejected, tail = decisions.either_rejects[wanted], decisions.alpha / 2
    count = len(contrasts.scores) + len(contrasts.witnesses)

    def measured(values: Array, labels: Array, a: Array, b: Array, found: Array) -> Array:
        gaps = Gaps.of(Column("number", values), labels, a, b)
        effect = np.where(found, gaps.effect(False, 0.5 / count), gaps.effect(False, 0.1 / count))
        return np.array([effect, *gaps.interval(gaps.scale, tail / count, tail)])

    largest, both = np.zeros((3, len(wanted))), np.arange(2)
    for values in contrasts.scores if len(wanted) else ():
        largest = np.maximum(largest, measured(values, contrasts.labels, first, second, rejected))
    for i, witness in product(np.flatnonzero(rejected), contrasts.witnesses):
        x, y = witness(first[i], second[i])
        sides = np.repeat(both, [len(x), len(y)])
        own = measured(np.append(x, y), sides, both[:1], both[1:], rejected[i])
        largest[:, i] = np.maximum(largest[:, i], own[:, 0])
    return largest
