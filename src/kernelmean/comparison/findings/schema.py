"""Findings about the tables' shape, which need no test: their columns, types and sizes."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import product

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.inputs.columns import Tables
from kernelmean.comparison.inputs.sources import Source
from kernelmean.comparison.records import Finding
from kernelmean.comparison.subset_results import whole_sizes
from kernelmean.core.errors import InputError, counted
from kernelmean.data.table.frame import Column, Frame, stack_frames

_MOST_CANDIDATES = 400  # pairs of an old and a new column that are examined for a renaming
_ALIKE_NAMES, _ALIKE_VALUES = 0.8, 0.2  # the least similarity of names; the largest effect
_HOLDS = {"number": "numbers", "date": "dates", "category": "text"}


def schema_findings(tables: Tables) -> Iterator[Finding]:
    """Columns that only one table has, and columns whose type changed."""
    (a, first), (b, second) = tables.unshared.items()
    renamed = _renamings(first, second)
    for old, new in renamed.items():
        message = f"{old!r} is only in {a} and {new!r} is only in {b}. It may have been renamed."
        yield Finding("schema", (old, new), message)
    for name, table, explained in (a, first, renamed), (b, second, renamed.values()):
        for column in table.columns:
            if column not in explained:
                yield Finding("schema", (column,), f"{column!r} is only in {name}.")
    for column in tables.shared[a].columns:
        parts = {name: own[column] for name, own in tables.shared.items()}
        if change := _type_change(parts):
            disjoint = parts[a].kind != parts[b].kind  # no value of one type is of another
            yield Finding("schema", (column,), f"{column!r} {change}.", 1.0 if disjoint else None)


def size_findings(sources: Sequence[Source], sizes: Sequence[int]) -> Iterator[Finding]:
    """One sample having under half the rows of the other, or most of its rows having no partner.

    The `sizes` count the rows that have a partner, before strata or weights left any out.
    """
    sizes = whole_sizes(sources, sizes)
    given = ((size + own.unpaired, own.name) for size, own in zip(sizes, sources, strict=True))
    (few, small), (many, large) = sorted(given)
    kept = min(sizes)
    if 2 * kept < many <= 2 * few:
        message = f"Only {kept:,} of the {many:,} rows of {large} have a partner in {small}."
        yield Finding("rows", (), message, effect=1 - kept / many)
    elif 2 * few < many:
        message = f"{small} has {counted(few, 'row')}, under half of the {many:,} in {large}."
        yield Finding("rows", (), message, effect=1 - few / many)


def _type_change(parts: Mapping[str, Column]) -> str | None:
    """How a column's type differs between the named tables, in words that follow its name."""
    (a, first), (b, second) = parts.items()
    if first.missing.all() or second.missing.all():
        return None
    if first.kind != second.kind:
        example = first.misfit or second.misfit
        change = f"holds {_HOLDS[first.kind]} in {a} but {_HOLDS[second.kind]} in {b}"
        return f"{change}, so it is not compared" + (f": see {example}" if example else "")
    if first.stored and second.stored and first.stored != second.stored:
        return f"is stored as {first.stored} in {a} but as {second.stored} in {b}"
    if first.unit != second.unit:
        x, y = (repr(own.unit) if own.unit else "no unit" for own in (first, second))
        return f"is written with {x} in {a} but with {y} in {b}"
    return None


def _renamings(first: Frame, second: Frame) -> dict[str, str]:
    """Match old names with new ones that are spelled alike or hold alike values, best first."""
    if len(first.columns) * len(second.columns) > _MOST_CANDIDATES:
        return {}
    candidates = []
    for old, new in product(first.columns, second.columns):
        similarity = SequenceMatcher(None, old.casefold(), new.casefold()).ratio()
        distance = _distance(first.select([old]), second.select([new]))
        if similarity >= _ALIKE_NAMES or distance <= _ALIKE_VALUES:
            candidates.append((distance - similarity / 2, old, new))
    renamed: dict[str, str] = {}
    for _, old, new in sorted(candidates):
        if old not in renamed and new not in renamed.values():
            renamed[old] = new
    return renamed


def _distance(old: Frame, new: Frame) -> float:
    """The effect between the only columns of two tables, or 1 if they cannot be compared."""
    try:
        sides = {
            side: Frame({"": column})
            for side, table in (("old", old), ("new", new))
            for column in table.columns.values()
        }
        pooled = stack_frames(sides)[""]
    except InputError:
        return 1.0
    a, b = pooled.take(slice(len(old))), pooled.take(slice(len(old), None))
    return Counts.of_columns(a, b).effect()
