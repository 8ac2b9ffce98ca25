"""Chooses the columns that a comparison uses, and stacks the samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.sample import Sample, is_numeric, objects, stack
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Frame, shared_columns, stack_frames
from kernelmean.data.table.identifiers import is_free_text, measured_columns
from kernelmean.inference.homogeneity.family import kernel_list
from kernelmean.io.items.sequences import case_folded
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.vectors.table import Table

Names = Sequence[str] | None


class Selection(NamedTuple):
    """The selected columns of the samples, and the kernel to use on them."""

    values: Sample  # one sample after the other
    kernel: Kernel  # the user's first kernel or the default, not yet fitted
    column_names: tuple[str, ...] | None  # when the input is an array


def select(
    samples: dict[str, Sample],
    kernel: Kernel | Sequence[Kernel] | None,
    columns: Names,
    ignore: Names,
) -> Selection:
    """Apply `columns` and `ignore` to the named samples, and check that the kernel suits them."""
    given, names, values = kernel_list(kernel), None, None
    first = given[0] if given else None
    frames = {name: sample for name, sample in samples.items() if isinstance(sample, Frame)}
    if len(frames) == len(samples):
        table = kernel if isinstance(kernel, Table) else None
        samples, values = _table_columns(frames, table, columns, ignore)
        if isinstance(values, Frame) and (kernel is None or (table and table.columns is None)):
            first = replace(table or Table(), columns=list(values.columns))
    elif columns is not None or ignore is not None:
        samples, names = _array_columns(samples, columns, ignore)
    first = resolve_kernel(first, next(iter(samples.values())))
    first.validate(samples)
    return Selection(stack(samples) if values is None else values, first, names)


def _table_columns(
    frames: dict[str, Frame], table: Table | None, columns: Names, ignore: Names
) -> tuple[dict[str, Sample], Frame | None]:
    """Type the selected columns, and return each table and the stacked one.

    If the only column is free text, each sample becomes its strings and no table is returned.
    """
    if columns is None and table:
        columns = table.columns
    kept = _wanted({name: list(frame.columns) for name, frame in frames.items()}, columns, ignore)
    frames = {name: frame.select(kept[name]) for name, frame in frames.items()}
    names = shared_columns(frames)
    categories = table._fitted_categories() if table else ()
    frames = typed_alike({name: frame.select(names) for name, frame in frames.items()}, categories)
    pooled = stack_frames(frames)
    texts = [name for name in names if is_free_text(name, pooled[name])]
    if texts == names and len(names) == 1 and not table:
        warn(f"Comparing {names[0]!r} as text, letter by letter: its values rarely repeat.")
        cells = {name: frame[names[0]].texts(missing="") for name, frame in frames.items()}
        return {name: objects(case_folded(own)) for name, own in cells.items()}, None
    if columns is None:
        names = measured_columns(pooled)
    elif texts:
        warn(
            f"Comparing {listing(texts)} as categories, though few values repeat. To compare "
            "a column as text, name it alone."
        )
    return {name: frame.select(names) for name, frame in frames.items()}, pooled.select(names)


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
