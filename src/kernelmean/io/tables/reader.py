"""The one way in for tables: files as people save them, to frames."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.table.frame import Column, Frame, Kind
from kernelmean.io.options import FORMATS, TABLE_EXTENSIONS, ReadOptions
from kernelmean.io.tables.categories import read_categories
from kernelmean.io.tables.columns import decide_kind, read_dates, read_numbers
from kernelmean.io.tables.delimited import open_delimited
from kernelmean.io.tables.names import column_names, matching
from kernelmean.io.tables.raw_column import Part
from kernelmean.io.tables.records import open_json_lines, open_parquet, open_parquet_folder
from kernelmean.io.tables.source import File, Source
from kernelmean.io.text import extension

__all__ = ["TABLE_EXTENSIONS", "ReadOptions", "find_column", "read_tables"]

_TOTAL = re.compile(r"(?i)(sub-?)?total|.* total")  # a spreadsheet writes 'East Total'
_OTHER_FORMATS = (".xls", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".feather", ".arrow")


@dataclass(frozen=True, eq=False, repr=False)
class _Table(Frame):
    """A frame that remembers the columns that were not read, to list them in a message."""

    unread: tuple[str, ...] = ()


def read_tables(
    paths: Sequence[Path],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    text: Collection[str] = (),
    only: Collection[str] | None = None,
    ignore: Collection[str] = (),
) -> list[Frame]:
    """Read tables together, so that a column has one name and one type in all that have it.

    Args:
        paths: Files, folders of Parquet parts, or '-' for standard input.
        options: What the files themselves do not settle.
        text: Columns to keep as categories, with their cells as written. They are always read.
        only: The other columns to read, if not all.
        ignore: Columns not to read.
    """
    if sum(str(path) == "-" for path in paths) > 1:
        raise InputError("Standard input (-) can be read only once. Give a file for the other.")
    sources = [_open(path, options, [*text, *(only or ()), *ignore]) for path in paths]
    names = column_names(sources)
    every = {name for own in names for name in own}
    if absent := [name for name in ignore if not matching(every, [name])]:
        raise InputError(
            f"Cannot ignore {listing(absent)}: the columns are {listing(sorted(every), 40)}."
        )
    asked, as_written = matching(every, only or ()), matching(every, text)
    wanted = (every if only is None else asked) - matching(every, ignore) | as_written

    parts: dict[str, list[Part]] = defaultdict(list)
    for source, own in zip(sources, names, strict=True):
        table = source.load({j: n in as_written for j, n in enumerate(own) if n in wanted})
        for note in table.notes:
            warn(note)
        for j in table.columns:
            parts[own[j]].append(Part(own[j], j, source, table, options))

    kinds: dict[str, Kind] = {
        name: "category" if name in as_written else decide_kind(shares)
        for name, shares in parts.items()
    }
    _share_evidence([part for name in parts if kinds[name] == "number" for part in parts[name]])
    _restore_text([part for name in parts if kinds[name] == "category" for part in parts[name]])
    columns: dict[Source, dict[str, Column]] = {source: {} for source in sources}
    for name, kind in kinds.items():
        shares = parts.pop(name)
        if kind == "number":
            read = read_numbers(shares, len(sources) > 1)
        elif kind == "date":
            read = read_dates(shares, name in asked)
        else:
            read = read_categories(shares, name in as_written)
        for part, column in zip(shares, read, strict=True):
            columns[part.source][name] = column
            del part.table.columns[part.position]

    frames: list[Frame] = []
    for (source, found), own in zip(columns.items(), names, strict=True):
        unread = tuple(name for name in own if name not in wanted)
        frames.append(_Table({name: found[name] for name in own if name in found}, unread))
        if options.skip_footer is None and not source.typed:
            _check_totals(frames[-1], source.label)
    return frames


def find_column(frame: Frame, name: str, source: str) -> str:
    """The frame's own spelling of a name, which may differ in case, spaces and underscores."""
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
    if str(path) != "-" and path.is_dir():
        return open_parquet_folder(path)
    file = File(path)
    known = FORMATS.get(extension(path))
    # --format is for the file whose name does not say, if the other's does.
    kind = known if known and known != "csv" else options.format or known
    if extension(path) == ".json" and kind is None:
        kind = "jsonl"
    if extension(path) in _OTHER_FORMATS and kind is None:
        raise InputError(f"Cannot read {path}. Save it as CSV, Parquet, xlsx or JSON Lines.")
    if kind == "parquet":
        return open_parquet(file)
    if kind == "jsonl":
        return open_json_lines(file, options)
    if kind == "xlsx":
        from kernelmean.io.tables.workbook import open_workbook

        return open_workbook(file, options, asked)
    return open_delimited(file, options, asked)


def _share_evidence(numeric: Sequence[Part]) -> None:
    """Let each file's numbers tell its other columns its decimal mark and its words for missing."""
    for part in numeric:
        if part.spelled:
            part.table.marks |= part.spelled.marks
            part.table.gaps.update(part.cells.filter(part.present.is_null()).drop_nulls().unique())


def _restore_text(categorical: Sequence[Part]) -> None:
    """Read again, as written, the columns that were numbers in one file and are not in another."""
    by_source = defaultdict(list)
    for part in categorical:
        if not part.is_text:
            by_source[part.source].append(part)
    for source, parts in by_source.items():
        parts[0].table.columns |= source.load({part.position: True for part in parts}).columns


def _check_totals(frame: Frame, label: str) -> None:
    """Warn of totals among the rows, and of a last row of totals that no label gave away."""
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
