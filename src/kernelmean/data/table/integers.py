"""Recovers measurements from whole numbers that were kept as text.

Typing keeps two sorts of whole numbers as text: those too long for a float, and those that a
dataframe stores as text. As categories they have no order, so a shift in them is easily missed.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from statistics import median_low

import numpy as np

from kernelmean.core.errors import warn
from kernelmean.core.types import Array
from kernelmean.data.table.declared import Types
from kernelmean.data.table.frame import EXACT_INTEGERS, Column, Frame, Notation, stack_frames
from kernelmean.data.table.identifiers import is_free_text

_INTEGER = re.compile("0|-?[1-9][0-9]{0,37}")  # a leading zero marks a code
_FEWEST_STEPS = 1000  # the floats that must lie between the quartiles, for rounding to be harmless


def floats_blur(integers: Array) -> bool:
    """Whether integers, given as floats, are too long and too close to stay apart as floats."""
    integers = integers[np.isfinite(integers)]
    if not len(integers) or np.abs(integers).max() < EXACT_INTEGERS:
        return False
    low, high = np.quantile(integers, [0.25, 0.75], method="lower")
    return bool(abs(low) >= EXACT_INTEGERS and high - low < _FEWEST_STEPS * np.spacing(abs(low)))


def counted_from_origin(parts: list[Array], title: str) -> list[Array]:
    """Subtract one round number from arrays of long integers, so that floats can hold the rest."""
    parts = [part.astype(object) for part in parts]  # Python's integers cannot overflow
    origin = median_low(np.concatenate(parts).tolist()) // 10**6 * 10**6
    warn(
        f"Column {title!r} is compared as its difference from {origin}: its integers are too long "
        "to be exact as floats."
    )
    return [(part - origin).astype(float) for part in parts]


def integers_as_numbers(frames: Mapping[str, Frame], types: Types) -> dict[str, Frame]:
    """Convert the categories of typed frames that are better compared as whole numbers.

    These are long integers that lie close together, and other integers that rarely repeat. Columns
    with a declared type are left as they are.
    """
    tables = {name: dict(frame.columns) for name, frame in frames.items()}
    for title in next(iter(frames.values())).columns:
        parts = [table.get(title) for table in tables.values()]
        if title in types or not all(p and _holds_integers(p) for p in parts):
            continue
        pooled = stack_frames({name: frame.select([title]) for name, frame in frames.items()})
        if (numbers := _numbers(title, pooled[title])) is not None:
            ends = np.cumsum([len(frame) for frame in frames.values()])
            for table, values in zip(tables.values(), np.split(numbers, ends[:-1]), strict=True):
                own = table[title]
                table[title] = replace(
                    own, kind="number", values=values, levels=(), notation=Notation()
                )
    return {name: Frame(table) for name, table in tables.items()}


def _holds_integers(column: Column) -> bool:
    return bool(column.levels) and all(map(_INTEGER.fullmatch, column.levels))


def _numbers(title: str, pooled: Column) -> Array | None:
    """A pooled category of integers as floats, or None if it should stay a category."""
    present = ~pooled.missing
    exact = np.array(list(map(int, pooled.levels)), dtype=object)[pooled.values[present]]
    numbers = exact.astype(float)
    if floats_blur(numbers):
        [numbers] = counted_from_origin([exact], title)
    elif np.all(np.abs(numbers) < EXACT_INTEGERS) and is_free_text(title, pooled):
        warn(f"Column {title!r} is not stored as numbers, but is read as numbers.")
    else:
        return None
    values = np.full(len(present), np.nan)
    values[present] = numbers
    return values
