"""The sentences that describe a comparison in the terminal, the report and the JSON."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kernelmean.comparison import design_wording
from kernelmean.core import phrases
from kernelmean.core.errors import counted

if TYPE_CHECKING:
    from kernelmean.comparison.records import ColumnChange, FeatureChange, Interval, Row
    from kernelmean.comparison.result import Comparison

_COLUMNS_AS_FINDINGS = 3


def summary(result: Comparison) -> str:
    both, units = " and ".join(result.names), f"{result.unit}s"
    scope = design_wording.scope(result)
    if result.verdict == "different":
        differ = f"Different: {both} differ{scope}"
        if not result.tolerated_contamination:
            return f"{differ}, provided that none of their {units} are bad."
        share = phrases.percent(result.tolerated_contamination, down=True)
        return f"{differ}, even if up to {share} of the {units} in each are bad."
    if result.too_small:
        few = f"effective {units}" if result.effective_sizes else units
        return f"Inconclusive: {both} have too few {few} to tell."
    if result.verdict == "inconclusive":
        return (
            f"Inconclusive: {both} look different{scope}, but bad {units} ({allowance(result)}) "
            "are not ruled out as the cause."
        )
    if result.segments:
        return (
            f"Not detected: the tests found no difference between {both} as wholes{scope}, "
            f"but a column changed in {counted(len(result.segments), 'segment')}."
        )
    if result.findings:
        verb = "is" if len(result.findings) == 1 else "are"
        return (
            f"Not detected: the tests found no difference in the compared values of {both}{scope}, "
            f"but there {verb} {counted(len(result.findings), 'finding')}."
        )
    return f"Not detected: the tests found no difference between {both}{scope}."


def advice(result: Comparison) -> Iterator[str]:
    yield from _advice_on_verdict(result)
    yield from design_wording.advice(result)
    if result.equivalence:
        yield result.equivalence.covered


def _advice_on_verdict(result: Comparison) -> Iterator[str]:
    units = f"{result.unit}s"
    if result.verdict == "different":
        if result.pvalue > result.alpha:
            yield (
                "The ordinary test finds nothing. The two tests look for a difference in "
                "different ways, and either can miss one that the other finds."
            )
        yield (
            "The difference is real, but it is smaller than the margin."
            if result.equivalent
            else "The verdict says that there is a difference, not that it matters: "
            "judge that by the effects."
        )
    elif result.too_small:
        if result.pvalue <= result.alpha:
            yield (
                f"The ordinary test does see a difference (p = {phrases.pvalue(result.pvalue)}), "
                f"but with so few {units} bad ones cannot be ruled out. If you trust them all, "
                "pass contamination=0 (--contamination 0)."
            )
        yield f"No data of this size could give the verdict 'different'. Collect more {units}."
    elif result.verdict == "inconclusive":
        yield (
            "The ordinary test finds a difference and the robust one does not. That fits a few bad "
            f"{units}, or a real difference that is small for this much data."
        )
        if result.outliers:
            yield "Check the outlying rows, fix or remove those that are wrong, and compare again."
        if result.tolerated_contamination:
            share = phrases.percent(result.tolerated_contamination, down=True)
            yield f"The difference stands if at most {share} of the {units} in each are bad."
        yield f"If you trust all the {units}, pass contamination=0 (--contamination 0)."
    elif not result.equivalent:
        yield (
            "This does not show that they are the same: a difference can be too small to see "
            f"with {design_wording.fewest_rows(result)} in the smaller sample."
        )
        yield (
            "More rows, or only the columns that matter, make the tests more sensitive."
            if len(result.columns) > 1
            else "More rows make the tests more sensitive."
        )
        if result.margin is None and result.columns:
            yield "To show that any difference is too small to matter, give a margin (--margin)."


def allowance(result: Comparison) -> str:
    if isinstance(result.contamination, tuple):
        return "up to " + " and ".join(map(phrases.percent, result.contamination))
    return f"up to {phrases.percent(result.contamination)} of each"


def effect_of(column: ColumnChange | FeatureChange) -> str:
    within = "" if column.paired_effect is None else f"; within pairs {column.paired_effect:.2f}"
    return f"{effect(column.effect, column.effect_interval)}{within}"


def effect(value: float, interval: Interval) -> str:
    """An effect and its confidence interval, as in '0.38 (0.31–0.45)'. The ends round outwards."""
    low, high = math.floor(round(100 * interval[0], 6)), math.ceil(round(100 * interval[1], 6))
    return f"{value:.2f} ({low / 100:.2f}–{high / 100:.2f})"


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):.10g}% CI"


def change_of(column: ColumnChange) -> str:
    """A column's summary, and then its difference."""
    return column.summary + (
        f"; difference {column.difference_text}" * bool(column.difference_text)
    )


def sample_of(result: Comparison, row: Row) -> str:
    return result.names["ab".index(row.sample)]


def cells(row: Row) -> str:
    """The cells that make a row stand out, as in 'height 57 (usually 165)'."""
    parts = []
    for cell in row.cells:
        value, usual = cell.value, cell.usual
        if isinstance(value, float) and isinstance(usual, float):
            value, usual = phrases.told_apart(value, usual)
        shown = phrases.number(value, 4) if isinstance(value, float) else value
        parts.append(
            f"{cell.column} {'missing' if shown is None else shown}"
            + ("" if usual is None else f" (usually {usual})")
        )
    return "; ".join(parts)


def figures(result: Comparison) -> list[tuple[str, str]]:
    """The headline figures, each with its label."""
    sizes = (
        f"{size:,} in {name} ({side})"
        for size, name, side in zip(result.sizes, result.names, "ab", strict=True)
    )
    robust = f"{phrases.pvalue(result.robust_pvalue)} (bad {result.unit}s: {allowance(result)})"
    level, (low, high) = confidence(result.alpha), map(phrases.number, result.mmd_interval)
    mmd = f"{phrases.number(result.mmd)} ({level} {low}–{high}"
    mmd += ")" if result.mmd_exact else "; approximate)"
    if trimmed := sum(result.trimmed):
        mmd += f"; {phrases.number(result.robust_mmd)} without {counted(trimmed, 'far row')}"
    size = effect(result.effect, result.effect_interval).replace("(", f"({level} ")
    if result.paired_effect is not None:
        size += f"; within pairs {result.paired_effect:.2f}"
    return [
        ("Rows", ", ".join(sizes)),
        *design_wording.figures(result),
        ("Ordinary p-value", phrases.pvalue(result.pvalue)),
        ("Robust p-value", robust),
        ("Effect (0 to 1)", size),
        ("Distance (MMD)", mmd),
    ]


def first_findings(result: Comparison, most: int) -> list[tuple[str, str]]:
    """The kind and message of the first `most` findings, and then a count of any others.

    The changed columns are listed after the findings anyway, so only a few are repeated here.
    """
    listed = {(column.name,) for column in result.columns if column.changed}
    repeats = [own for own in result.findings if own.kind == "values" and own.columns in listed]
    skipped = set(repeats[_COLUMNS_AS_FINDINGS:])
    chosen = [own for own in result.findings if own not in skipped][:most]
    shown: list[tuple[str, str]] = [(own.kind, own.message) for own in chosen]
    rest = len(result.findings) - len(chosen)
    return shown + [("more", f"{counted(rest, 'other finding')}.")] * (rest > 0)


def findings(result: Comparison, most: int) -> list[tuple[str, str]]:
    """The `most` largest changes of each kind, and the number of outliers."""
    changed = [column for column in result.columns if column.changed]
    found = [(f"{c.name}, effect {effect_of(c)}", change_of(c)) for c in changed[:most]]
    found += [(" with ".join(pair.columns), pair.summary) for pair in result.pairs[:most]]
    found += [(f"{f.title}, effect {effect_of(f)}", f.summary) for f in result.features[:most]]
    found += [(f"{own.column}, where {own.place}", own.change) for own in result.segments[:most]]
    counts = {"Other changed columns": len(changed[most:]), "Outlying rows": len(result.outliers)}
    return found + [(label, f"{count:,}") for label, count in counts.items() if count]
