"""The aspects of rows that findings test, such as whether a cell is missing or how long it is.

An aspect is a column that is computed from the pooled rows. All of them go through one permutation
test. To test something new about a column, write a function here and call it from `aspects_of`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelmean.comparison.explain.columns import column_change, value_text
from kernelmean.comparison.explain.directions import strata_text
from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.explain.strata import is_hidden_by_pooling
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import ColumnChange, Finding, FindingKind
from kernelmean.core import phrases
from kernelmean.core.errors import listing
from kernelmean.core.types import Array
from kernelmean.data.blocks import map_columns
from kernelmean.data.table.frame import Column, Frame
from kernelmean.data.table.identifiers import placeholder_dates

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


def aspects_of(
    study: Study, bad_rows: tuple[int, int], changed: Mapping[str, ColumnChange]
) -> Iterator[Aspect]:
    """The aspects of each column in order of name, whether it is compared or left out.

    `changed` has the records of the columns that changed, which need not be described again.
    """
    if study.design.unit == "group":
        yield _group_sizes(study)
    if study.pooled is None:
        return
    if study.tested.columns and len(study.tested) == len(study.pooled):
        study.tested.columns.share_summaries(study.pooled)
    numbers = study.pooled.numeric
    found = map_columns(partial(_survey, study.pooled), numbers, len(study.pooled))
    surveys = dict(zip(numbers, found, strict=True))
    for name, column in sorted(study.pooled.columns.items()):
        complete, far = surveys.get(name) or (not column.missing.any(), None)
        reason = study.left_out.get(name)
        if not complete:
            yield Aspect(_flags(column.missing), partial(_missing, study, name, column))
        if reason is None:
            known = changed.get(name) if complete and name not in study.item_kinds else None
            findings = partial(_values, study, name, column, bad_rows, known)
            yield Aspect(column, findings, name if complete else None)
            if column.kind != "category":
                yield from (Aspect(own, findings) for own in _of_numbers(study, name, column, far))
        elif reason == "dates":
            yield _placeholder_dates(study, name, column)
            yield _commonest_date(study, name, column)
        elif column.kind == "category":
            yield _text_lengths(study, name, column)


def _survey(frame: Frame, names: Sequence[str]) -> Iterator[tuple[bool, Array | None]]:
    """Whether each of these numbers is complete, and a mask of its far values if it has any."""
    values, (centres, scales) = frame.block(names), frame.scales(names)
    with np.errstate(over="ignore", invalid="ignore"):
        far = np.abs(values - centres) > _FAR * scales
    for own, is_far, has_gaps in zip(
        far, far.max(axis=1), np.isnan(values).max(axis=1), strict=True
    ):
        yield not has_gaps, own if is_far else None


def _of_numbers(study: Study, name: str, column: Column, far: Array | None) -> Iterator[Column]:
    """What the ranks of a column hardly show: far values, rounding, and small changes in pairs."""
    values = column.values
    if far is not None:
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
    flags = Sides.of(study, _flags(column.missing))
    shares, effect = _change_of_share(study, flags)
    yield Finding("missing", (name,), f"Missing cells in {name!r}: {shares}.", effect)


def _change_of_share(study: Study, flags: Sides) -> tuple[str, float]:
    """The change in the share of rows that have a flag: in words, and as an effect."""
    a, b = flags.means(*flags.values)
    shares, within = phrases.shares((a, b)), flags.effect_within(changed=True)
    if is_hidden_by_pooling(abs(a - b), within):
        shares += f" overall, with larger changes within {strata_text(study)}"
    return shares, max(abs(a - b), within)


def _values(
    study: Study, name: str, column: Column, bad_rows: tuple[int, int], change: ColumnChange | None
) -> Iterator[Finding]:
    sides = Sides.of(study, column).known()
    if sides.is_empty:
        return
    # Under weights or covariates, there is no saying how likely a sample is to lack a category.
    conditions = study.conditions
    dealt_at_random = conditions.covariates is None and conditions.sampling.weights is None
    if column.kind == "category" and dealt_at_random:
        yield from _levels(study, name, sides, bad_rows)
    change = change or column_change(study, name, sides, 0.0, changed=True)
    yield Finding("values", (name,), f"{name!r} changed: {change.summary}.", change.effect)


def _levels(study: Study, name: str, sides: Sides, bad_rows: tuple[int, int]) -> Iterator[Finding]:
    """The categories that only one sample has, if they hold more rows than chance would give."""
    a, b = sides.counts.unweighted
    pooled, clauses, shares = a + b, [], []
    for side, (own, other) in enumerate([(a, b), (b, a)]):
        chance = _chance_of_one_side(sides, side)
        alone = np.flatnonzero((own > 0) & (other == 0))
        excess = own[alone].sum() - bad_rows[side] - pooled @ chance
        if excess > _BEYOND_CHANCE * np.sqrt(pooled**2 @ (chance * (1 - chance))):
            if np.any(clear := chance[alone] < _UNLIKELY):  # rare levels come and go by chance
                alone = alone[clear]
            held = (sides.counts.a, sides.counts.b)[side]
            shown = (sides.a.levels[i] for i in alone[np.argsort(-held[alone], kind="stable")])
            shares.append(float(held[alone].sum() / held.sum()))
            clauses.append(
                f"{listing(shown, _LEVELS_SHOWN)} only in {study.sources[side].name} "
                f"({phrases.percent(shares[-1])} of its rows)"
            )
    if clauses:
        yield Finding("levels", (name,), f"{name!r} has {', and '.join(clauses)}.", max(shares))


def _chance_of_one_side(sides: Sides, side: int) -> Array:
    """For each level, the chance that dealing the rows of each stratum puts all on this side."""
    rows = sides.counts.unweighted
    if (within := sides.layout.within) is None:
        return (rows[side].sum() / np.sum(rows)) ** (rows[0] + rows[1])
    shares = np.bincount(within.codes, within.labels == side) / np.bincount(within.codes)
    logs = np.log(shares)[within.codes]
    return np.exp(np.bincount(np.concatenate(sides.values), logs, len(rows[0])))


def _group_sizes(study: Study) -> Aspect:
    units = study.design.units
    sizes = Column("number", 1.0 * np.bincount(units)[units])

    def findings() -> Iterator[Finding]:
        groups = Sides.of(study, sizes).one_row_for_each_unit()
        yield from _change_of_mean("rows", (), "The number of rows in a group", groups)

    return Aspect(sizes, findings)


def _text_lengths(study: Study, name: str, column: Column) -> Aspect:
    lengths = Column("number", np.array([*map(len, column.levels), np.nan])[column.values])

    def findings() -> Iterator[Finding]:
        if (sides := Sides.of(study, lengths).known()).is_empty:
            return
        a, b = sides.means(*sides.values)
        if study.left_out[name] == "free text" or a - b > _TRUNCATED:
            what = f"The number of characters in {name!r}"
            yield from _change_of_mean("values", (name,), what, sides)

    return Aspect(lengths, findings)


def _change_of_mean(
    kind: FindingKind, columns: tuple[str, ...], what: str, sides: Sides
) -> Iterator[Finding]:
    a, b = sides.values
    means = " → ".join(phrases.told_apart(*sides.means(a, b)))
    message = f"{what} changed: mean {means}, largest {a.max():,.0f} → {b.max():,.0f}."
    yield Finding(kind, columns, message, sides.effect(changed=True))


def _placeholder_dates(study: Study, name: str, column: Column) -> Aspect:
    values, flags = column.values, _flags(placeholder_dates(column), column.missing)

    def findings() -> Iterator[Finding]:
        if (sides := Sides.of(study, flags).known()).is_empty:
            return
        a, b = sides.means(*sides.values)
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
    if (sides := Sides.of(study, column).known()).is_empty:
        return
    tallies = [np.unique(values, return_inverse=True) for values in sides.values]
    counts = map(np.bincount, (codes for _, codes in tallies), sides.layout.weights)
    shares = np.concatenate([own / own.sum() for own in counts])
    dates = np.concatenate([dates for dates, _ in tallies])
    top = shares.argmax()
    if len(dates) > _FEWEST_DATES and shares[top] > _COLLAPSE * np.delete(shares, top).max():
        a, b = sides.means(*(values == dates[top] for values in sides.values))
        date = value_text(column, dates[top])
        message = f"{name!r} has the one value {date} in {phrases.shares((a, b))} of rows."
        yield Finding("values", (name,), message, abs(a - b))
