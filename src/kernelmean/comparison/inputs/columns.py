"""Chooses the columns that a comparison uses, and stacks the samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.precision import without_noise
from kernelmean.data.sample import Sample, is_numeric, stack
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.declared import Types
from kernelmean.data.table.frame import Column, Frame, shared_columns, stack_frames
from kernelmean.data.table.identifiers import is_free_text, left_out, measured_columns
from kernelmean.data.table.vectors import holds_vectors
from kernelmean.inference.homogeneity.family import kernel_list
from kernelmean.io.contents import Wanted
from kernelmean.kernels.adapting import adapted, adapted_tables, lone_text
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.vectors.table import Table

Names = Sequence[str] | None

_FEWEST_NUMBERED = 8  # rows; fewer could hold consecutive numbers by chance
_MOST_CATEGORIES = 50  # so few repeated lists, such as the ranges [0, 9], are compared as labels


@dataclass(frozen=True, eq=False)
class Tables:
    """All the wanted columns of two named tables, including those that are not compared.

    Attributes:
        unshared: For each table, the columns that the other lacks.
        shared: For each table, the columns that both have, typed alike where they can be.
        left_out: The pooled columns that hold ids, row numbers, dates or free text.
        reasons: Which of those each of them holds.
        item_kinds: The compared columns that hold items, each with its kind: "text" or "vector".
    """

    unshared: Mapping[str, Frame]
    shared: Mapping[str, Frame]
    left_out: Frame
    reasons: Mapping[str, str]
    item_kinds: Mapping[str, str] = field(default_factory=dict)


class Selection(NamedTuple):
    """The selected columns of the samples, and the kernel to use on them."""

    values: Sample  # one sample after the other
    kernel: Kernel  # the user's first kernel or the default, not yet fitted
    column_names: tuple[str, ...] | None  # when the input is an array
    tables: Tables | None  # when the input is two tables


def select(
    samples: dict[str, Sample],
    kernel: Kernel | Sequence[Kernel] | None,
    wanted: Wanted,
    *,
    item_columns: bool = False,
) -> Selection:
    """Take the wanted columns of the named samples, and check that the kernel suits them.

    `item_columns` says that the caller can test a table's columns of text and of vectors.
    """
    given, names, values, tables = kernel_list(kernel), None, None, None
    first = given[0] if given else None
    frames = {name: sample for name, sample in samples.items() if isinstance(sample, Frame)}
    if len(frames) == len(samples):
        table = kernel if isinstance(kernel, Table) else None
        samples, values, tables = _table_columns(
            frames, table, first, wanted, item_columns and kernel is None
        )
        if isinstance(values, Frame) and (kernel is None or (table and table.columns is None)):
            first = replace(table or Table(), columns=list(values.columns))
    elif wanted.types:
        raise InputError("types applies only to two tables. Convert the samples to dataframes.")
    elif wanted.columns is not None or wanted.ignore is not None:
        samples, names = _array_columns(samples, wanted.columns, wanted.ignore)
    if not frames:
        samples = adapted(samples, first, infinities=True)
    first = resolve_kernel(first, next(iter(samples.values())))
    first.validate(samples)
    sizes = [len(sample) for sample in samples.values()]
    stacked = without_noise(stack(samples) if values is None else values, sizes)
    return Selection(stacked, first, names, tables)


def _table_columns(
    frames: dict[str, Frame],
    table: Table | None,
    kernel: Kernel | None,
    wanted: Wanted,
    item_columns: bool,
) -> tuple[dict[str, Sample], Frame | None, Tables]:
    """Type the selected columns, and return those to compare in each table and stacked.

    If the only column is free text, each sample becomes its strings and no table is returned.
    """
    columns = table.columns if wanted.columns is None and table else wanted.columns
    titles, types = {name: list(frame.columns) for name, frame in frames.items()}, wanted.types
    everything = dict.fromkeys(title for own in titles.values() for title in own)
    if absent := [title for title in types if title not in everything]:
        raise InputError(
            f"Cannot set the type of {listing(absent)}: the columns are {listing(everything)}."
        )
    kept = _wanted(titles, columns, wanted.ignore)
    names = _in_every({name: frame.select(kept[name]) for name, frame in frames.items()})
    shared = set(names)
    unshared = {
        name: frame.select(title for title in kept[name] if title not in shared)
        for name, frame in frames.items()
    }
    categories = table._fitted_categories() if table else ()
    frames = {name: frame.select(names) for name, frame in frames.items()}
    frames = typed_alike(frames, categories, types=types)
    frames = adapted_tables(frames, kernel, infinities=True, types=types)
    if columns is None:  # a column that was asked for by name must be compared, or refused
        names = _of_one_kind(frames)
    typed = {name: frame.select(names) for name, frame in frames.items()}
    if not table and (strings := lone_text(typed, types)):
        return strings, None, Tables(unshared, frames, Frame({}), {})
    pooled = stack_frames(typed)
    reasons = {} if columns is not None else left_out(pooled, types)
    if columns is None and len(typed) > 2:  # pooled, they repeat too often to be recognised
        numbering = [name for name in names if name not in types and _numbers_rows(name, typed)]
        if len({*numbering, *reasons}) < len(names):
            reasons = dict.fromkeys(numbering, "row numbers") | reasons
    asked = [name for name in names if columns is not None or name in types]
    kinds = {name: kind for name in asked if (kind := _item_kind(name, pooled[name], types))}
    if item_columns:
        reasons = {name: why for name, why in reasons.items() if name not in kinds}
    elif plain := [name for name in kinds if name not in reasons]:
        warn(
            f"Comparing {listing(plain)} as categories, though few values repeat. To compare "
            "a column as text, name it alone."
        )
    names = measured_columns(pooled, reasons)
    tables = Tables(
        unshared, frames, pooled.select(reasons), reasons, kinds if item_columns else {}
    )
    return {n: frame.select(names) for n, frame in frames.items()}, pooled.select(names), tables


def _item_kind(name: str, column: Column, types: Types) -> str | None:
    """Whether a pooled column that the user asked for holds "text" or a "vector" in each cell."""
    if name in types:
        return types[name] if types[name] in ("text", "vector") else None
    is_text = is_free_text(name, column)
    if (is_text or len(column.levels) > _MOST_CATEGORIES) and holds_vectors(column):
        return "vector"
    return "text" if is_text else None


def _in_every(frames: Mapping[str, Frame]) -> list[str]:
    """As `shared_columns`. Among many tables, one warning names those that lack a column."""
    titles = dict.fromkeys(title for frame in frames.values() for title in frame.columns)
    lacking = [name for name, frame in frames.items() if len(frame.columns) < len(titles)]
    shared = [title for title in titles if all(title in own.columns for own in frames.values())]
    if len(frames) == 2 or not shared:
        return shared_columns(frames)
    if lacking:
        absent = listing(sorted(titles.keys() - shared))
        warn(f"Left out {absent}: not in every table. Check {listing(lacking)}.")
    return shared


def _numbers_rows(name: str, frames: Mapping[str, Frame]) -> bool:
    """Whether the column holds consecutive numbers, each once, in every table."""
    columns = (frame[name] for frame in frames.values())
    return max(map(len, frames.values())) >= _FEWEST_NUMBERED and all(
        own.kind == "number"
        and np.array_equal(np.sort(own.values), own.values.min() + np.arange(len(own.values)))
        for own in columns
    )


def _of_one_kind(frames: Mapping[str, Frame]) -> list[str]:
    """The columns whose type is the same in each table, or all of them if there are none."""
    names = list(next(iter(frames.values())).columns)
    mixed = [
        name
        for name in names
        if len({own[name].kind for own in frames.values() if not own[name].missing.all()}) > 1
    ]
    if not mixed or mixed == names:
        return names
    warn(f"Left out {listing(mixed)}: the type differs between the tables. See types= (--types).")
    return [name for name in names if name not in mixed]


def _array_columns(
    samples: dict[str, Sample], columns: Names, ignore: Names
) -> tuple[dict[str, Sample], tuple[str, ...]]:
    """Return the selected columns of each array, and their original positions as names."""
    arrays = {name: own for name, own in samples.items() if is_numeric(own) and own.ndim == 2}
    if len(arrays) < len(samples):
        raise InputError("columns and ignore apply only to two dataframes or two 2-D arrays.")
    titles = {name: [str(j) for j in range(array.shape[1])] for name, array in arrays.items()}
    kept = _wanted(titles, columns, ignore)
    cut: dict[str, Sample] = {n: own[:, np.array(kept[n], dtype=int)] for n, own in arrays.items()}
    return cut, tuple(next(iter(kept.values())))


def _wanted(titles: dict[str, list[str]], columns: Names, ignore: Names) -> dict[str, list[str]]:
    """The names of the columns to keep in each sample, given all of its `titles`."""
    asked, ignored = None if columns is None else list(dict.fromkeys(columns)), ignore or ()
    for name, own in titles.items():
        if absent := [title for title in asked or [] if title not in own]:
            raise InputError(f"{name} has no column {listing(absent)}; it has {listing(own)}.")
    everything = dict.fromkeys(title for own in titles.values() for title in own)
    if absent := [title for title in ignored if title not in everything]:
        raise InputError(f"Cannot ignore {listing(absent)}: the columns are {listing(everything)}.")
    kept = {
        name: [title for title in (own if asked is None else asked) if title not in ignored]
        for name, own in titles.items()
    }
    if not all(kept.values()):
        raise InputError("No column is left to compare. Check columns and ignore.")
    return kept
