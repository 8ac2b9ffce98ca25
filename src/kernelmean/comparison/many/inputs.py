"""Checks the arguments of `compare_many`, and chooses the pairs of samples to compare."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kernelmean.comparison.inputs.sources import Source, named_sources
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array, Data
from kernelmean.io.contents import Wanted


def named(samples: object) -> dict[str, Data]:
    """Check the argument `samples`, and give its names as text."""
    if not isinstance(samples, Mapping):
        raise InputError(
            "samples must map names to samples, as in {'placebo': x, 'low': y, 'high': z}; got "
            f"a {type(samples).__name__}. To split a pandas table, use dict(list(table.groupby("
            "'arm'))), and ignore='arm'."
        )
    found = {name_of(key): sample for key, sample in samples.items()}
    if len(found) < len(samples):
        raise InputError(f"Some of the names {listing(samples)} read the same. Make them differ.")
    if len(found) < 2:
        raise InputError(f"samples must hold two samples or more; got {len(found)}.")
    return found


def name_of(key: object) -> str:
    """A key as text. Polars, and pandas for several columns, name their groups by tuples."""
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def sources_named(data: Mapping[str, Data], wanted: Wanted) -> tuple[list[Source], Wanted]:
    """As `named_sources`, except that a file too gets the name that the user gave it."""
    sources, wanted = named_sources(data, wanted)
    return [replace(own, name=name) for name, own in zip(data, sources, strict=True)], wanted


def without_single_rows(sources: Sequence[Source], control: str | None) -> list[Source]:
    """Leave out the samples of one row, which no test can use."""
    single = [source.name for source in sources if len(source.sample) < 2]
    if 2 * len(single) > len(sources) or len(sources) - len(single) < 2:
        raise InputError(
            f"{len(single):,} of the {len(sources):,} samples have only 1 row, and a test needs 2 "
            f"in each: {listing(single, 5)}. If these name single rows, split on another column."
        )
    if control in single:
        raise InputError(f"The control, {control!r}, has only 1 row, and a test needs 2.")
    if single:
        warn(f"Left out {counted(len(single), 'sample')} with only 1 row: {listing(single)}.")
    return [source for source in sources if source.name not in single]


def per_sample(argument: Data, title: str, names: Sequence[str], kept: Sequence[str]) -> Data:
    """Turn an argument with an array for each name into a list for the samples that are kept.

    The arrays come as a mapping by name, or in the order of the samples. Anything else, such as
    the name of a column, is returned as it is.
    """
    if isinstance(argument, Mapping):
        arrays = {name_of(key): own for key, own in argument.items()}
        if arrays.keys() != set(names):
            raise InputError(
                f"{title} must have an array for each sample, under its name. It has "
                f"{listing(arrays)}, and the samples are {listing(names)}."
            )
        return [arrays[name] for name in kept]
    if not isinstance(argument, list | tuple | np.ndarray) or any(map(np.isscalar, argument)):
        return argument
    if len(argument) not in (0, len(names)):
        raise InputError(
            f"{title} must be {len(names)} arrays, one for each sample; got {len(argument)}."
        )
    return [own for name, own in zip(names, argument, strict=False) if name in kept]


def pairs_of(names: Sequence[str], control: str | None) -> tuple[Array, Array]:
    """The labels of the first and of the second sample of each contrast. A control is first."""
    if control is None:
        first, second = np.triu_indices(len(names), 1)
        return first, second
    others = np.delete(np.arange(len(names)), names.index(control))
    return np.full(len(others), names.index(control)), others
