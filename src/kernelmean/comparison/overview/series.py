"""The overview of time series: the quartiles of each sample along the leading channels."""

from dataclasses import dataclass, replace

import numpy as np

from kernelmean.comparison.overview.records import Excerpt, Overview, Pool
from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.core.types import Array
from kernelmean.data.ordered import Ordered
from kernelmean.engine.items import Ragged
from kernelmean.kernels.series.features import Span, cell_means, channel_prefixes, common_length
from kernelmean.kernels.series.steps import concatenated

_CHANNELS, _CELLS, _CURVE_STEPS = 6, 256, 500
_LARGEST = 1e100  # so that no sum overflows


@dataclass(frozen=True, eq=False)
class Bands:
    """One channel, with every series cut into the same number of cells.

    Attributes:
        channel: Its position among the channels, from 0.
        quartiles: An array of samples × the three quartiles × cells.
        spans: The start and the end of each changed span, as shares of the length.
    """

    channel: int
    quartiles: Array
    spans: tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Curve(Excerpt):
    """The `values` of one series at some `steps`, with a column for each channel that has bands."""

    steps: Array
    values: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Series(Overview):
    """`length` is that of nearly all the series, or None. `bands` has the leading channel first."""

    length: int | None
    channels: int
    bands: tuple[Bands, ...]


def series_overview(pool: Pool) -> Series:
    steps = concatenated(pool.items)
    steps = replace(steps, values=steps.values.clip(-_LARGEST, _LARGEST))
    cells = cell_means(steps, min(int(np.median(steps.lengths)), _CELLS))
    prefixes = channel_prefixes(len(cells))
    leading = _leading(pool, cells, prefixes)
    spans = [own.feature for own in pool.features if isinstance(own.feature, Span)]
    bands = (
        Bands(
            channel,
            np.array([_quartiles(cells[channel, side], w) for side, w in pool.each_side()]),
            tuple(_extent(span) for span in spans if span.channel.prefix == prefixes[channel]),
        )
        for channel in leading
    )
    return Series(
        excerpts={key: _curve(steps, position, leading) for key, position in pool.listed.items()},
        length=common_length(steps.lengths),
        channels=len(cells),
        bands=tuple(bands),
    )


def _leading(pool: Pool, cells: Array, prefixes: list[str]) -> list[int]:
    """The channels of the changed features, and then those whose means differ most."""
    changed = [
        channel
        for own in pool.features
        for channel, prefix in enumerate(prefixes)
        if own.feature.name.startswith(prefix)
    ]
    first, second = (weights @ cells[:, side] for side, weights in pool.each_side())
    gaps = np.abs(first - second).mean(axis=1) / cells.std(axis=(1, 2)).clip(1 / _LARGEST)
    return list(dict.fromkeys([*changed, *np.argsort(-gaps, kind="stable").tolist()]))[:_CHANNELS]


def _quartiles(cells: Array, weights: Array) -> Array:
    levels = 0.25, 0.5, 0.75
    if np.all(weights == weights[0]):
        return np.quantile(cells, levels, axis=0)
    return np.transpose([Ordered.of(column, weights).quantiles(levels) for column in cells.T])


def _extent(span: Span) -> tuple[float, float]:
    count = span.channel.cells.shape[1]
    return span.cells.start / count, span.cells.stop / count


def _curve(steps: Ragged, position: int, channels: list[int]) -> Curve:
    values = steps[position : position + 1].gather()[0]
    low, high = phrases.number(values.min()), phrases.number(values.max())
    quote = f"{counted(len(values), 'step')}, with values from {low} to {high}"
    kept = np.linspace(0, len(values) - 1, min(len(values), _CURVE_STEPS)).round().astype(int)
    return Curve(quote, kept + 1, values[kept][:, channels])
