"""The test of equivalence: are the effects of all the columns and their pairs below a margin?

It is an intersection-union test. Equivalence is shown only if every upper bound is below the
margin, so each bound can have the whole of alpha, however many there are.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.intervals.effects import EffectIntervals
from kernelmean.comparison.records import Interval, Record
from kernelmean.core import phrases
from kernelmean.core.errors import InputError, counted, listing
from kernelmean.data.table.identifiers import is_free_text
from kernelmean.inference.homogeneity.options import Shares

MOST_COLUMNS = 500  # the time grows with the number of pairs
# With just enough rows for the bound to meet the margin on average, half of all studies would fail.
_SPARE_ROWS = 1.5

Outcome = Literal["shown", "too-large", "too-few-rows", "margin-too-small", "not-compared"]


@dataclass(frozen=True, kw_only=True)
class Equivalence(Record):
    """The result of the test of equivalence.

    Attributes:
        outcome: "shown", or why not. "too-large": the estimated effect leaves no room below the
            margin. "too-few-rows": it does, but it is too uncertain. "margin-too-small": bad rows
            alone could fill the margin. "not-compared": some columns could not be compared.
        smallest_margin: These data show equivalence at any margin above this.
        columns: The column or the pair that sets `smallest_margin`, or those not compared. It is
            empty if the overall effect sets it.
        allowance: The part of `smallest_margin` that allows for bad rows.
        rows_needed: With too few rows, roughly how many each sample needs if the effect is as
            estimated. Otherwise None.
        summary: The outcome in words.
        covered: What was and was not tested, in words.
    """

    outcome: Outcome
    smallest_margin: float
    columns: tuple[str, ...]
    allowance: float
    rows_needed: tuple[int, ...] | None
    summary: str
    covered: str

    @property
    def shown(self) -> bool:
        return self.outcome == "shown"


def check_margin(study: Study) -> None:
    """Refuse a study whose equivalence cannot be tested."""
    if study.cells is None:
        raise InputError(
            "margin needs columns, and these items have none. No sample can rule out every change "
            "in whole items. Compute the features that matter, and compare a table of those."
        )
    if (count := len(study.cells.columns)) > MOST_COLUMNS:
        raise InputError(
            f"margin covers every pair of columns, which is too slow for more than {MOST_COLUMNS} "
            f"columns, and there are {count:,}. Choose those that matter with columns (--columns)."
        )


def equivalence_test(
    intervals: EffectIntervals,
    margin: float,
    effect: float,
    effect_interval: Interval,
    contamination: Shares,
    tolerated: float,
) -> Equivalence:
    """Test whether the good rows differ by less than the margin, given the overall effect.

    `tolerated` is the share of bad rows that the verdict survives. With covariates it can exceed
    every effect, since those do not compare like rows with like.
    """
    study = intervals.study
    bound, columns = _largest_bound(intervals)
    allowance, lasting = _allowances(study, contamination)
    # A table also holds the changes in both its columns, so it can differ by more than any effect.
    in_table = intervals.coarse_table(columns).lower if len(columns) == 2 else 0.0
    if effect > bound + allowance:
        columns = ()
    smallest, needed = min(max(bound + allowance, effect), 1.0), None
    if study.conditions.covariates is None:
        tolerated = 0.0
    elif tolerated > smallest:
        smallest, columns = tolerated, ()
    outcome: Outcome
    if uncompared := study.uncompared:
        outcome, smallest, columns = "not-compared", 1.0, uncompared
        why = (
            f"{listing(columns)} could not be compared. Mend the tables, or leave "
            f"{'it' if len(columns) == 1 else 'those'} out with ignore (--ignore)."
        )
    elif effect < margin <= tolerated:
        outcome = "too-large"
        why = (
            f"among rows that are alike, the difference survives {phrases.percent(tolerated)} of "
            "bad rows, so it is larger than the margin."
        )
    elif smallest < margin:
        outcome, why = "shown", ""
    elif effect < margin <= lasting:
        outcome = "margin-too-small"
        why = (
            f"the allowance for bad rows is {phrases.number(lasting, 2)} by itself, so no number "
            "of rows would do. Raise margin, or lower contamination."
        )
    elif effect + lasting >= margin:
        outcome, why = "too-large", _too_large(margin, effect, effect_interval[0], lasting)
    elif in_table + lasting >= margin:
        outcome = "too-large"
        why = (
            f"a pair of columns together differs by at least {phrases.number(in_table, 2)}, and "
            f"the allowance for bad rows adds {phrases.number(lasting, 2)}."
        )
    elif distinct := _distinct_items(study):
        outcome, smallest, columns = "not-compared", 1.0, distinct
        why = (
            f"the cells of {listing(columns)} rarely repeat, and no sample can rule out every "
            "change in whole texts or vectors. Compute the features that matter, and compare those."
        )
    else:
        effect = max(effect, in_table)
        # The bound's excess over the effect shrinks as the square root of the number of rows.
        excess, room = bound + allowance - lasting - effect, margin - lasting - effect
        factor = _SPARE_ROWS * (excess / room) ** 2
        needed = tuple(_rounded_up(factor * len(rows)) for rows in study.described_rows)
        outcome, why = "too-few-rows", _too_few(study, effect, needed)
    summary = _summary(margin, why, smallest, columns, _scope(study))
    return Equivalence(
        outcome=outcome,
        smallest_margin=smallest,
        columns=columns,
        allowance=allowance,
        rows_needed=needed,
        summary=summary,
        covered=_covered(study),
    )


def _distinct_items(study: Study) -> tuple[str, ...]:
    """The columns of text or of vectors in which more rows would only bring new cells."""
    assert study.cells is not None
    return tuple(name for name in study.item_kinds if is_free_text(name, study.cells[name]))


def _largest_bound(intervals: EffectIntervals) -> tuple[float, tuple[str, ...]]:
    """The largest one-sided upper bound of any column or pair of columns, and their names."""
    alpha, names = intervals.alpha, sorted(intervals.columns)
    found: list[tuple[float, tuple[str, ...]]] = [
        (intervals.columns[name].one_sided(alpha), (name,)) for name in names
    ]
    if len(names) > 1:
        from kernelmean.comparison.intervals.joint import farthest_pair  # it loads the compiler

        distance, i, j = farthest_pair(map(intervals.measured, names), intervals.rows)
        found.append((distance + intervals.rows.shortfall(alpha), (names[i], names[j])))
    return max(found, key=lambda own: round(own[0], 12))


def _allowances(study: Study, contamination: Shares) -> tuple[float, float]:
    """The most weight that bad rows can have, and what that tends to as the samples grow.

    Leaving out rows with a share ε of a sample's weight changes no distance by more than ε.
    """
    sides = study.side_weights or [np.ones(len(rows)) for rows in study.described_rows]
    now = lasting = 0.0
    for weights, count, share in zip(
        sides, study.bad_rows(contamination), contamination, strict=True
    ):
        if count:
            heaviest = float(np.sort(weights)[-count:].sum() / weights.sum())
            now += heaviest
            lasting += heaviest * min(share * len(weights) / count, 1.0)
    return now, lasting


def _rounded_up(value: float, digits: int = 2) -> int:
    unit = 10 ** max(math.floor(math.log10(value)) + 1 - digits, 0)
    return int(math.ceil(value / unit) * unit)


def _scope(study: Study) -> str:
    """The part of the samples that was compared, if that is not all of them."""
    if study.conditions.covariates is not None:
        return " where their covariates overlap"
    if left_out := study.conditions.sampling.unshared_rows:
        return f" in the strata that they share, which leave out {counted(left_out, 'row')}"
    return ""


def _summary(
    margin: float, why_not: str, smallest: float, columns: tuple[str, ...], scope: str
) -> str:
    if why_not:
        summary = f"Equivalence to within {margin:g} is not shown: {why_not}"
    else:
        summary = f"The samples are equivalent to within {margin:g}{scope}."
    if smallest > 0.999:
        return summary
    what = ("the overall effect", "{}", "the pair {}")[len(columns)].format(listing(columns))
    least = math.floor(smallest * 1000 + 1) / 1000
    return f"{summary} The smallest margin that these data support is {least:g}, set by {what}."


def _too_large(margin: float, effect: float, low: float, allowance: float) -> str:
    size = f"the effect is {phrases.number(effect, 2)}"
    if low >= margin:
        return f"{size}, and its whole confidence interval is above the margin."
    if effect >= margin:
        return f"{size}, which reaches the margin, though its confidence interval goes below it."
    return (
        f"{size}, and the allowance of {phrases.number(allowance, 2)} for bad rows fills the rest."
    )


def _too_few(study: Study, effect: float, needed: tuple[int, ...]) -> str:
    (a, b), (x, y), noun = needed, study.names, study.design.noun
    rows = f"{a:,} rows in each sample" if a == b else f"{a:,} rows in {x} and {b:,} in {y}"
    same = f", in {noun}s of the present size" if study.design.unit != "row" else ""
    same += ", without more strata" * study.design.stratified
    return (
        f"there are too few {noun}s. If the effect is {phrases.number(effect, 2)}, as estimated, "
        f"it would take roughly {rows}{same}."
    )


def _covered(study: Study) -> str:
    assert study.cells is not None
    names = list(study.cells.columns)
    if len(names) == 1:
        covered = f"The margin covers the distribution of {listing(names)}."
    else:
        pairs = counted(math.comb(len(names), 2), "pair")
        covered = (
            f"The margin covers each of the {len(names):,} columns, and a coarse table of each "
            f"pair of them ({pairs}). It does not cover changes that show only in finer tables, or "
            "in three or more columns together."
        )
    if study.design.stratified:
        covered += " Each effect is a mean over the strata that hold both samples."
    if study.conditions.covariates is not None:
        covered += (
            " The samples were first weighted to match in their covariates, so opposite changes at "
            "different values of those are covered only if they were detected."
        )
    if study.weights is not None:
        covered += " Bad rows are taken to be those of most weight, which raises their allowance."
    if rounded := list(study.roundings):
        covered += f" Both samples of {listing(rounded)} were first rounded alike."
    if study.left_out:
        covered += f" It leaves out {listing(study.left_out)}."
    return covered
