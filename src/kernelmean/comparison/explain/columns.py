"""Describes the change in one column, in the column's own units."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kernelmean.comparison.explain.differences import difference_of, unit_of
from kernelmean.comparison.explain.directions import clearest_strata, strata_text
from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.explain.histograms import category_histogram, ordered_histogram
from kernelmean.comparison.explain.sides import Layout, Sides
from kernelmean.comparison.explain.strata import is_hidden_by_pooling
from kernelmean.comparison.explain.unchanged import unchanged_numbers
from kernelmean.comparison.inputs.item_columns import with_rare_cells_alike
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import CategoryChange, ColumnChange
from kernelmean.core import phrases
from kernelmean.core.errors import listing
from kernelmean.core.types import Array
from kernelmean.data.ordered import Ordered
from kernelmean.data.table.frame import Column
from kernelmean.kernels.shared.dictionary import PRESENCE

_NOTABLE = 2.5  # a summary mentions a change of more than this many standard errors
_FAR = 3  # interquartile ranges beyond the quartiles, as for Tukey's outer fences
_COMMON, _SPIKE = 0.05, 20  # a spike holds this share of a sample, and this many times the other
_CATEGORIES_SHOWN = 4
_FEW_VALUES = 12


def column_changes(
    study: Study, pvalues: dict[str, float], alpha: float, raw: dict[str, float] | None = None
) -> tuple[ColumnChange, ...]:
    """Describe the columns that have these adjusted and `raw` p-values, largest effect first."""
    if (cells := study.cells) is None:
        return ()
    raw_pvalues = raw or dict.fromkeys(pvalues, 1.0)

    def record(name: str, **figures: Any) -> ColumnChange:
        return ColumnChange(
            name=name, pvalue=pvalues[name], raw_pvalue=raw_pvalues[name], **figures
        )

    unchanged = [name for name, pvalue in pvalues.items() if pvalue > alpha]
    changes = {own.name: own for own in unchanged_numbers(study, unchanged, record, alpha)}
    for name, pvalue in pvalues.items():
        if name in changes:
            continue
        column = cells[name]
        change = measured_change(study, name, column, Sides.of(study, column), pvalue, alpha)
        if name in study.item_kinds:
            sides = Sides.of(study, with_rare_cells_alike(column))
            alike = column_change(study, name, sides, pvalue, changed=change.changed)
            change = replace(change, effect=alike.effect, paired_effect=alike.paired_effect)
        changes[name] = replace(change, raw_pvalue=raw_pvalues[name])
    return tuple(sorted(changes.values(), key=lambda own: (-own.effect, own.pvalue, own.name)))


def measured_change(
    study: Study, name: str, column: Column, sides: Sides, pvalue: float, alpha: float
) -> ColumnChange:
    """Describe a pooled column, and add the difference between its `sides`."""
    change = column_change(study, name, sides, pvalue, changed=pvalue <= alpha)
    if not (found := difference_of(_adjusted(study, column) or sides, alpha)):
        return change
    return replace(
        change,
        difference=found.value,
        difference_interval=found.interval,
        difference_text=found.text(alpha),
    )


def _adjusted(study: Study, column: Column) -> Sides | None:
    """A number without the variation that covariates explain, unless it has only a few values."""
    if not study.balancing or column.kind == "category":
        return None
    rows, values = study.described.rows, column.values.copy()
    if len(np.unique(values[rows])) <= _FEW_VALUES:
        return None
    values[rows] = study.balancing.unexplained(column.take(rows))
    return Sides.of(study, replace(column, values=values))


def column_change(
    study: Study, name: str, sides: Sides | Sequence[Column], pvalue: float, *, changed: bool
) -> ColumnChange:
    """Describe one column, given its values in each sample. Bare columns have no weights."""
    if not isinstance(sides, Sides):
        sides = Sides(sides[0], sides[1], Layout(paired=study.design.paired))
    details, clauses = described(sides)
    if rounding := study.roundings.get(name):  # what else changed is judged on the coarser grid
        a, b = (Column("number", rounding.apply(values)) for values in sides.values)
        sides = Sides(a, b, sides.layout)
        clauses = clauses if _numbers(sides)[1] else []
        clauses.append(f"rounded to {rounding.description} only in {study.names[rounding.sample]}")
    clauses += missing_clause(sides.counts)
    if sides.layout.paired and sides.a.kind != "category":
        clauses = [*_within_pairs(sides), *clauses]
    pooled, within = sides.counts.effect(changed), sides.effect_within(changed)
    if changed and sides.layout.within:
        clauses = _by_stratum(study, sides, clauses, is_hidden_by_pooling(pooled, within))
    return ColumnChange(
        name=name,
        kind=sides.a.kind,
        pvalue=pvalue,
        effect=max(pooled, within),
        paired_effect=_paired_effect(sides.known()) if sides.layout.paired else None,
        changed=changed,
        summary="; ".join(clauses or largest_gap(sides)) if changed else "",
        missing=(float(sides.counts.shares[0][-1]), float(sides.counts.shares[1][-1])),
        **details,
    )


def value_text(column: Column, value: float) -> str:
    if column.notation.clock:
        return phrases.clock(value)
    return phrases.date(value) if column.kind == "date" else phrases.number(value, 12)


def described(sides: Sides) -> tuple[dict, list[str]]:
    """The fields of the record and the clauses of the summary, for the values that are known."""
    return _categories(sides) if sides.a.kind == "category" else _numbers(sides)


def _by_stratum(study: Study, sides: Sides, pooled: list[str], is_hidden: bool) -> list[str]:
    """The `pooled` clauses or, if those would mislead, the changes in one or two strata."""
    examples = []
    for stratum in clearest_strata(sides):
        own, name = sides.stratum(stratum), study.conditions.sampling.stratum_names[stratum]
        clauses = [*described(own)[1], *missing_clause(own.counts)] or [*largest_gap(own)]
        examples.append(f"in {listing([name])}, {clauses[0]}")
    if len(examples) == 2:
        return [f"opposite changes in {strata_text(study)}: {examples[0]}, but {examples[1]}"]
    if not is_hidden:
        return pooled
    clause = f"changes within {strata_text(study)} that pooling them mostly hides"
    return [f"{clause}: {examples[0]}" if examples else clause]


def missing_clause(counts: Counts) -> Iterator[str]:
    if _z_scores(counts)[-1] > _NOTABLE:
        a, b = counts.shares
        yield f"missing {phrases.shares((a[-1], b[-1]))}"


def _paired_effect(pairs: Sides) -> float:
    """The net share of the complete pairs that moved: up or down, or between categories."""
    if pairs.is_empty:
        return 0.0
    if pairs.a.kind == "category":
        return pairs.counts.raw_distance
    a, b = pairs.values
    return float(abs(np.average(1.0 * (b > a) - (b < a), weights=pairs.layout.weights[0])))


def _numbers(sides: Sides) -> tuple[dict, list[str]]:
    column, counts, (a, b) = sides.a, sides.counts, sides.ordered
    details: dict[str, object] = {"histogram": ordered_histogram(a, b)}
    a, b = a.present, b.present
    if not len(a) or not len(b):
        return details, []
    median, spread, moved = _quartiles(a, b)
    details |= {"median": tuple(median.tolist()), "spread": tuple(spread.tolist())}
    assert counts.edges is not None
    if len(counts.edges) == 2:  # for a column of two values, a share says more than a median
        return details, list(_share_of(column, counts, 1))
    clauses, clump = [], _clump(column, counts, (a, b))
    if clump and clump.explains_all:
        return details, [clump.clause]
    if moved[0]:
        clauses.append("median " + " → ".join(_values_text(column, *median)))
    held = np.maximum(*counts.shares)[1:-1:2]
    if held.max() > 0.5:  # mostly one value, such as zero
        clauses += _share_of(column, counts, int(held.argmax()))
    elif moved[1]:
        unit, suffix = unit_of(column)
        clauses.append("spread (IQR) " + " → ".join(phrases.told_apart(*spread / unit)) + suffix)
    if clump and clump.stands_apart and clump.clause not in clauses:
        clauses.append(clump.clause)
    return details, clauses


def _quartiles(a: Ordered, b: Ordered) -> tuple[Array, Array, Array]:
    """The two medians, the two interquartile ranges, and whether each kind changed notably."""
    low, median, high = np.transpose([own.quantiles([0.25, 0.5, 0.75]) for own in (a, b)])
    with np.errstate(over="ignore"):
        spread, sizes = high - low, [a.effective_size, b.effective_size]
        # For normal data, the standard errors of a median and of an interquartile range.
        errors = np.array([0.93, 1.17]) * np.hypot(*(spread / np.sqrt(sizes)))
        moved = np.abs([median[0] - median[1], spread[0] - spread[1]]) > _NOTABLE * errors
    return median, spread, moved


class _Clump(NamedTuple):
    """A value or a tail that is far more common in one sample."""

    clause: str
    explains_all: bool  # without it, the medians and spreads agree
    stands_apart: bool  # it lies far out or is a spike, so a shift would not account for it


def _clump(column: Column, counts: Counts, sides: tuple[Ordered, Ordered]) -> _Clump | None:
    """Describe the clump of a column, given each sample's sorted values without the missing."""
    known = counts.without(slice(-1, None))
    if (bins := known.clump()) is None:
        return None
    assert counts.edges is not None
    spans = [slice(own[: bins.start].sum(), own[: bins.stop].sum()) for own in known.unweighted]
    inside = np.concatenate([own.values[span] for own, span in zip(sides, spans, strict=True)])
    rest = [own[np.r_[: s.start, s.stop : len(own)]] for own, s in zip(sides, spans, strict=True)]
    if not (len(rest[0]) and len(rest[1])):
        return None
    median, spread, moved = _quartiles(*rest)
    if is_one_value := inside.min() == inside.max():
        what = f"the value {value_text(column, inside[0])}"
    else:
        way, edge = ("above", bins.start // 2 - 1) if bins.start else ("below", bins.stop // 2)
        what = f"values {way} {_values_text(column, counts.edges[edge], median[0])[0]}"
    with np.errstate(over="ignore", invalid="ignore"):
        middle = np.quantile(inside, 0.5, method="lower")
        is_far = np.all(np.abs(middle - median) > (_FAR + 0.5) * spread)
    a, b = (float(shares[bins].sum()) for shares in counts.shares)
    clause = f"{what}: {phrases.shares((a, b))} of rows"
    is_spike = is_one_value and max(a, b) > max(_COMMON, _SPIKE * min(a, b))
    return _Clump(clause, not moved.any(), bool(is_far or is_spike))


def _share_of(column: Column, counts: Counts, edge: int) -> Iterator[str]:
    """The change in the share of one value, if it is notable."""
    assert counts.edges is not None
    cell, value = 2 * edge + 1, counts.edges[edge]
    if _z_scores(counts)[cell] > _NOTABLE:
        a, b = counts.shares
        yield f"the value {value_text(column, value)}: {phrases.shares((a[cell], b[cell]))} of rows"


def _within_pairs(sides: Sides) -> Iterator[str]:
    """The direction in which the pairs moved, if a sign test finds that notable."""
    steps = Ordered.of(sides.b.values / 2 - sides.a.values / 2, sides.layout.weights[0]).present
    weights = np.ones(len(steps)) if steps.weights is None else steps.weights
    up, down = weights[steps.values > 0].sum(), weights[steps.values < 0].sum()
    moved = steps.values != 0
    if abs(up - down) > _NOTABLE * np.linalg.norm(weights[moved]):
        unit, suffix = unit_of(sides.a)
        step = phrases.number(2 * float(steps[moved].quantiles([0.5])[0]) / unit)
        share = phrases.percent(max(up, down) / weights.sum())
        way, sign = ("up", "+") if up > down else ("down", "")
        yield f"{way} in {share} of pairs (median change {sign}{step}{suffix})"


def _categories(sides: Sides) -> tuple[dict, list[str]]:
    column, counts = sides.a, sides.counts
    a, b = counts.shares
    order = np.argsort(-np.abs(a - b)[:-1], kind="stable")
    shown = order[_z_scores(counts)[order] > _NOTABLE][:_CATEGORIES_SHOWN]
    changes = tuple(CategoryChange(column.levels[i], (float(a[i]), float(b[i]))) for i in shown)
    details = {"categories": changes, "histogram": category_histogram(counts, column.levels)}
    if column.levels == PRESENCE:
        return details, [f"{PRESENCE[1]} {phrases.shares((a[1], b[1]))} of rows"]
    return details, [f"{change.name} {phrases.shares(change.shares)}" for change in changes]


def largest_gap(sides: Sides) -> Iterator[str]:
    """Describe where the shares differ most, for a change that no other clause mentions."""
    column, counts = sides.a, sides.counts
    a, b = counts.shares
    largest = int(np.abs(a - b).argmax())
    if largest == len(a) - 1:
        yield f"missing {phrases.shares((a[-1], b[-1]))}"
    elif column.kind == "category":
        yield f"{column.levels[largest]} {phrases.shares((a[largest], b[largest]))}"
    else:
        low, high, share_a, share_b = counts.widest_gap()
        ends = _values_text(column, low, high)
        values = f"the value {ends[0]}" if low == high else f"values from {ends[0]} to {ends[1]}"
        yield f"{values}: {phrases.shares((share_a, share_b))} of rows"


def _z_scores(counts: Counts) -> Array:
    """For each bin, the absolute difference between the two shares in standard errors."""
    n, m = counts.a.sum(), counts.b.sum()
    pooled = (counts.a + counts.b) / (n + m)
    variance = pooled * (1 - pooled) * (1 / n + 1 / m)
    return np.abs(np.subtract(*counts.shares)) / np.sqrt(np.maximum(variance, 1e-300))


def _values_text(column: Column, a: float, b: float) -> tuple[str, str]:
    if column.kind == "date" or column.notation.clock:
        return value_text(column, a), value_text(column, b)
    return phrases.told_apart(a, b)
