"""Findings about identical rows: repeats within a sample, and rows that both samples hold."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import Finding
from kernelmean.core import phrases
from kernelmean.data.table.frame import Column, Frame
from kernelmean.data.table.identifiers import IDS
from kernelmean.design.duplicates import row_keys
from kernelmean.design.repeats import Repeats

_REPEATS = WeakKeyDictionary[Study, dict[tuple[tuple[str, ...], bool], Repeats | None]]()


def repeated_contents(study: Study) -> Repeats | None:
    """The repeats of rows that match in everything but their ids, if rows can be matched."""
    return _row_repeats(study, [name for name, why in study.left_out.items() if why not in IDS])


def shared_findings(study: Study, exact: Repeats, named: set[str], bad: int) -> Iterator[Finding]:
    """Rows of b that copy rows of a, even if they were then rounded or lost a left-out column."""
    if not _repeats_are_comparable(study):
        return
    repeats: Repeats | None = exact
    if study.roundings or named & study.left_out.keys():
        others = [name for name, why in study.left_out.items() if why not in IDS]
        repeats = _row_repeats(study, [name for name in others if name not in named], rounded=True)
    assert repeats is not None
    (a, b), share = study.names, float(repeats.shared_rows / repeats.counts[1].sum())
    message = (
        f"{repeats.shared_rows:,} rows of {b} ({phrases.percent(share)}) are copies of rows of "
        f"{a}, which is more than chance explains."
    )
    yield Finding("shared", (), message, share, repeats.sharing_pvalue(bad))


def duplicates_findings(
    study: Study, named: set[str], bad_rows: tuple[int, int]
) -> Iterator[Finding]:
    """Changes in the share of repeated rows, and in that of repeated values of each id.

    Rows are matched first in all their columns, and then in the compared columns alone.
    """
    if not _repeats_are_comparable(study):
        return
    # A left-out column that changed, such as emptied dates, would make other rows look alike.
    others = [name for name in study.left_out if name not in named]
    grouped = not study.design.independent_rows and not study.design.paired
    units = [study.design.units[rows] for rows in study.described_rows] if grouped else None
    ids = [name for name, why in study.left_out.items() if why in IDS]
    choices = {"rows": others}
    if others:
        choices["rows, apart from ids, dates and text"] = []
    tests = len(choices) + len(ids)
    for what, columns in choices.items():
        repeats = _row_repeats(study, columns, rounded=True)
        if repeats:
            pvalue = repeats.change_pvalue(bad_rows, units) * tests
            yield _described(repeats, what, (), study.names, pvalue)
    for name in ids:
        assert study.pooled is not None
        sides = study.sides(study.pooled[name])
        known = [~side.missing for side in sides]
        if all(own.any() for own in known):
            repeats = Repeats.of([side.values[own] for side, own in zip(sides, known, strict=True)])
            groups = units and [unit[own] for unit, own in zip(units, known, strict=True)]
            pvalue = repeats.change_pvalue(bad_rows, groups) * tests
            yield _described(repeats, f"values of {name!r}", (name,), study.names, pvalue)


def _repeats_are_comparable(study: Study) -> bool:
    """Whether rows would repeat alike in both samples if nothing had changed.

    Counts make copies on purpose. With strata, weights or covariates, the samples may hold the
    parts of the population in different proportions, and rows repeat more in some parts.
    """
    return study.conditions.is_plain and not study.conditions.sampling.counted


def _row_repeats(study: Study, also: Sequence[str], *, rounded: bool = False) -> Repeats | None:
    """The repeats of rows that match in the compared columns, and `also` in these left-out ones.

    With `rounded`, a column that is rounded in one sample is first rounded in the other too.
    """
    known, key = _REPEATS.setdefault(study, {}), (tuple(also), rounded and bool(study.roundings))
    if key not in known:
        known[key] = _counted(study, *key)
    return known[key]


def _counted(study: Study, also: Sequence[str], rounded: bool) -> Repeats | None:
    if study.pooled is None or study.cells is None:
        keys = row_keys(study.described.local)
        return None if keys is None else Repeats.of(study.described.split(keys))
    columns = dict(study.pooled.select([*study.cells.columns, *also]).columns)
    for name, rounding in study.roundings.items() if rounded else ():
        columns[name] = Column("number", rounding.apply(columns[name].values))
    keys = row_keys(Frame(columns))
    assert keys is not None
    return Repeats.of([keys[rows] for rows in study.described_rows])


def _described(
    repeats: Repeats, what: str, columns: tuple[str, ...], names: Sequence[str], pvalue: float
) -> Finding:
    """Describe a change in the share of rows or ids, as `what` says, that are repeats."""
    a, b = repeats.shares
    side = int(b > a)
    rows, distinct = repeats.counts[side].sum(), np.count_nonzero(repeats.counts[side])
    message = (
        f"Repeated {what}: {phrases.shares((a, b))}. "
        f"In {names[side]}, {distinct:,} of {rows:,} {'is' if distinct == 1 else 'are'} distinct."
    )
    return Finding("duplicates", columns, message, float(abs(a - b)), pvalue)
