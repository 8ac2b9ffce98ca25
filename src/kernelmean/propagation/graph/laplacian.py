"""A hypergraph's Laplacian, stored as the incidence matrix B and never expanded into cliques."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from kernelmean.core.types import Array
from kernelmean.propagation.graph.hypergraph import Hypergraph


class Laplacian:
    """Lap = diag(Bβ) − B diag(β/|R|) Bᵀ, for the edges R and their weights β.

    Edges of one node or of weight 0 have no effect and are dropped. The others are sorted by size,
    so that the processor can predict the length of the solver's inner loop, and `edges` holds
    their positions in the hypergraph. The solver records here its largest number of steps, and
    whether every solve has converged.
    """

    def __init__(self, graph: Hypergraph) -> None:
        sizes = np.diff(graph.incidence.indptr)
        used = np.flatnonzero((sizes > 1) & (graph.weights > 0))
        used = used[np.argsort(sizes[used], kind="stable")]
        self.edges, self.incidence = used, graph.incidence[:, used]
        self.weights, self.sizes = graph.weights[used], sizes[used]
        self.ends = self.incidence.indptr.astype(np.uint64)
        self.members = self.incidence.indices.astype(np.uint32)
        self.degrees = self.incidence @ self.weights
        self.diagonal = self.incidence @ (self.weights * (1 - 1 / self.sizes))
        self.count = len(self.degrees)
        self.solver_steps, self.converged = 0, True

    @property
    def mean_degree(self) -> float:
        """d̄, the mean degree of the nodes that are in an edge."""
        return float(self.degrees[self.degrees > 0].mean()) if len(self.weights) else 1.0

    @property
    def mean_weight(self) -> float:
        return float(self.weights.mean()) if len(self.weights) else 1.0

    @property
    def cost(self) -> int:
        """The work of one product with a vector."""
        return len(self.members) + self.count

    @cached_property
    def by_node(self) -> sparse.csr_array:
        """The incidence matrix, stored so that rows are quick to take."""
        return sparse.csr_array(self.incidence)

    @cached_property
    def components(self) -> Array:
        """The number of each node's connected component."""
        firsts = np.repeat(self.members[self.ends[:-1]], self.sizes)
        stars = sparse.csr_array((self.incidence.data, (firsts, self.members)), (self.count,) * 2)
        return connected_components(stars, directed=False)[1]

    @cached_property
    def _links(self) -> sparse.csr_array:
        """The adjacency matrix of the bipartite graph of nodes and edges, with the nodes first."""
        return sparse.block_array([[None, self.incidence], [self.incidence.T, None]], format="csr")

    def count_in_edges(self, nodes: Array) -> Array:
        """For each edge, how many of these nodes it holds."""
        return self.incidence.T @ np.bincount(nodes, minlength=self.count)

    def reach(self, nodes: Array) -> Array:
        """For each node, how many of these nodes it has a path to."""
        return np.bincount(self.components[nodes], minlength=self.count)[self.components]

    def steps(self, nodes: Array) -> Array:
        """For each node, the fewest edges on a path to one of these nodes, or infinity."""
        lengths = dijkstra(self._links, indices=nodes, unweighted=True, min_only=True)
        return lengths[: self.count] / 2

    def form(self, matrix: Array) -> Array:
        """The quadratic form Xᵀ Lap X."""
        out = matrix.T @ (self.degrees[:, None] * matrix)
        for start in range(0, len(self.weights), 4096):
            edges = slice(start, start + 4096)
            sums = self.incidence[:, edges].T @ matrix
            out -= sums.T @ ((self.weights[edges] / self.sizes[edges])[:, None] * sums)
        return out
