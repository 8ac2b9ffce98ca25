"""Histograms of two samples on shared bins, for the plots."""

from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.explain.effects import Counts, Weights
from kernelmean.comparison.records import Histogram, Pair
from kernelmean.core.types import Array

_CATEGORIES_DRAWN = 10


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
    shares = [
        np.broadcast_to(1 / len(values), len(values)) if own is None else own / own.sum()
        for values, own in zip((a, b), weights, strict=True)
    ]
    return binned(bulk_edges(a, b), [a, b], shares)


def binned(edges: Array, samples: list[Array], weights: list[Array]) -> NumberHistogram:
    """Add up the weights of each sample's values in each bin."""

    def off_scale(masks: list[Array]) -> OffScale | None:
        a, b = (round(float(own[mask].sum()), 12) for own, mask in zip(weights, masks, strict=True))
        far = np.concatenate([own[mask] for own, mask in zip(samples, masks, strict=True)])
        return OffScale(float(far.min()), float(far.max()), (a, b)) if a or b else None

    shares = []
    for values, own in zip(samples, weights, strict=True):
        present = ~np.isnan(values)
        bins = np.searchsorted(edges[1:-1], values[present], side="right")
        shares.append(np.bincount(bins, own[present], len(edges) - 1))
    below, above = [v < edges[0] for v in samples], [v > edges[-1] for v in samples]
    return NumberHistogram(edges, (shares[0], shares[1]), off_scale(below), off_scale(above))


def bulk_edges(a: Array, b: Array) -> Array:
    """Evenly spaced edges that cover both samples, except for values far beyond their quartiles."""
    # The largest float stands for an infinity that is compared as a value.
    present = [values[np.abs(values) < np.finfo(float).max] for values in (a, b)]
    marks = np.array(
        [np.quantile(v, [0, 0.25, 0.75, 1], method="nearest") for v in present if len(v)]
        or [np.zeros(4)]
    ).clip(-1e300, 1e300)
    low, high = marks[:, 0].min(), marks[:, 3].max()
    if reach := 4 * (marks[:, 2] - marks[:, 1]).max():
        # The scale is cut only if that saves much room. It then ends at the last value in reach.
        first, last = marks[:, 1].min(), marks[:, 2].max()
        if low < first - 1.5 * reach:
            low = min(v.min(where=v >= first - reach, initial=first) for v in present)
        if high > last + 1.5 * reach:
            high = max(v.max(where=v <= last + reach, initial=last) for v in present)
    count = int(np.clip(np.sqrt(min(len(a), len(b))), 8, 40))
    seen = np.unique(np.concatenate([v[:: len(v) // 2000 + 1] for v in present]).clip(low, high))
    step = np.diff(seen).min() if len(seen) > 1 else max(high - low, 1.0, abs(low) * 1e-9)
    if (high - low) / count > 10 * step:
        return np.linspace(low, high, count + 1)
    # The values are rounded, so every bin must span the same number of possible values.
    width = step * max(1, round((high - low) / step / count))
    return low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)


def category_histogram(counts: Counts, levels: tuple[str, ...]) -> Histogram:
    """A bar for each of the categories that changed most, one for the rest and one for missing."""
    a, b = counts.shares
    order = np.argsort(-np.abs(a - b)[:-1], kind="stable")
    drawn = np.sort(order[(a + b)[order] > 0][:_CATEGORIES_DRAWN])
    bars, rest = [(levels[i], a[i], b[i]) for i in drawn], np.setdiff1d(order, drawn)
    extras = [("(other)", a[rest].sum(), b[rest].sum()), ("(missing)", a[-1], b[-1])]
    labels, first, second = zip(*bars, *(bar for bar in extras if bar[1] or bar[2]), strict=True)
    return Histogram(labels, (np.array(first), np.array(second)))
