"""Drawings of typical graphs. A label has the same colour in all of them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D

from kernelmean.comparison.overview.graphs import GraphPiece, Graphs
from kernelmean.comparison.result import Comparison
from kernelmean.core.types import Array
from kernelmean.report.charts import GREY, INK, Legend, Picture
from kernelmean.report.items.gallery import NO_LEGEND, Gallery, row_title, typical_items
from kernelmean.report.items.layouts import SHAPE, layout
from kernelmean.report.names import isolated
from kernelmean.report.text import labels, readable, width

_GRAPHS = 3  # of each sample
# The commonest label is the palest, so that the rarer ones stand out. The rarest are white.
_FILLS = "#e9edf2", "#f4a582", "#92c5de", "#a6dba0", "#f0d95c", "#d5b3e0", "#8dd3c7", "#f7b6d2"
_MARKERS = "osD^vph*"
_DASHES = "-", (0, (4, 1.5)), (0, (1, 1.2)), "-.", (0, (7, 1.5)), (0, (3, 1, 1, 1, 1, 1)), ":"
_STROKES = GREY, "#0072b2", "#d55e00", "#00875f", "#aa4499", INK, "#d99400"
_INSIDE, _KEY_WIDTH = 2.5, 14  # the letters that fit in a node, and in an entry of the key
_ROOMY = 0.14  # the distance between neighbouring nodes that leaves room for labels in them
_MANY_EDGES = 100  # above which they are drawn thinner
_SENTENCES = {
    "node_labels": "Nodes are marked by their {}.",
    "edge_labels": "Edges are marked by their {}.",
    "node_values": "A larger node has a higher {}.",
    "edge_values": "A thicker edge has a higher {}.",
}


def gallery(result: Comparison, overview: Graphs) -> Gallery:
    found = typical_items(result, GraphPiece, _GRAPHS)
    nodes = _ranks(text for _, piece in found for text in piece.node_labels)
    edges = _ranks(text for _, piece in found for text in piece.edge_labels)
    pictures = [
        _Drawing(piece, overview.directed, nodes, edges).picture(row_title(result, row))
        for row, piece in found
    ]
    titles = overview.attributes
    about = " ".join(own.format(titles[role]) for role, own in _SENTENCES.items() if role in titles)
    return Gallery(typical=pictures, about_typical=about, on_figure=pictures)


def _ranks(texts: Iterable[str]) -> dict[str, int]:
    """Number the labels from the commonest."""
    return {text: rank for rank, (text, _) in enumerate(Counter(texts).most_common())}


@dataclass
class _Drawing:
    """One graph, with the ranks of the labels of the nodes and edges in all the graphs."""

    piece: GraphPiece
    directed: bool
    node_ranks: Mapping[str, int]
    edge_ranks: Mapping[str, int]

    def picture(self, title: str) -> Picture:
        count, key = len(self._points), [*self._node_key(), *self._edge_key()]
        caption = self.piece.quote + f"; {count} nodes are drawn" * (count < self.piece.total)
        columns = 3 if all(width(text) <= 8 for _, text in key) else 2

        def draw(axes: Axes) -> Legend:
            self._draw_edges(axes)
            self._draw_nodes(axes)
            axes.set(xlim=(-1.1, 1.1), ylim=(-1.15 / SHAPE, 1.15 / SHAPE))
            axes.set_axis_off()
            axes.legend(
                [mark for mark, _ in key],
                [isolated(text) for _, text in key],
                title=caption,
                title_fontsize=8,
                fontsize=8,
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                ncols=columns,
                frameon=False,
                columnspacing=1,
                borderpad=0,
                borderaxespad=0,
            )
            return []

        alt = f"A graph of {caption}."
        if tally := Counter(filter(None, self.piece.node_labels)).most_common(5):
            alt += f" Its commonest labels are {', '.join(f'{text} ({n})' for text, n in tally)}."
        below = 0.2 + 0.18 * -(-len(key) // columns)
        return Picture(title, alt, draw, height=2.2, margin=0.1, below=below, above=NO_LEGEND)

    @cached_property
    def _points(self) -> Array:
        return layout(len(self.piece.node_labels), self.piece.edges)

    @cached_property
    def _labels_inside(self) -> bool:
        """Whether the labels are written in the nodes. If not, shapes and a key tell them apart."""
        texts = self.piece.node_labels
        if not any(texts) or any(width(readable(text)) > _INSIDE for text in self.node_ranks):
            return False
        distances = np.linalg.norm(self._points[:, None] - self._points, axis=2)
        np.fill_diagonal(distances, 2)
        return bool(np.median(distances.min(axis=1)) >= _ROOMY)

    def _look(self, text: str) -> tuple[str, str]:
        """The fill and the marker of the nodes that have this label."""
        rank = self.node_ranks[text]
        if rank >= len(_FILLS):
            return "white", "o"
        return _FILLS[rank], "o" if self._labels_inside else _MARKERS[rank]

    def _node_key(self) -> list[tuple[Line2D, str]]:
        key, short = [], labels(self.node_ranks, _KEY_WIDTH)
        for text in sorted(set(self.piece.node_labels) - {""}):
            if self.node_ranks[text] < len(_FILLS) and not self._labels_inside:
                fill, marker = self._look(text)
                mark = Line2D([], [], ls="", marker=marker, mfc=fill, mec=INK, mew=0.6)
                key.append((mark, short[text]))
        return key

    def _edge_key(self) -> list[tuple[Line2D, str]]:
        key, short = [], labels(self.edge_ranks, _KEY_WIDTH)
        for text in sorted(set(self.piece.edge_labels) - {""}):
            rank = self.edge_ranks[text]
            mark = Line2D([], [], color=_STROKES[rank], ls=_DASHES[rank], lw=1.2)
            key.append((mark, "edge " * (len(text) <= _INSIDE) + short[text]))
        return key

    def _draw_nodes(self, axes: Axes) -> None:
        texts, values = np.array(self.piece.node_labels, dtype=object), self.piece.node_values
        areas = 144 * (0.7 + 0.6 * values) if self._labels_inside else 40 * (0.3 + 1.4 * values)
        for text in sorted(set(texts)):
            (fill, marker), (x, y) = self._look(text), self._points[texts == text].T
            axes.scatter(x, y, areas[texts == text], fill, marker=marker, ec=INK, lw=0.6, zorder=3)
        for (x, y), text in zip(self._points, texts, strict=True) if self._labels_inside else ():
            axes.text(x, y, readable(text), ha="center", va="center_baseline", size=8, zorder=4)

    def _draw_edges(self, axes: Axes) -> None:
        texts = np.array(self.piece.edge_labels, dtype=object)
        for text in sorted(set(texts)):
            colour, dashes = _STROKES[self.edge_ranks[text]], _DASHES[self.edge_ranks[text]]
            edges = self.piece.edges[texts == text]
            ends, widths = self._points[edges], 0.3 + 1.6 * self.piece.edge_values[texts == text]
            widths /= max(1, len(texts) / _MANY_EDGES)
            axes.add_collection(LineCollection(list(ends), colors=colour, ls=dashes, lw=widths))
            loops = edges[:, 0] == edges[:, 1]
            axes.scatter(
                ends[loops, 0, 0], ends[loops, 0, 1] + 0.06, 120, "none", ec=colour, lw=0.8
            )
            if self.directed:
                heads = _arrowheads(ends[~loops, 0], ends[~loops, 1])
                axes.add_collection(PolyCollection(list(heads), color=colour, lw=0))


def _arrowheads(starts: Array, stops: Array) -> Array:
    """A triangle just past the middle of each arc."""
    ahead = 0.03 * (stops - starts) / np.linalg.norm(stops - starts, axis=1)[:, None].clip(1e-9)
    middles, aside = 0.4 * starts + 0.6 * stops, 0.8 * ahead[:, ::-1] * [1, -1]
    return np.stack([middles + ahead, middles - ahead + aside, middles - ahead - aside], axis=1)
