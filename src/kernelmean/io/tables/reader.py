"""Reads table files of any format, and hands their cells to the typing policy."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.table.cells import RawTable
from kernelmean.data.table.dates import looks_like_time
from kernelmean.data.table.declared import NO_TYPES, Types, kept_as_written
from kernelmean.data.table.frame import Frame, Notation
from kernelmean.data.table.policy import type_tables
from kernelmean.io.options import FORMATS, ReadOptions
from kernelmean.io.places import Places
from kernelmean.io.tables.delimited import open_delimited
from kernelmean.io.tables.json_lines import open_json_lines
from kernelmean.io.tables.names import column_names, matching
from kernelmean.io.tables.parquet import open_parquet, open_parquet_folder
from kernelmean.io.tables.source import Source
from kernelmean.io.text import File, extension

_TOTAL = re.compile(r"(?i)(sub-?)?total|.* total")  # a spreadsheet writes 'East Total'
_OTHER_FORMATS = (".xls", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".feather", ".arrow")


@dataclass(frozen=True, eq=False, repr=False)
class Table(Frame):
    """A frame as it was read from a file.

    Attributes:
        places: Where each row is in the file.
        unread: The columns that were not read.
        types: The declared types, by the names that the files use. A name that no file has is
            kept as it was given.
        verbatim: If asked for, every column of the file with its cells as they are stored.
    """

    places: Places
    unread: tuple[str, ...]
    types: Types
    verbatim: Mapping[str, pl.Series] | None = None


def read_tables(
    paths: Sequence[Path],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    text: Collection[str] = (),
    only: Collection[str] | None = None,
    ignore: Collection[str] = (),
    types: Types = NO_TYPES,
    named_index: bool = False,
    may_lack: bool = False,
    verbatim: bool = False,
) -> list[Table]:
    """Read tables together, so that a column has one name and one type in all that have it.

    A table whose cells do not fit a column's type in the others gets a type of its own for it.

    Args:
        paths: Files, folders of Parquet parts, or '-' for standard input.
        options: What the user said about how the files were saved.
        text: Columns to keep as categories, with their cells as written. They are always read.
        only: The other columns to read, if not all.
        ignore: Columns not to read.
        types: The types that the user declared for columns.
        named_index: Whether to read the levels of a pandas index that have names. Otherwise they
            are read only if they are in `text`, `only` or `types`.
        may_lack: Whether to allow a column to `ignore` that no table has.
        verbatim: Whether to keep an untyped copy of every column, from which to write rows out.
    """
    if sum(str(path) == "-" for path in paths) > 1:
        raise InputError("Standard input (-) can be read only once. Give a file for the other.")
    sources = [_open(path, options, [*text, *(only or ()), *ignore, *types]) for path in paths]
    names = column_names(sources)
    every = {name for own in names for name in own}
    if absent := [name for name in ignore if not may_lack and not matching(every, [name])]:
        raise InputError(
            f"Cannot ignore {listing(absent)}: the columns are {listing(sorted(every), 40)}."
        )
    asked, keys = matching(every, only or ()), matching(every, text)
    wanted = (every if only is None else asked) - matching(every, ignore) | keys
    types = {own: word for name, word in types.items() for own in matching(every, [name]) or [name]}
    lists = {own[j] for source, own in zip(sources, names, strict=True) for j in source.lists}
    types = dict.fromkeys(sorted(lists & asked - keys), "vector") | types
    index = _index(sources, names, named_index) & wanted - {*asked, *keys, *types}
    if index:
        warn(
            f"Left out the pandas index, {listing(sorted(index))}. Name it in --columns to keep it."
        )
        wanted -= index

    positions = [{j: name for j, name in enumerate(own) if name in wanted} for own in names]
    tables = _load(sources, positions, keys | kept_as_written(types))
    notation = Notation(options.decimal, options.date_order, options.missing)
    typed = type_tables(tables, notation, keys=keys, asked=asked, types=types)
    frames = []
    for source, table, columns, own in zip(sources, tables, typed, names, strict=True):
        lines = table.lines if isinstance(table.lines, range) else table.lines.to_numpy()
        places = Places(table.unit, lines, source.parts)
        unread = tuple(name for name in own if name not in wanted)
        ordered = {name: columns[name] for name in own if name in columns}
        stored = source.load(dict(enumerate(own)), set(own)).columns if verbatim else None
        frames.append(Table(ordered, places, unread, types, stored))
        if options.skip_footer is None and table.storage == "text":
            _check_totals(frames[-1], table.label)
    return frames


def find_column(frame: Frame, name: str, source: str) -> str:
    """Find a column whose name may differ from `name` in case, spaces and underscores."""
    found = sorted(matching(frame.columns, [name]))
    if len(found) > 1:
        raise InputError(f"In {source}, {name!r} could be {listing(found)}. Spell it exactly.")
    if not found:
        every = [*frame.columns, *getattr(frame, "unread", ())]
        if matching(every, [name]):
            raise InputError(f"Column {name!r} of {source} is both asked for and left out.")
        raise InputError(f"{source} has no column {name!r}. It has {listing(every, 40)}.")
    return found[0]


def _open(path: Path, options: ReadOptions, asked: Collection[str]) -> Source:
    """Choose the reader for a path from its extension and --format."""
    if str(path) != "-" and path.is_dir():
        return open_parquet_folder(path)
    file = File(path)
    known = FORMATS.get(extension(path))
    # --format does not override an extension that names a binary format or JSON Lines.
    kind = known if known and known != "csv" else options.format or known
    if extension(path) in _OTHER_FORMATS and kind is None:
        raise InputError(f"Cannot read {path}. Save it as CSV, Parquet, xlsx or JSON Lines.")
    if kind == "parquet":
        return open_parquet(file)
    if kind == "jsonl" or (kind is None and extension(path) == ".json"):
        return open_json_lines(file, options)
    if kind == "xlsx":
        from kernelmean.io.tables.workbook import open_workbook

        return open_workbook(file, options, asked)
    return open_delimited(file, options, asked)


def _index(sources: Sequence[Source], names: Sequence[list[str]], keep_named: bool) -> set[str]:
    """The columns that are a pandas index in every table that has them."""
    index, data = set[str](), set[str]()
    for source, own in zip(sources, names, strict=True):
        for j, name in enumerate(own):
            kept = j not in source.index or (keep_named and not name.startswith("Unnamed: "))
            (data if kept else index).add(name)
    return index - data


def _load(
    sources: Sequence[Source], positions: Sequence[Mapping[int, str]], as_written: set[str]
) -> list[RawTable]:
    tables = [source.load(own, as_written) for source, own in zip(sources, positions, strict=True)]
    # A column that is text in one file may turn out to be categories, and then 01 is not 1.
    # Beside times, numbers are seconds.
    texts = {
        name
        for table in tables
        for name, cells in table.columns.items()
        if cells.dtype == pl.String and not _are_times(cells)
    }
    for source, own, table in zip(sources, positions, tables, strict=True):
        converted = {n for n, c in table.columns.items() if n in texts and c.dtype != pl.String}
        if converted and table.storage == "text":
            again = {j: name for j, name in own.items() if name in converted}
            table.columns |= source.load(again, converted).columns
    return tables


def _are_times(cells: pl.Series) -> bool:
    first = cells.drop_nulls().head(20)
    return 2 * sum(map(looks_like_time, first)) > len(first)


def _check_totals(frame: Frame, label: str) -> None:
    """Warn about rows labelled as totals, and about a last row that sums the others."""
    for name, column in islice(frame.columns.items(), 3):
        if found := next(filter(_TOTAL.fullmatch, column.levels), None):
            warn(
                f"{label} has {found!r} in column {name!r}. Such rows are read as data: "
                "if they are totals, remove them."
            )
    if len(frame) < 6:
        return
    totals = []
    for name, column in frame.columns.items():
        above, last = column.values[:-1], column.values[-1]
        if column.kind == "number" and np.isfinite(last) and np.count_nonzero(above > 0) > 3:
            with np.errstate(all="ignore"):
                if last > np.nanmax(above) and np.isclose(np.nansum(above), last, rtol=1e-4):
                    totals.append(name)
    if totals:
        warn(
            f"The last row of {label} is the sum of the others in {listing(totals)}. "
            "If it is a total, pass --skip-footer 1."
        )
