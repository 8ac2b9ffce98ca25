"""Recognises and checks the forms of a graph, and stores many graphs in flat arrays."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

import numpy as np

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array, Matrix, Sparse
from kernelmean.data.missing import is_missing

if TYPE_CHECKING:
    import networkx as nx

Labels: TypeAlias = Sequence[Hashable] | Mapping[int, Hashable]

GRAPH_FORMS = "a NetworkX graph, a square adjacency matrix or an (adjacency, labels) pair"
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]*")


def is_graph(item: object) -> bool:
    """Whether the item can only be a graph. A bare dense matrix could as well be a series."""
    if _is_pair(item):
        return _is_square(item[0])
    if is_sparse(item):
        return _is_square(item)
    return isinstance(item, StoredGraph) or is_networkx(item)


@dataclass(frozen=True, repr=False)
class StoredGraph:
    """A graph read from a file, stored compactly and compared by value."""

    labels: tuple[Hashable, ...]
    arcs: bytes
    directed: bool

    @classmethod
    def of(cls, labels: Sequence[Hashable], edges: Array, arrows: Array) -> StoredGraph:
        """Build a graph from pairs of node positions: undirected `edges`, directed `arrows`."""
        arcs = np.concatenate([edges, edges[:, ::-1], arrows], dtype=np.int64)
        cells = np.unique(arcs[:, 0] * len(labels) + arcs[:, 1])
        return cls(tuple(labels), cells.tobytes(), bool(len(arrows)))

    @classmethod
    def like(cls, item: object) -> StoredGraph:
        """Store what the kernels read of a graph in any form."""
        degrees, targets = _edges(item)
        arcs = np.column_stack([np.repeat(np.arange(len(degrees)), degrees), targets])
        graph = cls.of(node_labels(item), arcs[:0], arcs)
        return replace(graph, directed=graph.arcs != cls.of(graph.labels, arcs, arcs[:0]).arcs)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<graph of {counted(len(self), 'node')}>"


@dataclass(frozen=True, eq=False)
class Graphs:
    """Graphs whose nodes are numbered consecutively. A slice shares the arrays of nodes.

    Attributes:
        starts: Each graph's first node.
        sizes: Each graph's number of nodes.
        pointers: Node v's neighbours are `neighbours[pointers[v] : pointers[v + 1]]`.
        labels: Each node's label, as a position in `names`. None names a missing label.
    """

    starts: Array
    sizes: Array
    pointers: Array
    neighbours: Array
    labels: Array
    names: list[Hashable]

    @classmethod
    def of(cls, sample: Array) -> Graphs:
        """The graphs of a validated sample."""
        labels: list[Hashable] = []
        sizes, degrees, neighbours = [], [], []
        for item in sample:
            own = node_labels(item)
            counts, targets = _edges(item)
            degrees.append(counts)
            neighbours.append(targets + len(labels))
            sizes.append(len(own))
            labels += own
        names: dict[Hashable, int] = {}
        codes = {
            label: names.setdefault(None if is_missing(label) else label, len(names))
            for label in dict.fromkeys(labels)
        }
        return cls(
            np.cumsum(sizes, dtype=np.int64) - sizes,
            np.array(sizes, dtype=np.int64),
            np.cumsum(np.concatenate([[0], *degrees]), dtype=np.int64),
            np.concatenate(neighbours, dtype=np.int64),
            np.fromiter(map(codes.__getitem__, labels), np.int64, len(labels)),
            list(names),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Array) -> Graphs:
        return replace(self, starts=self.starts[rows], sizes=self.sizes[rows])

    def owners(self) -> Array:
        """The graph that each node belongs to. This is not valid after slicing."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def adjacency(self) -> Sparse:
        """The sparse, block-diagonal adjacency matrix of all the nodes."""
        from scipy import sparse

        entries = np.ones(len(self.neighbours)), self.neighbours, self.pointers
        return sparse.csr_array(entries, shape=(len(self.labels),) * 2).sorted_indices()


def is_networkx(item: object) -> TypeGuard[nx.Graph]:
    return "networkx" in sys.modules and isinstance(item, sys.modules["networkx"].Graph)


def is_sparse(item: object) -> TypeGuard[Sparse]:
    return hasattr(item, "tocsr")


def _is_square(matrix: object) -> bool:
    if isinstance(matrix, list | tuple):
        rows = list | tuple | np.ndarray
        return all(isinstance(row, rows) and np.shape(row) == (len(matrix),) for row in matrix)
    shape = getattr(matrix, "shape", ())
    return len(shape) == 2 and len(set(shape)) == 1


def _is_pair(item: object) -> TypeGuard[tuple[Matrix, Labels | None]]:
    if not isinstance(item, list | tuple) or len(item) != 2:
        return False
    if isinstance(first := item[0], list | tuple):
        return bool(first) and isinstance(first[0], list | tuple | np.ndarray)
    return getattr(first, "ndim", 0) == 2


def label_text(text: str) -> str:
    """A label from a file. Zeros that end a decimal are dropped, so that 1.0 equals 1."""
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else text


def attribute_names(graph: nx.Graph) -> tuple[set[Hashable], set[Hashable]]:
    """The names of the attributes that any node has, and of those that any edge has."""
    edges = chain.from_iterable(row.values() for _, row in graph.adjacency())
    if graph.is_multigraph():
        edges = chain.from_iterable(parallel.values() for parallel in edges)
    nodes = (data for _, data in graph.nodes(data=True))
    return set().union(*nodes), set().union(*filter(None, edges))


def has_weights(graph: nx.Graph, edge_attributes: Set[Hashable]) -> bool:
    """Whether there are parallel edges, or weights other than 1."""
    rows = graph.adjacency() if graph.is_multigraph() else ()
    if any(len(edges) > 1 for _, row in rows for edges in row.values()):
        return True
    return "weight" in edge_attributes and any(w != 1 for *_, w in graph.edges.data("weight", 1))


def warn_of_attributes(where: str, of_nodes: Set[Hashable], of_edges: Set[Hashable]) -> None:
    """Name the attributes that no kernel reads. Weights have a warning of their own."""
    names = listing(sorted(map(str, of_nodes - {"label"})))
    if names and "label" not in of_nodes:
        warn(
            f"The nodes in {where} have {names} but no attribute 'label', so only the graphs' "
            "shapes are compared. Rename an attribute to 'label' to use it."
        )
    elif names:
        warn(
            f"The nodes in {where} also have {names}, but only 'label' is compared. To use "
            "another attribute, make it part of the label."
        )
    if names := listing(sorted(map(str, of_edges - {"weight"}))):
        warn(f"The edges in {where} have {names}, but the attributes of edges are not compared.")


def _matrix(item: object) -> Matrix:
    """The adjacency matrix. A sparse one is copied, since comparing it can reorder its entries."""
    matrix = item[0] if _is_pair(item) else item
    return matrix.tocsr(copy=True) if is_sparse(matrix) else np.asarray(matrix)


def checked_matrix(item: object, problem: str) -> Matrix:
    """Check an adjacency matrix and its labels. An error message starts with `problem`."""
    try:
        matrix = _matrix(item)
    except ValueError:  # ragged
        matrix = np.array(None)
    if not _is_square(matrix) or matrix.dtype.kind not in "biuf":
        found = f"has shape {matrix.shape}" if matrix.ndim else f"is {item!r:.60}"
        raise InputError(f"{problem} {found}. Pass a list in which each item is {GRAPH_FORMS}.")
    # A NaN in a dense matrix makes a bad row, as it does in any array.
    if (~(matrix.data >= 0) if is_sparse(matrix) else matrix < 0).any():
        raise InputError(f"{problem} has a negative or NaN entry. Write 1 for an edge, else 0.")
    if _is_pair(item) and (labels := item[1]) is not None:
        nodes = matrix.shape[0]
        sized = hasattr(labels, "__len__") and getattr(labels, "ndim", 1) > 0
        if not sized or len(labels) != nodes:
            found = counted(len(labels), "label") if sized else f"the labels {labels!r:.40}"
            raise InputError(f"{problem} has {counted(nodes, 'node')} and {found}. Give one each.")
        if isinstance(labels, Mapping) and set(labels) != set(range(nodes)):
            raise InputError(f"{problem} has labels whose keys are not 0 to {nodes - 1}.")
    return matrix


def node_labels(item: object) -> list[Hashable]:
    if is_networkx(item):
        return [label for _, label in item.nodes(data="label")]
    if isinstance(item, StoredGraph):
        return list(item.labels)
    if not _is_pair(item) or (labels := item[1]) is None:
        return [None] * _matrix(item).shape[0]
    if isinstance(labels, Mapping):
        return [labels[node] for node in range(len(labels))]
    return labels.tolist() if hasattr(labels, "tolist") else list(labels)


def _edges(item: object) -> tuple[Array, Array]:
    """Each node's degree, and the neighbours of all the nodes in turn."""
    if is_networkx(item):
        positions = dict(zip(item, range(len(item)), strict=True))
        rows = list(map(dict(item.adjacency()).__getitem__, positions))
        found = map(positions.__getitem__, chain.from_iterable(rows))
        return np.fromiter(map(len, rows), np.int64), np.fromiter(found, np.int64)
    if isinstance(item, StoredGraph):
        nodes = len(item)
        sources, targets = np.divmod(np.frombuffer(item.arcs, np.int64), nodes)
    else:
        matrix = _matrix(item)
        nodes, (sources, targets) = matrix.shape[0], (matrix > 0).nonzero()
    return np.bincount(sources, minlength=nodes), targets.astype(np.int64)
