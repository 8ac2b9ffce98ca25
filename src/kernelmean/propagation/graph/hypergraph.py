"""The hypergraph: nodes, and weighted edges that each join any number of them."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array, Data
from kernelmean.embedding.embedding import checked_weights
from kernelmean.embedding.ids import Ids, distinct_ids, pandas_index
from kernelmean.io.items.hif import read_hif
from kernelmean.kernels.base import joined
from kernelmean.kernels.vectors.kernels import Linear
from kernelmean.propagation.graph.limits import require_size
from kernelmean.propagation.graph.openmp import search_threads
from kernelmean.propagation.graph.table_edges import incidence_of, table_columns

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

_T = TypeVar("_T")


class Hypergraph:
    """Nodes, and edges that are groups of nodes of any size.

    Args:
        edges: For each edge, the ids of its nodes. Ids are any hashable values. An id that an edge
            repeats counts once. The keys of a dictionary name the edges in explanations.
        nodes: Every node, in the order that results will follow. By default the members of the
            edges, sorted, or in order of appearance if they cannot be sorted.
        weights: A weight β ≥ 0 for each edge. By default 1.

    Attributes:
        nodes: The node ids.
        incidence: A sparse nodes × edges matrix, which is 1 where a node is in an edge.
        weights: The weight of each edge.

    Examples:
        >>> km.Hypergraph([["emma", "persuasion", "sanditon"], ["dune", "messiah"]])
        Hypergraph(5 nodes, 2 edges)
    """

    nodes: tuple[Hashable, ...]
    incidence: sparse.csc_array
    weights: Array
    _edge_names: Sequence[Hashable] | None = None

    def __init__(
        self,
        edges: Iterable[Ids],
        *,
        nodes: Ids | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        require_size(nodes=length_hint(nodes), edges=length_hint(edges))
        groups = _groups(edges)
        members = list(chain.from_iterable(groups))
        self.nodes = _members_in_order(members) if nodes is None else _distinct(nodes)
        require_size(nodes=len(self.nodes))
        rows = self.positions(members, "An edge")
        ends = np.cumsum([0, *map(len, groups)])
        shape = len(self.nodes), len(groups)
        self._connect(sparse.csc_array((np.ones(len(rows)), rows, ends), shape), weights)
        if isinstance(edges, Mapping):
            self._edge_names = list(edges)

    @classmethod
    def from_incidence(
        cls,
        matrix: ArrayLike | sparse.sparray,
        *,
        nodes: Ids | None = None,
        weights: ArrayLike | None = None,
    ) -> Hypergraph:
        """Make a hypergraph from its incidence matrix.

        Args:
            matrix: A dense or sparse nodes × edges matrix, which is 1 where a node is in an edge.
            nodes: The id of each row. By default a pandas index, or else the row numbers.
            weights: A weight for each edge. By default 1.

        Returns:
            A hypergraph with a node for each row and an edge for each column.
        """
        if isinstance(matrix, sparse.sparray | sparse.spmatrix):
            require_size(nodes=matrix.shape[0], edges=matrix.shape[-1], memberships=matrix.nnz)
        nodes = _own_nodes(matrix) if nodes is None else nodes
        try:
            cells = matrix if sparse.issparse(matrix) else np.asarray(matrix, dtype=float)
            incidence = sparse.csc_array(cells, dtype=float, copy=True)
        except (TypeError, ValueError):
            raise InputError("The incidence matrix must be numbers, nodes × edges.") from None
        require_size(nodes=incidence.shape[0], edges=incidence.shape[1], memberships=incidence.nnz)
        if not np.all(np.isfinite(incidence.data) & (incidence.data >= 0)):
            raise InputError("The incidence matrix has a negative or non-finite cell. Use 0 and 1.")
        incidence.eliminate_zeros()
        if np.any(incidence.data != 1):
            warn("Every non-zero cell of the incidence matrix counts as 1. Edges take weights=.")
        graph = cls.__new__(cls)
        graph.nodes = tuple(range(incidence.shape[0])) if nodes is None else _distinct(nodes)
        if len(graph.nodes) != incidence.shape[0]:
            raise InputError(
                f"There are {counted(len(graph.nodes), 'node')} for {incidence.shape[0]:,} rows. "
                "The matrix needs a row for each node and a column for each edge."
            )
        graph._connect(incidence, weights)
        return graph

    @classmethod
    def from_table(
        cls,
        table: IntoDataFrame,
        edges: str | Sequence[str],
        *,
        id: str | None = None,
        separator: str | None = None,
    ) -> Hypergraph:
        """Make a hypergraph in which the rows of a table that share a value form an edge.

        Args:
            table: A pandas, Polars or Arrow table.
            edges: The columns to use. A cell may hold a list of values; a missing cell has none.
            id: The column of node ids. By default a pandas index, or else the row numbers.
            separator: The text between several values in one cell, such as a book's authors.

        Returns:
            A hypergraph with a node for each row and an edge for each value of each column.
        """
        names = [edges] if isinstance(edges, str | int) else list(dict.fromkeys(edges))
        if not names:
            raise InputError("edges names no column. Name those whose values the rows share.")
        if separator is not None and not (isinstance(separator, str) and separator):
            raise InputError(f"separator must be some text, such as ', '; got {separator!r}.")
        columns = table_columns(table, names if id is None else [*names, id])
        nodes = _own_nodes(table) if id is None else _distinct(columns.pop(), f"Column {id!r}")
        parts = [incidence_of(n, cells, separator) for n, cells in zip(names, columns, strict=True)]
        graph = cls.from_incidence(sparse.hstack([matrix for matrix, _ in parts]), nodes=nodes)
        return graph._named([name for _, own in parts for name in own])

    @classmethod
    def from_neighbors(
        cls, features: Data, n_neighbors: int = 10, *, nodes: Ids | None = None
    ) -> Hypergraph:
        """Make a hypergraph in which each row and its nearest neighbours form an edge.

        Args:
            features: A dense or sparse matrix of numbers. Distances are Euclidean.
            n_neighbors: The number of neighbours of each row, not counting the row itself.
            nodes: The id of each row. By default a pandas index, or else the row numbers.

        Returns:
            A hypergraph with a node and an edge for each row.
        """
        from sklearn.neighbors import kneighbors_graph

        n_neighbors = checks.whole(n_neighbors, "n_neighbors")
        nodes = _own_nodes(features) if nodes is None else nodes
        rows = numeric_rows(features)
        count = rows.shape[0]
        if n_neighbors >= count:
            raise InputError(f"n_neighbors is {n_neighbors}, but there are only {count:,} rows.")
        require_size(nodes=count, memberships=count * (n_neighbors + 1))
        with search_threads():
            others = kneighbors_graph(rows, n_neighbors)
        graph = cls.from_incidence(others.T + sparse.eye_array(count), nodes=nodes)
        return graph._named([f"neighbours of {node}" for node in graph.nodes])

    @classmethod
    def from_hif(cls, path: str | os.PathLike[str]) -> Hypergraph:
        """Read a file in the Hypergraph Interchange Format.

        Args:
            path: The file.

        Returns:
            The hypergraph, with the nodes in the file's order.
        """
        nodes, edges, weights, names = read_hif(Path(path))
        return cls(edges, nodes=nodes, weights=weights)._named(names)

    def positions(self, ids: Sequence[Hashable], owner: str = "The list") -> Array:
        """Find nodes by id.

        Args:
            ids: Node ids.
            owner: What the error message calls the ids, if one of them is unknown.

        Returns:
            The position of each id in `nodes`.
        """
        try:
            return np.fromiter(map(self._position.__getitem__, ids), np.int64, len(ids))
        except TypeError as error:
            raise InputError(f"Node ids must be hashable; found an {error}.") from None
        except KeyError:
            unknown = list(dict.fromkeys(node for node in ids if node not in self._position))
        hint = "Add it to the hypergraph's nodes, or leave it out."
        if twins := [node for node in self.nodes if str(node) == str(unknown[0])]:
            hint = f"There is a node {twins[0]!r}, which differs from {unknown[0]!r} in type."
        raise InputError(f"{owner} names an unknown node: {listing(unknown, 5)}. {hint}")

    def __repr__(self) -> str:
        sizes = counted(len(self.nodes), "node"), counted(len(self.weights), "edge")
        return f"Hypergraph({', '.join(sizes)})"

    @cached_property
    def _position(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def _named(self, names: Sequence[Hashable]) -> Hypergraph:
        """Give the edges the names that explanations use in place of their positions."""
        self._edge_names = names
        return self

    def _connect(self, incidence: sparse.csc_array, weights: ArrayLike | None) -> None:
        incidence.sum_duplicates()
        incidence.data[:] = 1.0
        self.incidence, count = incidence, incidence.shape[1]
        weights = np.ones(count) if weights is None else weights
        self.weights = checked_weights(weights, count, "edge")
        if (negative := self.weights < 0).any():
            raise InputError(
                f"Edge {negative.argmax()} (counted from 0) has the weight "
                f"{self.weights[negative][0]:g}. A weight must be finite and not negative."
            )


def numeric_rows(features: Data) -> Array | sparse.sparray:
    """Features as a matrix of finite numbers. A sparse matrix is returned as it is."""
    if sparse.issparse(features):
        return features
    return Linear().coordinates(joined(Linear(), features=features)[0])


def _listed(values: Iterable[_T], name: str) -> list[_T]:
    if type(values) is list:
        return values
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a collection, such as a list; got {values!r:.60}.")
    for method in ("tolist", "to_pylist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def _groups(edges: Iterable[Ids]) -> list[list[Hashable]]:
    if sparse.issparse(edges) or hasattr(edges, "columns"):
        raise InputError("For a matrix use Hypergraph.from_incidence, and for a table from_table.")
    edges = edges.values() if isinstance(edges, Mapping) else edges
    listed = _listed(edges, "edges")
    require_size(edges=len(listed), memberships=sum(map(length_hint, listed)))
    return [_listed(edge, "Each edge") for edge in listed]


def _members_in_order(members: list[Hashable]) -> tuple[Hashable, ...]:
    try:
        unique = list(dict.fromkeys(members))
    except TypeError as error:
        raise InputError(f"Node ids must be hashable; found an {error}.") from None
    nodes = _distinct(unique, "The list of the edges' members")
    with suppress(TypeError):
        return tuple(sorted(nodes))  # type: ignore[type-var]
    return nodes


def _own_nodes(table: Data) -> tuple[Hashable, ...] | None:
    ids = pandas_index(table)
    return None if ids is None else _distinct(ids, "The table's index, which names the nodes,")


def _distinct(nodes: Ids, name: str = "nodes") -> tuple[Hashable, ...]:
    ids = distinct_ids(_listed(nodes, name), name)
    if None in ids:
        raise InputError(f"{name} has a missing id at position {ids.index(None)} (counted from 0).")
    return ids
