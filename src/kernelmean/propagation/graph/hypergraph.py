"""Nodes, and weighted edges that each join any number of them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.missing import is_missing
from kernelmean.io.items.hif import read_hif
from kernelmean.kernels.base import joined
from kernelmean.kernels.vectors.kernels import Linear
from kernelmean.propagation.graph.groups import group_rows, row_ids, table_columns


class Hypergraph:
    """Groups of nodes. A member that an edge repeats counts once.

    Args:
        edges: Iterables of node ids, which are any hashable values.
        nodes: Every node, in the order that results follow. By default the members of the edges:
            sorted, or in order of appearance if they cannot be sorted.
        weights: β, one for each edge, none negative. By default 1.

    Attributes:
        nodes: The node ids.
        incidence: A sparse nodes × edges matrix of ones.
        weights: Each edge's weight.
    """

    nodes: tuple[Hashable, ...]
    incidence: Any
    weights: Array

    def __init__(
        self,
        edges: Iterable[Iterable[Hashable]],
        *,
        nodes: Iterable[Hashable] | None = None,
        weights: Any = None,
    ) -> None:
        groups = _groups(edges)
        members = list(chain.from_iterable(groups))
        self.nodes = _members_in_order(members) if nodes is None else _distinct(nodes)
        rows = self.positions(members, "An edge")
        ends = np.cumsum([0, *map(len, groups)])
        shape = len(self.nodes), len(groups)
        self._connect(sparse.csc_array((np.ones(len(rows)), rows, ends), shape), weights)

    @classmethod
    def from_incidence(
        cls, matrix: Any, *, nodes: Iterable[Hashable] | None = None, weights: Any = None
    ) -> Hypergraph:
        """From a dense or sparse nodes × edges matrix, which is 1 where a node is in an edge.

        `nodes` defaults to a pandas table's index, or else to the row numbers.
        """
        nodes = _own_nodes(matrix) if nodes is None else nodes
        try:
            matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix, dtype=float)
            matrix = sparse.csc_array(matrix, dtype=float, copy=True)
        except (TypeError, ValueError):
            raise InputError("The incidence matrix must be numbers, nodes × edges.") from None
        if not np.all(np.isfinite(matrix.data) & (matrix.data >= 0)):
            raise InputError("The incidence matrix has a negative or non-finite cell. Use 0 and 1.")
        matrix.eliminate_zeros()
        if np.any(matrix.data != 1):
            warn("Every non-zero cell of the incidence matrix counts as 1. Edges take weights=.")
        graph = cls.__new__(cls)
        graph.nodes = tuple(range(matrix.shape[0])) if nodes is None else _distinct(nodes)
        if len(graph.nodes) != matrix.shape[0]:
            raise InputError(
                f"There are {counted(len(graph.nodes), 'node')} for {matrix.shape[0]:,} rows. "
                "The matrix needs a row for each node and a column for each edge."
            )
        graph._connect(matrix, weights)
        return graph

    @classmethod
    def from_table(
        cls,
        table: Any,
        edges: str | Sequence[str],
        *,
        id: str | None = None,
        separator: str | None = None,
    ) -> Hypergraph:
        """A node for each row, and an edge for each value in each of the `edges` columns.

        Args:
            table: A pandas, Polars or Arrow table. A missing cell makes no edge.
            edges: The names of the columns. A cell may hold a list of values.
            id: The column of node ids. By default a pandas index, or else the row numbers.
            separator: Splits a cell of text into several values, such as a book's authors.
        """
        names = [edges] if isinstance(edges, str | int) else list(dict.fromkeys(edges))
        if not names:
            raise InputError("edges names no column. Name those whose values the rows share.")
        if separator is not None and not (isinstance(separator, str) and separator):
            raise InputError(f"separator must be some text, such as ', '; got {separator!r}.")
        columns = table_columns(table, names if id is None else [*names, id])
        nodes = _own_nodes(table) if id is None else _distinct(columns.pop(), f"Column {id!r}")
        matrix = sparse.hstack([group_rows(cells, separator) for cells in columns])
        return cls.from_incidence(matrix, nodes=nodes)

    @classmethod
    def from_neighbors(
        cls, features: Any, n_neighbors: int = 10, *, nodes: Iterable[Hashable] | None = None
    ) -> Hypergraph:
        """A node for each row, and an edge of each row with its nearest (Euclidean) others."""
        from sklearn.neighbors import kneighbors_graph

        n_neighbors = checks.whole(n_neighbors, "n_neighbors")
        nodes = _own_nodes(features) if nodes is None else nodes
        if not sparse.issparse(features):
            features = Linear().coordinates(joined(Linear(), features=features)[0])
        count = features.shape[0]
        if n_neighbors >= count:
            raise InputError(f"n_neighbors is {n_neighbors}, but there are only {count:,} rows.")
        others = kneighbors_graph(features, n_neighbors)
        return cls.from_incidence(others.T + sparse.eye_array(count), nodes=nodes)

    @classmethod
    def from_hif(cls, path: str | os.PathLike[str]) -> Hypergraph:
        """From a file in the Hypergraph Interchange Format, with the nodes in the file's order."""
        nodes, edges, weights = read_hif(Path(path))
        return cls(edges, nodes=nodes, weights=weights)

    def positions(self, ids: Sequence[Hashable], owner: str = "The list") -> Array:
        """Where each of these ids stands in `nodes`. `owner` is what an error calls them."""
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

    def _connect(self, incidence: Any, weights: Any) -> None:
        incidence.sum_duplicates()
        incidence.data[:] = 1.0
        self.incidence, self.weights = incidence, _edge_weights(weights, incidence.shape[1])


def _listed(values: Any, name: str) -> list[Any]:
    if type(values) is list:
        return values
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a collection, such as a list; got {values!r:.60}.")
    for method in ("tolist", "to_pylist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def _groups(edges: Any) -> list[list[Hashable]]:
    if sparse.issparse(edges) or hasattr(edges, "columns"):
        raise InputError("For a matrix use Hypergraph.from_incidence, and for a table from_table.")
    edges = edges.values() if isinstance(edges, Mapping) else edges
    return [_listed(edge, "Each edge") for edge in _listed(edges, "edges")]


def _members_in_order(members: list[Hashable]) -> tuple[Hashable, ...]:
    try:
        nodes: list[Any] = list(dict.fromkeys(members))
    except TypeError as error:
        raise InputError(f"Node ids must be hashable; found an {error}.") from None
    if missing := [node for node in nodes if is_missing(node)]:
        raise InputError(f"An edge has a missing id, {missing[0]}. Leave it out of the edge.")
    with suppress(TypeError):
        return tuple(sorted(nodes))
    return tuple(nodes)


def _own_nodes(table: Any) -> tuple[Hashable, ...] | None:
    ids = row_ids(table)
    return None if ids is None else _distinct(ids, "The table's index, which names the nodes,")


def _distinct(nodes: Iterable[Hashable], owner: str = "nodes") -> tuple[Hashable, ...]:
    nodes = tuple(_listed(nodes, "nodes"))
    try:
        repeats = len(set(nodes)) < len(nodes)
    except TypeError as error:
        raise InputError(f"Node ids must be hashable; found an {error}.") from None
    if (row := next((i for i, node in enumerate(nodes) if is_missing(node)), None)) is not None:
        raise InputError(f"{owner} has a missing id at position {row}. Every node needs an id.")
    if repeats:
        repeated = [node for node, count in Counter(nodes).items() if count > 1]
        raise InputError(f"{owner} has a repeated id: {listing(repeated, 5)}. Ids must differ.")
    return nodes


def _edge_weights(weights: Any, count: int) -> Array:
    if weights is None:
        return np.ones(count)
    try:
        weights = np.array(weights, dtype=float)
    except (TypeError, ValueError):
        raise InputError("weights must be a list of numbers, one for each edge.") from None
    if weights.shape != (count,):
        raise InputError(f"weights has shape {weights.shape}, for {counted(count, 'edge')}.")
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(
            f"Edge {valid.argmin()} (counted from 0) has the weight {weights[valid.argmin()]:g}. "
            "A weight must be finite and not negative."
        )
    return weights
