"""Decides what a monitor watches from its first batches, which are pooled for the purpose.

One small batch cannot tell a rare category from an id, or say which columns are related.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from kernelmean.core.errors import InputError, listing, warn, withheld
from kernelmean.data.sample import Sample, is_numeric, stack
from kernelmean.data.table.column_types import reconciled
from kernelmean.data.table.frame import Column, Frame, stack_frames
from kernelmean.io.options import ReadOptions
from kernelmean.kernels.adapting import adapted
from kernelmean.kernels.base import Kernel
from kernelmean.monitoring.inputs.batches import Batch
from kernelmean.monitoring.inputs.landmarks import Landmarks
from kernelmean.monitoring.inputs.layout import Layout, named_like, roles_of
from kernelmean.monitoring.inputs.watch import Watch, texts_of
from kernelmean.monitoring.summaries import pairs
from kernelmean.monitoring.summaries.summary import Role

_ROWS = 10_000  # batches are pooled until they hold this many rows


def opened(
    batches: Iterator[Batch],
    layout: Layout,
    kernel: Kernel | None,
    options: ReadOptions,
    rng: np.random.Generator,
) -> tuple[Watch, Iterator[Batch]]:
    """Return what to watch, and all the batches again, including those that were looked at."""
    seen: list[Batch] = []
    samples: dict[int, Sample] = {}
    with withheld():
        for batch in (own.computed(layout.wanted()) for own in batches):
            strict = not samples and layout.time is None  # so that a misspelt column is refused
            if len(sample := _first_look(batch, layout, kernel, options, strict)):
                samples[len(seen)] = sample[np.arange(min(len(sample), _ROWS))]
            seen.append(batch)
            if sum(map(len, samples.values())) >= _ROWS:
                break
    if not samples:
        raise InputError("There are no rows to learn from. Check the list of batches.")
    named = {f"{seen[i].name} (number {i + 1})": sample for i, sample in samples.items()}
    tables = {name: own for name, own in named.items() if isinstance(own, Frame)}
    if 0 < len(tables) < len(named):
        table, other = next(iter(tables)), next(name for name in named if name not in tables)
        raise InputError(f"{table} is a table and {other} is not. Give batches of one kind.")
    if tables:
        layout = _with_columns(layout, tables, are_files=isinstance(seen[0].data, Path))
        if layout.text is None and kernel is not None:
            raise InputError("kernel is for items without columns. Tables need none: leave it out.")
        if layout.text is None:
            return Watch(layout, None), _emptying(seen, batches)
        named = {name: texts_of(table, layout.text) for name, table in tables.items()}
    elif layout.columns is not None or layout.ignore or layout.types:
        raise InputError("columns, ignore and types apply only to tables and 2-D arrays.")
    origins = [
        f"item {row + 1} of {seen[i].name}" for i in samples for row in range(len(samples[i]))
    ]
    landmarks = Landmarks.of(stack(adapted(named, kernel, infinities=False)), origins, kernel, rng)
    return Watch(layout, landmarks), _emptying(seen, batches)


def _first_look(
    batch: Batch, layout: Layout, kernel: Kernel | None, options: ReadOptions, strict: bool
) -> Sample:
    """A matrix is a table, unless there is a kernel for its rows or they are padded series."""
    sample = layout.read(batch, options, as_items=True, strict=strict)
    if kernel or not is_numeric(sample) or not sample.size:
        return sample
    is_matrix = is_numeric(adapted({batch.name: sample}, None, infinities=False)[batch.name])
    return layout.read(Batch(batch.name, sample), options, as_items=not is_matrix, strict=strict)


def _emptying(seen: list[Batch], rest: Iterator[Batch]) -> Iterator[Batch]:
    """Chain the batches without holding on to those that are done."""
    return chain((seen.pop(0) for _ in range(len(seen))), rest)


def _with_columns(layout: Layout, tables: dict[str, Frame], *, are_files: bool) -> Layout:
    names: dict[str, None] = {}
    for label, table in tables.items():
        tables[label] = named_like(table, names) if are_files else table
        names |= dict.fromkeys(tables[label].columns)
    layout = _with_checked_types(layout, names, are_files)
    with withheld():
        pooled = _pooled(reconciled(tables), list(names))
    roles = roles_of(pooled, layout.types)
    for name in roles.keys() - layout.types.keys():
        roles[name] = _role_of_key(name, tables) or roles[name]
    if list(roles.values()) == ["text"]:
        return replace(layout, roles=roles, text=next(iter(roles)))
    if shallow := [
        f"{n!r} ({role})" for n, role in roles.items() if role in ("id", "text", "date")
    ]:
        warn(
            f"Only gaps, repeats, lengths and placeholders are watched in {', '.join(shallow)}. "
            "To watch a column's values, give its type in types= (--types)."
        )
    related = [name for name, role in roles.items() if role in ("number", "category")]
    if len(related) > pairs.MOST_COLUMNS:
        warn(f"Relations are watched only among the first {pairs.MOST_COLUMNS} columns.")
    chosen = pairs.chosen_pairs(pooled.select(related[: pairs.MOST_COLUMNS]))
    return replace(layout, roles=roles, pairs=chosen)


def _with_checked_types(layout: Layout, names: Mapping[str, None], are_files: bool) -> Layout:
    """Spell the columns whose types are given as the tables do, and refuse one that none has."""
    asked = Frame(dict.fromkeys(layout.types, Column.of_text([])))
    spelled = (named_like(asked, names) if are_files else asked).columns
    if absent := [name for name in spelled if name not in (*names, *layout.ignore, layout.time)]:
        raise InputError(
            f"Cannot set the type of {listing(absent)}: the columns are {listing(names, 40)}."
        )
    return replace(layout, types=dict(zip(spelled, layout.types.values(), strict=True)))


def _pooled(tables: Mapping[str, Frame], names: Sequence[str]) -> Frame:
    """Stack the columns that have values. A batch counts as empty where it has a rarer type."""
    kinds = {}
    for name in names:
        parts = (own[name] for own in tables.values() if name in own.columns)
        if votes := Counter(part.kind for part in parts if not part.missing.all()):
            kinds[name] = votes.most_common(1)[0][0]
    if not kinds:
        raise InputError("Every cell of the first batches is empty. Check them.")

    def conformed(table: Frame) -> Frame:
        fitting = {n: own for n, own in table.columns.items() if own.kind == kinds.get(n)}
        return Frame(dict.fromkeys(kinds, Column("number", np.full(len(table), np.nan))) | fitting)

    return stack_frames({label: conformed(table) for label, table in tables.items()})


def _role_of_key(name: str, tables: Mapping[str, Frame]) -> Role | None:
    """Row numbers and the keys of a snapshot are unique in a batch, but recur in every batch."""
    votes: Counter[Role | None] = Counter()
    for table in (own for own in tables.values() if name in own.columns):
        is_unique = len(np.unique(table[name].values)) == len(table)
        role = roles_of(table.select([name]), {})[name] if is_unique else None
        votes[role if role in ("id", "text") else None] += 1
    return votes.most_common(1)[0][0]
