"""Typical texts and sequences as lines on a figure. A page shows them in its tables instead."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.offsetbox import AnchoredOffsetbox, HPacker, TextArea, VPacker

from kernelmean.comparison.overview.passages import Passage
from kernelmean.comparison.result import Comparison
from kernelmean.report.charts import Legend, Picture
from kernelmean.report.items.gallery import NO_LEGEND, TINTS, Gallery, listed_groups, typical_items
from kernelmean.report.names import is_right_to_left
from kernelmean.report.text import readable, width

_LINES = 3  # of each sample or cluster
_LINE_HEIGHT, _LETTERS = 0.22, 136  # in inches; on a line
_RIGHT_TO_LEFT = "\u200f"  # an invisible mark that sets the direction of what follows


def gallery(result: Comparison) -> Gallery:
    examples = [own for own in result._overview.examples.values() if isinstance(own, Passage)]
    in_use = [_lines("The changed words in use", examples[: 2 * _LINES])] if examples else []
    return Gallery(on_figure=[*in_use, *typical_passages(result)], marked=has_marks(result))


def has_marks(result: Comparison) -> bool:
    passages = typical_items(result, Passage, len(result.typical))
    return any(side for _, own in passages for _, side in own.parts)


def typical_passages(result: Comparison, monospace: bool = False) -> list[Picture]:
    pictures = []
    for title, rows in listed_groups(result, _LINES):
        found = map(result._overview.excerpt, rows[:_LINES])
        if passages := [own for own in found if isinstance(own, Passage)]:
            pictures.append(_lines(title, passages, monospace))
    return pictures


def _lines(title: str, passages: Sequence[Passage], monospace: bool = False) -> Picture:
    def draw(axes: Axes) -> Legend:
        lines = VPacker(children=[_line(own, monospace) for own in passages], align="left", sep=6)
        box = AnchoredOffsetbox("upper left", child=lines, frameon=False, pad=0, borderpad=0.3)
        axes.add_artist(box).set_in_layout(False)
        axes.set_axis_off()
        return []

    alt = f"{title}: {'; '.join(own.quote for own in passages)}"
    return Picture(title, alt, draw, _LINE_HEIGHT * len(passages), above=NO_LEGEND, wide=True)


def _line(passage: Passage, monospace: bool) -> HPacker:
    areas, backwards = [], is_right_to_left("".join(text for text, _ in passage.parts))
    for text, side in _fitted(passage):
        style: dict[str, object] = {"family": "DejaVu Sans Mono"} if monospace else {}
        if side:
            style["bbox"] = {"facecolor": TINTS[side], "linewidth": 0, "pad": 1}
            style["weight" if side == "a" else "style"] = "bold" if side == "a" else "italic"
        areas.append(TextArea(_RIGHT_TO_LEFT * backwards + text, textprops=style))
    return HPacker(children=[*areas[:: -1 if backwards else 1]], align="baseline", sep=0)


def _fitted(passage: Passage) -> list[tuple[str, str]]:
    """The parts that fit on a line. It starts late enough to show the first mark."""
    parts = [(readable(text), side) for text, side in passage.parts]
    first = next((i for i, (_, side) in enumerate(parts) if side), 0)
    if width(before := "".join(text for text, _ in parts[:first])) > 0.8 * _LETTERS:
        parts[:first] = [(f"…{before[-_LETTERS // 4 :]}", "")]
    fitted: list[tuple[str, str]] = []
    room = float(_LETTERS)
    for text, side in parts:
        if width(text) > room:
            return [*fitted, (f"{text[: int(len(text) * room / width(text))]}…", side)]
        fitted.append((text, side))
        room -= width(text)
    return fitted or [(" ", "")]
