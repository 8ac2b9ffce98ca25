"""`compare`, which runs both tests and then describes what they found."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from kernelmean.comparison.explain.balance import covariate_balance
from kernelmean.comparison.explain.columns import column_changes
from kernelmean.comparison.explain.distance import WitnessValues, distances
from kernelmean.comparison.explain.overall import overall_effect, overall_paired_effect
from kernelmean.comparison.explain.pairs import changed_pairs
from kernelmean.comparison.explain.rows import outlying_rows, typical_row
from kernelmean.comparison.findings.collect import findings_of
from kernelmean.comparison.inputs.files import warn_of_files
from kernelmean.comparison.inputs.order import warn_of_order
from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import sources_of
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.intervals.effects import EffectIntervals
from kernelmean.comparison.intervals.equivalence import check_margin, equivalence_test
from kernelmean.comparison.intervals.mmd import MMDInterval
from kernelmean.comparison.records import Row
from kernelmean.comparison.result import Comparison
from kernelmean.comparison.segments.api import changed_segments, check_segments
from kernelmean.comparison.verdict import Verdict
from kernelmean.core import checks
from kernelmean.core.errors import collected_notes, warn
from kernelmean.core.types import Data, Seed
from kernelmean.data.single_columns import as_columns
from kernelmean.data.table.declared import checked_types
from kernelmean.inference.homogeneity.options import Options, contamination_shares
from kernelmean.io.contents import Wanted
from kernelmean.io.read import as_strings
from kernelmean.kernels.base import Kernel
from kernelmean.robust.trimming import flagged_rows

SMALLEST_ALPHA = 0.00025  # that every permutation test can reach
_TYPICAL_ROWS = 5  # of each sample


def compare(
    x: Data,
    y: Data,
    kernel: Kernel | Sequence[Kernel] | None = None,
    *,
    contamination: float | tuple[float, float] = 0.01,
    alpha: float = 0.05,
    columns: str | int | Iterable[str | int] | None = None,
    ignore: str | int | Iterable[str | int] | None = None,
    types: Mapping[str, str] | None = None,
    groups: Sequence[Data] | None = None,
    paired: bool = False,
    run_length: int | None = None,
    strata: Data = None,
    adjust: Data = None,
    weights: Data = None,
    counts: Data = None,
    segments: Data = None,
    margin: float | None = None,
    rng: Seed = None,
) -> Comparison:
    """Test whether two data sets differ by more than a few bad rows, and describe the difference.

    Two tests run. The ordinary test is a permutation test that trusts every row. The robust test
    keeps its level even if some rows hold arbitrary values, and it decides the verdict.

    Args:
        x: The first sample: a dataframe, an array, a list of items that have a kernel, the `Path`
            of a file, or a list of paths with one item in each file.
        y: The second sample, of the same type.
        kernel: One kernel, or a list of kernels whose evidence is combined. By default the tests
            look for many kinds of difference.
        contamination: The share of each sample that may be bad rows, or a pair of shares. With 0,
            the ordinary test decides the verdict.
        alpha: The significance level of both tests.
        columns: The names of the columns to compare or, for arrays, their positions. By default
            all are used except ids, row numbers, free text and dates.
        ignore: Columns to leave out.
        types: The types of some columns of a table, in place of those that would be inferred:
            "number", "category", "date", "text" or "id", as in `{"zip": "category"}`.
        groups: A pair of arrays, with a group label for each row of x and of y. Rows in one group
            may be dependent, and count as one unit.
        paired: Whether row i of x and row i of y are two measurements of one thing.
        run_length: For rows in time order, the number of consecutive rows that count as one unit.
        strata: The name of a column, a list of names, or a pair of arrays. Rows are compared only
            within a stratum, such as a site or a batch.
        adjust: Covariates, in the same forms. The test is then whether the other columns differ
            among rows whose covariates are alike.
        weights: Sampling weights, as a column's name or a pair of arrays. Their scale is ignored.
        counts: The number of independent observations that each row stands for, in those forms.
        segments: Columns that define slices of the rows, in the same forms as `strata`. The result
            then lists the slices in which another column changed.
        margin: An effect that is too small to matter, between 0 and 1. The result then says whether
            the samples are shown to be `equivalent` to within it.
        rng: A seed or a NumPy Generator.

    Returns:
        A `Comparison` with the verdict, findings, effect sizes, changed columns and outliers.

    Examples:
        >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
        >>> y[:, 1] += 1
        >>> result = km.compare(x, y, rng=0)
        >>> result.verdict, [column.name for column in result.columns if column.changed]
        ('different', ['1'])
    """
    shares, alpha = contamination_shares(contamination), checks.fraction(alpha, "alpha")
    margin = None if margin is None else checks.fraction(margin, "margin")
    generator = checks.generator(rng)
    for_tests, for_pairs, for_distances, for_rows, for_findings, for_study = generator.spawn(6)
    for_segments, for_intervals = generator.spawn(2)
    # There are enough resamples for a p-value to reach a fifth of alpha, as findings need.
    n_resamples = max(1000, math.ceil(5 / max(alpha, SMALLEST_ALPHA))) - 1
    options = Options(alpha=alpha, n_resamples=n_resamples, contamination=shares, rng=for_tests)
    with collected_notes() as notes:
        if alpha < SMALLEST_ALPHA:
            warn(f"With an alpha below {SMALLEST_ALPHA}, some findings cannot be raised.")
        wanted = Wanted(
            columns=as_strings(columns), ignore=as_strings(ignore), types=checked_types(types)
        )
        x, y = as_columns({"x": x, "y": y}).values() if kernel is None else (x, y)
        roles = Roles(
            strata=strata, adjust=adjust, weights=weights, counts=counts, segments=segments
        )
        sources, wanted = sources_of(x, y, roles.for_reading(wanted))
        study = Study.of(
            sources,
            wanted,
            kernel,
            shares,
            for_study,
            roles=roles,
            groups=groups,
            paired=paired,
            run_length=run_length,
        )
        check_segments(study)
        if margin is not None:
            check_margin(study)
        tested, design = study.tested, study.design
        warn_of_files(study.sources, design)
        if groups is None and counts is None:
            warn_of_order(tested, design, run_length)
        balance = covariate_balance(study.balancing, study.names) if study.balancing else ()
        verdict = Verdict.of(study, options)
        changes = column_changes(study, verdict.column_pvalues(), alpha)
        changed = {change.name: change.effect for change in changes if change.changed}
        tested_pairs = changed_pairs(study, verdict, changed, replace(options, rng=for_pairs))
        pairs = tuple(pair.change for pair in tested_pairs)
        each = (sample.take(np.isin(sample.rows, tested.rows)) for sample in study.centred)
        trimmed = np.concatenate([flagged_rows(sample, for_distances) for sample in each])
        weighted = study.weighted(tested)
        mmd_interval = MMDInterval(weighted, design, alpha, for_intervals)
        mmd, robust_mmd, mmd_exact, gram = distances(
            weighted, trimmed, mmd_interval.bins, for_distances
        )
        scored, scored_design = study.for_holdout(without=tested.rows[trimmed])
        witness = WitnessValues.of(study.weighted(scored), scored_design, for_rows)
        outliers, tail_rows = outlying_rows(study, for_rows)
        effect = overall_effect(study, verdict, changes, pairs, witness)
        intervals = EffectIntervals(study, changes, alpha, for_intervals)
        effect_interval = intervals.overall(effect, pairs, witness, verdict.either_rejects)
        equivalence = None
        if margin is not None:
            equivalence = equivalence_test(intervals, margin, effect, effect_interval, shares)
        findings, shared_rows = findings_of(
            study, verdict, tested_pairs, effect, replace(options, rng=for_findings)
        )
        changed_slices = changed_segments(study, replace(options, rng=for_segments))

    typical = []
    # Pairs can reveal a shift that is far too small to make any row typical of its sample.
    if witness and verdict.either_rejects and (not paired or witness.effect()):
        shown = [*dict.fromkeys(changed or (name for pair in pairs for name in pair.columns))]
        typical = [typical_row(study, *row, shown) for row in witness.extremes(_TYPICAL_ROWS)]
    outliers_x, outliers_y = study.given_positions(np.array(sorted(outliers), dtype=int))
    titles = study.conditions.titles
    return Comparison(
        verdict=verdict.word,
        too_small=verdict.too_small,
        findings=findings,
        shared_rows=shared_rows,
        names=study.names,
        files=(sources[0].file, sources[1].file),
        sizes=study.conditions.sampling.sizes,
        rows_used=tested.sizes,
        unit=design.unit,
        paired=design.paired,
        run_length=run_length,
        strata=titles.get("strata", ()),
        adjust=titles.get("adjust", ()),
        weights=titles.get("weights", [None])[0],
        counts=titles.get("counts", [None])[0],
        effective_sizes=verdict.ordinary.effective_sizes,
        exact_level=verdict.decisive.exact,
        pvalue=verdict.ordinary.pvalue,
        robust_pvalue=verdict.decisive.pvalue,
        alpha=alpha,
        contamination=shares[0] if shares[0] == shares[1] else shares,
        tolerated_contamination=verdict.tolerated_contamination,
        effect=effect,
        effect_interval=effect_interval,
        margin=margin,
        equivalent=equivalence.shown if equivalence else None,
        equivalence=equivalence,
        paired_effect=overall_paired_effect(changes, witness) if paired else None,
        mmd=mmd,
        mmd_interval=mmd_interval.around(mmd, gram),
        robust_mmd=robust_mmd,
        mmd_exact=mmd_exact,
        trimmed=tuple(int(own.sum()) for own in tested.split(trimmed)),
        columns=intervals.of_columns(),
        pairs=intervals.of_pairs(pairs),
        balance=balance,
        segments=changed_slices,
        outliers=_distinct(outliers.values()),
        tail_rows=tail_rows,
        typical=_distinct(typical),
        notes=tuple(notes),
        kernel=tested.kernel,
        seed=int(rng) if isinstance(rng, Integral) else None,
        outliers_x=outliers_x,
        outliers_y=outliers_y,
        witness_histogram=witness.histogram() if witness else None,
        ordinary_test=verdict.ordinary,
        robust_test=verdict.robust,
    )


def _distinct(rows: Iterable[Row]) -> tuple[Row, ...]:
    """List a row once, even if `counts` repeated it."""
    found: dict[tuple[str, int], Row] = {}
    for row in rows:
        found.setdefault((row.sample, row.row), row)
    return tuple(found.values())
