"""The overview of graphs: each listed graph, or a connected piece of a large one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from kernelmean.comparison.overview.records import Excerpt, Overview, Pool
from kernelmean.core.errors import counted
from kernelmean.core.types import Array
from kernelmean.kernels.graphs.scales import Scale, left_out
from kernelmean.kernels.graphs.table import WEIGHT, GraphTable, Key, as_categories

_NODES, _EDGES = 60, 300  # of a piece
_EDGE_LABELS = 6  # an attribute with more is not kept


@dataclass(frozen=True, eq=False)
class GraphPiece(Excerpt):
    """Some or all of the `total` nodes of a graph, with the edges between them.

    Attributes:
        edges: Pairs of positions among the nodes. An undirected edge is listed once.
        node_labels, edge_labels: The label of each, or "".
        node_values, edge_values: A numeric attribute of each, scaled to lie from 0 to 1.
    """

    total: int
    edges: Array
    node_labels: tuple[str, ...]
    edge_labels: tuple[str, ...]
    node_values: Array
    edge_values: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Graphs(Overview):
    """`attributes` names the attribute behind each field of the pieces, such as "node_labels"."""

    directed: bool = False
    attributes: Mapping[str, str] = field(default_factory=dict)


def graph_overview(pool: Pool) -> Graphs:
    if not pool.listed:
        return Graphs()
    table = GraphTable.of(item for _, item in pool.listed_items())
    keys = _attributes(pool, table)
    columns = [
        *(_labels(table, part, keys.get(f"{part}_labels")) for part in ("node", "edge")),
        *(_values(table, part, keys.get(f"{part}_values")) for part in ("node", "edge")),
    ]
    excerpts = {key: _piece(table, graph, *columns) for graph, key in enumerate(pool.listed)}
    titles = {role: table.title(key) for role, key in keys.items()}
    return Graphs(excerpts=excerpts, directed=table.directed, attributes=titles)


def _attributes(pool: Pool, table: GraphTable) -> dict[str, Key]:
    """The attribute for each field of a piece: the label, or else the one that changed first.

    Numbers are kept only if they changed, or are the weights of edges.
    """
    terms = (term for own in pool.features for term in own.feature.parts)
    changed = list(dict.fromkeys(term[:2] for term in terms if isinstance(term, tuple)))

    def place(key: Key) -> int:
        term = key.part, table.title(key)
        return changed.index(term) if term in changed else len(changed)

    chosen: dict[str, Key] = {}
    omitted = left_out(table)
    for key in sorted(table.columns, key=lambda key: (key.name != "label", place(key))):
        if key in omitted and key.name != "label":
            continue
        if key == WEIGHT or Scale.of(table, key).cuts is not None:
            if key == WEIGHT or place(key) < len(changed):
                chosen.setdefault(f"{key.part}_values", key)
        elif key.part == "node" or len(as_categories(table.column(key)).levels) <= _EDGE_LABELS:
            chosen.setdefault(f"{key.part}_labels", key)
    return chosen


def _labels(table: GraphTable, part: str, key: Key | None) -> Array:
    if key is None:
        return np.full(len(table.owners(part)), "", dtype=object)
    return as_categories(table.column(key)).texts("")


def _values(table: GraphTable, part: str, key: Key | None) -> Array:
    """A missing value, or one that never varies, is put in the middle."""
    values = np.zeros(len(table.owners(part))) if key is None else Scale(key).numbers(table)
    known = values[np.isfinite(values)] / 2
    if not len(known) or known.min() == known.max():
        return np.full(len(values), 0.5)
    return np.nan_to_num((values / 2 - known.min()) / np.ptp(known), nan=0.5).clip(0, 1)


def _piece(
    table: GraphTable,
    graph: int,
    node_labels: Array,
    edge_labels: Array,
    node_values: Array,
    edge_values: Array,
) -> GraphPiece:
    start, size = int(table.sizes[:graph].sum()), int(table.sizes[graph])
    arcs = np.arange(table.pointers[start], table.pointers[start + size])
    if not table.directed:
        arcs = arcs[table.sources[arcs] <= table.targets[arcs]]
    quote = f"{counted(size, 'node')} and {counted(len(arcs), 'edge')}"
    nodes = start + _nearest(table, start, size)
    places = np.full(size, _NODES)
    places[nodes - start] = np.arange(len(nodes))
    ends = places[np.column_stack([table.sources[arcs], table.targets[arcs]]) - start]
    # Nodes are taken in turn for as long as the edges among them are few enough.
    edges_among = np.cumsum(np.bincount(ends.max(axis=1), minlength=_NODES))[: len(nodes)]
    nodes = nodes[: max(1, np.count_nonzero(edges_among <= _EDGES))]
    kept = np.flatnonzero(ends.max(axis=1) < len(nodes))[:_EDGES]
    labels = tuple(node_labels[nodes]), tuple(edge_labels[arcs[kept]])
    return GraphPiece(quote, size, ends[kept], *labels, node_values[nodes], edge_values[arcs[kept]])


def _nearest(table: GraphTable, start: int, size: int) -> Array:
    """All the nodes of a small graph, or those nearest to the node of highest degree."""
    if size <= _NODES:
        return np.arange(size)
    own = table.adjacency[start : start + size][:, start : start + size]
    hub = np.diff(own.indptr).argmax()
    return breadth_first_order(own, hub, directed=False, return_predecessors=False)[:_NODES]
