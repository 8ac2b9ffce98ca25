"""Chooses the typed columns to compare. Ids and dates differ between any two tables.

The choice reads only how often each value occurs in the pooled rows. It cannot see which table a
row is from, so a permutation test on the chosen columns stays exact. The rules allow for a fault
in one of the tables, such as ids repeated by a join, or text cut to a few letters.
"""

import re
from collections.abc import Mapping

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.table.declared import NO_TYPES, Types
from kernelmean.data.table.frame import Column, Frame

IDS = "ids", "row numbers"  # the reasons of the columns that only name their rows

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|row[\W_]?(names?|number|num|no)?|unnamed: 0|)"
    r"|.*[a-z]I[dD]"
)
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datetime|timestamp)([\W_].*)?|ts|time|.*_(at|ts))")
_CODE = re.compile(r"[^\s\d]*\d\S*")  # one word with a digit in it
_DECLARED_REASONS = {"id": "ids", "text": "free text", "vector": "vectors", "date": "dates"}
_DISTINCT = 0.45  # an id is distinct in at least half the pooled rows: both tables may use it
_MANY = 100  # the distinct values that it takes to judge a column by the pattern of its repeats


def left_out(frame: Frame, types: Types = NO_TYPES) -> dict[str, str]:
    """The columns of a pooled table that are not compared by default, each with its reason.

    The reason is 'dates', 'ids', 'row numbers' or 'free text'. Columns that look like row numbers
    are compared if nothing else is left, and so are dates that are a table's only column.
    """
    reasons = {name: reason_to_leave_out(name, own, types) for name, own in frame.columns.items()}
    kept = (None, "row numbers") if all(reasons.values()) else (None,)
    if list(reasons.values()) == ["dates"]:
        return {}
    return {name: why for name, why in reasons.items() if why and why not in kept}


def reason_to_leave_out(name: str, column: Column, types: Types) -> str | None:
    """The reason of one column, whatever the others hold."""
    return _DECLARED_REASONS.get(types[name]) if name in types else _reason(name, column)


def placeholder_dates(column: Column) -> Array:
    """Which dates stand for none: in 1970 (in any time zone), up to 1900, or from 9000 on."""
    if column.kind != "date":
        return column.values <= 0
    times = np.array(["1901", "1969-12-31", "1971", "9000"], "datetime64[s]").astype(float)
    return (np.searchsorted(times, column.values, side="right") % 2 == 0) & ~column.missing


def measured_columns(
    frame: Frame, reasons: Mapping[str, str], argument: str = "columns= (--columns)"
) -> list[str]:
    """The columns of a pooled table that are not `left_out` for these reasons.

    A warning lists the others, and the `argument` with which the user can keep them.
    """
    if len(reasons) == len(frame.columns):
        raise InputError(
            f"Every column looks like an id or a date: {listing(reasons)}. "
            f"To compare them all the same, name them in {argument}."
        )
    if named := sorted(f"{name!r} ({why})" for name, why in reasons.items()):
        warn(f"Left out {', '.join(named)}. Name a column in {argument} to keep it.")
    return [name for name in frame.columns if name not in reasons]


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name.strip()))


def is_free_text(name: str, column: Column, types: Types = NO_TYPES) -> bool:
    """Whether a pooled column is text that rarely repeats, and so is no use as categories."""
    if name in types:
        return types[name] == "text"
    may_be_text = column.kind == "category" and not is_id_name(name)
    return may_be_text and _reason(name, column) is not None


def _reason(name: str, column: Column) -> str | None:
    """Why a column is left out by default, or None if it is kept."""
    if column.measured:
        return None
    values = column.values[~column.missing]
    if column.kind == "date" or (column.kind == "number" and _holds_timestamps(name, values)):
        return "dates"
    if column.kind == "number" and np.any(values != np.round(values)):
        return None
    distinct, counts = np.unique(values, return_counts=True)
    mostly_distinct = len(distinct) >= _DISTINCT * len(values)
    if is_id_name(name) and len(distinct) > (2 if mostly_distinct else 50):
        return "ids"
    if column.kind == "number":
        return "row numbers" if _are_row_numbers(distinct, counts) else None
    if not (mostly_distinct and len(distinct) > 20) and not _partly_unique(counts):
        return None
    probed = distinct[:: 1 + len(distinct) // 1000]
    codes = np.mean([bool(_CODE.fullmatch(column.levels[level])) for level in probed])
    return "ids" if codes > 0.75 else "free text"


def _holds_timestamps(name: str, values: Array) -> bool:
    """Whether numbers are dates such as 20240131, or Unix times, under a name that says so."""
    values = values[values > 0]  # a lost time is often written as 0 or -1
    if not len(values) or not _DATE_NAME.fullmatch(
        re.sub("(?<=[a-z])(?=[A-Z])", "_", name.strip())
    ):
        return False
    spans = [(1900_01_01, 2100_01_01), *((6e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9))]
    if "date" in name.lower():
        spans.append((25_569, 55_000))  # a spreadsheet's day numbers, from 1970 to 2050
    return any(np.mean((low <= values) & (values <= high)) >= 0.9 for low, high in spans)


def _partly_unique(counts: Array) -> bool:
    """Whether values with these counts would rarely repeat, but for a fault in one table."""
    once, twice, rows = np.sum(counts == 1), np.sum(counts == 2), counts.sum()
    # Among categories, many levels that occur once come with many that occur twice.
    return bool(once >= max(_MANY, min(rows / 4, max(rows / 10, 10 * twice)))) or _copied(counts)


def _copied(counts: Array) -> bool:
    """Whether many values occur a few times each. Among random draws, some would occur more."""
    return len(counts) > _MANY and counts.max() <= 4


def _are_row_numbers(distinct: Array, counts: Array) -> bool:
    """Whether sorted integers are too dense, for how rarely they repeat, to be measurements."""
    if len(counts) and counts.max() > max(_MANY, counts.sum() / 10):  # it stands for lost values
        distinct, counts = (np.delete(own, counts.argmax()) for own in (distinct, counts))
    if len(distinct) < 15:
        return False
    # Measured integers this dense would repeat, by the birthday problem. Row numbers never do,
    # or, where both tables count from the same start, exactly once.
    gaps = np.diff(distinct)
    if counts.max() == 1:
        return bool(len(distinct) >= 15 * np.median(gaps))
    intact_in_one = len(counts) > _MANY and np.mean(counts == 1) > 0.4
    return bool(
        np.mean(gaps == 1) > 0.95 and (counts.max() == 2 or intact_in_one or _copied(counts))
    )
