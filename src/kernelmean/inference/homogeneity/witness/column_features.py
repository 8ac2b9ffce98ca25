"""Features of single columns, and of pairs of them, for the adaptive witness test.

Numbers enter through their ranks, so a column's units, skew and wild values do not matter. Each
column is cut into bins, and a feature of it is a table with a value for each bin.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from kernelmean.core.types import Array
from kernelmean.data.binning import category_cells, quantile_cells
from kernelmean.data.blocks import map_columns, padded, searched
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
    """A column's bins, and its features.

    Attributes:
        values: The pooled column or, for categories, the bin of each row.
        edges: The `Intervals` that cut those values into bins.
        tables: A row for each bin, and a column for each feature. The main ones come first. A
            number also has the square of its normal score, and then steps at some quantiles.
        mains: The number of features that a linear model would use: a number's normal score, and
            the indicators of categories and of missing numbers.
        scales: The standard deviation of each feature on the first part.
    """

    values: Array
    edges: Array
    tables: Array
    mains: int
    scales: Array


class _Reader:
    """Looks up features. Bases read the same rows in turn, so it keeps the last rows' bins."""

    def __init__(self, columns: list[_Binned]) -> None:
        self.columns = columns
        self._rows: Array | None = None
        self._bins: dict[int, Array] = {}

    def bins(self, columns: Sequence[int], rows: Array) -> Array:
        """The bins of these rows, with a row for each of the columns."""
        if rows is not self._rows:
            self._rows, self._bins = rows, {}
        if new := [j for j in dict.fromkeys(columns) if j not in self._bins]:
            values = np.array([self.columns[j].values[rows] for j in new], dtype=float)
            edges = padded([self.columns[j].edges for j in new], np.nan)
            self._bins.update(zip(new, searched(edges, values, kind=np.uint8), strict=True))
        return np.array([self._bins[j] for j in columns])

    def of(self, features: list[Feature]) -> Features:
        columns, tables = zip(*features, strict=True)
        flat, lengths = np.concatenate(tables, dtype=np.float32), np.array([*map(len, tables)])
        starts = (np.cumsum(lengths) - lengths)[:, None]

        def read(rows: Array) -> Array:
            return flat.take(starts + self.bins(columns, rows)).T

        return read


def column_bases(
    frame: Frame, first: Units, contrast: Array, rng: np.random.Generator
) -> list[Basis]:
    """The bases from the columns, if there are any. `contrast` weighs x's rows against y's."""
    rows, columns = first.rows, _columns(frame, first.rows, rng)
    if not columns:
        return []
    reader = _Reader(columns)
    mains = [(j, own.tables[:, k]) for j, own in enumerate(columns) for k in range(own.mains)]
    numbers = [j for j, own in enumerate(columns) if own.tables.shape[1] > own.mains]
    bases = [_singles(reader, rows, contrast)]
    if len(mains) > 1 and min(len(mains), len(rows)) <= _MOST_JOINT:
        bases.append(Basis("linear", reader.of(mains)))
    if len(columns) > 1 and len(mains) <= _MOST_JOINT:
        bases.append(_products(reader, mains, rows, contrast))
    if len(numbers) > 1:
        levels = reader.of([(j, columns[j].tables[:, 0]) for j in numbers])
        spreads = reader.of([(j, columns[j].tables[:, columns[j].mains]) for j in numbers])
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
    columns = reader.columns
    shapes = [(column.mains, column.tables.shape[1]) for column in columns]
    priors = np.concatenate([_feature_priors(*shape) for shape in shapes]) / len(columns)
    owners = np.repeat(np.arange(len(columns)), [count for _, count in shapes])
    each = zip(columns, reader.bins(range(len(columns)), rows), strict=True)
    totals = [np.bincount(bins, contrast, len(own.tables)) @ own.tables for own, bins in each]
    sums = np.concatenate(totals) / np.concatenate([own.scales for own in columns])
    best = _shortlist(sums**2 / (2 * contrast @ contrast) + np.log(priors))
    places = best - np.searchsorted(owners, owners[best])
    features = [(j, columns[j].tables[:, k]) for j, k in zip(owners[best], places, strict=True)]
    return Basis("one column", reader.of(features), priors[best])


@cache
def _feature_priors(mains: int, count: int) -> Array:
    """How a column shares its prior probability among its features."""
    shares = np.full(count, 1 / count)
    if count > mains:
        shares *= 0.3
        shares[[0, mains]] += 0.5, 0.2  # a change of location, and of spread
    return shares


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
    lots = rng.random(len(rows) * (len(frame.numeric) < len(frame.columns)))
    found = map_columns(partial(_bin_numbers, frame, rows), frame.numeric, len(rows))
    numbers = dict(zip(frame.numeric, found, strict=True))
    columns = (numbers.get(name) or _category(frame[name], rows, lots) for name in frame.columns)
    return [column for column in columns if column.mains]


def _bin_numbers(frame: Frame, rows: Array, names: Sequence[str]) -> Iterator[_Binned]:
    """Bin a block of columns. Each array below has a row of bins for each column."""
    seen = frame.sorted_block(names, rows)
    edges, counts = quantile_cells(seen, _QUANTILES, np.full((len(names), 1), np.nan))
    widths = 1 + np.count_nonzero(edges < np.inf, axis=1, keepdims=True)
    # A further bin follows each column's own, for the missing values.
    counts, present = np.pad(counts, ((0, 0), (0, 1))), np.maximum(seen.known, 1)
    ends, missing = np.cumsum(counts, axis=1), np.arange(counts.shape[1]) == widths
    level = ndtri(np.clip((ends - counts / 2) / present, 0.002, 0.998))
    level -= np.vecdot(counts, level)[:, None] / present
    square = level**2 - np.vecdot(counts, level**2)[:, None] / present
    cuts = np.abs((ends / present)[:, None] - _STEPS[:, None]).argmin(axis=2)
    below = np.take_along_axis(ends, cuts, axis=1)[:, :, None]
    steps = np.where(missing[:, None], below / present[:, None], ends[:, None] <= below)
    flags = 2 * (missing - 1 + seen.known / seen.size)
    tables = np.hstack([np.stack([level * ~missing, flags, square * ~missing], axis=1), steps])
    varies = np.count_nonzero(counts, axis=1, keepdims=True) > 1
    has_gaps = (seen.known > 0) & (seen.known < seen.size)
    used = np.hstack([varies, has_gaps, varies, varies & (np.diff(cuts, prepend=-1) > 0)])
    scales = _deviations(tables, (counts + missing * (seen.size - seen.known))[:, None] / seen.size)
    each = zip(names, widths[:, 0].tolist(), used[:, :2].sum(axis=1).tolist(), strict=True)
    for j, (name, width, mains) in enumerate(each):
        own = tables[j, used[j], : width + 1].T
        yield _Binned(frame[name].values, edges[j, :width], own, mains, scales[j, used[j]])


def _category(column: Column, rows: Array, lots: Array) -> _Binned:
    """An indicator for each common level. With two levels, one indicator says everything."""
    codes = column.values
    table = category_cells(codes[rows], len(column.levels), lots, _MOST_LEVELS, shared=1)
    shares = np.bincount(table[codes[rows]]) / len(rows)
    width = min(len(shares), _MOST_LEVELS) if len(shares) > 2 else len(shares) - 1
    tables = 2 * (np.eye(len(shares) + 1, width) - shares[:width])
    scales = _deviations(tables.T, np.append(shares, 0))
    return _Binned(table[codes], np.arange(len(shares)), tables, width, scales)


def _deviations(tables: Array, shares: Array) -> Array:
    """The standard deviation of each feature, given its values in bins that hold these shares."""
    centred = tables - np.vecdot(tables, shares)[..., None]
    return np.sqrt(np.vecdot(centred**2, shares) + 1e-12)
