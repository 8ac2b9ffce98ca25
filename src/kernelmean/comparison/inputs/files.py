"""From the files and options of `kernelmean compare` to its two samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kernelmean.comparison.inputs.columns import strings_of
from kernelmean.comparison.inputs.source import Source
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, as_sample
from kernelmean.data.table.frame import Column, Frame
from kernelmean.io.kinds import formats_of, names_text, read_collections
from kernelmean.io.options import ReadOptions
from kernelmean.io.tables.reader import find_column, read_tables


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options that name columns."""

    by: str | None
    levels: list[str] | None
    columns: list[str] | None
    ignore: list[str] | None
    id: str | None
    groups: str | None
    paired: str | None

    @property
    def keys(self) -> list[str]:
        """The columns that arrange the rows, and are not compared."""
        return [name for name in (self.by, self.id, self.groups, self.paired) if name is not None]


@dataclass(frozen=True, eq=False)
class Loaded:
    sources: list[Source]
    columns: list[str] | None
    groups: tuple[Array, Array] | None


@dataclass(frozen=True, eq=False)
class _Part:
    """A source, and a table of its rows' keys."""

    source: Source
    keys: Frame

    def take(self, rows: Array, name: str | None = None) -> "_Part":
        return _Part(self.source.take(rows, name), self.keys[rows])

    def key(self, name: str) -> Column:
        return self.keys[find_column(self.keys, name, self.source.name)]

    def labels(self, name: str) -> Array:
        """A key column's text, which every row must have."""
        column = self.key(name)
        if column.missing.any():
            raise InputError(
                f"{self.source.name}, row {self.source.row(int(column.missing.argmax()))}: "
                f"{name!r} is empty. Fill it in, or remove the row."
            )
        return column.texts()


def load(files: Sequence[Path], kind: str | None, request: Request, reading: ReadOptions) -> Loaded:
    if len(files) != (2 if request.by is None else 1):
        raise InputError(
            f"Give two files, or one file and --by COL; got {counted(len(files), 'file')}"
            + (" and --by." if request.by else ".")
        )
    if request.levels is not None and request.by is None:
        raise InputError("--levels names two values of the --by column. Add --by COL.")
    asks_columns = request.columns is not None or request.ignore is not None
    formats = formats_of(files, kind, reading.encoding, by=request.by, columns=asks_columns)
    columns = None
    if formats[0] == "table":
        parts, columns = _tables(files, request, reading, as_text=names_text(kind))
    elif asks_columns:
        raise InputError(f"--columns and --ignore are for tables, and {files[0]} is not one.")
    else:
        parts = _collections(files, formats, request, reading)
    if request.id is not None:
        parts = [replace(p, source=replace(p.source, ids=p.key(request.id).texts())) for p in parts]
    if request.by is not None:
        parts = _split(parts[0], request.by, request.levels)
    if request.paired is not None:
        parts = _paired(parts, request.paired)
    groups: Any = request.groups and tuple(part.labels(request.groups) for part in parts)
    return Loaded([part.source for part in parts], columns, groups)


def _tables(
    files: Sequence[Path], request: Request, reading: ReadOptions, *, as_text: bool
) -> tuple[list[_Part], list[str] | None]:
    text = request.keys + ((request.columns or []) if as_text else [])
    frames = read_tables(
        files, reading, text=text, only=request.columns, ignore=request.ignore or ()
    )
    parts, columns = [], None
    for name, frame in zip(_names(files), frames, strict=True):
        keys = [find_column(frame, key, name) for key in request.keys]
        if request.columns is not None:
            columns = [find_column(frame, column, name) for column in request.columns]
            if both := set(columns) & set(keys):
                raise InputError(
                    f"{listing(both)} arranges the rows, so leave it out of --columns."
                )
        values = frame.select(column for column in columns or frame.columns if column not in keys)
        if not values.columns:
            raise InputError(f"{name} has no column left to compare. Check --columns and --ignore.")
        parts.append(
            _Part(Source(name, _strings(values, name) if as_text else values), frame.select(keys))
        )
    return parts, None if as_text else columns


def _strings(frame: Frame, name: str) -> Sample:
    if len(frame.columns) != 1:
        raise InputError(f"Name the one column of {name} that holds the text, with --columns.")
    return strings_of(next(iter(frame.columns.values())))


def _collections(
    files: Sequence[Path], formats: list[str], request: Request, reading: ReadOptions
) -> list[_Part]:
    parts, collections = [], read_collections(files, formats, reading.encoding)
    for name, found in zip(_names(files), collections, strict=True):
        offered = {"class": found.classes, "id": found.ids}
        keys = Frame({title: Column.of_text(v) for title, v in offered.items() if v is not None})
        if request.keys and not keys.columns:
            raise InputError(
                f"{name} carries no {request.keys[0]!r} for its items. Give two files."
            )
        parts.append(_Part(Source(name, as_sample(found.items, name), ids=found.ids), keys))
    return parts


def _split(part: _Part, by: str, levels: list[str] | None) -> list[_Part]:
    column, name = part.key(by), part.source.name
    counts = np.bincount(column.values + 1, minlength=len(column.levels) + 1)
    present = [level for level, count in zip(column.levels, counts[1:], strict=True) if count]
    found = f"{by!r} has {counted(len(present), 'level')} in {name}: {listing(present, 30)}"
    if len(present) < 2:
        raise InputError(f"{found}. --by needs a column with two.")
    if levels is None and len(present) > 2:
        raise InputError(
            f"{found}. Choose two with --levels, as in --levels {present[0]},{present[1]}."
        )
    chosen = present if levels is None else [_level(level, present, found) for level in levels]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError(f"--levels needs two different values. {found}.")
    if counts[0]:
        warn(f"Left out {counted(counts[0], 'row')} of {name} with no {by!r}.")
    folded = {level.casefold() for level in chosen}
    if twins := [level for level in present if level not in chosen and level.casefold() in folded]:
        warn(
            f"Left out the rows of {name} whose {by!r} is {listing(twins)}. If that is another "
            f"spelling of {listing(chosen)}, mend it in the file."
        )
    rows = [np.flatnonzero(column.values == column.levels.index(level)) for level in chosen]
    return [part.take(own, f"{by}={level}") for own, level in zip(rows, chosen, strict=True)]


def _level(wanted: str, present: list[str], found: str) -> str:
    matches = [level for level in present if level.casefold() == wanted.casefold()]
    if wanted not in matches and len(matches) != 1:
        raise InputError(f"--levels names {wanted!r}, but {found}.")
    return wanted if wanted in matches else matches[0]


def _paired(parts: list[_Part], key: str) -> list[_Part]:
    """Both parts with the rows that have a partner, in the first one's order."""
    places = []
    for part in parts:
        place: dict[str, int] = {}
        for row, label in enumerate(part.labels(key)):
            if place.setdefault(label, row) != row:
                raise InputError(
                    f"{part.source.name}: {key} {label!r} is on rows "
                    f"{part.source.row(place[label])} and {part.source.row(row)}. "
                    "--paired needs one row for each in each sample."
                )
        places.append(place)
    shared = [label for label in places[0] if label in places[1]]
    if not shared:
        raise InputError(f"No {key!r} occurs in both samples, so there are no pairs. Try --groups.")
    for part, place in zip(parts, places, strict=True):
        if alone := sorted(set(place).difference(shared)):
            warn(
                f"Left out {counted(len(alone), 'row')} of {part.source.name} with no partner: "
                f"{listing(alone, 5)}."
            )
    return [
        part.take(np.array([place[label] for label in shared]))
        for part, place in zip(parts, places, strict=True)
    ]


def _names(files: Sequence[Path]) -> list[str]:
    """The shortest names that tell the files apart."""
    short = ["standard input" if str(path) == "-" else path.name or str(path) for path in files]
    for names in (short, [str(path) for path in files]):
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({side})" for name, side in zip(short, "ab", strict=True)]
