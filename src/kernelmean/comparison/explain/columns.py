"""What changed in each column, in its own units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.result import CategoryChange, ColumnChange, Histogram, JointChange, Pair
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame

_NOTABLE = 2.5  # standard errors from which a change is worth a mention
_CATEGORIES_TOLD, _CATEGORIES_DRAWN = 4, 10

Part = tuple[Column, int]  # a pooled column, and how many of its first rows are sample a


def column_change(
    name: str, tested: Part, given: Part, pvalue: float, alpha: float, *, paired: bool
) -> ColumnChange:
    """A column's effect in the rows that were tested, and its figures in the rows as given.

    The two differ by the duplicate rows, which a reader who checks a median will count.
    """
    column, n = given
    describe = _categories if column.kind == "category" else _numbers
    counts, details, clauses = describe(column, n)
    missing = float(counts.shares[0][-1]), float(counts.shares[1][-1])
    if _z_scores(counts)[-1] > _NOTABLE:
        clauses.append(f"missing {_shares_text(missing)}")
    if paired and column.kind != "category":
        clauses = [*_within_pairs(column, n), *clauses]
    changed = bool(pvalue <= alpha)
    return ColumnChange(
        name=name,
        kind=column.kind,
        pvalue=float(pvalue),
        effect=(counts if tested[0] is column else describe(*tested)[0]).effect(changed),
        changed=changed,
        summary="; ".join(clauses or _fallback(column, counts)) if changed else "",
        missing=missing,
        **details,
    )


def joint_change(frame: Frame, n: int, names: tuple[str, str], pvalue: float) -> JointChange:
    """Describe a pair of columns whose dependence differs."""
    change = JointChange(
        columns=names,
        pvalue=float(pvalue),
        correlation=None,
        summary="they go together differently",
    )
    if any(frame[name].kind == "category" for name in names):
        return change
    a, b = (
        _rank_correlation(frame.select(names)[rows].matrix()) for rows in (slice(n), slice(n, None))
    )
    return replace(change, correlation=(a, b), summary=f"rank correlation {a:.2f} → {b:.2f}")


def number_histogram(a: Array, b: Array) -> Histogram:
    """Bins over the bulk of two samples. The end bins take in the far values."""
    present = [values[np.isfinite(values)] for values in (a, b)]
    marks = np.array(
        [_quantiles(v, [0, 0.25, 0.75, 1]) for v in present if len(v)] or [np.zeros(4)]
    )
    low, high = marks[:, 0].min(), marks[:, 3].max()
    with np.errstate(over="ignore"):
        if reach := 4 * (marks[:, 2] - marks[:, 1]).max():
            low, high = max(low, marks[:, 1].min() - reach), min(high, marks[:, 2].max() + reach)
    low, high = np.clip([low, high], -1e300, 1e300)
    count = int(np.clip(np.sqrt(min(len(a), len(b))), 8, 40))
    seen = np.unique(np.concatenate([v[:: len(v) // 2000 + 1] for v in present]).clip(low, high))
    step = np.diff(seen).min() if len(seen) > 1 else max(high - low, 1.0, abs(low) * 1e-9)
    if (high - low) / count > 10 * step:
        edges = np.linspace(low, high, count + 1)
    else:  # rounded values: each bin takes the same whole number of steps
        width = step * max(1, round((high - low) / step / count))
        edges = low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)
    counts = [np.histogram(values.clip(low, high), edges)[0] for values in present]
    return Histogram(edges, (counts[0] / len(a), counts[1] / len(b)))


def _numbers(column: Column, n: int) -> tuple[Counts, dict, list[str]]:
    a, b = np.sort(column.values[:n]), np.sort(column.values[n:])
    counts = Counts.of_numbers(a, b)
    details: dict[str, object] = {"histogram": number_histogram(a, b)}
    a, b = a[: len(a) - counts.a[-1]], b[: len(b) - counts.b[-1]]
    if not len(a) or not len(b):
        return counts, details, []
    low, median, high = np.transpose(
        [_quantiles(v / 2, [0.25, 0.5, 0.75], "linear") for v in (a, b)]
    )
    with np.errstate(over="ignore"):
        median, spread = 2 * median, 2 * (high - low)
        # For normal data, the standard errors of a median and of an interquartile range.
        errors = np.array([0.93, 1.17]) * np.hypot(*(spread / np.sqrt([len(a), len(b)])))
        moved = np.abs([median[0] - median[1], spread[0] - spread[1]]) > _NOTABLE * errors
    details |= {"median": tuple(median.tolist()), "spread": tuple(spread.tolist())}
    assert counts.edges is not None
    if len(counts.edges) == 2:  # a flag has no median or spread to speak of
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


def _within_pairs(column: Column, n: int) -> Iterator[str]:
    """Which way the pairs moved, if a sign test finds that notable."""
    halves = column.values[n:] / 2 - column.values[:n] / 2
    halves = halves[~np.isnan(halves)]
    up, down = int(np.sum(halves > 0)), int(np.sum(halves < 0))
    if abs(up - down) > _NOTABLE * np.sqrt(up + down):
        unit, suffix = _unit(column)
        step = phrases.number(2 * float(np.median(halves[halves != 0])) / unit)
        share = phrases.percent(max(up, down) / len(halves))
        way, sign = ("up", "+") if up > down else ("down", "")
        yield f"{way} in {share} of pairs (median change {sign}{step}{suffix})"


def _unit(column: Column) -> tuple[int, str]:
    """What a difference of two values is told in."""
    return (86400, " days") if column.kind == "date" else (1, "")


def _categories(column: Column, n: int) -> tuple[Counts, dict, list[str]]:
    counts = Counts.of_codes(column.values[:n], column.values[n:], len(column.levels))
    a, b = counts.shares
    order = np.argsort(-np.abs(a - b)[:-1], kind="stable")
    told = order[_z_scores(counts)[order] > _NOTABLE][:_CATEGORIES_TOLD]
    changes = tuple(CategoryChange(column.levels[i], (float(a[i]), float(b[i]))) for i in told)
    drawn = np.sort(order[(a + b)[order] > 0][:_CATEGORIES_DRAWN])
    bars = [(column.levels[i], a[i], b[i]) for i in drawn]
    rest = np.setdiff1d(order, drawn)
    extras = [("(other)", a[rest].sum(), b[rest].sum()), ("(missing)", a[-1], b[-1])]
    labels, first, second = zip(*bars, *(bar for bar in extras if bar[1] or bar[2]), strict=True)
    details = {
        "categories": changes,
        "histogram": Histogram(labels, (np.array(first), np.array(second))),
    }
    return counts, details, [f"{change.name} {_shares_text(change.shares)}" for change in changes]


def _fallback(column: Column, counts: Counts) -> Iterator[str]:
    """Something to say of a change that none of the usual figures shows."""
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
    n, m = counts.a.sum(), counts.b.sum()
    pooled = (counts.a + counts.b) / (n + m)
    variance = pooled * (1 - pooled) * (1 / n + 1 / m)
    return np.abs(np.subtract(*counts.shares)) / np.sqrt(np.maximum(variance, 1e-300))


def _quantiles(values: Array, levels: list[float], method: str = "nearest") -> Array:
    return np.quantile(values, levels, method=method)  # type: ignore[call-overload]


def _shares_text(shares: Pair) -> str:
    texts = [phrases.percent(share) for share in shares]
    if texts[0] == texts[1]:
        texts = [f"{text}%" for text in phrases.told_apart(100 * shares[0], 100 * shares[1])]
    return " → ".join(texts)


def _values_text(column: Column, a: float, b: float) -> tuple[str, str]:
    return (phrases.date(a), phrases.date(b)) if column.kind == "date" else phrases.told_apart(a, b)


def _rank_correlation(pairs: Array) -> float:
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    ranks = []
    for values in pairs.T:
        _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks.append((np.cumsum(counts) - counts / 2)[inverse] - len(values) / 2)
    scale = np.linalg.norm(ranks[0]) * np.linalg.norm(ranks[1])
    return float(ranks[0] @ ranks[1] / scale) if scale else 0.0
