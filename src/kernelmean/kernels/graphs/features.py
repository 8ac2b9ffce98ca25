"""The named features of graphs: their shape, their labelled parts and their attributes."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from kernelmean.core.types import Array
from kernelmean.data.digits import to_digits
from kernelmean.data.equality import row_codes
from kernelmean.kernels.graphs.multisets import multiset_keys
from kernelmean.kernels.graphs.scales import Scale
from kernelmean.kernels.graphs.table import LABEL, GraphTable, as_categories
from kernelmean.kernels.shared.counts import one_of_each
from kernelmean.kernels.shared.dictionary import (
    FEWEST_ITEMS,
    Dictionary,
    Feature,
    most_features,
    occurrence,
)

_MOST_DEGREES = 20
_MOST_NEIGHBOURS = 8  # in a neighbourhood that is named
_MOST_GROUPS = 6  # the commonest labels, within each of which an attribute gets a mean
_DIGITS = 9  # so that the order in which values are added does not show
_HUGE = 1e100  # stands for any larger value, so that squares stay finite


class _Categories(NamedTuple):
    """An attribute's code at each node or arc, and the text of each code. Code 0 is missing."""

    part: str
    title: str
    codes: Array
    texts: tuple[str, ...]

    @classmethod
    def of(cls, table: GraphTable, scale: Scale) -> "_Categories":
        levels = as_categories(table.column(scale.key)).levels
        return cls(scale.key.part, table.title(scale.key), scale.codes(table), ("missing", *levels))

    def at(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def term(self, row: int) -> Hashable:
        """What features that involve this value have among their `parts`."""
        return self.part, self.title, self.at(row)


def graph_dictionary(table: GraphTable, scales: Sequence[Scale]) -> Dictionary:
    """The features of the graphs' shapes, and of the attributes that have these scales."""
    degrees = _Counter(table, _MOST_DEGREES).degrees()
    return Dictionary([*_shape(table), *degrees, *attribute_features(table, scales)])


def attribute_features(table: GraphTable, scales: Sequence[Scale]) -> list[Feature]:
    categories = [_Categories.of(table, own) for own in scales if own.cuts is None]
    # Edges are named by the label, or else by the attribute that has the most categories.
    of_nodes = (own for own in categories if own.part == "node")
    main = max(of_nodes, key=lambda own: (own.title == LABEL.name, len(own.texts)), default=None)
    counter = _Counter(table, most_features(len(table)) // max(3 * len(categories), 1) + 1)
    features: list[Feature] = []
    for own in categories:
        features += counter.values(own)
        if own.part == "node":
            features += [*counter.edges(own), *counter.neighbourhoods(own)]
        else:
            features += [*(counter.edges(main, own) if main else ()), *counter.meetings(own)]
    return [*features, *(own for scale in scales for own in _summaries(table, scale, main))]


def _shape(table: GraphTable) -> Iterator[Feature]:
    """Degrees, components and triangles ignore directions. A cycle is an independent one."""
    nodes, edges = table.sizes, table.totals("edge", _edge_shares(table))
    simple = _simple(table)
    degrees = np.diff(simple.indptr)
    count, component = connected_components(simple, directed=False)
    components = np.bincount(table.owners("node")[one_of_each(component, count)], None, len(table))
    largest = np.zeros(len(table))
    np.maximum.at(largest, table.owners("node"), degrees)
    joined = table.totals("node", degrees)
    statistics = {
        "nodes": nodes,
        "edges": edges,
        "density": to_digits(joined / np.maximum(nodes * (nodes - 1), 1), 4),
        "components": components,
        "cycles": edges - nodes + components,
        "triangles": table.totals("node", _triangles(simple)),
        "maximum degree": largest,
        "self-loops": table.totals("edge", table.sources == table.targets),
    }
    if table.directed:
        mutual = table.totals("node", table.adjacency.minimum(table.adjacency.T).sum(axis=1))
        statistics["reciprocity"] = mutual / np.maximum(edges, 1)
    return (Feature(name, "statistic", values) for name, values in statistics.items())


def _edge_shares(table: GraphTable) -> Array:
    """The share of an edge that each arc is."""
    return np.where(table.directed | (table.sources == table.targets), 1.0, 0.5)


def _simple(table: GraphTable) -> sparse.csr_array:
    """The adjacency matrix without directions, self-loops and parallel edges."""
    upper = sparse.triu(table.adjacency + table.adjacency.T, 1).sign()
    return sparse.csr_array(upper + upper.T)


def _triangles(simple: sparse.csr_array) -> Array:
    """Count each triangle at one node. Edges point to the higher degree, so hubs cost little."""
    order = np.argsort(np.diff(simple.indptr), kind="stable")
    upward = sparse.csr_array(sparse.triu(simple[order][:, order]))
    return (upward @ upward).multiply(upward).sum(axis=1)[np.argsort(order)]


class _Counter:
    """Makes features that count nodes or edges of some sort, at most `most` in each call."""

    def __init__(self, table: GraphTable, most: int) -> None:
        self.table, self.most = table, most
        self.shares = {"node": np.ones(table.sizes.sum()), "edge": _edge_shares(table)}
        # The nodes with enough neighbours to be more than an edge, and few enough to name.
        self.few = np.isin(np.diff(table.pointers), range(2, _MOST_NEIGHBOURS + 1))

    def degrees(self) -> Iterator[Feature]:
        table = self.table
        each = {"degree": np.diff(_simple(table).indptr)}
        if table.directed:
            each["out-degree"] = np.diff(table.pointers)
            each["in-degree"] = np.bincount(table.targets, minlength=table.sizes.sum())
        for word, degrees in each.items():
            for node, values, remark in self._commonest("node", [degrees]):
                yield Feature(f"node of {word} {degrees[node]}", "degree", values, [word], remark)

    def values(self, own: _Categories) -> Iterator[Feature]:
        for row, values, remark in self._commonest(own.part, [own.codes]):
            name, parts = f"{own.part} {own.title} = {own.at(row)}", [own.term(row)]
            yield Feature(name, f"{own.part} label", values, parts, remark)

    def edges(self, ends: _Categories, own: _Categories | None = None) -> Iterator[Feature]:
        """Edges by the categories of their ends and, if given, by their own."""
        table = self.table
        first, second = table.sources, table.targets
        if not table.directed:
            is_ordered = ends.codes[first] <= ends.codes[second]
            first, second = np.where(is_ordered, [first, second], [second, first])
        columns = [ends.codes[first], ends.codes[second], *([own.codes] if own else [])]
        for arc, values, remark in self._commonest("edge", columns):
            name = f"edge {ends.at(first[arc])}{'–→'[table.directed]}{ends.at(second[arc])}"
            name += _said_of(ends)
            parts = [ends.term(first[arc]), ends.term(second[arc])]
            if own:
                name, parts = f"{name} with {own.title} = {own.at(arc)}", [*parts, own.term(arc)]
            yield Feature(name, "labelled edge", values, parts, remark)

    def neighbourhoods(self, own: _Categories) -> Iterator[Feature]:
        """Nodes by their category and those of their neighbours."""
        keys = multiset_keys(own.codes[self.table.targets], self.table.pointers)
        for node, values, remark in self._commonest("node", [own.codes, keys], self.few):
            around = self.table.targets[self.table.arcs_from(node)]
            texts = ", ".join(sorted(map(own.at, around)))
            name = f"node {own.at(node)} with neighbours {texts}{_said_of(own)}"
            yield Feature(name, "neighbourhood", values, [*map(own.term, [node, *around])], remark)

    def meetings(self, own: _Categories) -> Iterator[Feature]:
        """Nodes by the categories of their edges."""
        keys = multiset_keys(own.codes, self.table.pointers)
        for node, values, remark in self._commonest("node", [keys], self.few):
            arcs = self.table.arcs_from(node)
            name = f"node with edges of {own.title} {', '.join(sorted(map(own.at, arcs)))}"
            yield Feature(name, "neighbourhood", values, list(map(own.term, arcs)), remark)

    def _commonest(
        self, part: str, columns: list[Array], wanted: Array | None = None
    ) -> Iterator[tuple[int, Array, str]]:
        """For each common row of the columns, one place of it and its `values` and `remark`."""
        owners, shares = self.table.owners(part), self.shares[part]
        rows = np.arange(len(owners)) if wanted is None else np.flatnonzero(wanted)
        if not len(rows):
            return
        codes = row_codes((column[rows] for column in columns), len(rows))
        shape = len(self.table), codes.max() + 1
        counts = sparse.csc_array((shares[rows], (owners[rows], codes)), shape)
        holders, places = np.diff(counts.indptr), rows[one_of_each(codes, shape[1])]
        sizes = self.table.totals(part, shares)
        for j in np.argsort(-holders, kind="stable")[: self.most]:
            if holders[j] >= FEWEST_ITEMS:
                yield places[j], *occurrence(counts[:, [j]].toarray().ravel(), sizes, f"{part}s")


def _said_of(own: _Categories) -> str:
    return "" if own.title == LABEL.name else f" ({own.title})"


def _summaries(table: GraphTable, scale: Scale, main: _Categories | None) -> Iterator[Feature]:
    """Summarise an attribute that is a number over each graph. Whole labels are only codes."""
    key, part = scale.key, scale.key.part
    if scale.cuts is None and (key.name == "label" or table.column(key).kind == "category"):
        return
    title, values = f"{part} {table.title(key)}", scale.numbers(table).clip(-_HUGE, _HUGE)
    parts = [(part, table.title(key))]

    def feature(name: str, values: Array) -> Feature:
        """A graph that has nothing to summarise gets the median of the others."""
        usual = np.median(known) if len(known := values[~np.isnan(values)]) else 0.0
        values = to_digits(np.where(np.isnan(values), usual, values), _DIGITS)
        return Feature(name, f"{part} attribute", values, parts)

    means = _means(table, part, values)
    deviations = values - means[table.owners(part)]
    variances = _means(table, part, deviations**2)
    yield feature(f"mean {title}", means)
    yield feature(f"SD of {title}", np.sqrt(variances))
    if scale.cuts is None:  # its categories say the rest
        return
    yield feature(f"share of {title} missing", _means(table, part, 1.0 * np.isnan(values)))
    if part == "node":
        products = _means(table, "edge", deviations[table.sources] * deviations[table.targets])
        correlations = products / np.where(variances > 0, variances, np.nan)
        yield feature(f"neighbours' correlation of {title}", correlations.round(_DIGITS))
    if main:
        groups = main.codes if part == "node" else main.codes[table.sources]
        for code in np.argsort(-np.bincount(main.codes), kind="stable")[:_MOST_GROUPS]:
            name = f"mean {title} at nodes with {main.title} = {main.texts[code]}"
            yield feature(name, _means(table, part, np.where(groups == code, values, np.nan)))


def _means(table: GraphTable, part: str, values: Array) -> Array:
    """The mean of the values that are not NaN in each graph, or NaN if it has none."""
    known = ~np.isnan(values)
    counts = table.totals(part, known)
    return table.totals(part, np.where(known, values, 0)) / np.where(counts > 0, counts, np.nan)
