"""Describes the change in one column, in the column's own units."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.explain.histograms import category_histogram, number_histogram
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import CategoryChange, ColumnChange
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column

_NOTABLE = 2.5  # a summary mentions a change of more than this many standard errors
_FAR = 3  # interquartile ranges beyond the quartiles, as for Tukey's outer fences
_COMMON, _SPIKE = 0.05, 20  # a spike holds this share of a sample, and this many times the other
_CATEGORIES_SHOWN = 4


def column_changes(
    study: Study, pvalues: dict[str, float], alpha: float
) -> tuple[ColumnChange, ...]:
    """Describe the columns that have these adjusted p-values, largest effect first."""
    if study.cells is None:
        return ()
    changes = [
        column_change(study, name, study.sides(study.cells[name]), p, changed=p <= alpha)
        for name, p in pvalues.items()
    ]
    return tuple(sorted(changes, key=lambda change: (-change.effect, change.pvalue, change.name)))


def column_change(
    study: Study, name: str, sides: Sequence[Column], pvalue: float, *, changed: bool
) -> ColumnChange:
    """Describe one column, given its values in each sample."""
    a, b = sides
    rounding, paired = study.roundings.get(name), study.design.paired
    counts, details, clauses = _categories(a, b) if a.kind == "category" else _numbers(a, b)
    if rounding:  # what else changed is judged on the coarser grid
        a, b = (Column("number", rounding.apply(side.values)) for side in sides)
        counts, _, on_grid = _numbers(a, b)
        clauses = clauses if on_grid else []
        clauses.append(f"rounded to {rounding.description} only in {study.names[rounding.sample]}")
    missing = float(counts.shares[0][-1]), float(counts.shares[1][-1])
    if _z_scores(counts)[-1] > _NOTABLE:
        clauses.append(f"missing {phrases.shares(missing)}")
    if paired and a.kind != "category":
        clauses = [*_within_pairs(a, b), *clauses]
    return ColumnChange(
        name=name,
        kind=a.kind,
        pvalue=pvalue,
        effect=counts.effect(changed),
        paired_effect=_paired_effect(a, b) if paired else None,
        changed=changed,
        summary="; ".join(clauses or _largest_gap(a, counts)) if changed else "",
        missing=missing,
        **details,
    )


def value_text(column: Column, value: float) -> str:
    if column.notation.clock:
        return phrases.clock(value)
    return phrases.date(value) if column.kind == "date" else phrases.number(value, 12)


def _paired_effect(a: Column, b: Column) -> float:
    """The net share of the complete pairs that moved: up or down, or between categories."""
    complete = ~(a.missing | b.missing)
    if not complete.any():
        return 0.0
    if a.kind == "category":
        return Counts.of_columns(a.take(complete), b.take(complete)).raw_distance
    up, down = np.count_nonzero(b.values > a.values), np.count_nonzero(b.values < a.values)
    return float(abs(up - down) / complete.sum())


def _numbers(column: Column, other: Column) -> tuple[Counts, dict, list[str]]:
    """The counts, the fields of the record, and the clauses of the summary for numbers."""
    a, b = np.sort(column.values), np.sort(other.values)
    counts = Counts.of_numbers(a, b)
    details: dict[str, object] = {"histogram": number_histogram(a, b)}
    a, b = a[: len(a) - counts.a[-1]], b[: len(b) - counts.b[-1]]
    if not len(a) or not len(b):
        return counts, details, []
    median, spread, moved = _quartiles(a, b)
    details |= {"median": tuple(median.tolist()), "spread": tuple(spread.tolist())}
    assert counts.edges is not None
    if len(counts.edges) == 2:  # for a column of two values, a share says more than a median
        return counts, details, list(_share_of(column, counts, 1))
    clauses, clump = [], _clump(column, counts, (a, b))
    if clump and clump.explains_all:
        return counts, details, [clump.clause]
    if moved[0]:
        clauses.append("median " + " → ".join(_values_text(column, *median)))
    held = np.maximum(*counts.shares)[1:-1:2]
    if held.max() > 0.5:  # mostly one value, such as zero
        clauses += _share_of(column, counts, int(held.argmax()))
    elif moved[1]:
        unit, suffix = _unit(column)
        clauses.append("spread (IQR) " + " → ".join(phrases.told_apart(*spread / unit)) + suffix)
    if clump and clump.stands_apart and clump.clause not in clauses:
        clauses.append(clump.clause)
    return counts, details, clauses


def _quartiles(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """The two medians, the two interquartile ranges, and whether each kind changed notably."""
    # Values are halved first so that their differences cannot overflow.
    low, median, high = np.transpose([np.quantile(v / 2, [0.25, 0.5, 0.75]) for v in (a, b)])
    with np.errstate(over="ignore"):
        median, spread = 2 * median, 2 * (high - low)
        # For normal data, the standard errors of a median and of an interquartile range.
        errors = np.array([0.93, 1.17]) * np.hypot(*(spread / np.sqrt([len(a), len(b)])))
        moved = np.abs([median[0] - median[1], spread[0] - spread[1]]) > _NOTABLE * errors
    return median, spread, moved


class _Clump(NamedTuple):
    """A value or a tail that is far more common in one sample."""

    clause: str
    explains_all: bool  # without it, the medians and spreads agree
    stands_apart: bool  # it lies far out or is a spike, so a shift would not account for it


def _clump(column: Column, counts: Counts, sides: tuple[Array, Array]) -> _Clump | None:
    """Describe the clump of a column, given each sample's sorted values without the missing."""
    known = counts.without(slice(-1, None))
    if (bins := known.clump()) is None:
        return None
    assert counts.edges is not None
    spans = [slice(own[: bins.start].sum(), own[: bins.stop].sum()) for own in (known.a, known.b)]
    inside = np.concatenate([values[span] for values, span in zip(sides, spans, strict=True)])
    rest = [np.delete(values, span) for values, span in zip(sides, spans, strict=True)]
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


def _within_pairs(column: Column, other: Column) -> Iterator[str]:
    """The direction in which the pairs moved, if a sign test finds that notable."""
    halves = other.values / 2 - column.values / 2
    halves = halves[~np.isnan(halves)]
    up, down = int(np.sum(halves > 0)), int(np.sum(halves < 0))
    if abs(up - down) > _NOTABLE * np.sqrt(up + down):
        unit, suffix = _unit(column)
        step = phrases.number(2 * float(np.median(halves[halves != 0])) / unit)
        share = phrases.percent(max(up, down) / len(halves))
        way, sign = ("up", "+") if up > down else ("down", "")
        yield f"{way} in {share} of pairs (median change {sign}{step}{suffix})"


def _unit(column: Column) -> tuple[int, str]:
    """The size and the name of the unit in which differences are reported."""
    if column.notation.clock:
        return 60, " minutes"
    return (86400, " days") if column.kind == "date" else (1, "")


def _categories(column: Column, other: Column) -> tuple[Counts, dict, list[str]]:
    """The counts, the fields of the record, and the clauses of the summary for categories."""
    counts = Counts.of_columns(column, other)
    a, b = counts.shares
    order = np.argsort(-np.abs(a - b)[:-1], kind="stable")
    shown = order[_z_scores(counts)[order] > _NOTABLE][:_CATEGORIES_SHOWN]
    changes = tuple(CategoryChange(column.levels[i], (float(a[i]), float(b[i]))) for i in shown)
    details = {"categories": changes, "histogram": category_histogram(counts, column.levels)}
    return counts, details, [f"{change.name} {phrases.shares(change.shares)}" for change in changes]


def _largest_gap(column: Column, counts: Counts) -> Iterator[str]:
    """Describe where the shares differ most, for a change that no other clause mentions."""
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
