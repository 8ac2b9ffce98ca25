"""Finds the rows of each period, from a column of dates, numbers or labels."""

import re

import numpy as np

from kernelmean.core import phrases
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array
from kernelmean.data.table.column_types import to_series, typed_alike
from kernelmean.data.table.frame import Column, Frame

MOST_PERIODS = 100_000
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SECONDS |= {"mo": 28 * 86_400, "q": 90 * 86_400, "y": 365 * 86_400}  # at their shortest
_DURATION = re.compile(rf"([1-9][0-9]{{0,3}})?({'|'.join(_SECONDS)})")


def periods(times: Frame, every: str | float | None, source: str) -> list[tuple[str, Array]]:
    """The name and the rows of each period in order, given a table with only the time column.

    Dates are cut into days unless `every` says otherwise. Without `every`, each distinct value of
    any other column is a period.
    """
    [title] = times.columns
    step = _step(every)
    types = {title: "date"} if isinstance(step, str) else {}
    try:
        column = typed_alike({source: times}, types=types)[source][title]
    except InputError:
        raise InputError(
            f"{title!r} in {source} does not hold dates, so it cannot be cut every {every}. For "
            "numbers, give every= (--every) as a number. Without it, each value is one batch."
        ) from None
    rows = np.flatnonzero(~column.missing & np.isfinite(column.values))
    if not len(rows):
        raise InputError(f"{title!r} is empty in every row of {source}. Name another time column.")
    if lost := len(column.values) - len(rows):
        warn(f"Left out {counted(lost, 'row')} of {source} with no {title!r}.")
    names, codes = _numbered(column.take(rows), step, title)
    order = np.argsort(codes, kind="stable")
    ends = np.cumsum(np.bincount(codes, minlength=len(names)))
    return list(zip(names, np.split(rows[order], ends[:-1]), strict=True))


def _step(every: str | float | None) -> str | float | None:
    """A duration as Polars spells it, or a positive number."""
    if every is None:
        return None
    text = str(every).replace(" ", "")
    # A capital M is a month in pandas, and would be a minute here.
    if not text.endswith("M") and (found := _DURATION.fullmatch(text.lower())):
        return f"{found[1] or 1}{found[2]}"
    if re.fullmatch(r"[0-9]*\.?[0-9]+", text) and float(text) > 0:
        return float(text)
    raise InputError(
        "every= (--every) must be a duration, such as 15m, 6h, 1d, 1w, 1mo, 1q or 1y, or a "
        f"positive number if the time column holds numbers; got {every!r}."
    )


def _numbered(column: Column, step: str | float | None, title: str) -> tuple[list[str], Array]:
    """The names of the periods, and the number of each row's period."""
    if isinstance(step, float) and column.kind != "number":
        raise InputError(
            f"{title!r} does not hold numbers, so every= (--every) needs a unit, as in {step:g}d."
        )
    if column.kind == "date":
        return _dated(column, str(step or "1d"), title)
    if isinstance(step, float):
        steps = np.floor(np.round(column.values / step, 9))
        _require_few(np.ptp(steps) + 1, title)
        starts, codes = step * np.arange(steps.min(), steps.max() + 1), steps - steps.min()
        return [f"{title} {start:.12g}" for start in starts], codes.astype(int)
    distinct, firsts, codes = np.unique(column.values, return_index=True, return_inverse=True)
    _require_few(len(distinct), title)
    if column.kind == "number":
        return [f"{title} {value:.15g}" for value in distinct], codes
    order = np.argsort(firsts)  # labels such as 'week 10' do not sort, so they keep their order
    return [column.levels[code] for code in distinct[order]], np.argsort(order)[codes]


def _dated(column: Column, step: str, title: str) -> tuple[list[str], Array]:
    import polars as pl

    unit = step.lstrip("0123456789")
    _require_few(np.ptp(column.values) / _SECONDS[unit] / int(step.removesuffix(unit)), title)
    starts = to_series(column).dt.truncate(step)
    first, last = starts.sort()[[0, -1]]
    every = pl.datetime_range(first, last, step, eager=True).dt.epoch("s").to_numpy()
    codes = np.searchsorted(every, starts.dt.epoch("s").to_numpy(), side="right") - 1
    return list(map(phrases.date, every)), codes


def _require_few(count: float, title: str) -> None:
    if count > MOST_PERIODS:
        raise InputError(
            f"{title!r} spans {count:,.0f} periods, and the limit is {MOST_PERIODS:,}. Make every= "
            "(--every) longer, or remove the rows whose time is wrong."
        )
