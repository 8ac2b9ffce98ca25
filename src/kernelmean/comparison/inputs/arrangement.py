"""Splits, names, groups and pairs the rows of files by their key columns, for the command."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kernelmean.comparison.inputs.limits import require_few
from kernelmean.comparison.inputs.sources import Source, read_sources
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.io.contents import Wanted
from kernelmean.io.options import ReadOptions


def read_arranged(
    paths: Sequence[Path],
    wanted: Wanted,
    options: ReadOptions,
    *,
    levels: list[str] | None,
    control: str | None,
    id_column: str | None,
    groups: str | None,
    paired: str | None,
) -> tuple[list[Source], list[Array] | None]:
    """Read two files, or split one on `wanted.by`. Return the samples and any group labels.

    A `control` is the first of the samples.
    """
    by = wanted.by
    if len(paths) != (2 if by is None else 1):
        found = counted(len(paths), "file") + (" and --by" if by else "")
        raise InputError(f"Give two files, or one file and --by COL; got {found}.")
    if (levels is not None or control is not None) and by is None:
        named = "--control names a value" if levels is None else "--levels names values"
        raise InputError(f"{named} of the --by column. Add --by COL.")
    keys = [key for key in (by, id_column, groups, paired) if key is not None]
    sources = read_sources(paths, replace(wanted, keys=keys), options)
    if id_column is not None:
        sources = [_with_ids(source, id_column) for source in sources]
    if by is not None:
        sources = _split(sources[0], by, levels, control)
    if paired is not None:
        sources = _paired(sources, paired)
    return sources, None if groups is None else [_labels(source, groups) for source in sources]


def _with_ids(source: Source, name: str) -> Source:
    return replace(source, ids=_key(source, name).texts(), id_column=_key_name(source, name))


def _key(source: Source, name: str) -> Column:
    return source.keys[_key_name(source, name)]


def _key_name(source: Source, name: str) -> str:
    from kernelmean.io.tables.reader import find_column  # Polars is slow to import

    return find_column(source.keys, name, source.name)


def _labels(source: Source, name: str) -> Array:
    """The text of a key column, which must have no empty cell."""
    column = _key(source, name)
    if column.missing.any():
        raise InputError(
            f"{source.name}, row {source.row(int(column.missing.argmax()))}: "
            f"{name!r} is empty. Fill it in, or remove the row."
        )
    return column.texts()


def _split(source: Source, by: str, levels: list[str] | None, control: str | None) -> list[Source]:
    """Make a sample of the rows at each chosen level of the column `by`, or at every level."""
    column, name = _key(source, by), source.name
    counts = np.bincount(column.values + 1, minlength=len(column.levels) + 1)
    present = [level for level, count in zip(column.levels, counts[1:], strict=True) if count]
    found = f"{by!r} has {counted(len(present), 'level')} in {name}: {listing(present, 30)}"
    if len(present) < 2:
        raise InputError(f"{found}. --by needs a column with two or more.")
    chosen = present if levels is None else [_level(own, present, found) for own in levels]
    if control is not None:
        first = _level(control, present, found, "--control")
        chosen = [first, *(level for level in chosen if level != first)]
    if not 2 <= len(set(chosen)) == len(chosen):
        raise InputError(f"--levels needs two different values, or more. {found}.")
    require_few(
        len(chosen),
        control is not None,
        found if levels is None else f"--levels names {len(chosen):,} values",
    )
    if counts[0]:
        warn(f"Left out {counted(counts[0], 'row')} of {name} with no {by!r}.")
    folded = {level.casefold() for level in chosen}
    if twins := [level for level in present if level not in chosen and level.casefold() in folded]:
        warn(
            f"Left out the rows of {name} whose {by!r} is {listing(twins)}. If that is another "
            f"spelling of {listing(chosen)}, correct it in the file."
        )
    if len(folded) < len(chosen) and len(chosen) > 2:
        warn(f"Some values of {by!r} differ only in letter case. Each is a sample of its own.")
    prefix = f"{by}=" if len(chosen) == 2 else ""
    rows = [np.flatnonzero(column.values == column.levels.index(level)) for level in chosen]
    return [source.take(own, prefix + level) for own, level in zip(rows, chosen, strict=True)]


def _level(wanted: str, present: list[str], found: str, flag: str = "--levels") -> str:
    matches = [level for level in present if level.casefold() == wanted.casefold()]
    if wanted not in matches and len(matches) != 1:
        raise InputError(f"{flag} names {wanted!r}, but {found}.")
    return wanted if wanted in matches else matches[0]


def _paired(sources: list[Source], key: str) -> list[Source]:
    """Keep the rows whose key occurs in both samples, in the order of the first sample."""
    if len(sources) > 2:
        raise InputError(
            "--paired needs two samples, because a pair is two rows. Choose two values of --by "
            f"with --levels, or compare rows only within each subject with --strata {key}."
        )
    places = []
    for source in sources:
        place: dict[str, int] = {}
        for row, label in enumerate(_labels(source, key)):
            if place.setdefault(label, row) != row:
                raise InputError(
                    f"{source.name}: {key} {label!r} is on rows "
                    f"{source.row(place[label])} and {source.row(row)}. "
                    "--paired needs each value to occur once in each sample."
                )
        places.append(place)
    shared = [label for label in places[0] if label in places[1]]
    if not shared:
        raise InputError(f"No {key!r} occurs in both samples, so there are no pairs. Try --groups.")
    for source, place in zip(sources, places, strict=True):
        if alone := sorted(set(place).difference(shared)):
            warn(
                f"Left out {counted(len(alone), 'row')} of {source.name} with no partner: "
                f"{listing(alone, 5)}."
            )
    return [
        replace(
            source.take(np.array([place[label] for label in shared])),
            unpaired=len(place) - len(shared),
        )
        for source, place in zip(sources, places, strict=True)
    ]
