"""Pools the nodes and arcs of many graphs into one table, with a column for each attribute."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Sparse
from kernelmean.data.items.attributes import Attribute, number_text, value_matrix
from kernelmean.data.items.graphs import StoredGraph
from kernelmean.data.table.frame import Column

MOST_COMPONENTS = 100  # of an attribute whose values are vectors


class Key(NamedTuple):
    """Names a column: "node" or "edge", the attribute's name, and its place in a vector."""

    part: str
    name: str
    component: int = 0


LABEL = Key("node", "label")
WEIGHT = Key("edge", "weight")
MULTIPLICITY = Key("edge", "multiplicity")  # the number of parallel edges


@dataclass(frozen=True, eq=False)
class GraphTable:
    """Graphs whose nodes are numbered consecutively.

    Attributes:
        sizes: Each graph's number of nodes.
        sources: The node at which each arc starts. They are sorted, and parallel arcs are repeated.
        targets: The node at which each arc ends.
        columns: The values of each attribute at every node or every arc.
        widths: The length of the vectors of each attribute, by the key of its first column.
    """

    sizes: Array
    sources: Array
    targets: Array
    columns: dict[Key, Column]
    widths: dict[Key, int]

    @classmethod
    def of(cls, sample: Iterable[object]) -> GraphTable:
        """The table of a validated sample."""
        graphs = list(map(StoredGraph.like, sample))
        sizes = np.array(list(map(len, graphs)), dtype=np.int64)
        ends = [np.array(graph.ends()) for graph in graphs]
        counts = np.array([own.shape[1] for own in ends])
        sources, targets = np.hstack(ends) + np.repeat(np.cumsum(sizes) - sizes, counts)
        labels = value_matrix([_label(own) for graph in graphs for own in graph.labels])
        found = {
            LABEL: labels,
            **dict(_pooled("node", [graph.node_attributes for graph in graphs], sizes)),
            **dict(_pooled("edge", [graph.edge_attributes for graph in graphs], counts)),
        }
        repeats = np.unique(sources * sizes.sum() + targets, return_counts=True)[1]
        if repeats.max(initial=1) > 1:
            found.setdefault(MULTIPLICITY, np.repeat(repeats, repeats)[:, None].astype(float))
        columns = {
            key._replace(component=j): _column(key, values)
            for key in sorted(found)
            for j, values in enumerate(found[key].T[:MOST_COMPONENTS])
        }
        columns = {key: column for key, column in columns.items() if not column.missing.all()}
        widths = {key: matrix.shape[1] for key, matrix in found.items()}
        return cls(sizes, sources, targets, columns, widths)

    def __len__(self) -> int:
        return len(self.sizes)

    def column(self, key: Key) -> Column:
        """An attribute's values, even if none of these graphs has it."""
        if key in self.columns:
            return self.columns[key]
        return _column(key, np.full(len(self.owners(key.part)), np.nan))

    def title(self, key: Key) -> str:
        """An attribute's name, as in "charge" or, within a vector, "attribute[2]"."""
        is_vector = key.component or self.widths.get(key, 1) > 1
        return f"{key.name}[{key.component}]" if is_vector else key.name

    def owners(self, part: str) -> Array:
        """The graph of each "node", or of the arcs of each "edge"."""
        return self._owners if part == "node" else self._owners[self.sources]

    def totals(self, part: str, values: Array | None = None) -> Array:
        """The sum of the values at each graph's nodes or arcs, or their number."""
        return np.bincount(self.owners(part), values, len(self))

    def arcs_from(self, node: int) -> range:
        return range(self.pointers[node], self.pointers[node + 1])

    @cached_property
    def pointers(self) -> Array:
        """Each node's first arc, and then the number of arcs."""
        return np.searchsorted(self.sources, np.arange(len(self._owners) + 1))

    @cached_property
    def _owners(self) -> Array:
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def adjacency(self) -> Sparse:
        """The block-diagonal matrix of the number of arcs from each node to each other."""
        entries = np.ones(len(self.sources)), (self.sources, self.targets)
        return sparse.csr_array(entries, shape=(len(self._owners),) * 2)

    @cached_property
    def directed(self) -> bool:
        """Whether any arc of any graph has no reverse."""
        return bool((self.adjacency != self.adjacency.T).nnz)


def as_categories(column: Column) -> Column:
    """The column with each distinct number as a category."""
    if column.kind == "category":
        return column
    distinct, codes = np.unique(column.values, return_inverse=True)
    levels = tuple(filter(None, map(number_text, distinct.tolist())))
    return Column("category", np.where(column.missing, -1, codes), levels)


def as_numbers(column: Column) -> Array:
    """The column's numbers. A value that is not a number counts as missing."""
    if column.kind == "number":
        return column.values
    return np.array([*map(_number, column.levels), np.nan])[column.values]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _label(label: object) -> object:
    """A tuple is one label, and not a vector."""
    return str(label) if isinstance(label, tuple) else label


def _pooled(
    part: str, graphs: list[tuple[Attribute, ...]], counts: Array
) -> Iterator[tuple[Key, Array]]:
    """Each attribute's matrix for all the graphs. It holds text if any graph's does."""
    found: dict[str, list[tuple[int, Array]]] = defaultdict(list)
    for attributes, start in zip(graphs, np.cumsum(counts) - counts, strict=True):
        for attribute in attributes:
            found[attribute.name].append((start, attribute.matrix()))
    for name, pieces in found.items():
        if any(own.dtype == object for _, own in pieces):
            pieces = [(start, _as_texts(own)) for start, own in pieces]
            matrix = np.full((counts.sum(), 1), None)
        else:  # one column past the limit shows that some are left out
            width = min(max(own.shape[1] for _, own in pieces), MOST_COMPONENTS + 1)
            matrix = np.full((counts.sum(), width), np.nan)
        for start, own in pieces:
            matrix[start : start + len(own), : own.shape[1]] = own[:, : matrix.shape[1]]
        yield Key(part, name), matrix


def _as_texts(matrix: Array) -> Array:
    if matrix.dtype == object:
        return matrix
    texts = [" ".join(filter(None, map(number_text, row))) or None for row in matrix.tolist()]
    return np.array(texts, dtype=object)[:, None]


def _column(key: Key, values: Array) -> Column:
    """An edge without a weight or a multiplicity has 1."""
    if values.dtype == object:
        return Column.of_text(values)
    is_absent = np.isnan(values) & (key in (WEIGHT, MULTIPLICITY))
    return Column("number", np.where(is_absent, 1.0, values))
