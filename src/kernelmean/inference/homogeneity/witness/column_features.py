"""Features of single columns, and of pairs of them, for the adaptive witness test.

Numbers enter through their ranks, so a column's units, skew and wild values do not matter. Each
column is cut into bins, and a feature of it is a table with a value for each bin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals, category_cells
from kernelmean.data.scaling import robust_scale
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.units import Units
from kernelmean.inference.homogeneity.witness.kernel_features import Basis, Features

_QUANTILES = ndtr(np.linspace(-2.5, 2.5, 21))
_STEPS = np.array([0.02, 0.06, 0.16, 0.5, 0.84, 0.94, 0.98])  # where a column is cut in two
_MOST_LEVELS = 40
_SHORTLIST = 48  # single features, and products, that are fitted after screening
_MOST_JOINT = 2048  # features of which every two are multiplied

Feature = tuple[int, Array]  # a column, and a value for each of its bins


@dataclass(frozen=True, eq=False)
class _Binned:
    """A column's bins, and its features as tables with a row for each bin.

    Attributes:
        main: What a linear model would use: a number's normal score, and the indicators of
            categories and of missing numbers.
        others: For a number, the square of its normal score, then steps at some quantiles.
        values: The pooled column.
    """

    bins: Callable[[Array], Array]
    main: Array
    others: Array
    values: Array


class _Reader:
    """Looks up features. Bases read the same rows in turn, so it keeps the last rows' bins."""

    def __init__(self, columns: list[_Binned]) -> None:
        self.columns = columns
        self._rows: Array | None = None
        self._bins: dict[int, Array] = {}

    def bins(self, column: int, rows: Array) -> Array:
        if rows is not self._rows:
            self._rows, self._bins = rows, {}
        if column not in self._bins:
            self._bins[column] = self.columns[column].bins(rows)
        return self._bins[column]

    def of(self, features: list[Feature]) -> Features:
        def read(rows: Array) -> Array:
            matrix = np.empty((len(features), len(rows)), np.float32)
            for out, (column, table) in zip(matrix, features, strict=True):
                out[:] = table[self.bins(column, rows)]
            return matrix.T

        return read


def column_bases(
    frame: Frame, first: Units, contrast: Array, rng: np.random.Generator
) -> list[Basis]:
    """The bases from the columns, if there are any. `contrast` weighs x's rows against y's."""
    rows, columns = first.rows, _columns(frame, first.rows, rng)
    if not columns:
        return []
    reader = _Reader(columns)
    mains = [(j, table) for j, column in enumerate(columns) for table in column.main.T]
    numbers = [j for j, column in enumerate(columns) if column.others.size]
    bases = [_singles(reader, rows, contrast)]
    if len(mains) > 1 and min(len(mains), len(rows)) <= _MOST_JOINT:
        bases.append(Basis("linear", reader.of(mains)))
    if len(columns) > 1 and len(mains) <= _MOST_JOINT:
        bases.append(_products(reader, mains, rows, contrast))
    if len(numbers) > 1:
        levels = reader.of([(j, columns[j].main[:, 0]) for j in numbers])
        spreads = reader.of([(j, columns[j].others[:, 0]) for j in numbers])
        bases.append(Basis("common shift", lambda at: levels(at).mean(axis=1, keepdims=True)))
        bases.append(Basis("common spread", lambda at: spreads(at).mean(axis=1, keepdims=True)))
    if first.paired and 0 < len(numbers) <= _MOST_JOINT:  # a pair can differ by less than a bin
        smooth = _smooth([columns[j].values for j in numbers], rows)
        each = np.full(len(numbers), 1 / len(numbers))
        bases += [Basis("unbinned", smooth), Basis("unbinned", smooth, each)]
    return bases


def feature_bases(
    frame: Frame, first: Units, contrast: Array, rng: np.random.Generator
) -> list[Basis]:
    """The basis from named features, such as motifs. The kernels see their joint changes."""
    columns = _columns(frame, first.rows, rng)
    return [_singles(_Reader(columns), first.rows, contrast)] if columns else []


def _singles(reader: _Reader, rows: Array, contrast: Array) -> Basis:
    """The likeliest single features. Every column has the same total prior probability."""
    features, shares, sums = [], [], []
    for j, column in enumerate(reader.columns):
        tables, bins = np.hstack([column.main, column.others]), reader.bins(j, rows)
        share = np.full(tables.shape[1], 1 / tables.shape[1])
        if column.others.size:
            share *= 0.3
            share[[0, column.main.shape[1]]] += 0.5, 0.2  # a change of location, and of spread
        mass = np.bincount(bins, minlength=len(tables)) / len(bins)
        scales = np.sqrt(mass @ (tables - mass @ tables) ** 2 + 1e-12)
        features += [(j, table) for table in tables.T]
        shares.append(share)
        sums.append(np.bincount(bins, contrast, len(tables)) @ tables / scales)
    priors = np.concatenate(shares) / len(reader.columns)
    best = _shortlist(np.concatenate(sums) ** 2 / (2 * contrast @ contrast) + np.log(priors))
    return Basis("one column", reader.of([features[i] for i in best]), priors[best])


def _products(reader: _Reader, mains: list[Feature], rows: Array, contrast: Array) -> Basis:
    """The likeliest products of two columns' features: these show a change in dependence."""
    matrix, owners = reader.of(mains)(rows), np.array([column for column, _ in mains])
    matrix /= np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    a, b = np.nonzero(owners[:, None] < owners)
    best = _shortlist(np.abs((matrix.T * contrast.astype(np.float32) @ matrix)[a, b]))
    left, right = (reader.of([mains[i] for i in side[best]]) for side in (a, b))
    return Basis("products", lambda at: left(at) * right(at), np.full(len(best), 1 / len(a)))


def _smooth(columns: list[Array], rows: Array) -> Features:
    """The numbers standardised, with their tails drawn in and missing ones at the centre."""
    centres, scales = np.transpose([robust_scale(values[rows]) for values in columns])

    def read(at: Array) -> Array:
        with np.errstate(over="ignore"):
            matrix = (np.column_stack([values[at] for values in columns]) - centres) / scales
        return np.nan_to_num(np.arcsinh(matrix).clip(-10, 10))

    return read


def _shortlist(merits: Array) -> Array:
    return np.argsort(-merits, kind="stable")[:_SHORTLIST]


def _columns(frame: Frame, rows: Array, rng: np.random.Generator) -> list[_Binned]:
    """The columns that vary on these rows."""
    lots = rng.random(len(rows) * any(c.kind == "category" for c in frame.columns.values()))
    columns = (
        _category(column, rows, lots) if column.kind == "category" else _number(column.values, rows)
        for column in frame.columns.values()
    )
    return [column for column in columns if column.main.size]


def _number(values: Array, rows: Array) -> _Binned:
    seen = np.sort(values[rows])
    intervals = Intervals.at_quantiles(seen, _QUANTILES)
    edges, counts = intervals.edges, intervals.counts(seen)[:-1]
    ends, present = np.cumsum(counts), counts.sum()
    main, others = [], []
    if np.count_nonzero(counts) > 1:
        level = ndtri(np.clip((ends - counts / 2) / present, 0.002, 0.998))
        level -= counts @ level / present
        cuts = np.unique(np.abs(ends[:, None] / present - _STEPS).argmin(axis=0))
        main.append(np.append(level, 0))
        others.append(np.append(level**2 - counts @ level**2 / present, 0))
        others += [np.append(ends <= ends[cut], ends[cut] / present) for cut in cuts]
    if 0 < present < len(seen):
        main.append(2 * (np.append(np.zeros(len(edges)), 1) - 1 + present / len(seen)))
    return _Binned(
        lambda at: intervals.cells(values[at]),
        np.reshape(main, (-1, len(edges) + 1)).T,
        np.reshape(others, (-1, len(edges) + 1)).T,
        values,
    )


def _category(column: Column, rows: Array, lots: Array) -> _Binned:
    """An indicator for each common level. With two levels, one indicator says everything."""
    codes = column.values
    table = category_cells(codes[rows], len(column.levels), lots, _MOST_LEVELS, shared=1)
    shares = np.bincount(table[codes[rows]]) / len(rows)
    width = min(len(shares), _MOST_LEVELS) if len(shares) > 2 else len(shares) - 1
    main = 2 * (np.eye(len(shares) + 1, width) - shares[:width])
    return _Binned(lambda at: table[codes[at]], main, main[:, :0], codes)
