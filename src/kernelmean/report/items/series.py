"""The pictures of time series: median curves with bands, and the typical series."""

import numpy as np
from matplotlib.axes import Axes

from kernelmean.comparison.overview.series import Bands, Curve, Series
from kernelmean.comparison.result import Comparison
from kernelmean.core import phrases
from kernelmean.report import ticks
from kernelmean.report.charts import INK, Legend, Picture
from kernelmean.report.items.gallery import COLOURS, SHADE, Gallery, typical_items

_DASHES = {"a": "solid", "b": (0, (4, 1.5))}
_TYPICAL, _CHANNELS = 3, 3  # series of each sample; on a figure, and for the typical series


def gallery(result: Comparison, overview: Series) -> Gallery:
    medians = [_medians(overview, bands, result.names) for bands in overview.bands]
    places = range(min(_CHANNELS, len(medians)) if typical_items(result, Curve, 1) else 0)
    typical = [_typical(result, overview, place) for place in places]
    about = "The lines are the medians, and each band holds the middle half of its sample."
    if any(bands.spans for bands in overview.bands):
        about += " Spans that changed are shaded, and have a bar under them."
    if overview.length is None:
        about += " The series differ in length, so each is stretched to a common one."
    elif (cells := overview.bands[0].quartiles.shape[-1]) < overview.length:
        about += (
            f" Each point is a mean of about {phrases.number(overview.length / cells, 2)} steps."
        )
    if len(medians) < overview.channels:
        about += f" Of {overview.channels:,} channels, the {len(medians)} leading ones are drawn."
    return Gallery(medians, about, typical, on_figure=medians[:_CHANNELS] + typical)


def _title(subject: str, overview: Series, bands: Bands) -> str:
    return subject + f", channel {bands.channel + 1}" * (overview.channels > 1)


def _medians(overview: Series, bands: Bands, names: tuple[str, str]) -> Picture:
    # A cell is drawn at its middle. Step i lies between i − 0.5 and i + 0.5.
    start, extent = (0.5, overview.length) if overview.length else (0, 100)
    cells = bands.quartiles.shape[-1]
    times = start + extent * (np.arange(cells) + 0.5) / cells

    def draw(axes: Axes) -> Legend:
        lines = []
        for side, (low, median, high) in zip("ab", bands.quartiles, strict=True):
            colour, dots = COLOURS[side], "o" if cells == 1 else ""
            axes.fill_between(times, low, high, color=colour, alpha=0.22, linewidth=0)
            lines += axes.plot(times, median, color=colour, linestyle=_DASHES[side], marker=dots)
        for span in bands.spans:
            ends = [start + extent * share for share in span]
            axes.axvspan(ends[0], ends[1], color=SHADE, linewidth=0, zorder=0)
            axes.axvspan(ends[0], ends[1], 0, 0.015, color=INK, linewidth=0)
        axis = "step" if overview.length else "% of the length"
        axes.set_xlabel(axis + " (shaded: changed)" * bool(bands.spans))
        axes.set_ylabel("median and quartiles")
        _scales(axes, start, start + extent)
        return list(zip(lines, names, strict=True))

    first, second = bands.quartiles[:, 1]
    widest = np.abs(first - second).argmax()
    place = (
        f"step {times[widest]:.0f}" if overview.length else f"{times[widest]:.0f}% of the length"
    )
    title = _title("Median curves", overview, bands)
    alt = (
        f"{title}, with bands between the quartiles. They are farthest apart at {place}: "
        f"{phrases.number(first[widest])} in {names[0]}, and "
        f"{phrases.number(second[widest])} in {names[1]}."
    )
    return Picture(title, alt, draw, height=1.9, margin=0.7)


def _typical(result: Comparison, overview: Series, place: int) -> Picture:
    """The typical series in the channel at this place among the bands."""
    curves = typical_items(result, Curve, _TYPICAL)

    def draw(axes: Axes) -> Legend:
        lines = {}
        for row, curve in curves:
            side, values = row.sample, curve.values[:, place]
            dots = "o" if len(values) == 1 else ""
            (lines[side],) = axes.plot(
                curve.steps, values, color=COLOURS[side], ls=_DASHES[side], lw=1, marker=dots
            )
        axes.set_xlabel("step")
        axes.set_ylabel("value")
        _scales(axes, 0.5, max(curve.steps[-1] for _, curve in curves) + 0.5)
        return [(line, result.names["ab".index(side)]) for side, line in lines.items()]

    title = _title("Typical series", overview, overview.bands[place])
    alt = f"{title}: a line for each of the most typical series of {' and '.join(result.names)}."
    return Picture(title, alt, draw, height=1.9, margin=0.7)


def _scales(axes: Axes, start: float, stop: float) -> None:
    whole = [own for own in zip(*ticks.number_ticks(start, stop), strict=True) if own[0] % 1 == 0]
    axes.set_xticks([place for place, _ in whole], [text for _, text in whole])
    axes.set_xlim(start, stop)
    axes.ticklabel_format(axis="y", scilimits=(-3, 4))
    axes.locator_params(axis="y", nbins=5)
