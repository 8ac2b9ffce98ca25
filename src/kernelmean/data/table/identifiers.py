"""Chooses the typed columns to compare. Ids and dates differ between any two tables."""

import re

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|row[\W_]?(names?|number|num|no)?|unnamed: 0|)"
    r"|.*[a-z]I[dD]"
)
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datetime|timestamp)([\W_].*)?|ts|time|.*_(at|ts))")
_FREE_TEXT = "ids or free text"
_DISTINCT = 0.45  # an id is distinct in at least half the pooled rows: both tables may use it


def measured_columns(frame: Frame) -> list[str]:
    """The columns of a pooled table that are not ids, row numbers or dates. Warns of the rest."""
    reasons = {name: _reason(name, column) for name, column in frame.columns.items()}
    if all(reasons.values()):
        reasons |= {name: None for name, why in reasons.items() if why == "row numbers"}
    if all(reasons.values()):
        raise InputError(
            f"Every column looks like an id or a date: {listing(reasons)}. "
            "To compare them all the same, name them in columns= (--columns)."
        )
    if left_out := sorted(f"{name!r} ({why})" for name, why in reasons.items() if why):
        warn(f"Left out {', '.join(left_out)}. Name a column in columns= (--columns) to keep it.")
    return [name for name, why in reasons.items() if not why]


def is_free_text(name: str, column: Column) -> bool:
    """Whether a pooled column is text that rarely repeats, and so is no use as categories."""
    return _reason(name, column) == _FREE_TEXT


def _holds_timestamps(name: str, values: Array) -> bool:
    """Whether numbers are dates such as 20240131, or Unix times, under a name that says so."""
    if not len(values) or not _DATE_NAME.fullmatch(
        re.sub("(?<=[a-z])(?=[A-Z])", "_", name.strip())
    ):
        return False
    spans = [(1900_01_01, 2100_01_01), *((6e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9))]
    return any(np.mean((low <= values) & (values <= high)) >= 0.9 for low, high in spans)


def _reason(name: str, column: Column) -> str | None:
    """Why a column is left out by default, or None if it is kept."""
    values = column.values[~column.missing]
    if column.kind == "date" or (column.kind == "number" and _holds_timestamps(name, values)):
        return "dates"
    if column.kind == "number" and np.any(values != np.round(values)):
        return None
    distinct, counts = np.unique(values, return_counts=True)
    mostly_distinct = len(distinct) >= _DISTINCT * len(values)
    if _ID_NAME.fullmatch(name.strip()) and len(distinct) > (2 if mostly_distinct else 50):
        return "ids"
    if column.kind == "category":
        return _FREE_TEXT if mostly_distinct and len(distinct) > 20 else None
    if len(distinct) < 15:
        return None
    # Measured integers this dense would repeat, by the birthday problem. Row numbers never do,
    # or, where both tables count from the same start, exactly once.
    gaps = np.diff(distinct)
    never_repeats = counts.max() == 1 and len(distinct) >= 15 * np.median(gaps)
    counts_twice = counts.max() == 2 and np.mean(gaps == 1) > 0.95
    return "row numbers" if never_repeats or counts_twice else None
