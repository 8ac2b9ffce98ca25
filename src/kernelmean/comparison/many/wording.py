"""The sentences that describe a comparison of many samples, wherever it is shown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kernelmean.comparison.wording import confidence, effect
from kernelmean.core import phrases
from kernelmean.core.errors import counted

if TYPE_CHECKING:
    from kernelmean.comparison.many.result import ColumnSpread, Contrast, ManyComparison

_NAMED = 4  # samples that a sentence names
_TRUST = "pass contamination=0 (--contamination 0)"


def summary(result: ManyComparison) -> str:
    units, every = f"{result.unit}s", f"the {len(result.names):,} samples"
    given = "".join(
        f" {words} {listed(titles)}"
        for words, titles in [
            ("within strata of", result.strata),
            ("after adjusting for", result.adjust),
        ]
        if titles
    )
    if result.verdict == "different":
        caveat = f"provided that no {units} are bad"
        if result.contamination:
            share = phrases.percent(result.contamination)
            caveat = f"even if up to {share} of the {units} in each sample are bad"
        return f"Different: {_which_differ(result)}{given}, {caveat}."
    if result.verdict == "not-detected":
        but = f", but {listed(result.untested)} had too few rows to be tested"
        return (
            f"Not detected: the tests found no difference among {every}{given}"
            f"{but if result.untested else ''}."
        )
    if suspects := [own for own in result.contrasts if own.pvalue <= result.alpha]:
        return (
            f"Inconclusive: {_pairs_text(suspects)} look different{given}, but bad {units} "
            f"({allowance(result)}) are not ruled out as the cause."
        )
    if result.pvalue <= result.alpha:
        none = "no pair of them differs clearly"
        if result.control is not None:
            none = f"none differs clearly from {result.control}"
        return f"Inconclusive: {every} do not all look alike{given}, but {none}."
    small = sum(own.too_small for own in result.contrasts)
    if small == len(result.contrasts):
        return f"Inconclusive: {every} have too few {units} to tell."
    blocked = [own for own in result.contrasts if own.obstacle]
    reasons = [f"{_pairs_text(blocked)} could not be compared"] if blocked else []
    if small:
        reasons.append(
            f"{small:,} of the {len(result.contrasts):,} pairs had too few {units} to tell"
            + ", given their weights" * bool(result.effective_sizes)
        )
    return f"Inconclusive: no difference was found among {every}{given}, but {listed(reasons)}."


def _which_differ(result: ManyComparison) -> str:
    found = [own for own in result.contrasts if own.verdict == "different"]
    verb = "differs" if len(result.stand_out) == 1 else "differ"
    if result.control is not None:
        if len(result.stand_out) > _NAMED:
            return (
                f"{len(found):,} of {len(result.contrasts):,} samples differ from {result.control}"
            )
        return f"{listed(result.stand_out)} {verb} from {result.control}"
    if len(found) == 1:
        return f"{listed(found[0].names)} differ"
    if len(found) == len(result.contrasts):
        return f"all {len(result.names):,} samples differ from each other"
    if len(result.stand_out) == 1 and all(result.stand_out[0] in own.names for own in found):
        others = len(result.names) - 1
        some = "each" if len(found) == others else f"{len(found):,}"
        return f"{result.stand_out[0]} differs from {some} of the {others:,} other samples"
    return f"{len(found):,} of the {len(result.contrasts):,} pairs of samples differ"


def _pairs_text(contrasts: Sequence[Contrast]) -> str:
    return (
        listed(contrasts[0].names)
        if len(contrasts) == 1
        else f"{len(contrasts):,} pairs of samples"
    )


def advice(result: ManyComparison) -> Iterator[str]:
    units = f"{result.unit}s"
    if result.verdict == "different":
        if result.pvalue > result.alpha:
            yield (
                "The ordinary test of all the samples finds nothing. The two tests look for a "
                "difference in different ways, and either can miss one that the other finds."
            )
        yield (
            "The verdict says that there is a difference, not that it matters: judge that by the "
            "effects."
        )
    elif any(own.pvalue <= result.alpha for own in result.contrasts):
        yield (
            f"That fits a few bad {units}, or a real difference that is small for this much data. "
            f"If you trust all the {units}, {_TRUST}."
        )
    elif result.pvalue <= result.alpha:
        among = "" if result.control is None else "a difference among the other samples, "
        yield (
            f"That fits {among}a few bad {units}, or real differences that are too small to "
            "confirm one pair at a time."
        )
    if result.too_small:
        yield f"Collect more {units}, or leave out the smallest samples."
        if result.effective_sizes:
            yield "If the effective rows are far fewer than the rows, check the largest weights."
    if blocked := next((own for own in result.contrasts if own.obstacle), None):
        yield f"{listed(blocked.names)} could not be compared. {blocked.obstacle}"
    if not result.exact_level:
        yield f"With this design the p-values are approximate, so trust them less with few {units}."
    if any(own.verdict == "not-detected" for own in result.contrasts):
        yield (
            "Where no difference is detected, that does not show that two samples are the same: "
            "the intervals say how large an effect could have been missed."
        )
    if result.verdict != "different" and result.control is None and len(result.names) > 3:
        yield "Comparing each sample with one control needs fewer tests, and so is more sensitive."


def allowance(result: ManyComparison) -> str:
    return f"up to {phrases.percent(result.contamination)} of each sample"


def listed(names: Sequence[str], most: int = _NAMED) -> str:
    """Names as in 'a, b and c', with a count in place of those beyond the `most`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def effect_of(own: Contrast | ColumnSpread) -> str:
    return effect(own.effect, own.effect_interval)


def figures_of(contrast: Contrast) -> tuple[str, str, str]:
    """The effect, the ordinary p-value and the robust one, or dashes if it was not tested."""
    if contrast.obstacle:
        return "–", "–", "–"
    pvalues = phrases.pvalue(contrast.pvalue), phrases.pvalue(contrast.robust_pvalue)
    return effect_of(contrast), *pvalues


def column_effect(column: ColumnSpread) -> str:
    """The effect of a changed column, or a dash if it belongs to a contrast that shows nothing."""
    return effect_of(column) if column.between else "–"


def verdict_of(contrast: Contrast) -> str:
    if contrast.obstacle:
        return "not compared"
    return "too small to tell" if contrast.too_small else contrast.verdict.replace("-", " ")


def standing_out(column: ColumnSpread, result: ManyComparison) -> str:
    everyone = len(column.stand_out) == len(result.names) - (result.control is not None) > 2
    return "all" if everyone else listed(column.stand_out)


def change_of(contrast: Contrast) -> str:
    return ": ".join(filter(None, [contrast.column, contrast.summary]))


def largest_change(column: ColumnSpread, result: ManyComparison) -> str:
    if column.between:
        return f"{' → '.join(column.between)}: {column.summary}"
    where = "in any one pair" if result.control is None else f"against {result.control}"
    return f"varies among the samples, but not clearly {where}"


def origin(result: ManyComparison) -> str:
    """Where the samples came from, as in 'the values of arm in trial.csv', or ""."""
    files = listed(list(dict.fromkeys(filter(None, result.files))), 10)
    return f"the values of {result.by} in {files}" if result.by else files and f"read from {files}"


def tally(result: ManyComparison) -> str:
    """How many contrasts got each verdict."""
    words = list(map(verdict_of, result.contrasts))
    counts = (f"{words.count(word):,} {word}" for word in dict.fromkeys(words))
    what = counted(len(words), "pair")
    if result.control is not None:
        what = f"{len(words):,} against {result.control}"
    return f"{what} ({', '.join(counts)})"


def figures(result: ManyComparison) -> list[tuple[str, str]]:
    """The headline figures, each with its label."""
    fewest, most = min(result.sizes), max(result.sizes)
    rows = f"{fewest:,} to " * (fewest < most) + counted(most, "row")
    robust = f"{phrases.pvalue(result.robust_pvalue)} (bad {result.unit}s: {allowance(result)})"
    level = confidence(result.alpha)
    details = {
        "Effective rows": _effective_rows(result),
        "Samples left out": listed(result.untested, 10),
        "Columns left out": listed(result.uncompared, 10),
        "Within strata of": listed(result.strata, 10),
        "Adjusted for": listed(result.adjust, 10),
        "Weighted by": result.weights,
        "Counted by": result.counts,
    }
    return [
        ("Samples", f"{len(result.names):,}, of {rows} each"),
        *((label, titles) for label, titles in details.items() if titles),
        ("Contrasts", tally(result)),
        ("Ordinary p-value", phrases.pvalue(result.pvalue)),
        ("Robust p-value", robust),
        (
            "Effect (0 to 1)",
            effect(result.effect, result.effect_interval).replace("(", f"({level} "),
        ),
    ]


def _effective_rows(result: ManyComparison) -> str:
    if not (sizes := result.effective_sizes):
        return ""
    fewest, name = min(zip(sizes, result.names, strict=True))
    return f"from {fewest:,.0f} (in {name}) to {max(sizes):,.0f}, as the weights are unequal"


def leading(result: ManyComparison, most: int) -> list[tuple[str, str]]:
    """The `most` leading contrasts in which either test rejects, and changed columns."""
    found = [
        (
            " → ".join(own.names),
            "; ".join(filter(None, [f"{own.verdict}, effect {effect_of(own)}", change_of(own)])),
        )
        for own in result.contrasts[:most]
        if min(own.pvalue, own.robust_pvalue) <= result.alpha
    ]
    changed = [column.name for column in result.columns if column.changed]
    return found + [("Changed columns", listed(changed, most + 1))] * bool(changed)
