"""Which columns a comparison uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.sample import Sample, is_numeric, objects, stack
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Column, Frame, shared_columns, stack_frames
from kernelmean.data.table.identifiers import is_free_text, measured_columns
from kernelmean.inference.homogeneity.family import kernel_list
from kernelmean.io.items.sequences import case_folded
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.vectors.table import Table


@dataclass(frozen=True, eq=False)
class Selection:
    """The selected columns of each sample, and the kernel to use on them.

    Attributes:
        values: The samples, stacked one after the other.
        sizes: The name and the number of rows of each sample.
        kernel: The first kernel that the user gave, or the default. It is not yet fitted.
        given: All the kernels that the user gave, or None.
        column_names: The names of the selected columns, when the input is an array.
    """

    values: Sample
    sizes: dict[str, int]
    kernel: Kernel
    given: list[Kernel] | None
    column_names: tuple[str, ...] | None


def select(
    samples: dict[str, Sample],
    kernel: Kernel | Sequence[Kernel] | None,
    columns: object,
    ignore: object,
) -> Selection:
    """Apply `columns` and `ignore` to the named samples, and check that the kernel suits them."""
    given, names, values = kernel_list(kernel), None, None
    first = given[0] if given else None
    if all(isinstance(sample, Frame) for sample in samples.values()):
        table = kernel if isinstance(kernel, Table) else None
        samples, values = _table_columns(samples, table, columns, ignore)
        if isinstance(values, Frame) and (kernel is None or (table and table.columns is None)):
            first = replace(table or Table(), columns=list(values.columns))
    elif columns is not None or ignore is not None:
        samples, names = _array_columns(samples, columns, ignore)
    first = resolve_kernel(first, next(iter(samples.values())))
    first.validate(samples)
    sizes = {name: len(sample) for name, sample in samples.items()}
    return Selection(stack(samples) if values is None else values, sizes, first, given, names)


def _table_columns(
    frames: dict[str, Frame], table: Table | None, columns: object, ignore: object
) -> tuple[dict[str, Sample], Frame | None]:
    """The columns to compare, and their stacked frame. A lone text column becomes strings."""
    if columns is None and table:
        columns = table.columns
    kept = _wanted({name: list(frame.columns) for name, frame in frames.items()}, columns, ignore)
    frames = {name: frame.select(kept[name]) for name, frame in frames.items()}
    names = shared_columns(frames)
    frames = typed_alike({name: frame.select(names) for name, frame in frames.items()})
    pooled = stack_frames(frames)
    texts = [name for name in names if is_free_text(name, pooled[name])]
    if texts == names and len(names) == 1 and not table:
        warn(f"Comparing {names[0]!r} as text, letter by letter: its values rarely repeat.")
        return {name: strings_of(frame[names[0]]) for name, frame in frames.items()}, None
    if columns is None:
        names = measured_columns(pooled)
    elif texts:
        warn(
            f"Comparing {listing(texts)} as categories, though few values repeat. To compare "
            "a column as text, name it alone."
        )
    return {name: frame.select(names) for name, frame in frames.items()}, pooled.select(names)


def _array_columns(
    arrays: dict[str, Sample], columns: object, ignore: object
) -> tuple[dict[str, Sample], tuple[str, ...]]:
    """The columns to compare, and their positions as names."""
    if not all(is_numeric(array) and array.ndim == 2 for array in arrays.values()):
        raise InputError("columns and ignore apply only to two dataframes or two 2-D arrays.")
    titles = {name: [str(j) for j in range(array.shape[1])] for name, array in arrays.items()}
    kept = _wanted(titles, columns, ignore)
    cut = {name: array[:, np.array(kept[name], dtype=int)] for name, array in arrays.items()}
    return cut, tuple(next(iter(kept.values())))


def strings_of(column: Column) -> Sample:
    """A column of text as a sample of strings, with DNA in one letter case."""
    return objects(case_folded(column.texts(missing="")))


def _wanted(titles: dict[str, list[str]], columns: object, ignore: object) -> dict[str, list[str]]:
    asked, ignored = _names(columns), _names(ignore) or []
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


def _names(given: object) -> list[str] | None:
    if given is None:
        return None
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return list(dict.fromkeys(map(str, several)))
