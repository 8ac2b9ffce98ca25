"""Describes the change in one column, in the column's own units."""

from collections.abc import Iterator, Sequence

import numpy as np

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.explain.histograms import category_histogram, number_histogram
from kernelmean.comparison.result import CategoryChange, ColumnChange, Pair
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column

_NOTABLE = 2.5  # a summary mentions a change of more than this many standard errors
_CATEGORIES_SHOWN = 4


def column_change(
    name: str,
    tested: Sequence[Column],
    described: Sequence[Column],
    pvalue: float,
    alpha: float,
    *,
    paired: bool,
) -> ColumnChange:
    """Describe one column, given its values in each sample and its adjusted p-value.

    The effect is computed on the `tested` rows. The medians and shares are computed on the
    `described` rows, which include merged duplicates, so that they match the user's own figures.
    """
    column = described[0]
    describe = _categories if column.kind == "category" else _numbers
    counts, details, clauses = describe(*described)
    missing = float(counts.shares[0][-1]), float(counts.shares[1][-1])
    if _z_scores(counts)[-1] > _NOTABLE:
        clauses.append(f"missing {_shares_text(missing)}")
    if paired and column.kind != "category":
        clauses = [*_within_pairs(*described), *clauses]
    changed = bool(pvalue <= alpha)
    tested_counts = counts if tested[0] is described[0] else Counts.of_columns(*tested)
    return ColumnChange(
        name=name,
        kind=column.kind,
        pvalue=float(pvalue),
        effect=tested_counts.effect(changed),
        changed=changed,
        summary="; ".join(clauses or _largest_gap(column, counts)) if changed else "",
        missing=missing,
        **details,
    )


def _numbers(column: Column, other: Column) -> tuple[Counts, dict, list[str]]:
    """The counts, the fields of the record, and the clauses of the summary for numbers."""
    a, b = np.sort(column.values), np.sort(other.values)
    counts = Counts.of_numbers(a, b)
    details: dict[str, object] = {"histogram": number_histogram(a, b)}
    a, b = a[: len(a) - counts.a[-1]], b[: len(b) - counts.b[-1]]
    if not len(a) or not len(b):
        return counts, details, []
    # Values are halved first so that their differences cannot overflow.
    low, median, high = np.transpose([np.quantile(v / 2, [0.25, 0.5, 0.75]) for v in (a, b)])
    with np.errstate(over="ignore"):
        median, spread = 2 * median, 2 * (high - low)
        # For normal data, the standard errors of a median and of an interquartile range.
        errors = np.array([0.93, 1.17]) * np.hypot(*(spread / np.sqrt([len(a), len(b)])))
        moved = np.abs([median[0] - median[1], spread[0] - spread[1]]) > _NOTABLE * errors
    details |= {"median": tuple(median.tolist()), "spread": tuple(spread.tolist())}
    assert counts.edges is not None
    if len(counts.edges) == 2:  # for a column of two values, a share says more than a median
        return counts, details, list(_share_of(column, counts, 1))
    clauses = []
    if moved[0]:
        clauses.append("median " + " → ".join(_values_text(column, *median)))
    held = np.maximum(*counts.shares)[1:-1:2]
    if held.max() > 0.5:  # mostly one value, such as zero
        clauses += _share_of(column, counts, int(held.argmax()))
    elif moved[1]:
        unit, suffix = _unit(column)
        clauses.append("spread (IQR) " + " → ".join(phrases.told_apart(*spread / unit)) + suffix)
    return counts, details, clauses


def _share_of(column: Column, counts: Counts, edge: int) -> Iterator[str]:
    """The change in the share of one value, if it is notable."""
    assert counts.edges is not None
    cell, value = 2 * edge + 1, counts.edges[edge]
    if _z_scores(counts)[cell] > _NOTABLE:
        text = phrases.date(value) if column.kind == "date" else phrases.number(value, 12)
        a, b = counts.shares
        yield f"the value {text}: {_shares_text((a[cell], b[cell]))} of rows"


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
    return (86400, " days") if column.kind == "date" else (1, "")


def _categories(column: Column, other: Column) -> tuple[Counts, dict, list[str]]:
    """The counts, the fields of the record, and the clauses of the summary for categories."""
    counts = Counts.of_columns(column, other)
    a, b = counts.shares
    order = np.argsort(-np.abs(a - b)[:-1], kind="stable")
    shown = order[_z_scores(counts)[order] > _NOTABLE][:_CATEGORIES_SHOWN]
    changes = tuple(CategoryChange(column.levels[i], (float(a[i]), float(b[i]))) for i in shown)
    details = {"categories": changes, "histogram": category_histogram(counts, column.levels)}
    return counts, details, [f"{change.name} {_shares_text(change.shares)}" for change in changes]


def _largest_gap(column: Column, counts: Counts) -> Iterator[str]:
    """Describe where the shares differ most, for a change that no other clause mentions."""
    a, b = counts.shares
    largest = int(np.abs(a - b).argmax())
    if largest == len(a) - 1:
        yield f"missing {_shares_text((a[-1], b[-1]))}"
    elif column.kind == "category":
        yield f"{column.levels[largest]} {_shares_text((a[largest], b[largest]))}"
    else:
        low, high, share_a, share_b = counts.widest_gap()
        ends = _values_text(column, low, high)
        values = f"the value {ends[0]}" if low == high else f"values from {ends[0]} to {ends[1]}"
        yield f"{values}: {_shares_text((share_a, share_b))} of rows"


def _z_scores(counts: Counts) -> Array:
    """For each bin, the absolute difference between the two shares in standard errors."""
    n, m = counts.a.sum(), counts.b.sum()
    pooled = (counts.a + counts.b) / (n + m)
    variance = pooled * (1 - pooled) * (1 / n + 1 / m)
    return np.abs(np.subtract(*counts.shares)) / np.sqrt(np.maximum(variance, 1e-300))


def _shares_text(shares: Pair) -> str:
    texts = [phrases.percent(share) for share in shares]
    if texts[0] == texts[1]:
        texts = [f"{text}%" for text in phrases.told_apart(100 * shares[0], 100 * shares[1])]
    return " → ".join(texts)


def _values_text(column: Column, a: float, b: float) -> tuple[str, str]:
    return (phrases.date(a), phrases.date(b)) if column.kind == "date" else phrases.told_apart(a, b)
