"""Columns of vectors, such as embeddings. A table holds each vector as text: [0.1, 0.2, 0.3]."""

import re

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column

_NUMBERS = r"\s*[-+]?\.?\d[\d.eE+-]*([\s,;]+[-+]?\.?\d[\d.eE+-]*)+\s*"
_SPELLED = re.compile(rf"\[{_NUMBERS}\]|\({_NUMBERS}\)|\{{{_NUMBERS}\}}")
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")
_BLANKS = str.maketrans(dict.fromkeys("[](){},;", " "))
_PROBED = 100  # levels


def vector_text(cell: object) -> str:
    """A list or an array as a table holds it."""
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def holds_vectors(column: Column) -> bool:
    """Whether most of the levels are numbers in matching brackets, unlike the bin (0, 10]."""
    probed = column.levels[:: 1 + len(column.levels) // _PROBED]
    return 2 * sum(bool(_SPELLED.fullmatch(_plain(level))) for level in probed) > len(probed)


def vectors_of(name: str, column: Column) -> Array:
    """A matrix with a row for each cell. That of a missing or empty cell is NaN."""
    rows = [_numbers(name, level) for level in column.levels]
    width = max(map(len, rows), default=0)
    if odd := [row for row in rows if 0 < len(row) < width]:
        raise InputError(
            f"Column {name!r} has vectors of {len(odd[0]):,} numbers and of {width:,}. Give them "
            "one length, or leave the column out with ignore= (--ignore)."
        )
    missing = np.full(width, np.nan)
    return np.array([*(row if len(row) else missing for row in rows), missing])[column.values]


def _plain(text: str) -> str:
    """Write np.float64(0.5) as 0.5, and a missing number as nan."""
    return _NUMPY_NUMBER.sub(r"\1", text).replace("None", "nan").replace("null", "nan")


def _numbers(name: str, text: str) -> Array:
    try:
        return np.array(_plain(text).translate(_BLANKS).split(), dtype=float)
    except ValueError as error:
        raise InputError(
            f"Column {name!r} must hold lists of numbers, but it has {text!r:.60} ({error}). Mend "
            "that cell, or leave the column out with ignore= (--ignore)."
        ) from None
