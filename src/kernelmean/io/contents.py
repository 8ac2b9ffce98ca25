"""Reads the files of one call together, whatever they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.core.errors import InputError, counted, listing
from kernelmean.data.table.declared import Types
from kernelmean.data.table.frame import Column, Frame
from kernelmean.io.items.collection import Collection
from kernelmean.io.items.images import read_image_files
from kernelmean.io.items.sequences import case_folded, is_dna
from kernelmean.io.kinds import (
    FORMATS,
    asks_for_strings,
    formats_of,
    item_formats,
    read_collections,
)
from kernelmean.io.options import ReadOptions
from kernelmean.io.places import Places
from kernelmean.io.text import read_text

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What to take from each file.

    Attributes:
        kind: What the files hold, if their names and contents are not to decide.
        columns: The only columns of a table to read, apart from the keys.
        ignore: Columns of a table not to read.
        keys: Columns that identify or group the rows. They are kept apart, as text.
        aside: Columns that describe the rows, such as weights. They are keys too, but are typed.
        by: The key that the file will be split on, which is a hint to its format.
        types: The types that the user declared for columns of a table.
        named_index: Whether a pandas index that has a name counts as a column.
        may_lack: Whether a table may lack some of the `columns`, or of those to `ignore`.
        verbatim: Whether to keep an untyped copy of all of a table's columns too.
    """

    kind: str | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    keys: Sequence[str] = ()
    aside: Sequence[str] = ()
    by: str | None = None
    types: Types = field(default_factory=dict)
    named_index: bool = False
    may_lack: bool = False
    verbatim: bool = False


@dataclass(frozen=True, eq=False)
class Contents:
    """What was read from one file.

    Attributes:
        name: The file's name in messages.
        values: Its table or items.
        keys: The key columns of its rows. Those of items may be 'class', 'id' and 'file'.
        places: Where each row is in the file, if that is a table.
        types: The wanted types, by the names that the files use, except for keys and columns that
            were not read. A name that no file has is kept, for the caller to check.
        verbatim: If wanted, every column of a table with its cells as they are stored.
    """

    name: str
    values: Frame | Collection
    keys: Frame
    places: Places | None = None
    types: Types = field(default_factory=dict)
    verbatim: "Mapping[str, pl.Series] | None" = None


def read_contents(paths: Sequence[Path], wanted: Wanted, options: ReadOptions) -> list[Contents]:
    """Read the files so that they agree on their kind, their column names and their types."""
    names_columns = wanted.columns is not None or wanted.ignore is not None or bool(wanted.types)
    formats = formats_of(paths, wanted.kind, options.encoding, by=wanted.by, columns=names_columns)
    if formats[0] == "table":
        return _tables(paths, wanted, options)
    if names_columns:
        flags = "--types is" if wanted.types else "--columns and --ignore are"
        raise InputError(f"{flags} for tables, and {paths[0]} is not one.")
    collections = read_collections(paths, formats, options.encoding)
    return [
        Contents(name, collection, _keys(collection, wanted.keys, name))
        for name, collection in zip(_short_names(paths), collections, strict=True)
    ]


def read_item_files(paths: Sequence[Path], kind: str | None, encoding: str | None) -> Collection:
    """Read a list of files as one sample, with an item in each. Its id is the file's name."""
    if not paths:
        raise InputError("The list of files is empty. Check the folder or pattern that made it.")
    formats = item_formats(paths, kind, encoding)
    names = [path.name for path in paths]
    ids = names if len(set(names)) == len(names) else [str(path) for path in paths]
    if set(formats) == {"images"}:
        return read_image_files(paths, ids)
    if set(formats) == {"lines"}:
        texts = [read_text(path, encoding).strip() for path in paths]
        if not is_dna(texts):  # in a file of DNA, each line is a sequence
            return Collection(texts, ids)
    files = [_one_item(path, name, encoding) for path, name in zip(paths, formats, strict=True)]
    classes = [file.classes[0] for file in files if file.classes]
    items = [file.items[0] for file in files]
    return Collection(items, ids, classes if len(classes) == len(items) else None)


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The files' names or, if those are not distinct, their paths."""
    short = ["standard input" if str(path) == "-" else path.name or str(path) for path in paths]
    for names in (short, [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    marks = "ab" if len(paths) == 2 else range(1, len(paths) + 1)
    return [f"{name} ({mark})" for name, mark in zip(short, marks, strict=True)]


def _one_item(path: Path, name: str, encoding: str | None) -> Collection:
    if name == "table":
        raise InputError(
            f"{path} is a table, but each file in a list must hold one item. Read tables one by "
            "one with km.read, and join them. If it is a text, give --kind text."
        )
    found = FORMATS["npy" if name == "npy series" else name].read(path, encoding)
    items = found.items
    if isinstance(items, np.ndarray) and items.ndim < 3 and items.dtype.kind != "U":
        return Collection([items.reshape(len(items), -1) if name == "npy series" else items])
    if len(items) != 1:
        raise InputError(
            f"{path} holds {counted(len(items), 'item')}, but each file in a list must hold one. "
            "Pass the file alone, or read each file with km.read and join the lists."
        )
    return found


def _tables(paths: Sequence[Path], wanted: Wanted, options: ReadOptions) -> list[Contents]:
    from kernelmean.io.tables.reader import find_column, read_tables  # Polars is slow to import

    as_strings = asks_for_strings(wanted.kind)
    text = [*wanted.keys, *((wanted.columns or ()) if as_strings else ())]
    aside = set(map(str.casefold, wanted.aside))
    frames = read_tables(
        paths,
        options,
        text=text,
        only=None if wanted.columns is None else [*wanted.columns, *wanted.aside],
        ignore=[name for name in wanted.ignore or () if name.casefold() not in aside],
        types=wanted.types,
        named_index=wanted.named_index,
        may_lack=wanted.may_lack,
        verbatim=wanted.verbatim,
    )
    unread = {column for frame in frames for column in frame.unread}
    contents = []
    for name, frame in zip(_short_names(paths), frames, strict=True):
        keys = [find_column(frame, key, name) for key in (*wanted.keys, *wanted.aside)]
        asked = () if wanted.may_lack else wanted.columns or ()
        columns = [find_column(frame, column, name) for column in asked]
        if both := set(columns) & set(keys):
            raise InputError(f"{listing(both)} arranges the rows, so leave it out of --columns.")
        table = frame.select(column for column in columns or frame.columns if column not in keys)
        if not table.columns:
            raise InputError(f"{name} has no column left to compare. Check --columns and --ignore.")
        values = _strings(table, name) if as_strings else table
        types = {n: word for n, word in frame.types.items() if n not in unread and n not in keys}
        contents.append(
            Contents(name, values, frame.select(keys), frame.places, types, frame.verbatim)
        )
    return contents


def _strings(table: Frame, name: str) -> Collection:
    column, *others = table.columns.values()
    if others or column.kind != "category":
        raise InputError(f"Name the one column of {name} that holds the text, with --columns.")
    return Collection(case_folded(column.texts(missing="")))


def _keys(collection: Collection, wanted: Sequence[str], name: str) -> Frame:
    offered = {"class": collection.classes, "id": collection.ids, "file": collection.files}
    keys = {key: _key(cells) for key, cells in offered.items() if cells is not None}
    if wanted and not keys:
        raise InputError(f"{name} carries no {wanted[0]!r} for its items. Give two files.")
    return Frame(keys)


def _key(cells: Sequence[str]) -> Column:
    """As `Column.of_text`, whose set and dictionary take more memory than short reads do."""
    levels, codes = np.unique(np.array(cells, dtype=object), return_inverse=True)
    return Column("category", codes.astype(np.int32), tuple(levels))
