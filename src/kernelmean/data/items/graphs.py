"""Recognises and checks the forms of a graph, and stores many graphs in flat arrays."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Matrix, Sparse
from kernelmean.data.items.attributes import Attribute, value_matrix
from kernelmean.data.missing import is_missing

if TYPE_CHECKING:
    import networkx as nx

Labels: TypeAlias = Sequence[Hashable] | Mapping[int, Hashable]
Values: TypeAlias = Mapping[str, Sequence[object] | Array]  # of each attribute
Record: TypeAlias = Mapping[Hashable, object]  # the attributes of one node or edge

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
    """A graph with everything that kernels read of it, stored compactly and compared by value.

    Attributes:
        arcs: The bytes of sorted integers, with i·n + j for an arc from node i to node j of n.
            An undirected edge is an arc in each direction, and a parallel edge repeats its arcs.
        node_attributes: The attributes other than the label, in order of name.
        edge_attributes: The same, with a value for each arc.
    """

    labels: tuple[Hashable, ...]
    arcs: bytes
    directed: bool
    node_attributes: tuple[Attribute, ...] = ()
    edge_attributes: tuple[Attribute, ...] = ()

    @classmethod
    def of(
        cls,
        labels: Sequence[Hashable],
        arcs: Array,
        directed: bool,
        of_nodes: Values | None = None,
        of_arcs: Values | None = None,
    ) -> StoredGraph:
        """Build a graph from pairs of node positions, and each attribute's values by its name."""
        cells = arcs[:, 0].astype(np.int64) * len(labels) + arcs[:, 1]
        order = np.argsort(cells, kind="stable")
        nodes = {name: value_matrix(own) for name, own in (of_nodes or {}).items()}
        edges = {name: value_matrix(own)[order] for name, own in (of_arcs or {}).items()}
        if "weight" in edges and _are_ones(edges["weight"]):  # as in an edge without a weight
            del edges["weight"]
        return cls(tuple(labels), cells[order].tobytes(), directed, _stored(nodes), _stored(edges))

    @classmethod
    def like(cls, item: object) -> StoredGraph:
        """Store a graph that is in any form. It counts as directed if an arc has no reverse."""
        if isinstance(item, StoredGraph):
            return item
        if is_networkx(item):
            arcs, data = _arcs_with_data(item)
            of_nodes, of_arcs = _by_name([own for _, own in item.nodes.data()]), _by_name(data)
            of_nodes.pop("label", None)
        else:
            from scipy import sparse

            entries = sparse.coo_array(_matrix(item), dtype=float)
            entries.sum_duplicates()
            joined = entries.data > 0
            arcs = np.column_stack([entries.row, entries.col])[joined].astype(np.int64)
            of_nodes, of_arcs = {}, {"weight": entries.data[joined]}
        labels = node_labels(item)
        forward, backward = np.sort(arcs @ [[len(labels), 1], [1, len(labels)]], axis=0).T
        return cls.of(labels, arcs, bool((forward != backward).any()), of_nodes, of_arcs)

    def ends(self) -> tuple[Array, Array]:
        """The source and the target of each arc."""
        return np.divmod(np.frombuffer(self.arcs, np.int64), len(self))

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


def attribute_names(item: object) -> tuple[set[str], set[str]]:
    """The names of the attributes of any node and of any edge, except labels and edge weights."""
    of_nodes, of_edges = set[Hashable](), set[Hashable]()
    if isinstance(item, StoredGraph):
        of_nodes.update(own.name for own in item.node_attributes)
        of_edges.update(own.name for own in item.edge_attributes)
    elif is_networkx(item):
        edges = chain.from_iterable(row.values() for _, row in item.adjacency())
        if item.is_multigraph():
            edges = chain.from_iterable(parallel.values() for parallel in edges)
        of_nodes.update(*(data for _, data in item.nodes(data=True)))
        of_edges.update(*filter(None, edges))
    return set(map(str, of_nodes)) - {"label"}, set(map(str, of_edges)) - {"weight"}


def has_weights(item: object) -> bool:
    """Whether a validated graph has parallel edges, or weights other than 1."""
    if isinstance(item, StoredGraph):
        cells = np.frombuffer(item.arcs, np.int64)
        parallel = bool((cells[1:] == cells[:-1]).any())
        return parallel or any(own.name == "weight" for own in item.edge_attributes)
    if is_networkx(item):
        edges = list(chain.from_iterable(row.values() for _, row in item.adjacency()))
        if item.is_multigraph():
            if any(len(parallel) > 1 for parallel in edges):
                return True
            edges = [data for parallel in edges for data in parallel.values()]
        weights = [data["weight"] for data in filter(None, edges) if "weight" in data]
        return bool(weights) and not _are_ones(value_matrix(weights))
    matrix = _matrix(item)
    entries = matrix.data if is_sparse(matrix) else matrix
    return bool(((entries > 0) & (entries != 1)).any())


def _stored(matrices: Mapping[str, Array]) -> tuple[Attribute, ...]:
    found = (Attribute.of(name, matrices[name]) for name in sorted(matrices))
    return tuple(own for own in found if not own.holds_nothing())


def _are_ones(weights: Array) -> bool:
    return weights.dtype != object and bool(((weights == 1) | np.isnan(weights)).all())


def _by_name(records: list[Record]) -> dict[str, Sequence[object] | Array]:
    names = set[Hashable]().union(*filter(None, records))
    return {str(name): [record.get(name) for record in records] for name in names}


def _arcs_with_data(graph: nx.Graph) -> tuple[Array, list[Record]]:
    """Each arc as a pair of node positions, and its dictionary of attributes."""
    degrees, targets = _edges(graph)
    arcs = np.column_stack([np.repeat(np.arange(len(degrees)), degrees), targets])
    rows = map(dict(graph.adjacency()).__getitem__, graph)
    data = list(chain.from_iterable(row.values() for row in rows))
    if graph.is_multigraph():
        arcs = np.repeat(arcs, list(map(len, data)), axis=0)
        data = [own for parallel in data for own in parallel.values()]
    return arcs, data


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
    """Each node's number of neighbours, and the neighbours of all the nodes in turn."""
    if is_networkx(item):
        positions = dict(zip(item, range(len(item)), strict=True))
        rows = list(map(dict(item.adjacency()).__getitem__, positions))
        found = map(positions.__getitem__, chain.from_iterable(rows))
        return np.fromiter(map(len, rows), np.int64), np.fromiter(found, np.int64)
    if isinstance(item, StoredGraph):
        nodes = len(item)
        cells = np.frombuffer(item.arcs, np.int64)
        sources, targets = np.divmod(cells[np.diff(cells, prepend=-1) > 0], nodes)
    else:
        matrix = _matrix(item)
        nodes, (sources, targets) = matrix.shape[0], (matrix > 0).nonzero()
    return np.bincount(sources, minlength=nodes), targets.astype(np.int64)
