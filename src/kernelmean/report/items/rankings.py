"""The pictures of rankings: a matrix of pairwise preferences for each sample, and the change."""

from collections.abc import Callable
from functools import partial
from itertools import permutations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from kernelmean.comparison.overview.rankings import Rankings
from kernelmean.comparison.result import Comparison
from kernelmean.core.types import Array
from kernelmean.report.charts import INK, LETTER_INCHES, Legend, Picture
from kernelmean.report.items.gallery import NO_LEGEND, Gallery
from kernelmean.report.names import isolated
from kernelmean.report.text import labels, readable, width

# Both scales are light enough for dark figures. In the second, each sample has its own colour.
_SHARES = LinearSegmentedColormap.from_list("shares", ["#b79fd0", "white", "#6fc0a0"])
_CHANGES = LinearSegmentedColormap.from_list("changes", ["#5fa8d3", "white", "#f0975a"])
_LEAST_RANGE = 10  # percentage points, so that a trivial change does not get a strong colour
_LABEL_WIDTH, _ROOMY = 12, 7  # in letters; the most alternatives that leave room for such labels


def gallery(result: Comparison, overview: Rankings) -> Gallery:
    shares = 100 * overview.preferences
    pictures = [
        _matrix(f"Preferences in {name}", overview, own, "% who rank the row above the column")
        for name, own in zip(result.names, shares, strict=True)
    ]
    axis = "percentage points" + " (framed: changed)" * bool(overview.changed)
    pictures.append(
        _matrix("Change, second minus first", overview, shares[1] - shares[0], axis, True)
    )
    about = "Each cell is the percentage of rankings that put its row above its column."
    pairs = shares + shares.transpose(0, 2, 1) + 100 * np.eye(len(overview.names))
    if pairs.min() < 99.5:
        about += " Ties count for neither, so opposite cells can add up to less than 100."
    about += " Preferences that are listed as changed have a frame." * bool(overview.changed)
    if (drawn := len(overview.names)) < overview.alternatives:
        about += f" Of {overview.alternatives:,} alternatives, the {drawn} leading ones are drawn."
    return Gallery(pictures, about, on_figure=pictures)


def _matrix(
    title: str, overview: Rankings, values: Array, axis: str, is_change: bool = False
) -> Picture:
    names, count = overview.names, len(overview.names)
    short = labels(names, _LABEL_WIDTH if count <= _ROOMY else 9)
    texts, longest = [isolated(short[name]) for name in names], max(map(width, short.values()))
    turned = longest * count > 28
    cells = np.ma.masked_array(values, np.eye(count, dtype=bool))
    reach = max(_LEAST_RANGE, np.abs(values).max())
    colours, low, high = (_CHANGES, -reach, reach) if is_change else (_SHARES, 0, 100)
    show = partial(_figure, sign="+" if is_change and count <= _ROOMY else "")

    def draw(axes: Axes) -> Legend:
        edges, size = np.arange(count + 1) - 0.5, 9 if count <= _ROOMY else 8
        colouring = colours.with_extremes(bad="#e9edf2")
        axes.pcolormesh(
            edges, edges, cells, cmap=colouring, vmin=low, vmax=high, ec="white", lw=0.5
        )
        for i, j in np.argwhere(~cells.mask):
            axes.text(j, i, show(values[i, j]), ha="center", va="center_baseline", size=size)
        for i, j in overview.changed if is_change else ():
            axes.add_patch(Rectangle((j - 0.5, i - 0.5), 1, 1, fill=False, ec=INK, clip_on=False))
        axes.set_xticks(range(count), texts, rotation=90 * turned)
        axes.set_yticks(range(count), texts)
        axes.tick_params(length=0, labelcolor=INK)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        axes.set_xlabel(axis, loc="right")
        return []

    return Picture(
        title,
        f"{title}, as a matrix ({axis}). The largest figures are {_largest(names, values, show)}.",
        draw,
        height=min(2.4, 0.4 * count),
        margin=0.12 + LETTER_INCHES * longest,
        below=0.44 + turned * LETTER_INCHES * (longest - 2),
        cut_names=tuple(n for n in names if is_change and short[n] != readable(n)),
        above=NO_LEGEND,
    )


def _figure(value: float, sign: str) -> str:
    return f"{round(value):{sign}}".replace("-", "−") if round(value) else "0"


def _largest(names: tuple[str, ...], values: Array, show: Callable[[float], str]) -> str:
    pairs = sorted(permutations(range(len(names)), 2), key=lambda pair: -abs(values[pair]))
    return "; ".join(f"{names[i]} above {names[j]}, {show(values[i, j])}" for i, j in pairs[:3])
