"""Drawings of typical trees. A parse grows downwards, and a phylogeny from left to right."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from kernelmean.comparison.overview.trees import Node, Trees, TreeTop
from kernelmean.comparison.result import Comparison
from kernelmean.report.charts import GREY, Legend, Picture
from kernelmean.report.items.gallery import (
    COLOURS,
    NO_LEGEND,
    TINTS,
    Gallery,
    row_title,
    typical_items,
)
from kernelmean.report.names import isolated
from kernelmean.report.text import label, labels, width

_PARSES, _PHYLOGENIES = 2, 3  # of each sample
_LEVEL, _TIP = 0.3, 0.16  # inches for a level of a parse, and for a tip of a phylogeny
_NARROW, _WIDE = 48, 104  # letters across a picture of a parse
_LABEL_WIDTH, _TAXON_WIDTH = 16, 24


@dataclass(frozen=True)
class _Placed:
    """A node at its place `across` the tips, with its `depth` and its `height` in levels."""

    node: Node
    across: float
    depth: int
    height: int
    children: tuple[_Placed, ...]

    def walk(self) -> Iterator[_Placed]:
        yield self
        for child in self.children:
            yield from child.walk()


def gallery(result: Comparison, overview: Trees) -> Gallery:
    draw, most = (_parse, _PARSES) if overview.parses else (_phylogeny, _PHYLOGENIES)

    def pictures(count: int) -> list[Picture]:
        found = typical_items(result, TreeTop, count)
        return [draw(row_title(result, row), tree) for row, tree in found]

    nodes = [
        own.node
        for _, tree in typical_items(result, TreeTop, most)
        for own in _placed(tree.root, lambda _: 1)[0].walk()
    ]
    about = "" if overview.parses else "The lengths of the branches have no meaning. "
    about += "A triangle stands for a part that is not drawn." * any(own.folded for own in nodes)
    return Gallery(
        typical=pictures(most),
        about_typical=about,
        on_figure=pictures(1 if overview.parses else most),
        marked=any(own.side for own in nodes),
    )


def _placed(
    node: Node, breadth: Callable[[Node], float], start: float = 0, depth: int = 0
) -> tuple[_Placed, float]:
    """Lay the tips side by side from `start`, and centre each parent. Also return their end."""
    if not node.children:
        return _Placed(node, start + breadth(node) / 2, depth, 0, ()), start + breadth(node)
    spare = max(0, breadth(node) - sum(map(breadth, node.children))) / 2
    children, stop = [], start + spare
    for own in node.children:
        child, stop = _placed(own, breadth, stop, depth + 1)
        children.append(child)
    middle, height = (children[0].across + children[-1].across) / 2, max(c.height for c in children)
    return _Placed(node, middle, depth, height + 1, tuple(children)), stop + spare


def _text(text: str) -> str:
    return isolated(label(text, _LABEL_WIDTH + 2))


def _letters(node: Node) -> float:
    return 2 + max(width(label(own, _LABEL_WIDTH + 2)) for own in (node.label, node.folded))


def _parse(title: str, tree: TreeTop) -> Picture:
    root, letters = _placed(tree.root, _letters)
    levels = max(own.depth + bool(own.node.folded) for own in root.walk())
    across = _NARROW if letters <= _NARROW else _WIDE
    size = 8.5 * min(1, 1.1 * across / letters)

    def draw(axes: Axes) -> Legend:
        def write(text: str, x: float, y: float, side: str = "", **style: Any) -> None:
            if side:
                style["bbox"] = {"facecolor": TINTS[side], "linewidth": 0, "pad": 1}
                style["weight"] = "bold" if side == "a" else "normal"
            axes.text(x, y, _text(text), ha="center", va="center", size=size, **style)

        lines = []
        for own in root.walk():
            node, x, y = own.node, own.across, own.depth
            is_word = not (node.children or node.folded)
            write(node.label, x, y, node.side, style="italic" if is_word else "normal")
            lines += [[(x, y + 0.27), (child.across, y + 0.73)] for child in own.children]
            if node.folded:
                half = _letters(node) / 2 - 1.5
                lines.append(
                    [(x, y + 0.27), (x - half, y + 0.7), (x + half, y + 0.7), (x, y + 0.27)]
                )
                write(node.folded, x, y + 1, style="italic")
        axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.7))
        spare = max(0, across - letters) / 2
        axes.set(xlim=(-spare, letters + spare), ylim=(levels + 0.4, -0.4))
        axes.set_axis_off()
        return []

    alt, height = f"A parse tree with {tree.quote}", _LEVEL * (levels + 0.8)
    return Picture(title, alt, draw, height, 0.1, 0.05, above=NO_LEGEND, wide=across == _WIDE)


def _phylogeny(title: str, tree: TreeTop) -> Picture:
    root, tips = _placed(tree.root, lambda _: 1)
    names = labels(map(_tip_name, (own.node for own in root.walk())), _TAXON_WIDTH)
    # The tips are at 0 and the root is at −1. The labels take this share of the width.
    share = (2 + max(map(width, names.values()))) / 44

    def place(own: _Placed) -> float:
        return -(own.height + bool(own.node.folded) * 0.8) / (root.height + 0.8)

    def draw(axes: Axes) -> Legend:
        def branch(own: _Placed, start: float, side: str) -> None:
            node, x, y, side = own.node, place(own), own.across, own.node.side or side
            style: dict[str, Any] = {"color": COLOURS.get(side, GREY), "lw": 2 if side else 0.9}
            axes.plot([start, x], [y, y], **style)
            if own.children:
                axes.plot([x, x], [own.children[0].across, own.children[-1].across], **style)
            elif node.folded:
                axes.fill([x, 0, 0], [y, y - 0.4, y + 0.4], fc="#e9edf2", ec=style["color"], lw=0.9)
            if own.children and node.label:
                axes.text(x, y, _text(node.label), ha="right", va="bottom", size=8, color=GREY)
            elif not own.children:
                box = {"facecolor": TINTS[side], "linewidth": 0, "pad": 1} if side else None
                axes.text(0.04, y, isolated(names[_tip_name(node)]), va="center", bbox=box)
            for child in own.children:
                branch(child, x, side)

        branch(root, -1, "")
        axes.set(xlim=(-1, share / (1 - share)), ylim=(tips, 0))
        axes.set_axis_off()
        return []

    alt, height = f"A phylogeny with {tree.quote}", max(0.8, _TIP * tips)
    return Picture(title, alt, draw, height, 0.1, 0.05, above=NO_LEGEND)


def _tip_name(node: Node) -> str:
    return (
        f"{node.label} ({node.folded})" if node.label and node.folded else node.label or node.folded
    )
