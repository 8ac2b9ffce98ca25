"""The picture of the distances among many samples: a heat map, or bars from the control."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from kernelmean.comparison.many.result import ManyComparison
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.report.canvas import ResultFigure
from kernelmean.report.charts import BLUE, GREY, HATCHED, INK, VERMILION
from kernelmean.report.names import isolated
from kernelmean.report.text import labels, width

_LABEL_WIDTH = 26  # in letters
_LETTER = 0.0085  # inches for each point of a font's size
_WRITTEN = 8  # up to this many samples, a heat map has its values written in
_BARS, _PANELS = 40, 3  # the most bars in a panel, and panels side by side
_AXIS = "distance (MMD)"
_FILLS: dict[str, Mapping[str, object]] = {
    "different": {"facecolor": BLUE, "edgecolor": BLUE},
    "inconclusive": HATCHED,
    "not-detected": {"facecolor": "#e4e7ec", "edgecolor": GREY, "linewidth": 0.5},
}


def distance_figure(result: ManyComparison, title: str = "") -> Figure:
    """Draw the distances under a title. The figure grows so that every name can be read."""
    short = {name: isolated(own) for name, own in labels(result.names, _LABEL_WIDTH).items()}
    figure = (_heat_map if result.control is None else _bars)(result, short)
    if lines := textwrap.wrap(title, int(11 * figure.get_figwidth())):
        figure.suptitle("\n".join(lines), fontsize=11)
        figure.set_figheight(figure.get_figheight() + 0.22 * len(lines))
    return figure


def caption(result: ManyComparison) -> str:
    """How to read the picture."""
    what = "The distance between every two samples, ordered so that similar ones are neighbours."
    if result.control is not None:
        what = f"Each sample's distance from {result.control}, the farthest first."
        if (rest := len(result.contrasts) - _BARS * _PANELS) > 0:
            what += f" The {rest:,} with the least evidence of a difference are not drawn."
    if result.strata or result.adjust:
        what += " Unlike the verdicts, these distances ignore the strata and covariates."
    return f"{what} Small samples lie further from the others by chance alone."


def similar_together(distances: Array) -> Array:
    """An order of the samples from average-linkage clustering."""
    return leaves_list(linkage(squareform(distances), "average", optimal_ordering=True))


def _heat_map(result: ManyComparison, short: dict[str, str]) -> Figure:
    order = similar_together(result.distances)
    names, distances = [result.names[i] for i in order], result.distances[np.ix_(order, order)]
    cell = float(np.clip(5 / len(names), 0.1, 0.9))  # inches
    font = min(9, 62 * cell)
    margin = font * _LETTER * max(map(width, short.values()))
    upright = margin < 1.1 * cell
    side = cell * len(names) + 0.3
    size = max(5.5, side + margin + 1.1), side + 0.5 + (0.2 if upright else margin)
    figure = ResultFigure(size, layout="compressed")
    axes, top = figure.add_subplot(), distances.max() or 1.0
    image = axes.imshow(distances, cmap="Blues", vmin=0, vmax=1.25 * top, interpolation="none")
    scale = figure.colorbar(image, label=_AXIS, shrink=min(1, 3 / side), aspect=18, pad=0.2 / side)
    scale.ax.set_ylim(0, top)
    ticks = [short[name] for name in names]
    axes.set_xticks(range(len(names)), ticks, rotation=0 if upright else 90)
    axes.set_yticks(range(len(names)), ticks)
    axes.tick_params(length=0, labelsize=font, labelcolor=INK)
    axes.spines[:].set_visible(False)
    written = len(names) <= _WRITTEN
    for (row, column), value in np.ndenumerate(distances) if written else ():
        if row != column:
            colour = "white" if value > 0.7 * top else INK
            axes.text(
                column, row - 0.12, phrases.number(value, 2), ha="center", va="center", color=colour
            )
    _mark_different(axes, result, names, min(6, 36 * cell), 0.22 if written else 0)
    return figure


def _mark_different(
    axes: Axes, result: ManyComparison, names: list[str], size: float, shift: float
) -> None:
    places = {name: place for place, name in enumerate(names)}
    found = [own.names for own in result.contrasts if own.verdict == "different"]
    if not found:
        return
    a, b = np.array([[places[name] for name in pair] for pair in found]).T
    (dot,) = axes.plot(
        np.append(a, b),
        np.append(b, a) + shift,
        "o",
        ms=size,
        mew=size / 12,
        mfc=VERMILION,
        mec="white",
        scalex=False,
        scaley=False,
    )
    axes.legend(
        [dot],
        ["found different"],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        frameon=False,
        borderaxespad=0,
    )


def _bars(result: ManyComparison, short: dict[str, str]) -> Figure:
    assert result.control is not None
    from_control = dict(
        zip(result.names, result.distances[result.names.index(result.control)], strict=True)
    )
    verdicts = {own.names[1]: own.verdict for own in result.contrasts[: _BARS * _PANELS]}
    names = sorted(verdicts, key=lambda name: -from_control[name])
    panels = -(-len(names) // _BARS)
    rows = -(-len(names) // panels)
    margin = 9 * _LETTER * max(width(short[name]) for name in names)
    size = max(5.5, panels * (2.3 + margin)), rows * (0.34 if rows < 12 else 0.18) + 1.0
    figure = ResultFigure(size, layout="constrained")
    for panel, axes in enumerate(figure.subplots(1, panels, squeeze=False)[0]):
        own = names[panel * rows : (panel + 1) * rows]
        for row, name in enumerate(own):
            axes.barh(row, from_control[name], 0.7).patches[0].set(**_FILLS[verdicts[name]])
        axes.set_yticks(range(len(own)), [short[name] for name in own])
        axes.set(xlim=(0, 1.05 * from_control[names[0]] or 1), ylim=(rows - 0.4, -0.6))
        axes.tick_params(axis="y", length=0, labelcolor=INK)
    figure.supxlabel(f"{_AXIS} from {short[result.control]}", size=9, color=GREY)
    keys = []
    for word in (word for word in _FILLS if word in verdicts.values()):
        keys.append(Patch(label=word.replace("-", " ")))
        keys[-1].set(**_FILLS[word])
    figure.axes[0].legend(
        handles=keys,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        borderaxespad=0,
    ).set_in_layout(panels == 1)
    figure.axes[0].set_title(" ")  # makes room for the legend
    return figure
