"""The named features of time series: summaries of each channel, and its means over spans."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.data.scaling import robust_scale
from kernelmean.engine.items import Ragged
from kernelmean.kernels.series.steps import ROUNDING, concatenated, means, moments
from kernelmean.kernels.shared.dictionary import (
    Dictionary,
    Feature,
    Joined,
    each_alone,
    most_features,
)
from kernelmean.kernels.strings.letters import positions

_MOST_CELLS = 256  # into which a series is cut
_ALIGNED = 0.9  # the share of the series that must have one length for steps to be named


@dataclass(frozen=True, eq=False)
class Channel:
    """One channel, with every series cut into the same number of cells.

    Attributes:
        prefix: What the names of its features start with.
        cells: The mean of each series in each cell.
        length: The number of steps that nearly all the series have, or None.
    """

    prefix: str
    cells: Array
    length: int | None

    def span(self, start: int, stop: int) -> Span:
        """The mean over the cells from `start` up to `stop`."""
        count = self.cells.shape[1]
        if self.length is None:
            name = f"{100 * start / count:.3g}–{100 * stop / count:.3g}% of the length"
        else:
            first, last = start * self.length // count + 1, stop * self.length // count
            name = f"step {first}" if first == last else f"steps {first}–{last}"
        values = self.cells[:, start:stop].mean(axis=1)
        parts = [self.prefix + "level"] * (stop - start == count)  # the same thing
        return Span(
            self.prefix + name, "span", values, parts, channel=self, cells=range(start, stop)
        )

    def spans(self) -> Iterator[Span]:
        """The spans of 1, 2, 4 and more cells. Long ones find a change that is slight but lasts."""
        count, size = self.cells.shape[1], 1
        while size < count:
            starts = range(0, count - size // 2, max(size // 2, 1))
            yield from (self.span(start, min(start + size, count)) for start in starts)
            size *= 2


@dataclass(frozen=True, eq=False)
class Span(Feature):
    """The mean of a `channel` over some of its `cells`."""

    channel: Channel = field(kw_only=True)
    cells: range = field(kw_only=True)

    def overlaps(self, other: Feature) -> bool:
        if not isinstance(other, Span) or other.channel is not self.channel:
            return super().overlaps(other)
        return self.cells.start < other.cells.stop and other.cells.start < self.cells.stop


def series_dictionary(sample: Sample) -> Dictionary:
    steps = concatenated(sample)
    steps = replace(steps, values=steps.values.clip(-1e100, 1e100))
    width = steps.values.shape[1]
    prefixes = channel_prefixes(width)
    features = [Feature("length", "statistic", steps.lengths, remark="in steps")]
    scales = np.array([robust_scale(channel)[1] for channel in steps.values.T])
    for name, summaries, units in _summaries(steps, scales):
        features += [
            Feature(prefix + name, "statistic", values, [prefix + name])
            for prefix, values, unit in zip(prefixes, summaries.T, units, strict=True)
            if robust_scale(values)[1] > ROUNDING * unit
        ]
    usual = int(np.median(steps.lengths))
    count = max(1, min(usual, _MOST_CELLS, most_features(len(steps)) // (3 * width)))
    length = common_length(steps.lengths)
    for prefix, cells in zip(prefixes, cell_means(steps, count), strict=True):
        features += Channel(prefix, cells, length).spans()
    return Dictionary(features, join_spans)


def channel_prefixes(width: int) -> list[str]:
    """What the names of each channel's features start with."""
    return [f"channel {j + 1}, " * (width > 1) for j in range(width)]


def common_length(lengths: Array) -> int | None:
    """The number of steps that nearly all the series have, or None."""
    usual = int(np.median(lengths))
    return usual if np.mean(lengths == usual) >= _ALIGNED else None


def _summaries(steps: Ragged, scales: Array) -> Iterator[tuple[str, Array, Array]]:
    """Each summary's name, its value for each series and channel, and its unit in each channel."""
    levels, spreads, _ = moments(steps)
    yield "level", levels, scales
    yield "spread", spreads, scales
    centred = steps.values - np.repeat(levels, steps.lengths, axis=0)
    last = np.repeat(steps.lengths - 1, steps.lengths)
    times = ((positions(steps.lengths) - last / 2) / last.clip(1))[:, None]
    # The rise of the least-squares line from the first step to the last.
    yield "trend", means(steps, centred * times) / means(steps, times**2).clip(1e-9), scales
    products = centred * np.roll(centred, 1, axis=0)
    products[steps.starts] = 0.0
    varies = spreads > 1e-12 * np.abs(levels)
    correlations = varies * means(steps, products) / np.where(varies, spreads**2, 1.0).clip(1e-300)
    yield "autocorrelation", correlations, np.ones(len(scales))


def cell_means(steps: Ragged, count: int) -> Array:
    """An array of channels × series × cells. A series with too few steps repeats some."""
    edges = np.arange(count + 1) * steps.lengths[:, None] // count
    sums = np.add.reduceat(steps.values, (steps.starts[:, None] + edges[:, :-1]).ravel())
    return sums.T.reshape(-1, len(steps), count) / np.diff(edges).clip(1)


def join_spans(changed: list[Feature]) -> list[Joined]:
    """Join the spans that touch. One that overlaps a clearer span is left out."""
    joined = each_alone(own for own in changed if not isinstance(own, Span))
    spans = [own for own in changed if isinstance(own, Span)]
    for channel in dict.fromkeys(span.channel for span in spans):
        own, covered = [], np.zeros(channel.cells.shape[1], dtype=bool)
        for span in spans:
            if span.channel is channel and not covered[span.cells].any():
                covered[span.cells] = True
                own.append(span)
        for start, stop in np.flatnonzero(np.diff(covered, prepend=0, append=0)).reshape(-1, 2):
            whole = channel.span(int(start), int(stop))
            inside = (s for s in own if start <= s.cells.start and s.cells.stop <= stop)
            joined.append((whole, list(inside)))
    return joined
