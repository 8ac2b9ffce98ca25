"""Sequence logos, in which the height of a letter is its share at that position."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection
from matplotlib.colors import to_rgb
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from kernelmean.comparison.overview.sequences import OTHER, Stretch
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.report.charts import GREY, INK, Legend, Picture
from kernelmean.report.items.gallery import NO_LEGEND, SHADE
from kernelmean.report.text import label, width

_GREEN, _BLUE, _ORANGE, _RED, _PURPLE = "#00875f", "#0072b2", "#d99400", "#cc3311", "#aa4499"
_NUCLEOTIDES = {"A": _GREEN, "C": _BLUE, "G": _ORANGE, "T": _RED, "U": _RED}
# Amino acids are coloured by their chemistry: polar, neutral, basic, acidic or hydrophobic.
_CLASSES = {"GSTYC": _GREEN, "QN": _PURPLE, "KRH": _BLUE, "DE": _RED, "AVLIPWFM": INK}
_AMINO_ACIDS = {letter: colour for group, colour in _CLASSES.items() for letter in group}
_PALETTE = _GREEN, _BLUE, _ORANGE, _RED, _PURPLE, INK
_MOSTLY = 0.9  # the share of the letters that must belong to an alphabet
_SMALLEST = 0.01  # the least share that is drawn
_FADED = 0.45  # the opacity of unchanged positions, if others changed
_STACKED, _SHORTEST = 14, 6  # the letters of a label that fit up a stack; the fewest of a cut one
_SLOTS, _GAP = 6, 0.14  # the least positions across a logo; the space between the samples


def letter_colours(letters: Sequence[str], shares: Array) -> list[str]:
    """The usual colours of nucleotides or of amino acids, if these are such letters."""
    for known in (_NUCLEOTIDES | dict.fromkeys("N-", GREY), _AMINO_ACIDS | {"-": GREY}):
        if shares[[letter.upper() in known for letter in letters]].sum() >= _MOSTLY:
            return [known.get(letter.upper(), GREY) for letter in letters]
    return [GREY if own == OTHER else _PALETTE[i % len(_PALETTE)] for i, own in enumerate(letters)]


def logo(
    stretch: Stretch,
    letters: Sequence[str],
    colours: Sequence[str],
    changed: Sequence[int],
    names: Sequence[str],
) -> Picture:
    """The first sample above the second. `changed` has the positions to shade, from 0."""
    first, last = stretch.start + 1, stretch.start + stretch.shares.shape[1]
    marked = [place + 1 for place in changed if first <= place + 1 <= last]

    def draw(axes: Axes) -> Legend:
        for shares, floor in zip(stretch.shares, (1 + _GAP, 0), strict=True):
            for place, own in enumerate(shares, first):
                stack = _stack(axes, own, letters, colours, place, floor)
                if changed and place not in marked:
                    stack.set_alpha(_FADED)
            axes.axhline(floor, color=GREY, linewidth=0.8)
        for place in marked:
            axes.axvspan(place - 0.5, place + 0.5, color=SHADE, linewidth=0, zorder=0)
        axes.plot(marked, [1 + _GAP / 2] * len(marked), "d", color=INK, markersize=3)
        step = 1 if last - first < 10 and last < 100 else 5
        axes.set_xticks([place for place in range(first, last + 1) if place % step == 0])
        axes.set_xticks(range(first, last + 1), minor=True)
        axes.set_yticks([1.5 + _GAP, 0.5], names, rotation=90, va="center", color=INK)
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(first - 0.5, max(last, first + _SLOTS - 1) + 0.5), ylim=(0, 2 + _GAP))
        axes.set_xlabel("position" + " (shaded: changed)" * bool(marked))
        axes.spines["left"].set_visible(False)
        return []

    commonest = (
        f"{' '.join(letters[code] for code in shares.argmax(axis=1))} in {name}"
        for shares, name in zip(stretch.shares, names, strict=True)
    )
    alt = f"Sequence logos of positions {first} to {last}. The commonest letters are "
    alt += f"{', and '.join(commonest)}."
    if marked:
        alt += f" Changed: {'; '.join(_change(stretch, letters, place) for place in marked[:5])}."
    title = f"Positions {first:,}–{last:,}"
    return Picture(title, alt, draw, height=2.1, margin=0.25, above=NO_LEGEND)


def _change(stretch: Stretch, letters: Sequence[str], place: int) -> str:
    a, b = stretch.shares[:, place - 1 - stretch.start]
    code = np.abs(a - b).argmax()
    return f"{letters[code]} at {place}, {phrases.percent(a[code])} and {phrases.percent(b[code])}"


def _stack(
    axes: Axes, shares: Array, letters: Sequence[str], colours: Sequence[str], x: int, floor: float
) -> Collection:
    """Draw the letters of one position, with the commonest on top."""
    paths: list[Path] = []
    fills: list[tuple[float, ...]] = []
    for code in np.argsort(shares, kind="stable"):
        letter, share = letters[code], float(shares[code])
        if share >= _SMALLEST:
            shape = _shape(letter)
            frame = Affine2D().scale(0.9, 0.96 * share).translate(x - 0.45, floor + 0.02 * share)
            paths.append((shape or Path.unit_rectangle()).transformed(frame))
            fills.append(
                to_rgb(colours[code])
                if shape
                else tuple(0.7 + 0.3 * np.array(to_rgb(colours[code])))
            )
            room = int(_STACKED * share)
            if not shape and room >= min(max(width(letter), 2), _SHORTEST):
                text = label(letter, room)
                turn = 90 * (len(text) > 1)
                axes.text(x, floor + share / 2, text, rotation=turn, ha="center", va="center")
        floor += share
    return axes.add_collection(PathCollection(paths, facecolors=fills, linewidths=0), autolim=False)


@cache
def _shape(letter: str) -> Path | None:
    """A Latin letter or a digit, stretched over the unit square. Others get a labelled box."""
    if len(letter) > 1 or not (letter.isascii() and letter.isalnum()):
        return None
    # In this font, the letter I has serifs, so that it is not stretched into a block.
    font = FontProperties(family="DejaVu Sans Mono", weight="bold")
    path = TextPath((0, 0), letter, size=1, prop=font)
    box = path.get_extents()
    return path.transformed(
        Affine2D().translate(-box.x0, -box.y0).scale(1 / box.width, 1 / box.height)
    )
