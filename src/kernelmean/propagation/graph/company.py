"""Measures how near nodes are to labels, and joins labels into blocks that are near each other.

The *company* that an edge gives one of its nodes is m/(m + 1), for the m other labels in the edge.
That is the share of a group effect that m labels recover, if the effect is as large as their noise.
A node's company is the sum over its edges, weighted by β.
"""

from collections import Counter

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.propagation.graph.laplacian import Laplacian

_STAGES = 32


def company(laplacian: Laplacian, rows: Array) -> Array:
    """The company of every node, when the labels are at `rows`."""
    counts = laplacian.count_in_edges(rows)
    totals = laplacian.incidence @ _of_edges(laplacian, counts)
    totals[rows] = (laplacian.incidence @ _of_edges(laplacian, np.maximum(counts - 1, 0)))[rows]
    return totals


def company_outside(laplacian: Laplacian, rows: Array, blocks: Array) -> Array:
    """The company that each label has from labels in other blocks."""
    cells = laplacian.by_node[rows].tocoo()
    pairs = dense_ranks(cells.col.astype(np.int64) * len(rows) + blocks[cells.row])
    outside = laplacian.count_in_edges(rows)[cells.col] - np.bincount(pairs)[pairs]
    return np.bincount(cells.row, _of_edges(laplacian, outside, cells.col), len(rows))


def growing_blocks(laplacian: Laplacian, rows: Array) -> list[Array]:
    """Ever coarser partitions of the labels, from single labels to whole regions of the graph.

    The nodes of each edge are joined in turn, beginning with the most fully labelled edges. Those
    of a size at which unlabelled nodes lack no company come last.
    Overlapping edges would chain into one block, so a block may hold only a fifth of all the labels
    beyond those of the edge that forms it, and must leave a fifth outside.
    """
    counts, total = laplacian.count_in_edges(rows), len(rows)
    # Each edge's labelled share is shrunk, since a small edge is often full by chance.
    shares = (counts + 2 * total / laplacian.count) / (laplacian.sizes + 2)
    order = np.lexsort([-shares, _is_shared_alike(laplacian, counts)])
    stages = np.cumsum(laplacian.sizes[order]) * _STAGES // laplacian.sizes.sum()
    most, ends = np.minimum(counts + total / 5, 0.8 * total), laplacian.incidence.indptr
    joined, held = DisjointSet(range(laplacian.count)), Counter(rows.tolist())
    found = [np.arange(total)]
    for edges in np.split(order, np.flatnonzero(np.diff(stages)) + 1):
        for edge in edges.tolist():
            members = laplacian.members[ends[edge] : ends[edge + 1]].tolist()
            roots = {joined[node] for node in members}
            if (size := sum(held[root] for root in roots)) <= most[edge]:
                for root in roots:
                    joined.merge(members[0], root)
                held[joined[members[0]]] = size
        found.append(dense_ranks(np.array([joined[node] for node in rows.tolist()])))
    return found


def _is_shared_alike(laplacian: Laplacian, counts: Array) -> Array:
    """For each edge, whether edges of its size give unlabelled nodes nearly as much company."""
    kinds, others = np.log2(laplacian.sizes).astype(int) // 2, np.maximum(counts - 1, 0)

    def mean_company(members: Array, labels: Array) -> Array:
        totals = np.bincount(kinds, members * labels / (labels + 1))
        return totals / np.maximum(np.bincount(kinds, members), 1)

    unlabelled = mean_company(laplacian.sizes - counts, counts)
    return (unlabelled > 0.9 * mean_company(counts, others))[kinds]


def _of_edges(laplacian: Laplacian, labels: Array, edges: Array | slice = slice(None)) -> Array:
    """The company that these edges give, in units of their mean weight, with this many labels."""
    return laplacian.weights[edges] / laplacian.mean_weight * labels / (labels + 1)
