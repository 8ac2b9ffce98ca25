"""One type for a column across the files that have it, and its numbers or dates."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.data.table.frame import Column, Kind
from kernelmean.io.tables.dates import numbers_as_dates
from kernelmean.io.tables.missing import without_codes
from kernelmean.io.tables.raw_column import Part
from kernelmean.io.tables.source import EXACT

_ORDERS = {"dmy": "day first", "mdy": "month first"}


def decide_kind(parts: Sequence[Part]) -> Kind:
    """Numbers or dates if the cells are mostly that, or else categories, noted if in doubt."""
    parts = [part for part in parts if part.count]
    if all(part.cells.dtype.is_float() for part in parts):
        return "number"
    name = parts[0].name
    if dated := [part for part in parts if _nearly_all(part.date_count, part.count, 0.1)]:
        for part in parts:
            if part not in dated and _serial_dates(part) is None:
                raise _mismatch(dated[0], "dates", part)
        return "date"
    numeric = [part for part in parts if 2 * part.numbers.count() >= part.count]
    if not numeric:
        return "category"
    numbers = pl.concat(part.numbers.drop_nulls() for part in parts)
    whole = (numbers == numbers.round()).all()
    if whole and _are_codes(parts, numbers):
        return "category"
    if len(units := _units(parts)) > 1:
        warn(f"Column {name!r} is read as text, because it mixes the units {listing(units)}.")
        return "category"
    total = sum(part.count for part in parts)
    measured = not whole or numbers.n_unique() > 12
    if measured and (wordy := [part for part in parts if 10 * part.numbers.count() < part.count]):
        raise _mismatch(numeric[0], "numbers", wordy[0])
    if total - len(numbers) <= total * 0.01 or _nearly_all(len(numbers), total, 0.1 * measured):
        return "number"
    words = [part.present.filter(part.numbers.is_null()).drop_nulls() for part in parts]
    if measured and pl.concat(cells.cast(pl.String) for cells in words).n_unique() <= 5:
        return "number"
    part = next(part for part, cells in zip(parts, words, strict=True) if len(cells))
    warn(
        f"Column {name!r} is read as categories: it has {counted(total - len(numbers), 'word')} "
        f"among its numbers, such as {part.first(_unread(part, part.numbers))}. "
        "If they mean a missing value, list them in --missing."
    )
    return "category"


def _nearly_all(count: int, total: int, share: float) -> bool:
    """All but a share, or all but one of several."""
    return total - count <= max(share * total, total > 3)


def _unread(part: Part, values: pl.Series) -> pl.Series:
    return part.present.is_not_null() & values.is_null()


def _mismatch(one: Part, kind: str, other: Part) -> InputError:
    values = other.numbers if kind == "numbers" else next(iter(other.dates.values()))
    return InputError(
        f"Column {one.name!r} holds {kind} in {one.source.label}, but cells such as "
        f"{other.first(_unread(other, values))}. Give it one type, or leave it out with --ignore."
    )


def _are_codes(parts: Sequence[Part], numbers: pl.Series) -> bool:
    """Whole numbers that are labels: too long for a float, or stored as text to keep zeros."""
    texts = [part for part in parts if part.is_text]
    if not all(part.present.str.contains("^[-+]?[0-9]+$").all() for part in texts):
        return False
    if 2 * (numbers.abs() >= EXACT).sum() > len(numbers):
        warn(f"Column {parts[0].name!r} is read as text: its integers are too long to be exact.")
        return True
    stored = all(part.source.typed and part.is_text for part in parts)
    return stored and any(part.present.str.contains("^0[0-9]").any() for part in parts)


def _units(parts: Sequence[Part]) -> list[str]:
    return sorted({u for p in parts if p.spelled for u in p.spelled.units.drop_nulls().unique()})


def read_numbers(parts: Sequence[Part], several_files: bool) -> list[Column]:
    values = [_with_mark(part, several_files) for part in parts]
    if _units(parts) == ["%"]:
        values = _percentages(parts, values)
    for part, numbers in zip(parts, values, strict=True):
        if part.is_text:
            _report(part, numbers, "numbers")
        elif strays := part.table.strays.get(part.position):
            _warn_unread(part, "numbers", len(strays), part.cite(*strays[0]))
    return [
        Column("number", without_codes(numbers, part.options.missing).to_numpy())
        for part, numbers in zip(parts, values, strict=True)
    ]


def _with_mark(part: Part, several_files: bool) -> pl.Series:
    """The numbers, once it is settled whether 1,234 is over a thousand."""
    spelled = part.spelled
    if spelled is None or not spelled.ambiguous.any():
        return part.numbers
    readings = {".": spelled.point, ",": spelled.comma}
    told, shown = part.options.decimal, part.table.marks
    if len(spelled.marks) == 1:
        return readings[min(spelled.marks)]
    # The option is for the file that needs it, and not for another that shows its own mark.
    if told and not (several_files and len(shown) == 1):
        return readings[told]
    doubtful = part.present.filter(spelled.ambiguous)
    points = not doubtful.str.contains(",", literal=True).any()
    example, row = part.first(spelled.ambiguous), spelled.ambiguous.arg_true()[0]
    mark = None
    if len(shown) == 1:
        mark = min(shown)
    elif points and not spelled.marks:
        if not shown and part.source.delimiter != ";":
            return spelled.point
        mark = "." if len(doubtful) == spelled.point.count() else None
    if mark is None:
        raise InputError(
            f"Column {part.name!r} has {example}, which is {spelled.point[row]:g} if the decimal "
            f"mark is a point and {spelled.comma[row]:g} if it is a comma. "
            "Say which: --decimal . or --decimal ,"
        )
    if shown != {"." if points else ","}:
        warn(
            f"In column {part.name!r}, {example} is read as {readings[mark][row]:g}. "
            "If that is wrong, give the decimal mark with --decimal."
        )
    return readings[mark]


def _percentages(parts: Sequence[Part], values: Sequence[pl.Series]) -> list[pl.Series]:
    """12% is 0.12, as in a spreadsheet, unless bare numbers beside it are on the scale of 12."""
    signed = [
        p.spelled.units.is_not_null() if p.spelled else pl.repeat(False, len(v), eager=True)
        for p, v in zip(parts, values, strict=True)
    ]
    sizes, marked = pl.concat(values).abs().to_numpy(), pl.concat(signed).to_numpy()
    with_sign, bare = sizes[marked & (sizes > 0)], sizes[~marked & (sizes > 0)]
    as_written = len(bare) and len(with_sign) and np.median(bare) > np.median(with_sign) / 10
    if len(bare):
        warn(
            f"Column {parts[0].name!r} has numbers with and without a percent sign. "
            f"To match the others, 12% is read as {12 if as_written else 0.12}."
        )
    if as_written:
        return list(values)
    return [
        (v / 100).round_sig_figs(15).zip_with(s, v) for v, s in zip(values, signed, strict=True)
    ]


def read_dates(parts: Sequence[Part], asked: bool) -> list[Column]:
    """The order of day and month stops the run only for a column that was asked for by name."""
    columns = []
    for part in parts:
        (order, seconds), *others = part.dates.items()
        if part.count and not part.date_count and (serial := _serial_dates(part)) is not None:
            warn(f"Column {part.name!r} of {part.source.label} has numbers: read as dates.")
            seconds = serial
        if others:
            doubt = (
                f"In column {part.name!r}, {part.first(seconds.ne_missing(others[0][1]))} may "
                "have the day or the month first. Say which: --date-order dmy or --date-order mdy."
            )
            if asked:
                raise InputError(doubt)
            warn(f"{doubt} It is read {_ORDERS[order]}.")
        _report(part, seconds, "dates")
        columns.append(Column("date", seconds.to_numpy()))
    return columns


def _serial_dates(part: Part) -> pl.Series | None:
    return numbers_as_dates(part.numbers) if part.numbers.count() == part.count else None


def _report(part: Part, values: pl.Series, kind: str) -> None:
    if (unread := _unread(part, values)).any():
        _warn_unread(part, kind, int(unread.sum()), part.first(unread))
    elif part.source.typed and part.is_text and part.count and kind == "numbers":
        warn(f"Column {part.name!r} of {part.source.label} is stored as text: read as numbers.")


def _warn_unread(part: Part, kind: str, count: int, first: str) -> None:
    warn(
        f"Column {part.name!r} is read as {kind}, with {counted(count, 'other cell')} as missing; "
        f"the first is {first}."
    )
