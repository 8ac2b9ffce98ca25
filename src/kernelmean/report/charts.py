"""The histograms and bar charts that the reports are made of.

The two series always differ in texture as well as in colour: the first is solid, the second
hatched. The colours are Okabe and Ito's blue and vermilion.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.ticker import MaxNLocator

from kernelmean.comparison.result import Histogram
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.report import ticks
from kernelmean.report.text import label, width

BLUE, VERMILION, INK, GREY = "#0072b2", "#d55e00", "#1d2430", "#5b6472"


class _Fill(TypedDict):
    facecolor: str
    edgecolor: str
    linewidth: float
    hatch: str


SOLID = _Fill(facecolor="#8cc0dc", edgecolor=BLUE, linewidth=0.8, hatch="")
HATCHED = _Fill(facecolor="none", edgecolor=VERMILION, linewidth=1.1, hatch="////")
_LABEL_WIDTH, _MISSING_ROOM = 19, 7  # in letters
_FEW_BINS = 6
_LETTER_INCHES = 0.075

Legend = list[tuple[Artist | BarContainer, str]]


@dataclass(frozen=True)
class Picture:
    """A chart with its title and alt text. `draw` fills the axes and returns the legend's entries.

    `height` is the height of the axes and `margin` is the space for labels at the left, in inches.
    """

    title: str
    alt: str
    draw: Callable[[Axes], Legend]
    height: float = 1.45
    margin: float = 0.62


def shares_chart(
    title: str,
    histogram: Histogram,
    names: Sequence[str],
    *,
    share: str = "share of rows",
    axis: str = "",
    dates: bool = False,
    missing: tuple[float, float] = (0.0, 0.0),
) -> Picture:
    """A histogram of numbers, or a bar chart of categories, with a series for each name."""
    edges, shares = histogram.bins, histogram.shares[: len(names)]
    if isinstance(edges, tuple):
        return bars(title, edges, shares, names, share)

    def draw(axes: Axes) -> Legend:
        styles = zip(shares, (SOLID, HATCHED), strict=False)
        marks = [axes.stairs(heights, edges, fill=True, **style) for heights, style in styles]
        span, room = edges[-1] - edges[0], ticks.ROOM - _MISSING_ROOM * any(missing)
        if dates:
            places, texts = ticks.date_ticks(edges[0], edges[-1], room)
        elif len(edges) <= _FEW_BINS + 1:  # each holds one value, such as 0 or 1
            places, texts = ticks.value_ticks((edges[1:] / 2 + edges[:-1] / 2).tolist(), span, room)
        else:
            places, texts = ticks.number_ticks(edges[0], edges[-1], room)
        if any(missing):
            letter = span / room
            middle = edges[-1] + (_MISSING_ROOM - 2) * letter
            for side, height, style in zip((-1, 1), missing, (SOLID, HATCHED), strict=True):
                axes.bar(middle + side * letter, height, 1.8 * letter, **style)
            clear = middle - letter * (max(map(ticks.letters, texts), default=0) / 2 + 4)
            kept = sum(place <= clear for place in places)
            places, texts = [*places[:kept], middle], [*texts[:kept], "missing"]
        axes.set_xticks(places, texts)
        axes.set_xlabel("" if dates else label(axis, 42))
        share_axis(axes, share)
        return list(zip(marks, names, strict=True))

    show = phrases.date if dates else lambda value: phrases.number(value, 4)
    peaks = (
        f"{name} is most often from {show(edges[s.argmax()])} to {show(edges[s.argmax() + 1])}"
        if s.any()
        else f"{name} has no values"
        for name, s in zip(names, shares, strict=True)
    )
    return Picture(title, f"Histogram of {title}: {'; '.join(peaks)}.", draw)


def bars(
    title: str,
    rows: Sequence[str],
    series: Sequence[Array],
    names: Sequence[str],
    axis: str,
    show: Callable[[float], str] = phrases.percent,
    limits: tuple[float, float] | None = None,
) -> Picture:
    """A horizontal bar chart, in which each row has a labelled bar for each series."""
    texts = [label(row, _LABEL_WIDTH) for row in rows]

    def draw(axes: Axes) -> Legend:
        marks = []
        shifts = (-0.21, 0.21) if len(names) > 1 else (0.0,)
        for values, shift, style in zip(series, shifts, (SOLID, HATCHED), strict=False):
            marks.append(axes.barh(np.arange(len(rows)) + shift, values, 0.38, **style))
            axes.bar_label(marks[-1], list(map(show, values)), padding=3, fontsize=8)
        axes.set_yticks(range(len(rows)), texts)
        axes.set_ylim(len(rows) - 0.45, -0.55)
        axes.set_xlim(limits or (0, 1.25 * float(np.max(series)) or 1))
        axes.set_xticks([])
        axes.set_xlabel(axis)
        axes.tick_params(length=0, labelcolor=INK)
        axes.spines["bottom"].set_visible(False)
        axes.spines["left"].set_visible(False)
        axes.axvline(0, color=GREY, linewidth=0.8, clip_on=False)
        return list(zip(marks, names, strict=True))

    cells = (" and ".join(map(show, row)) for row in np.transpose(series))
    told = "; ".join(f"{label(row, 60)} {cell}" for row, cell in zip(rows, cells, strict=True))
    alt = f"Bar chart of {title}, for {' and '.join(names)}: {told}."
    widest = max(map(width, texts))
    margin = 0.2 + _LETTER_INCHES * widest
    return Picture(title, alt, draw, max(0.8, 0.34 * len(rows)), margin)


def share_axis(axes: Axes, title: str) -> None:
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    axes.set_ylabel(title)
