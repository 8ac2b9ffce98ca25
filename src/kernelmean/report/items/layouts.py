"""Places the nodes of a small graph. The same graph always gets the same places."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from kernelmean.core.types import Array

if TYPE_CHECKING:
    import networkx as nx

SHAPE = 1.45  # the width of a drawing over its height


def layout(count: int, edges: Array) -> Array:
    """A point for each node, in a box of width 2 around the origin. Components lie in rows."""
    import networkx as nx  # slow to load, and only a report on graphs needs it

    graph = nx.empty_graph(count)
    graph.add_edges_from(edges.tolist())
    parts = sorted(map(sorted, nx.connected_components(graph)), key=len, reverse=True)
    shapes = [_component(graph.subgraph(nodes), nodes) for nodes in parts]
    boxes = [own.max(axis=0) + 1 for own in shapes]
    row_width = np.sqrt(SHAPE * sum(box.prod() for box in boxes))
    points, corner, row_height = np.zeros((count, 2)), np.zeros(2), 0.0
    for nodes, shape, box in zip(parts, shapes, boxes, strict=True):
        if corner[0] and corner[0] + box[0] > row_width:
            corner, row_height = np.array([0, corner[1] + row_height]), 0.0
        points[nodes] = shape + corner
        corner, row_height = corner + np.array([box[0], 0]), max(row_height, box[1])
    extent = points.max(axis=0, initial=0)
    return (points - extent / 2) * [2, -2] / max(extent[0], SHAPE * extent[1], 4)


def _component(graph: nx.Graph, nodes: list[int]) -> Array:
    """The Kamada–Kawai layout, with edges of about length 1 and its long axis level."""
    import networkx as nx

    if len(nodes) == 1:
        return np.zeros((1, 2))
    # Classical scaling of the distances gives a start that is already untangled. A slight offset
    # parts the nodes that it would put at one place.
    squares = nx.floyd_warshall_numpy(graph, nodes) ** 2
    squares -= squares.mean(axis=0)
    values, vectors = np.linalg.eigh(squares.mean(axis=1, keepdims=True) - squares)
    start = vectors[:, -2:] * np.sqrt(values[-2:].clip(0) / 2)
    turns = 2.4 * np.arange(len(nodes))
    start += 0.1 * np.column_stack([np.cos(turns), np.sin(turns)])
    found = nx.kamada_kawai_layout(graph, pos=dict(zip(nodes, start, strict=True)))
    unit = np.median([np.linalg.norm(found[u] - found[v]) for u, v in graph.edges if u != v])
    points = np.array([found[node] for node in nodes]) / unit
    points = points @ np.linalg.svd(points - points.mean(axis=0))[2].T
    return points - points.min(axis=0)
