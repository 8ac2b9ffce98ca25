"""Histograms of two samples on shared bins, for the plots."""

import numpy as np

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.result import Histogram
from kernelmean.core.types import Array

_CATEGORIES_DRAWN = 10


def number_histogram(a: Array, b: Array) -> Histogram:
    """Bin the bulk of two samples. Extreme values are counted in the first or last bin."""
    present = [values[np.isfinite(values)] for values in (a, b)]
    marks = np.array(
        [np.quantile(v, [0, 0.25, 0.75, 1], method="nearest") for v in present if len(v)]
        or [np.zeros(4)]
    )
    low, high = marks[:, 0].min(), marks[:, 3].max()
    with np.errstate(over="ignore"):
        if reach := 4 * (marks[:, 2] - marks[:, 1]).max():
            low, high = max(low, marks[:, 1].min() - reach), min(high, marks[:, 2].max() + reach)
    low, high = np.clip([low, high], -1e300, 1e300)
    count = int(np.clip(np.sqrt(min(len(a), len(b))), 8, 40))
    seen = np.unique(np.concatenate([v[:: len(v) // 2000 + 1] for v in present]).clip(low, high))
    step = np.diff(seen).min() if len(seen) > 1 else max(high - low, 1.0, abs(low) * 1e-9)
    if (high - low) / count > 10 * step:
        edges = np.linspace(low, high, count + 1)
    else:  # the values are rounded, so every bin must span the same number of possible values
        width = step * max(1, round((high - low) / step / count))
        edges = low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)
    counts = [np.histogram(values.clip(low, high), edges)[0] for values in present]
    return Histogram(edges, (counts[0] / len(a), counts[1] / len(b)))


def category_histogram(counts: Counts, levels: tuple[str, ...]) -> Histogram:
    """A bar for each of the categories that changed most, one for the rest and one for missing."""
    a, b = counts.shares
    order = np.argsort(-np.abs(a - b)[:-1], kind="stable")
    drawn = np.sort(order[(a + b)[order] > 0][:_CATEGORIES_DRAWN])
    bars, rest = [(levels[i], a[i], b[i]) for i in drawn], np.setdiff1d(order, drawn)
    extras = [("(other)", a[rest].sum(), b[rest].sum()), ("(missing)", a[-1], b[-1])]
    labels, first, second = zip(*bars, *(bar for bar in extras if bar[1] or bar[2]), strict=True)
    return Histogram(labels, (np.array(first), np.array(second)))
