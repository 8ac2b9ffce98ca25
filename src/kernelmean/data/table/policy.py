"""The one typing policy: whether a column holds numbers, dates or categories, and its values.

Files and dataframes both arrive here as `RawTable`s. A column gets one type for all the samples,
decided from all their cells. Here, `parts` holds a column's cells, one part for each sample.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.data.missing import ALWAYS_MISSING
from kernelmean.data.table.categories import are_declared_categories, read_categories
from kernelmean.data.table.cells import Cells, RawTable, as_text, storage_of
from kernelmean.data.table.dates import numbers_as_dates, parse_times
from kernelmean.data.table.declared import KINDS, NO_TYPES, Types, kept_as_written
from kernelmean.data.table.frame import EXACT_INTEGERS, Column, Kind, Notation
from kernelmean.data.table.integers import floats_blur
from kernelmean.data.table.spellings import are_truths, spelled_alike

_MOST_CODES = 12  # whole numbers with more distinct values than this are measurements
_MOST_WORDS = 5  # the distinct words, such as BDL, that may stand among measurements


class _Group(NamedTuple):
    """The parts of a column that get one kind, and the cell that sets them apart from the rest."""

    parts: list[Cells]
    kind: Kind
    misfit: str | None = None


def type_tables(
    tables: Sequence[RawTable],
    notation: Notation,
    *,
    keys: Collection[str] = (),
    asked: Collection[str] = (),
    types: Types = NO_TYPES,
) -> list[dict[str, Column]]:
    """Type the tables' columns jointly, by name. The tables are emptied, to save memory.

    `keys` are columns that name rows or groups; they are categories, spelled as written. `asked`
    are columns that the user named, in which an ambiguous date is an error and not a warning.
    `types` are the types that the user declared. Any other column gets a different kind in a table
    whose cells do not fit the kind that it has in the rest.
    """
    types = {**types, **dict.fromkeys(keys, "id")}
    stored = {t: {name: storage_of(own) for name, own in t.columns.items()} for t in tables}
    shares: dict[str, list[Cells]] = defaultdict(list)
    as_written = kept_as_written(types)
    for table in tables:
        for name in list(table.columns):
            values = table.columns.pop(name)
            values = as_text(values) if name in as_written else values
            shares[name].append(Cells(name, values, table, notation))
    groups = deque(
        group
        for name in list(shares)
        for group in (
            _declared(shares.pop(name), types[name])
            if name in types
            else _inferred(shares.pop(name))
        )
    )
    for part in (part for group in groups if group.kind == "number" for part in group.parts):
        if part.spelled:  # their decimal mark and missing words are evidence for other columns
            part.table.marks |= part.spelled.marks
            part.table.missing_words.update(part.words(part.present))

    typed: dict[RawTable, dict[str, Column]] = {table: {} for table in tables}
    while groups:
        parts, kind, misfit = groups.popleft()
        name = parts[0].name
        if name in as_written:
            columns = read_categories(parts, are_keys=types[name] in ("id", "vector"))
        elif kind == "number":
            read = _read_numbers if name in types else _numbers_unless_ambiguous
            columns = read(parts, several_tables=len(tables) > 1)
        elif kind == "date":
            columns = [_read_dates(p, strict=name in asked, declared=name in types) for p in parts]
        else:
            columns = spelled_alike(name, read_categories(parts))
        for part, column in zip(parts, columns, strict=True):
            has_type = part.table.storage != "text" and not column.missing.all()
            storage = stored[part.table][name] if has_type else None
            unit = None if name in as_written else part.unit
            typed[part.table][name] = replace(column, stored=storage, unit=unit, misfit=misfit)
    return list(typed.values())


def type_like(known: Mapping[str, Column], table: RawTable) -> dict[str, Column]:
    """Read a table's text as the columns of an earlier table were read."""
    columns = {}
    for name, values in table.columns.items():
        model, text = known[name], as_text(values)
        usual = tuple(ALWAYS_MISSING - {*model.levels}) if model.kind == "category" else None
        text = text.set(text.is_in(list(model.notation.missing or ())).fill_null(False), None)
        part = Cells(name, text, table, replace(model.notation, missing=usual))
        part = _timed(part, part.as_times()) if model.kind == "number" else part
        reading = part.seconds if model.kind == "date" else part.numbers
        new_percent = _units([part]) == ["%"] and model.notation.percent is None
        if model.kind == "category" or (part.count and not reading.count()) or new_percent:
            [columns[name]] = read_categories([part])  # a change of type is refused by the caller
        elif model.kind == "date":
            columns[name] = _read_dates(part, strict=False)
        else:
            [columns[name]] = _read_numbers([part], several_tables=False)
        columns[name] = replace(columns[name], unit=part.unit)
    return columns


def _booleans_as_counts(parts: list[Cells]) -> list[Cells]:
    """Read true and false as 1 and 0 if another sample holds numbers beyond those two."""
    bits = [part.as_bits() for part in parts]
    others = [part for part, own in zip(parts, bits, strict=True) if own is None]
    if len(others) == len(parts) or all(p.numbers.is_in([0.0, 1.0]).all() for p in others):
        return parts
    return [own or part for part, own in zip(parts, bits, strict=True)]


def _times_as_seconds(parts: list[Cells]) -> list[Cells]:
    """Read times such as 14:05:30 as seconds, unless they are a few labels, such as shifts."""
    times = [part.as_times() or part for part in parts]
    if any(own.is_text and own.count for own in times) or are_declared_categories(parts):
        return parts
    if all(p.is_text and p.present.n_unique() <= _MOST_CODES for p in parts):
        # Labels would not match if one time is spelled in two ways, as 9:00 and 09:00:00 are.
        seconds = parse_times(pl.concat(part.present for part in parts).unique()).drop_nulls()
        if seconds.is_unique().all():
            return parts
    return list(map(_timed, parts, times))


def _timed(part: Cells, times: Cells | None) -> Cells:
    """The part's `times`, if it has any, with a warning for other cells such as DNF."""
    if times and part.has_unread(times.present):
        _warn_unread(part, times.present, "times")
    return times or part


def _declared(parts: list[Cells], declared: str) -> list[_Group]:
    """Give a column its declared type, unless hardly any of its cells can be read that way."""
    kind, name = KINDS[declared], parts[0].name
    if kind == "category":
        return [_Group(parts, kind)]
    if kind == "number":
        parts = [part.as_bits() or _timed(part, part.as_times()) for part in parts]
    readings = {
        part: part.numbers if kind == "number" else next(iter(part.declared_dates.values()))
        for part in parts
        if part.count
    }
    if readings and all(10 * reading.count() < p.count for p, reading in readings.items()):
        part, reading = next(iter(readings.items()))
        raise InputError(
            f"Column {name!r} is declared a {kind}, but hardly any of its cells can be read as "
            f"one: see {part.first(part.unread(reading))}. Declare another type, or leave it out."
        )
    if kind == "number" and any(
        floats_blur(own.drop_nulls().to_numpy()) for own in readings.values()
    ):
        warn(
            f"Column {name!r} is declared a number, so its long integers are rounded to floats, "
            "which blurs them. To compare them exactly, declare no type."
        )
    if kind == "number" and len(units := _units(parts)) > 1:
        warn(f"Column {name!r} mixes the units {listing(units)}. Its numbers are not converted.")
    return [_Group(parts, kind)]


def _inferred(parts: list[Cells]) -> list[_Group]:
    """Choose one kind for all the parts. A part that does not fit it gets a kind of its own."""
    parts = _times_as_seconds(_booleans_as_counts(parts))
    kind, misfits = _kind(parts)
    groups = [_Group([part for part in parts if part not in misfits], kind)]
    for part in misfits:
        cell = part.first(part.unread(part.numbers if kind == "number" else part.seconds))
        groups.append(_Group([part], _kind([part])[0], cell))
    return groups


def _kind(parts: Sequence[Cells]) -> tuple[Kind, list[Cells]]:
    """Choose numbers or dates if nearly all the cells parse as such, and otherwise categories.

    Also return the parts that hold something else altogether.
    """
    declared = are_declared_categories(parts)
    parts = [part for part in parts if part.count]
    if not declared and all(part.values.dtype.is_float() for part in parts):
        return "number", []
    if any(_nearly_all(part.seconds.count(), part.count, 0.1) for part in parts):
        undated = [part for part in parts if 2 * part.seconds.count() < part.count]
        return "date", [part for part in undated if _day_numbers(part) is None]
    numeric = [part for part in parts if 2 * part.numbers.count() >= part.count]
    if not numeric or declared or not _are_numbers(parts, numeric[0]):
        return "category", []
    return "number", _wordy(parts)


def _wordy(parts: Sequence[Cells]) -> list[Cells]:
    return [part for part in parts if 10 * part.numbers.count() < part.count]


def _are_numbers(parts: Sequence[Cells], numeric: Cells) -> bool:
    """Whether a column that is mostly numbers in the part `numeric` is a column of numbers."""
    name, numbers = numeric.name, pl.concat(part.numbers.drop_nulls() for part in parts)
    whole = (numbers == numbers.round()).all()
    if whole and _are_codes(parts, numbers):
        return False
    if len(units := _units(parts)) > 1:
        warn(f"Column {name!r} is read as text, because it mixes the units {listing(units)}.")
        return False
    words = {str(word) for p in parts for word in p.present.filter(p.unread(p.numbers)).unique()}
    wordy = _wordy(parts)
    binary = wordy and numbers.is_in([0.0, 1.0]).all()
    if binary and are_truths([words, {f"{bit:.0f}" for bit in numbers.unique()}]):
        return False
    measured = not whole or numbers.n_unique() > _MOST_CODES
    if wordy and (measured or (numeric.declared and not numeric.is_text)):
        return True
    total = sum(part.count for part in parts)
    if _nearly_all(len(numbers), total, 0.1 if measured else 0.01):
        return True
    if measured and len(words) <= _MOST_WORDS:
        return True
    part = next(part for part in parts if part.numbers.count() < part.count)
    warn(
        f"Column {name!r} is read as categories: it has {counted(total - len(numbers), 'word')} "
        f"among its numbers, such as {part.first(part.unread(part.numbers))}. If they mean a "
        f"missing value, {part.advice('list them in --missing', 'replace them with one')}."
    )
    return False


def _nearly_all(count: int, total: int, share: float) -> bool:
    """Whether the count falls short of the total by at most a share, or by one of several."""
    return total - count <= max(share * total, total > 3)


def _are_codes(parts: Sequence[Cells], numbers: pl.Series) -> bool:
    """Whether whole numbers are labels: too long for a float, or stored as text to keep zeros."""
    if not all(part.present.str.contains("^[-+]?[0-9]+$").all() for part in parts if part.is_text):
        return False
    if any((part.numbers.abs() >= EXACT_INTEGERS).any() for part in parts if not part.is_text):
        return False  # one sample has rounded them already, so their digits cannot be matched
    if 2 * (numbers.abs() >= EXACT_INTEGERS).sum() > len(numbers):
        warn(f"Column {parts[0].name!r} keeps its digits as text: they are too long to be exact.")
        return True
    stored_as_text = all(part.table.storage != "text" and part.is_text for part in parts)
    return stored_as_text and any(part.present.str.contains("^0[0-9]").any() for part in parts)


def _units(parts: Sequence[Cells]) -> list[str]:
    return sorted({u for p in parts if p.spelled for u in p.spelled.units.drop_nulls().unique()})


def _numbers_unless_ambiguous(parts: Sequence[Cells], *, several_tables: bool) -> list[Column]:
    """A dataframe has no option for its decimal mark, so its text is kept if that is unclear."""
    try:
        return _read_numbers(parts, several_tables=several_tables)
    except InputError as error:
        if not all(part.table.storage == "dataframe" and part.is_text for part in parts):
            raise
        warn(f"{error}. As it stands, it is read as categories.")
        return read_categories(parts)


def _read_numbers(parts: Sequence[Cells], *, several_tables: bool) -> list[Column]:
    marks = [_decimal_mark(part, several_tables) for part in parts]
    readings = [
        part.spelled.comma if part.spelled and mark == "," else part.numbers
        for part, mark in zip(parts, marks, strict=True)
    ]
    percent = parts[0].notation.percent
    if percent is None and _units(parts) == ["%"]:
        percent = _percent(parts, readings)
    columns = []
    for part, mark, numbers in zip(parts, marks, readings, strict=True):
        if part.spelled and percent == 0.01:
            signed = part.spelled.units.eq_missing("%")
            numbers = (numbers / 100).round_sig_figs(15).zip_with(signed, numbers)
        if part.has_unread(numbers):
            _warn_unread(part, numbers, "numbers")
        elif part.spelled and part.table.storage != "text":
            where = f"Column {part.name!r} of {part.table.label}"
            warn(f"{where} is not stored as numbers, but is read as numbers.")
        words, clock = tuple(part.words(numbers)), any(own.notation.clock for own in parts)
        notation = Notation(decimal=mark, missing=words, percent=percent, clock=clock)
        values, guessed = part.without_codes(numbers).to_numpy(), _guessed_cell(part)
        columns.append(Column("number", values, (), notation, guessed=guessed))
    return columns


def _guessed_cell(part: Cells) -> str | None:
    """Quote a cell such as 1.234, if neither the table nor the user gives the decimal mark."""
    spelled = part.spelled
    if spelled is None or spelled.marks or part.notation.decimal or len(part.table.marks) == 1:
        return None
    return part.first(spelled.ambiguous) if spelled.ambiguous.any() else None


def _decimal_mark(part: Cells, several_tables: bool) -> str | None:
    """The decimal mark, which settles whether 1,234 is over a thousand. None if no cell needs it.

    The evidence is, in order: the column, the user's option, and the table's other columns.
    """
    spelled, told, shown = part.spelled, part.notation.decimal, part.table.marks
    if spelled and len(spelled.marks) == 1:
        return min(spelled.marks)
    if spelled is None or not spelled.ambiguous.any():
        return None
    # The option is for the file that needs it, and not for another that shows its own mark.
    if told and not (several_tables and len(shown) == 1):
        return told
    doubtful = part.present.filter(spelled.ambiguous)
    written = "," if doubtful.str.contains(",", literal=True).any() else "."
    only_points = written == "." and not spelled.marks
    if only_points and not shown and not part.table.semicolons:
        return "."
    example, row = part.first(spelled.ambiguous), spelled.ambiguous.arg_true()[0]
    values = {".": spelled.point[row], ",": spelled.comma[row]}
    remedy = part.advice("pass --decimal . or --decimal ,", "convert the column to numbers")
    if len(shown) != 1 and not (only_points and len(doubtful) == spelled.point.count()):
        raise InputError(
            f"Column {part.name!r} has {example}, which is {values['.']:g} if the decimal mark is "
            f"a point and {values[',']:g} if it is a comma. To say which, {remedy}"
        )
    mark = min(shown) if len(shown) == 1 else "."
    if shown != {written}:
        warn(f"In column {part.name!r}, {example}, is read as {values[mark]:g}. If not, {remedy}")
    return mark


def _percent(parts: Sequence[Cells], readings: Sequence[pl.Series]) -> float:
    """The value of 1%: 0.01 as in a spreadsheet, or 1 if bare numbers are on that scale."""
    signs = [
        part.spelled.units.is_not_null().to_numpy() if part.spelled else [False] * len(part.values)
        for part in parts
    ]
    sizes, signed = pl.concat(readings).abs().to_numpy(), np.concatenate(signs)
    with_sign, bare = sizes[signed & (sizes > 0)], sizes[~signed & (sizes > 0)]
    if not len(bare):
        return 0.01
    percent = 1.0 if len(with_sign) and np.median(bare) > np.median(with_sign) / 10 else 0.01
    warn(
        f"Column {parts[0].name!r} has numbers with and without a percent sign. "
        f"To match the others, 12% is read as {12 * percent:g}."
    )
    return percent


def _read_dates(part: Cells, *, strict: bool, declared: bool = False) -> Column:
    (order, seconds), *others = (part.declared_dates if declared else part.dates).items()
    if part.count and not seconds.count() and (days := _day_numbers(part)) is not None:
        seconds = days
    if not declared and (counted_days := part.numbers.is_not_null() & seconds.is_not_null()).any():
        warn(
            f"Column {part.name!r} has numbers beside dates, such as {part.first(counted_days)}. "
            "They are read as dates: as a spreadsheet's day numbers, or as digits like 20240131."
        )
    if others:
        doubt = (
            f"In column {part.name!r}, {part.first(seconds.ne_missing(others[0][1]))}, may have "
            "the day or the month first. To say which, "
            + part.advice("pass --date-order dmy or --date-order mdy.", "convert it to dates.")
        )
        if strict:
            raise InputError(doubt)
        warn(f"{doubt} It is read {'day' if order == 'dmy' else 'month'} first.")
    if part.has_unread(seconds):
        _warn_unread(part, seconds, "dates")
    notation = Notation(date_order=order, missing=tuple(part.words(seconds)))
    return Column("date", seconds.to_numpy(), (), notation)


def _day_numbers(part: Cells) -> pl.Series | None:
    seconds = numbers_as_dates(part.numbers)
    return seconds if 10 * seconds.count() >= 9 * part.count else None


def _warn_unread(part: Cells, reading: pl.Series, kind: str) -> None:
    unread = part.unread(reading)
    warn(
        f"Column {part.name!r} is read as {kind}, with {counted(int(unread.sum()), 'other cell')} "
        f"as missing; the first is {part.first(unread)}."
    )
