"""The values of one attribute at the nodes or edges of a graph.

Values are numbers if all of them can be read so, and otherwise text. A number has one spelling as
text, so a value is the same whether it comes from a file or from Python.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.missing import ALWAYS_MISSING, is_missing

_NOT_NUMBERS = (TypeError, ValueError, OverflowError)
_TRUTHS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Attribute:
    """An attribute's name and values, stored compactly and compared by value.

    Attributes:
        values: Texts with None for missing, or the bytes of a float64 matrix with NaN for missing.
        width: The number of columns of that matrix, which is above 1 if the values are vectors.
    """

    name: str
    values: tuple[str | None, ...] | bytes
    width: int = 1

    @classmethod
    def of(cls, name: str, matrix: Array) -> Attribute:
        """Store a result of `value_matrix`."""
        if matrix.dtype == object:
            return cls(name, tuple(matrix[:, 0]))
        return cls(name, matrix.tobytes(), matrix.shape[1])

    def matrix(self) -> Array:
        """A row for each node or edge."""
        if isinstance(self.values, bytes):
            return np.frombuffer(self.values).reshape(-1, self.width)
        return np.array(self.values, dtype=object)[:, None]

    def tolist(self) -> list[Any]:
        """The texts, numbers or lists of numbers, with None for missing."""
        if not isinstance(self.values, bytes):
            return list(self.values)
        cells = self.matrix().astype(object)
        cells[np.isnan(self.matrix())] = None
        return (cells[:, 0] if self.width == 1 else cells).tolist()

    def holds_nothing(self) -> bool:
        """Whether every value is missing."""
        if isinstance(self.values, bytes):
            return not self.values or bool(np.isnan(self.matrix()).all())
        return all(value is None for value in self.values)


def value_matrix(values: Sequence[object] | Array) -> Array:
    """A matrix with a row for each value: floats if possible, or else one column of texts."""
    with suppress(*_NOT_NUMBERS):
        return _numbers(values)
    if any(isinstance(value, np.ndarray | list | tuple) for value in values):
        with suppress(*_NOT_NUMBERS):
            return _padded_vectors(values)
    spelled = cache(_spelling)
    texts = [None if is_missing(value) else spelled(str(value)) for value in values]
    with suppress(*_NOT_NUMBERS):  # booleans, or numbers among words for missing
        return _numbers(texts)
    return np.array(texts, dtype=object)[:, None]


def number_text(number: float) -> str | None:
    """The one spelling of a number, such as '1' for 1.0. NaN gives None."""
    return None if number != number else repr(number + 0.0).removesuffix(".0")


def _numbers(values: Sequence[object] | Array) -> Array:
    numbers = np.array(values, dtype=float)
    return numbers.reshape(len(numbers), -1) if numbers.size else np.full((len(numbers), 1), np.nan)


def _padded_vectors(values: Any) -> Array:
    """Vectors of which some are missing or short."""
    rows = [np.ravel(np.array(value, dtype=float)) for value in values]
    matrix = np.full((len(rows), max(map(len, rows))), np.nan)
    for out, row in zip(matrix, rows, strict=True):
        out[: len(row)] = row
    return matrix


def _spelling(text: str) -> str | None:
    if not text or text in ALWAYS_MISSING:
        return None
    with suppress(ValueError):
        return number_text(float(text))
    return _TRUTHS.get(text.lower(), text)
