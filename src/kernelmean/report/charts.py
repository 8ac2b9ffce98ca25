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

from kernelmean.comparison.explain.histograms import NumberHistogram, OffScale
from kernelmean.comparison.records import Histogram, Pair
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.report import ticks
from kernelmean.report.text import in_lines, labels, readable, width

BLUE, VERMILION, INK, GREY = "#0072b2", "#d55e00", "#1d2430", "#5b6472"


class _Fill(TypedDict):
    facecolor: str
    edgecolor: str
    linewidth: float
    hatch: str


SOLID = _Fill(facecolor="#8cc0dc", edgecolor=BLUE, linewidth=0.8, hatch="")
HATCHED = _Fill(facecolor="none", edgecolor=VERMILION, linewidth=1.1, hatch="////")
_LABEL_WIDTH, _SIDE_ROOM = 19, 8  # in letters
_FEW_BINS = 6
LETTER_INCHES = 0.075

Legend = list[tuple[Artist | BarContainer, str]]


@dataclass(frozen=True)
class Picture:
    """A chart with its title and alt text. `draw` fills the axes and returns the legend's entries.

    `height` is the height of the axes and `margin` is the space for labels at the left, in inches.
    `below` is the space under the axes, and `above` is that for the legend. A `wide` picture has a
    row to itself. A page prints the `remarks` under the chart, and then the `cut_names`, which are
    the names of the bars whose labels are shortened.
    """

    title: str
    alt: str
    draw: Callable[[Axes], Legend]
    height: float = 1.45
    margin: float = 0.62
    below: float = 0.44
    remarks: tuple[str, ...] = ()
    cut_names: tuple[str, ...] = ()
    above: float = 0.46
    wide: bool = False


@dataclass(frozen=True)
class _SideBars:
    """Bars that stand apart from a histogram's scale, with their tick and the values they hold."""

    shares: Pair
    tick: str
    values: str = ""


def shares_chart(
    title: str,
    histogram: Histogram,
    names: Sequence[str],
    *,
    share: str = "share of rows",
    axis: str = "",
    dates: bool = False,
    missing: Pair = (0.0, 0.0),
) -> Picture:
    """A histogram of numbers, or a bar chart of categories, with a series for each name."""
    if not isinstance(histogram, NumberHistogram):
        return bars(
            title, list(map(str, histogram.bins)), histogram.shares[: len(names)], names, share
        )
    edges, shares = np.asarray(histogram.bins), np.array(histogram.shares)
    left: list[_SideBars] = []
    right: list[_SideBars] = []
    remarks = []
    for far, end, side in ((histogram.below, 0, left), (histogram.above, -1, right)):
        if far:
            shares[:, end] = np.maximum(shares[:, end] - far.shares, 0)
            side.append(_SideBars(far.shares, "off the\nscale", _range(far, dates)))
            held = (f"{phrases.percent(s)} ({n})" for s, n in zip(far.shares, names, strict=False))
            remarks.append(f"Off the scale, at {side[0].values}: {' and '.join(held)}.")
    if any(missing):
        right.append(_SideBars(missing, "missing"))
    shares = shares[: len(names)]

    def draw(axes: Axes) -> Legend:
        styles = zip(shares, (SOLID, HATCHED), strict=False)
        marks = [axes.stairs(heights, edges, fill=True, **style) for heights, style in styles]
        room = max(ticks.ROOM - _SIDE_ROOM * len(left + right), _SIDE_ROOM * 1.5)
        letter = (edges[-1] - edges[0]) / room
        beside = [(edges[0] - letter * _SIDE_ROOM / 2, side) for side in left]
        beside += [(edges[-1] + letter * _SIDE_ROOM * (i + 0.6), s) for i, s in enumerate(right)]
        found = dict(zip(*_scale_ticks(edges, room, dates), strict=True))
        for middle, side in beside:
            _draw_side(axes, side, len(names), middle, letter)
            found = {
                place: text
                for place, text in found.items()
                if abs(place - middle) > letter * (ticks.letters(text) / 2 + 3.5)
            }
        found |= {middle: side.tick for middle, side in beside}
        axes.set_xticks(sorted(found), [found[place] for place in sorted(found)])
        axes.set_xlabel("" if dates else axis)
        share_axis(axes, share)
        return list(zip(marks, names, strict=True))

    show = phrases.date if dates else lambda value: phrases.number(value, 4)
    peaks = (
        f"{name} is most often from {show(edges[s.argmax()])} to {show(edges[s.argmax() + 1])}"
        if s.any()
        else f"{name} has no values on the scale"
        for name, s in zip(names, shares, strict=True)
    )
    alt = " ".join([f"Histogram of {title}: {'; '.join(peaks)}.", *remarks])
    return Picture(title, alt, draw, below=0.58 if remarks else 0.44, remarks=tuple(remarks))


def _scale_ticks(edges: Array, room: float, dates: bool) -> ticks.Ticks:
    if dates:
        return ticks.date_ticks(edges[0], edges[-1], room)
    if len(edges) <= _FEW_BINS + 1:  # each holds one value, such as 0 or 1
        middles = (edges[1:] / 2 + edges[:-1] / 2).tolist()
        return ticks.value_ticks(middles, edges[-1] - edges[0], room)
    return ticks.number_ticks(edges[0], edges[-1], room)


def _range(far: OffScale, dates: bool) -> str:
    def text(value: float) -> str:
        if abs(value) >= np.finfo(float).max:
            return "infinity" if value > 0 else "−infinity"
        return phrases.date(value).split()[0] if dates else phrases.number(value, 4)

    return " to ".join(dict.fromkeys([text(far.low), text(far.high)]))


def _draw_side(axes: Axes, side: _SideBars, series: int, middle: float, letter: float) -> None:
    """Draw the bars around `middle`. `letter` is the width of a letter in the units of the axis."""
    for shift, height, style in zip((-1, 1)[:series], side.shares, (SOLID, HATCHED), strict=False):
        axes.bar(middle + shift * letter, height, 1.8 * letter, **style)
    if side.values:
        place, frame = middle - 2.2 * letter, axes.get_xaxis_transform()
        axes.text(place, 0.03, side.values, transform=frame, rotation=90, ha="right", va="bottom")
        axes.update_datalim([(middle - 3.5 * letter, 0), (middle + 2 * letter, 0)])


def bars(
    title: str,
    rows: Sequence[str],
    series: Sequence[Array],
    names: Sequence[str],
    axis: str,
    show: Callable[[float], str] = phrases.percent,
    limits: tuple[float, float] | None = None,
    lines: int = 1,
) -> Picture:
    """A horizontal bar chart, in which each row has a labelled bar for each series.

    A row's label may take 1 or 2 `lines`.
    """
    short = labels(rows, _LABEL_WIDTH * lines)
    broken = {row: in_lines(own, _LABEL_WIDTH) for row, own in short.items()}

    def draw(axes: Axes) -> Legend:
        marks = []
        shifts = (-0.21, 0.21) if len(names) > 1 else (0.0,)
        for values, shift, style in zip(series, shifts, (SOLID, HATCHED), strict=False):
            marks.append(axes.barh(np.arange(len(rows)) + shift, values, 0.38, **style))
            axes.bar_label(marks[-1], list(map(show, values)), padding=3)
        axes.set_yticks(range(len(rows)), ["\n".join(broken[row]) for row in rows])
        axes.set_ylim(len(rows) - 0.45, -0.55)
        axes.set_xlim(limits or (0, 1.3 * float(np.max(series)) or 1))
        axes.set_xticks([])
        axes.set_xlabel(axis)
        axes.tick_params(length=0, labelcolor=INK)
        axes.spines["bottom"].set_visible(False)
        axes.spines["left"].set_visible(False)
        axes.axvline(0, color=GREY, linewidth=0.8, clip_on=False)
        return list(zip(marks, names, strict=True))

    cells = (" and ".join(map(show, row)) for row in np.transpose(series))
    spoken = labels(rows, 60)
    told = "; ".join(f"{spoken[row]} {cell}" for row, cell in zip(rows, cells, strict=True))
    alt = f"Bar chart of {title}, for {' and '.join(names)}: {told}."
    margin = 0.2 + LETTER_INCHES * max(width(line) for own in broken.values() for line in own)
    cut = tuple(row for row in rows if short[row] != readable(row))
    return Picture(title, alt, draw, max(0.8, 0.36 * len(rows)), margin, cut_names=cut)


def share_axis(axes: Axes, title: str) -> None:
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    axes.set_ylabel(title)
