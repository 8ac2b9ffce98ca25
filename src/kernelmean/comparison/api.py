"""compare(): both tests, and the explanation of what they found."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from kernelmean.comparison.explain.columns import column_change, joint_change
from kernelmean.comparison.explain.distance import Scores, distances, is_exact
from kernelmean.comparison.explain.rows import named_row, outlying_rows, with_cells
from kernelmean.comparison.inputs.arguments import sources_of
from kernelmean.comparison.inputs.columns import Selection, select
from kernelmean.comparison.inputs.order import warn_of_order
from kernelmean.comparison.inputs.source import Source
from kernelmean.comparison.inputs.units import Design, design_of
from kernelmean.comparison.result import ColumnChange, Comparison, JointChange
from kernelmean.comparison.verdict import Tests, resamples_for
from kernelmean.core import checks
from kernelmean.core.errors import InputError, collected_notes
from kernelmean.core.types import Seed
from kernelmean.design.design import Units
from kernelmean.embedding.samples import Pooled, pool
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.api import contamination_shares, family_of
from kernelmean.inference.homogeneity.columns.evidence import column_pvalues, pair_pvalues
from kernelmean.kernels.base import Kernel
from kernelmean.robust.trimming import trimmed_rows

_TYPICAL_ROWS = 5  # of each sample
_PAIRS_TOLD = 10
_LARGEST_VALUE = 1e280  # of k(x, x): past it, sums of kernel values can overflow


def compare(
    x: Any,
    y: Any,
    kernel: Kernel | Sequence[Kernel] | None = None,
    *,
    contamination: float | tuple[float, float] = 0.01,
    alpha: float = 0.05,
    columns: Any = None,
    ignore: Any = None,
    groups: Any = None,
    paired: bool = False,
    run_length: int | None = None,
    rng: Seed = None,
) -> Comparison:
    """Do two data sets really differ, or is it a few bad rows? Where, and by how much?

    Args:
        x, y: Dataframes, arrays, or lists of anything that has a kernel.
        kernel: One kernel, a list to combine, or None for an adaptive family.
        contamination: The share of each sample that may be bad, or a share for each.
        alpha: The level of both tests.
        columns: The columns to compare. By default all but ids, row numbers and dates.
        ignore: Columns to leave out.
        groups: A pair of arrays. Rows that share a value count as one unit.
        paired: Whether row i of x goes with row i of y.
        run_length: For rows in time order, how many in a row count as one unit.
        rng: A seed or a Generator.
    """
    with collected_notes():
        return compare_sources(
            sources_of(x, y, columns, ignore),
            kernel,
            contamination=contamination,
            alpha=alpha,
            columns=columns,
            ignore=ignore,
            groups=groups,
            paired=paired,
            run_length=run_length,
            rng=rng,
        )


def compare_sources(
    sources: Sequence[Source],
    kernel: Any = None,
    *,
    contamination: Any = 0.01,
    alpha: float = 0.05,
    columns: Any = None,
    ignore: Any = None,
    groups: Any = None,
    paired: bool = False,
    run_length: int | None = None,
    rng: Seed = None,
) -> Comparison:
    """`compare`, for samples that know their names and their rows in a file."""
    shares, alpha = contamination_shares(contamination), checks.fraction(alpha, "alpha")
    for_tests, for_columns, for_distances, for_rows = checks.generator(rng).spawn(4)
    with collected_notes() as notes:
        chosen = select({source.name: source.sample for source in sources}, kernel, columns, ignore)
        given = _usable_rows(chosen)
        design = design_of(given, groups, paired, run_length)
        _check_units(design, sources)
        _check_allowance(design, shares, sources)
        pooled = design.units.whole(design.pooled)
        frame = chosen.frame(pooled.sample)
        if frame is not None and groups is None:
            warn_of_order(frame, pooled.n, run_length, paired)
        family = None if kernel is None else family_of(design.pooled, chosen.kernels)
        tests = Tests.run(design, family, shares, alpha, for_tests)
        described = given if design.units.kind == "row" else pooled  # with any merged copies
        changes, pairs = _changes(chosen, pooled, described, design.units, tests, for_columns)
        trimmed = trimmed_rows(pooled, for_distances)
        mmd, robust_mmd = distances(pooled, trimmed, for_distances)
        scores = Scores.of(pooled.take(~trimmed), for_rows)
        outliers = outlying_rows(given, chosen.frames(), for_rows)

    changed = [change.name for change in changes if change.changed]
    effects = [change.effect for change in changes]
    if not changed and scores:
        # A difference that survives a share of bad rows is at least that share.
        effects += [scores.effect(), 0.0 if paired else tests.tolerated_contamination or 0.0]
    telling = changed or list(dict.fromkeys(name for pair in pairs for name in pair.columns))
    # Pairs can show a shift that is far too small to make any row typical of its sample.
    telling_rows = scores and tests.either_rejects and (not paired or scores.effect())
    extremes = scores.extremes(_TYPICAL_ROWS) if scores and telling_rows else []
    typical = [
        with_cells(design.origin[row], score, chosen.frames(), telling) for row, score in extremes
    ]
    positions, n = np.sort(np.array([row[0] for row in outliers], dtype=int)), given.sizes[0]
    return Comparison(
        verdict=tests.verdict,
        too_small=tests.too_small,
        names=(sources[0].name, sources[1].name),
        sizes=given.sizes,
        rows_used=(pooled.n, pooled.m),
        unit="run" if run_length else "row" if groups is None else "group",
        paired=bool(paired),
        run_length=run_length,
        pvalue=tests.ordinary.pvalue,
        robust_pvalue=tests.decisive.pvalue,
        alpha=alpha,
        contamination=shares[0] if shares[0] == shares[1] else shares,
        tolerated_contamination=tests.tolerated_contamination,
        effect=max(effects, default=0.0),
        mmd=mmd,
        robust_mmd=robust_mmd,
        mmd_exact=is_exact(pooled),
        trimmed=(int(trimmed[: pooled.n].sum()), int(trimmed[pooled.n :].sum())),
        columns=changes,
        pairs=pairs,
        outliers=tuple(named_row(sources, row) for row in outliers),
        typical=tuple(named_row(sources, row) for row in typical),
        notes=tuple(notes),
        kernel=pooled.kernel,
        seed=int(rng) if isinstance(rng, Integral) else None,
        outliers_x=positions[positions < n],
        outliers_y=positions[positions >= n] - n,
        witness_histogram=scores.histogram() if scores else None,
        ordinary_test=tests.ordinary,
        robust_test=tests.witness,
    )


def _usable_rows(chosen: Selection) -> Pooled:
    """The finite rows. One that overflows a kernel is as bad as one that is not finite."""
    x, y = chosen.samples
    pooled = pool(x, y, chosen.kernels[0], drop_nonfinite=True)
    diagonals = [member.diagonal() for member in family_of(pooled, chosen.kernels)]
    return pooled.take(np.max(diagonals, axis=0) <= _LARGEST_VALUE)


def _check_units(design: Design, sources: Sequence[Source]) -> None:
    """Refuse a sample of one unit, by the name that its reader knows."""
    sides = np.split(design.units.given, [design.pooled.sizes[0]])
    for source, units in zip(sources, sides, strict=True):
        if units.min() == units.max():
            kind = design.units.kind
            remedy = "Use smaller groups or shorter runs" if kind == "group" else "Give more"
            raise InputError(
                f"{source.name} has only 1 {kind}, and a test needs 2 in each sample. {remedy}."
            )


def _check_allowance(
    design: Design, shares: tuple[float, float], sources: Sequence[Source]
) -> None:
    """Refuse too many unusable rows before any long work, naming them as their file does."""

    def place(side: int, position: int) -> tuple[str, str]:
        given = design.origin[side * design.pooled.sizes[0] + position]
        row = named_row(sources, (given, 0.0, ())).row
        return sources[side].name, f"row {row} (counted from 1)"

    Allowance.of(design.pooled, shares, design.units, place)


def _changes(
    chosen: Selection,
    pooled: Pooled,
    described: Pooled,
    units: Units,
    tests: Tests,
    rng: np.random.Generator,
) -> tuple[tuple[ColumnChange, ...], tuple[JointChange, ...]]:
    """Each column's change and, if the tables differ though no column does, the pairs that do."""
    frame = chosen.frame(pooled.sample)
    whole = frame if len(described.rows) == len(pooled.rows) else chosen.frame(described.sample)
    if frame is None or whole is None:
        return (), ()
    alpha = tests.ordinary.alpha
    options: dict[str, Any] = {"n_resamples": resamples_for(alpha), "rng": rng}
    pvalues = column_pvalues(frame, pooled, units, **options)
    paired = units.kind == "pair"
    changes = [
        column_change(c, (frame[c], pooled.n), (whole[c], described.n), p, alpha, paired=paired)
        for c, p in pvalues.items()
    ]
    changes.sort(key=lambda change: (-change.effect, change.pvalue, change.name))
    if not tests.either_rejects or len(changes) < 2 or any(change.changed for change in changes):
        return tuple(changes), ()
    found = sorted(pair_pvalues(frame, pooled, units, **options), key=lambda pair: pair[2])
    pairs = (
        joint_change(frame, pooled.n, (a, b), p) for a, b, p in found[:_PAIRS_TOLD] if p <= alpha
    )
    return tuple(changes), tuple(pairs)
