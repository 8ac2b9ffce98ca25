"""Histograms of two samples on shared bins, for the plots."""

from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.explain.effects import Counts, Weights
from kernelmean.comparison.records import Histogram, Pair
from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock
from kernelmean.data.ordered import Ordered

_CATEGORIES_DRAWN = 10
_SEEN = 2000  # values of a sample, from which the step between its possible values is judged


@dataclass(frozen=True)
class OffScale:
    """The values beyond one end of a histogram: their range, and their share of each sample."""

    low: float
    high: float
    shares: Pair


@dataclass(frozen=True, eq=False)
class NumberHistogram(Histogram):
    """A histogram whose first and last bins include the values `below` and `above` its edges."""

    below: OffScale | None
    above: OffScale | None


def number_histogram(a: Array, b: Array, weights: Weights = (None, None)) -> NumberHistogram:
    """Bin the bulk of two samples. A NaN is in no bin."""
    return ordered_histogram(Ordered.of(a, weights[0]), Ordered.of(b, weights[1]))


def ordered_histogram(a: Ordered, b: Ordered, edges: Array | None = None) -> NumberHistogram:
    """The same for sorted samples. The `edges` are one row of `bulk_edges`, by default theirs."""
    edges = bulk_edges(a.block, b.block) if edges is None else edges
    return _binned(edges, (a.block, b.block), (a.weights, b.weights))[0]


def number_histograms(a: SortedBlock, b: SortedBlock) -> list[NumberHistogram]:
    """The histogram of each of a block of columns, whose rows count equally."""
    return _binned(bulk_edges(a, b), (a, b), (None, None))


def bulk_edges(a: SortedBlock, b: SortedBlock) -> Array:
    """Evenly spaced edges that cover both samples, except for values far beyond their quartiles.

    The result has a row for each column, which is padded with NaN.
    """
    low, high = _bulk(a, b)
    count = int(np.clip(np.sqrt(min(a.size, b.size)), 8, 40))
    seen = np.hstack([_finite_values(own, _SEEN) for own in (a, b)]).clip(low, high)
    gaps = np.diff(np.sort(seen, axis=1))
    step = gaps.min(axis=1, where=gaps > 0, initial=np.inf, keepdims=True)
    step = np.where(step < np.inf, step, np.maximum(high - low, np.maximum(1, np.abs(low) * 1e-9)))
    # If the values are rounded, every bin must span the same number of possible values.
    rounded = (high - low) / count <= 10 * step
    with np.errstate(over="ignore"):
        width = step * np.maximum(1, np.round((high - low) / step / count))
    width = np.where(rounded, width, (high - low) / count)
    last = np.where(rounded, (high - low + step / 2) // width + 1, count)
    places = np.arange(last.max() + 1)
    edges = low - rounded * step / 2 + width * places
    return np.where(places > last, np.nan, np.where(~rounded & (places == last), high, edges))


def _bulk(a: SortedBlock, b: SortedBlock) -> tuple[Array, Array]:
    """The least and the greatest value of each column's scale."""
    marks = []
    for own in a, b:
        start, stop = own.finite
        nearest = start + np.rint((stop - start - 1) * np.array([0, 0.25, 0.75, 1])).astype(int)
        marks.append(np.where(stop > start, own.at(nearest), np.nan).clip(-1e300, 1e300))
    low, first, _, _ = np.nan_to_num(np.fmin(*marks)).T[:, :, None]
    _, _, last, high = np.nan_to_num(np.fmax(*marks)).T[:, :, None]
    reach = 4 * np.nan_to_num(np.fmax(*(own[:, 2:3] - own[:, 1:2] for own in marks)))
    # The scale is cut only if that saves much room. It then ends at the last value in reach.
    bottom, top = first, last
    for own in a, b:
        start, stop = own.count(first - reach, "below"), own.count(last + reach, "up to")
        bottom = np.where(start < stop, np.minimum(bottom, own.at(start)), bottom)
        top = np.where(start < stop, np.maximum(top, own.at(stop - 1)), top)
    low = np.where((reach > 0) & (low < first - 1.5 * reach), bottom, low)
    return low, np.where((reach > 0) & (high > last + 1.5 * reach), top, high)


def _finite_values(block: SortedBlock, most: int) -> Array:
    """Up to `most` evenly spaced finite values of each column, and then NaN."""
    start, stop = block.finite
    positions = start + np.arange(min(most, block.size)) * ((stop - start) // most + 1)
    return np.where(positions < stop, block.at(positions), np.nan)


def _binned(
    edges: Array, samples: tuple[SortedBlock, SortedBlock], weights: Weights
) -> list[NumberHistogram]:
    """Add up each sample's shares in each bin. With weights, there must be one column."""

    def share(side: int, counts: Array) -> Array:
        """The share of a sample that lies in this many of its first rows."""
        own = weights[side]
        if own is None:
            return counts / samples[side].size
        return np.cumsum(np.append(0, own))[counts] / own.sum()

    def off_scale(starts: list[Array], stops: list[Array]) -> list[OffScale | None]:
        shares, lows, highs = [], [], []
        for side, (own, start, stop) in enumerate(zip(samples, starts, stops, strict=True)):
            shares.append((share(side, stop) - share(side, start)).round(12))
            lows.append(np.where(start < stop, own.at(start), np.inf))
            highs.append(np.where(start < stop, own.at(stop - 1), -np.inf))
        found = np.hstack([np.minimum(*lows), np.maximum(*highs), *shares]).tolist()
        return [OffScale(low, high, (a, b)) if a or b else None for low, high, a, b in found]

    last = np.count_nonzero(~np.isnan(edges), axis=1, keepdims=True) - 1
    lowest, highest = edges[:, :1], np.take_along_axis(edges, last, axis=1)
    # The outer bins take everything beyond them, and all the known values are below a NaN.
    inner = np.where(np.arange(edges.shape[1]) < last, edges, np.nan)[:, 1:]
    a, b = (
        np.diff(share(i, own.count(inner, "below")), prepend=0) for i, own in enumerate(samples)
    )
    below = off_scale([0 * last] * 2, [own.count(lowest, "below") for own in samples])
    above = off_scale([own.count(highest, "up to") for own in samples], [s.known for s in samples])
    return [
        NumberHistogram(edges[j, : bins + 1], (a[j, :bins], b[j, :bins]), below[j], above[j])
        for j, bins in enumerate(last[:, 0].tolist())
    ]


def category_histogram(counts: Counts, levels: tuple[str, ...]) -> Histogram:
    """A bar for each of the categories that changed most, one for the rest and one for missing."""
    a, b = counts.shares
    order = np.argsort(-np.abs(a - b)[:-1], kind="stable")
    drawn = np.sort(order[(a + b)[order] > 0][:_CATEGORIES_DRAWN])
    bars, rest = [(levels[i], a[i], b[i]) for i in drawn], np.setdiff1d(order, drawn)
    extras = [("(other)", a[rest].sum(), b[rest].sum()), ("(missing)", a[-1], b[-1])]
    labels, first, second = zip(*bars, *(bar for bar in extras if bar[1] or bar[2]), strict=True)
    return Histogram(labels, (np.array(first), np.array(second)))
