"""Runs both tests on a prepared study, and then describes what they found."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kernelmean.comparison.explain.balance import covariate_balance
from kernelmean.comparison.explain.columns import column_changes
from kernelmean.comparison.explain.distance import WitnessValues, distances
from kernelmean.comparison.explain.features import changed_features, with_features
from kernelmean.comparison.explain.opposites import split_where_opposed
from kernelmean.comparison.explain.overall import overall_effect, overall_paired_effect
from kernelmean.comparison.explain.pairs import changed_pairs
from kernelmean.comparison.explain.rows import outlying_rows, typical_row
from kernelmean.comparison.findings.collect import findings_of
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.intervals.effects import EffectIntervals
from kernelmean.comparison.intervals.equivalence import equivalence_test
from kernelmean.comparison.intervals.mmd import MMDInterval
from kernelmean.comparison.overview.api import overview_of
from kernelmean.comparison.records import ColumnChange, Interval, JointChange, Row
from kernelmean.comparison.result import Comparison
from kernelmean.comparison.segments.api import changed_segments
from kernelmean.comparison.verdict import Verdict
from kernelmean.core.blas import blas_threads
from kernelmean.core.config import small_job
from kernelmean.core.garbage import collector_paused
from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.options import Options
from kernelmean.robust.trimming import flagged_rows

_TYPICAL_ROWS = 5  # of each sample
_WIDE = 2000  # columns, from which the collector of cycles takes a tenth of the time


class Streams(NamedTuple):
    """A random generator for each step. Add new ones last, so that a seed keeps its results."""

    tests: np.random.Generator
    pairs: np.random.Generator
    distances: np.random.Generator
    rows: np.random.Generator
    findings: np.random.Generator
    study: np.random.Generator
    segments: np.random.Generator
    intervals: np.random.Generator


@dataclass(frozen=True)
class Settings:
    """The checked arguments of `compare` that are not part of the `Study`."""

    options: Options
    correction: str
    margin: float | None
    run_length: int | None
    seed: int | None


class _Distances(NamedTuple):
    mmd: float
    interval: Interval
    robust_mmd: float
    exact: bool
    trimmed: Array  # a mask of the tested rows that the robust MMD leaves out


def analyse(study: Study, settings: Settings, streams: Streams) -> Comparison:
    """The whole result but for its notes, which the caller collects."""
    is_wide = study.cells is not None and len(study.cells.columns) > _WIDE
    # Without conditions, every large product runs on our own threads. Those of BLAS would be woken
    # for small products, and would then spin on the cores that ours need.
    blas = blas_threads(1) if study.conditions.is_plain else nullcontext()
    with small_job(study.is_small), collector_paused(is_wide), blas:
        return _analyse(study, settings, streams)


def _analyse(study: Study, settings: Settings, streams: Streams) -> Comparison:
    options, tested, design = settings.options, study.tested, study.design
    alpha, shares, titles = options.alpha, options.contamination, study.conditions.titles
    balancing = study.balancing  # it refuses covariates that separate the samples
    verdict = Verdict.of(study, options)
    study = split_where_opposed(study, verdict)
    balance = covariate_balance(study.balancing or balancing, study.names) if balancing else ()
    changes, changed = _columns(study, verdict, settings)
    tested_pairs = changed_pairs(study, verdict, changed, replace(options, rng=streams.pairs))
    pairs = tuple(pair.change for pair in tested_pairs)
    features = changed_features(study, verdict.features, settings.correction, alpha)

    outliers, tail_rows = outlying_rows(study, streams.rows)
    far = _distances(study, alpha, streams)
    scored, scored_design = study.for_holdout(without=tested.rows[far.trimmed])
    witness = WitnessValues.of(study.weighted(scored), scored_design, streams.rows)
    outliers_x, outliers_y = study.given_positions(np.array(sorted(outliers), dtype=int))

    effect = overall_effect(
        study, verdict, changes, [*pairs, *(f.change for f in features)], witness
    )
    intervals = EffectIntervals(study, changes, alpha, streams.intervals)
    listed = tuple(intervals.of_feature(own.change, own.column) for own in features)
    effect_interval = intervals.overall(effect, pairs, listed, witness, verdict.either_rejects)
    equivalence = None
    if settings.margin is not None:
        tolerated = verdict.tolerated_contamination or 0.0
        equivalence = equivalence_test(
            intervals, settings.margin, effect, effect_interval, shares, tolerated
        )

    findings, shared_rows = findings_of(
        study,
        verdict,
        changes,
        tested_pairs,
        listed,
        effect,
        replace(options, rng=streams.findings),
    )
    segments = changed_segments(study, replace(options, rng=streams.segments))
    far_rows = _distinct(outliers.values())
    # A table's witness function does not read its texts and vectors, so it cannot rank by them.
    only_in_items = study.cells is not None and features and not (changed or pairs)
    typical = () if only_in_items else _distinct(_typical(study, verdict, witness, changed, pairs))
    return Comparison(
        verdict=verdict.word,
        too_small=verdict.too_small,
        findings=findings,
        shared_rows=shared_rows,
        names=study.names,
        files=(study.sources[0].file, study.sources[1].file),
        sizes=study.conditions.sampling.sizes,
        rows_used=tested.sizes,
        unit=design.unit,
        paired=design.paired,
        run_length=settings.run_length,
        strata=titles.get("strata", ()),
        adjust=titles.get("adjust", ()),
        weights=titles.get("weights", [None])[0],
        counts=titles.get("counts", [None])[0],
        effective_sizes=verdict.ordinary.effective_sizes,
        exact_level=verdict.decisive.exact,
        pvalue=verdict.ordinary.pvalue,
        robust_pvalue=verdict.decisive.pvalue,
        alpha=alpha,
        correction=settings.correction,
        contamination=shares[0] if shares[0] == shares[1] else shares,
        tolerated_contamination=verdict.tolerated_contamination,
        effect=effect,
        effect_interval=effect_interval,
        margin=settings.margin,
        equivalent=equivalence.shown if equivalence else None,
        equivalence=equivalence,
        paired_effect=overall_paired_effect(changes, witness) if design.paired else None,
        mmd=far.mmd,
        mmd_interval=far.interval,
        robust_mmd=far.robust_mmd,
        mmd_exact=far.exact,
        trimmed=tuple(int(own.sum()) for own in tested.split(far.trimmed)),
        columns=with_features(intervals.of_columns(), listed),
        pairs=intervals.of_pairs(pairs),
        features=listed,
        balance=balance,
        segments=segments,
        segment_columns=titles.get("segments", ()),
        outliers=far_rows,
        tail_rows=tail_rows,
        typical=typical,
        notes=(),
        kernel=tested.kernel,
        seed=settings.seed,
        outliers_x=outliers_x,
        outliers_y=outliers_y,
        witness_histogram=witness.histogram() if witness else None,
        ordinary_test=verdict.ordinary,
        robust_test=verdict.robust,
        _overview=overview_of(study, features, typical, far_rows),
    )


def _distinct(rows: Iterable[Row]) -> tuple[Row, ...]:
    """List a row once, even if `counts` repeated it."""
    found: dict[tuple[str, int], Row] = {}
    for row in rows:
        found.setdefault((row.sample, row.row), row)
    return tuple(found.values())


def _columns(
    study: Study, verdict: Verdict, settings: Settings
) -> tuple[tuple[ColumnChange, ...], dict[str, float]]:
    """Each column's record, and the effects of those that changed at the family-wise level."""
    evidence, alpha = verdict.columns, settings.options.alpha
    family_wise, raw = evidence.pvalues(), evidence.raw_pvalues
    changes = column_changes(study, evidence.pvalues(settings.correction), alpha, raw)
    changed = {own.name: own.effect for own in changes if family_wise[own.name] <= alpha}
    return changes, changed


def _distances(study: Study, alpha: float, streams: Streams) -> _Distances:
    tested = study.weighted(study.tested)
    each = (sample.take(np.isin(sample.rows, tested.rows)) for sample in study.centred)
    trimmed = np.concatenate([flagged_rows(sample, streams.distances) for sample in each])
    interval = MMDInterval(tested, study.design, alpha, streams.intervals)
    mmd, robust_mmd, exact, gram = distances(tested, trimmed, interval.bins, streams.distances)
    return _Distances(mmd, interval.around(mmd, gram), robust_mmd, exact, trimmed)


def _typical(
    study: Study,
    verdict: Verdict,
    witness: WitnessValues | None,
    changed: Iterable[str],
    pairs: Sequence[JointChange],
) -> list[Row]:
    # Pairs can reveal a shift that is far too small to make any row typical of its sample.
    if not witness or not verdict.either_rejects or (study.design.paired and not witness.effect()):
        return []
    shown = [*dict.fromkeys(changed or (name for pair in pairs for name in pair.columns))]
    return [typical_row(study, *row, shown) for row in witness.extremes(_TYPICAL_ROWS)]
