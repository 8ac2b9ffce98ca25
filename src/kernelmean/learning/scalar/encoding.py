"""Turns a table or an array into a matrix of standardised coordinates."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.data.table.frame import Column, Frame

_LEVELS = 64  # the most frequent levels of a category get a coordinate each
_FAR = 10.0  # robust standard deviations, beyond which a number is compressed logarithmically

_Term = Callable[[Column], Array]


def compressed(values: Array, centre: float, scale: float) -> Array:
    """asinh((values − centre) / scale): linear near the centre, and logarithmic far from it."""
    with np.errstate(over="ignore"):
        return np.arcsinh(np.clip((values - centre) / scale, -1e300, 1e300))


@dataclass(frozen=True, eq=False)
class Encoding:
    """A list of terms, each of which makes one or more coordinates from one column.

    A numeric column has a term for its values, one for its ranks and, if it has missing cells, one
    that marks them. A category has one term, which holds the indicators of its levels. The
    coordinates of a term share a length scale.

    Attributes:
        terms: The name of each term's column, its function, and the divisor that gives its
            coordinates a total variance of 1 on the training rows.
        groups: The position in `terms` of each coordinate.
    """

    terms: list[tuple[str, _Term, float]]
    groups: Array

    @classmethod
    def fit(cls, x: Sample, names: Iterable[str] | None = None) -> Self:
        """Learn the terms of the named columns, by default all. Constant terms are left out."""
        frame, terms, widths = _as_frame(x), [], []
        for name in sorted(names) if names else frame.columns:
            for term in _terms(frame[name]):
                values = term(frame[name])
                if np.ptp(values, axis=0).any():
                    terms.append((name, term, float(np.sqrt(values.var(axis=0).sum()))))
                    widths.append(values.shape[1])
        return cls(terms, np.repeat(np.arange(len(terms)), widths))

    def __call__(self, x: Sample) -> Array:
        frame = _as_frame(x)
        return np.hstack([term(frame[name]) / divisor for name, term, divisor in self.terms])


def _as_frame(x: Sample) -> Frame:
    return x if isinstance(x, Frame) else Frame.of_matrix(x)


def _terms(column: Column) -> Iterator[_Term]:
    present = column.values[~column.missing]
    distinct, counts = np.unique(present, return_counts=True)
    if column.kind == "category":
        frequent = distinct[np.argsort(-counts, kind="stable")[:_LEVELS]]
        yield partial(_indicators, [column.levels[code] for code in frequent])
    elif len(present):
        centre, scale = column.centre_and_scale
        yield partial(_values, centre, _FAR * scale)
        if len(distinct) > 2:
            yield partial(_ranks, centre, distinct, np.cumsum(counts) - counts / 2)
        yield _missing


def _indicators(levels: list[str], column: Column) -> Array:
    """A missing cell, and a level that is not listed, have no indicator."""
    codes = {level: code for code, level in enumerate(column.levels)}
    return np.equal.outer(column.values, [codes.get(level, -2) for level in levels]).astype(float)


def _values(centre: float, scale: float, column: Column) -> Array:
    return compressed(np.where(column.missing, centre, column.values), centre, scale)[:, None]


def _ranks(centre: float, distinct: Array, ranks: Array, column: Column) -> Array:
    return np.interp(np.where(column.missing, centre, column.values), distinct, ranks)[:, None]


def _missing(column: Column) -> Array:
    return column.missing[:, None].astype(float)
