"""The aspects of rows that findings test, such as whether a cell is missing or how long it is.

An aspect is a column that is computed from the pooled rows. All of them go through one permutation
test. To test something new about a column, write a function here and call it from `aspects_of`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelmean.comparison.explain.columns import column_change, value_text
from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import Finding, FindingKind
from kernelmean.core import phrases
from kernelmean.core.errors import listing
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column

_FAR = 10  # robust standard deviations from the median
_COLLAPSE, _FEWEST_DATES = 3, 10  # a date with this many times the rows of any of this many others
_TRUNCATED = 1.5  # characters; ids that count upwards differ in length by about one
_LEVELS_SHOWN = 3
_BEYOND_CHANCE = 3  # standard deviations
_UNLIKELY = 0.005  # that a level which both samples can have is absent from one


@dataclass(frozen=True, eq=False)
class Aspect:
    """Something to test, and the findings to report if it changed.

    Attributes:
        column: Its value in each given row. Only the cells that are not missing are compared.
        findings: A function that describes the change. The caller adds the p-value.
        name: The name of the compared column, if the aspect is exactly that column.
    """

    column: Column
    findings: Callable[[], Iterable[Finding]]
    name: str | None = None


def aspects_of(study: Study, bad_rows: tuple[int, int]) -> Iterator[Aspect]:
    """The aspects of each column in order of name, whether it is compared or left out."""
    if study.design.unit == "group":
        yield _group_sizes(study)
    if study.pooled is None:
        return
    for name, column in sorted(study.pooled.columns.items()):
        reason, complete = study.left_out.get(name), not column.missing.any()
        if not complete:
            yield Aspect(_flags(column.missing), partial(_missing, study, name, column))
        if reason is None:
            findings = partial(_values, study, name, column, bad_rows)
            yield Aspect(column, findings, name if complete else None)
            if column.kind != "category":
                yield from (Aspect(own, findings) for own in _of_numbers(study, name, column))
        elif reason == "dates":
            yield _placeholder_dates(study, name, column)
            yield _commonest_date(study, name, column)
        elif column.kind == "category":
            yield _text_lengths(study, name, column)


def _of_numbers(study: Study, name: str, column: Column) -> Iterator[Column]:
    """What the ranks of a column hardly show: far values, rounding, and small changes in pairs."""
    values, (centre, scale) = column.values, column.centre_and_scale
    with np.errstate(over="ignore", invalid="ignore"):
        far = np.abs(values - centre) > _FAR * scale
    if far.any():
        yield _flags(far, column.missing)
    if rounding := study.roundings.get(name):
        yield _flags(np.isclose(rounding.apply(values), values, 1e-15, 0), column.missing)
    if study.design.paired:
        partners = np.roll(values, len(values) // 2)
        ranks = 1.0 * (values > partners) - (values < partners)
        yield _flags(ranks, np.isnan(values) | np.isnan(partners))


def _flags(flags: Array, missing: Array | bool = False) -> Column:
    return Column("number", np.where(missing, np.nan, flags))


def _missing(study: Study, name: str, column: Column) -> Iterator[Finding]:
    a, b = (float(side.missing.mean()) for side in study.sides(column))
    message = f"Missing cells in {name!r}: {phrases.shares((a, b))}."
    yield Finding("missing", (name,), message, abs(a - b))


def _values(
    study: Study, name: str, column: Column, bad_rows: tuple[int, int]
) -> Iterator[Finding]:
    a, b = study.sides(column, known=True)
    if not (len(a.values) and len(b.values)):
        return
    if column.kind == "category":
        yield from _levels(study, name, Counts.of_columns(a, b), column.levels, bad_rows)
    change = column_change(study, name, (a, b), 0.0, changed=True)
    yield Finding("values", (name,), f"{name!r} changed: {change.summary}.", change.effect)


def _levels(
    study: Study, name: str, counts: Counts, levels: tuple[str, ...], bad_rows: tuple[int, int]
) -> Iterator[Finding]:
    """The categories that only one sample has, if they hold more rows than chance would give."""
    pooled, clauses, shares = counts.a + counts.b, [], []
    for side, (own, other) in enumerate([(counts.a, counts.b), (counts.b, counts.a)]):
        chance = (own.sum() / pooled.sum()) ** pooled  # that all of a level's rows are on this side
        alone = np.flatnonzero((own > 0) & (other == 0))
        excess = own[alone].sum() - bad_rows[side] - pooled @ chance
        if excess > _BEYOND_CHANCE * np.sqrt(pooled**2 @ (chance * (1 - chance))):
            if np.any(clear := chance[alone] < _UNLIKELY):  # rare levels come and go by chance
                alone = alone[clear]
            shown = (levels[i] for i in alone[np.argsort(-own[alone], kind="stable")])
            shares.append(float(own[alone].sum() / own.sum()))
            clauses.append(
                f"{listing(shown, _LEVELS_SHOWN)} only in {study.sources[side].name} "
                f"({phrases.percent(shares[-1])} of its rows)"
            )
    if clauses:
        yield Finding("levels", (name,), f"{name!r} has {', and '.join(clauses)}.", max(shares))


def _group_sizes(study: Study) -> Aspect:
    units = study.design.units
    sizes = np.bincount(units)
    each = [sizes[np.unique(units[rows])] for rows in study.described_rows]
    findings = partial(_change_of_mean, "rows", (), "The number of rows in a group", *each)
    return Aspect(Column("number", 1.0 * sizes[units]), findings)


def _text_lengths(study: Study, name: str, column: Column) -> Aspect:
    lengths = Column("number", np.array([*map(len, column.levels), np.nan])[column.values])

    def findings() -> Iterator[Finding]:
        a, b = (side.values for side in study.sides(lengths, known=True))
        if study.left_out[name] == "free text" or a.mean() - b.mean() > _TRUNCATED:
            what = f"The number of characters in {name!r}"
            yield from _change_of_mean("values", (name,), what, a, b)

    return Aspect(lengths, findings)


def _change_of_mean(
    kind: FindingKind, columns: tuple[str, ...], what: str, a: Array, b: Array
) -> Iterator[Finding]:
    means = " → ".join(phrases.told_apart(a.mean(), b.mean()))
    message = f"{what} changed: mean {means}, largest {a.max():,.0f} → {b.max():,.0f}."
    effect = Counts.of_numbers(np.sort(1.0 * a), np.sort(1.0 * b)).effect(changed=True)
    yield Finding(kind, columns, message, effect)


def _placeholder_dates(study: Study, name: str, column: Column) -> Aspect:
    """Dates that stand for none: in 1970 (in any time zone), up to 1900, or from 9000 on."""
    values = column.values
    if column.kind == "date":
        times = np.array(["1901", "1969-12-31", "1971", "9000"], "datetime64[s]").astype(float)
        flags = _flags(np.searchsorted(times, values, side="right") % 2 == 0, column.missing)
    else:
        flags = _flags(values <= 0, column.missing)

    def findings() -> Iterator[Finding]:
        a, b = (float(side.values.mean()) for side in study.sides(flags, known=True))
        if max(a, b) > _COLLAPSE * min(a, b):  # otherwise they are real, as birthdays may be
            example = value_text(column, values[flags.values == 1].min())
            shares = phrases.shares((a, b))
            message = f"{name!r} has placeholders such as {example} in {shares} of rows."
            yield Finding("values", (name,), message, abs(a - b))

    return Aspect(flags, findings)


def _commonest_date(study: Study, name: str, column: Column) -> Aspect:
    dates, counts = np.unique(column.values[~column.missing], return_counts=True)
    flags = _flags(np.isin(column.values, dates[np.argsort(-counts)[:1]]), column.missing)
    return Aspect(flags, partial(_collapse, study, name, column))


def _collapse(study: Study, name: str, column: Column) -> Iterator[Finding]:
    """Dates that became one value. Two tables may well cover different dates, or one day each."""
    sides = [side.values for side in study.sides(column, known=True)]
    tallies = [np.unique(values, return_counts=True) for values in sides]
    shares = np.concatenate([counts / counts.sum() for _, counts in tallies])
    dates = np.concatenate([dates for dates, _ in tallies])
    top = shares.argmax()
    if len(dates) > _FEWEST_DATES and shares[top] > _COLLAPSE * np.delete(shares, top).max():
        a, b = (float(np.mean(values == dates[top])) for values in sides)
        date = value_text(column, dates[top])
        message = f"{name!r} has the one value {date} in {phrases.shares((a, b))} of rows."
        yield Finding("values", (name,), message, abs(a - b))
