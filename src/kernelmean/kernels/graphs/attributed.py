"""A kernel that adds the attributes of nodes and edges to a graph kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np

from kernelmean.core.errors import InputError, listing, warn, withheld
from kernelmean.core.types import Array, Matrix
from kernelmean.data.items.attributes import Attribute, value_matrix
from kernelmean.data.items.graphs import StoredGraph, attribute_names, has_weights, is_networkx
from kernelmean.data.sample import Sample, objects
from kernelmean.engine.items import Items
from kernelmean.kernels.base import Composite, Kernel, as_kernel
from kernelmean.kernels.graphs.base import HOW_TO_USE_THEM, GraphKernel
from kernelmean.kernels.graphs.counting import WeisfeilerLehman
from kernelmean.kernels.graphs.features import attribute_features, graph_dictionary
from kernelmean.kernels.graphs.frequencies import AttributeFrequencies
from kernelmean.kernels.graphs.scales import Scale, left_out
from kernelmean.kernels.graphs.table import (
    LABEL,
    MOST_COMPONENTS,
    MULTIPLICITY,
    WEIGHT,
    GraphTable,
    Key,
)
from kernelmean.kernels.normalized import Normalized
from kernelmean.kernels.shared.dictionary import Dictionary
from kernelmean.kernels.shared.validation import each_item

_STRUCTURE = Normalized(WeisfeilerLehman())
_BOOKKEEPING = {"name", "node_default", "edge_default"}  # which NetworkX adds to graphs


@dataclass(frozen=True, eq=False)
class Attributed(Kernel[Array, Items]):
    """A kernel on graphs whose nodes and edges have attributes, such as bond types or weights.

    It is (1 − w) k(G, H) + w a(G, H). Here a is from 0 to 1, and compares how often each value of
    each attribute occurs, alone and beside its neighbours. `fit` finds the attributes and cuts
    numbers into bins. For graphs that have none, `fit` returns k itself.

    Args:
        kernel: The kernel k, which compares shapes and the node attribute `label`.
        attributes: The names of the attributes to compare. By default, all are compared except
            ids, names, dates and drawing coordinates, which a warning lists.
        weight: The attributes' share w, from 0 to 1.

    Examples:
        >>> import networkx as nx
        >>> graphs = [nx.Graph([(0, 1, {"bond": bond})]) for bond in ("single", "double")]
        >>> kernels.Attributed().fit(graphs)(graphs).round(2)
        array([[1. , 0.5],
               [0.5, 1. ]])
    """

    kernel: Kernel = _STRUCTURE
    attributes: Sequence[str] | None = None
    weight: float = 0.5
    # What `fit` found: the scale of each column in use, and the attributes that it left out.
    _scales: tuple[Scale, ...] | None = field(default=None, kw_only=True, repr=False)
    _left_out: tuple[Key, ...] = field(default=(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if not _is_for_graphs(as_kernel(self.kernel)):
            raise InputError(
                f"Attributed needs a graph kernel, such as ShortestPath(); got {self.kernel!r}."
            )
        if not (isinstance(self.weight, int | float) and 0 <= self.weight <= 1):
            raise InputError(f"weight must be a number from 0 to 1; got {self.weight!r:.60}.")
        if (names := self.attributes) is not None:
            if not isinstance(names, Iterable):
                raise InputError(f"attributes must be a list of names; got {names!r:.60}.")
            names = [names] if isinstance(names, str) else names
            object.__setattr__(self, "attributes", tuple(map(str, names)))
        if self._scales is not None:  # a stored kernel has plain tuples
            scales = tuple(Scale(Key(*key), cuts) for key, cuts in self._scales)
            object.__setattr__(self, "_scales", scales)
            object.__setattr__(self, "_left_out", tuple(Key(*key) for key in self._left_out))

    def validate(self, samples: Mapping[str, Sample]) -> None:
        with withheld() as notes:
            self.kernel.validate(samples)
        for note in notes:
            if not note.endswith(HOW_TO_USE_THEM):
                warn(note)
        graphs = [graph for _, graph in each_item(self, samples)]
        whole = {name for graph in graphs if is_networkx(graph) for name in graph.graph}
        if names := listing(sorted(map(str, whole - _BOOKKEEPING))):
            warn(f"Ignored {names} of the graphs as a whole: only nodes and edges are compared.")
        if self._scales is not None and self.attributes is None:
            self._warn_of_new_attributes(graphs)

    @property
    def fitted(self) -> bool:
        return self._scales is not None and self.kernel.fitted

    def choose(self, sample: Array) -> Self:
        if self._scales is not None:
            return replace(self, kernel=self.kernel.choose(self._without_odd_labels(sample)))
        table = GraphTable.of(sample)
        omitted = self._omitted(table)
        scales = tuple(Scale.of(table, key) for key in table.columns if key not in omitted)
        fitted = replace(self, _scales=scales, _left_out=tuple(omitted)).choose(sample)
        return fitted if omitted or fitted._has_attributes else cast(Self, fitted.kernel)

    def prepare(self, sample: Array) -> Items:
        return self._mixture.prepare(self._without_odd_labels(sample))

    def features(self, items: Items) -> Matrix | None:
        return self._mixture.features(items)

    def tile(self, a: Items, b: Items) -> Array:
        return self._mixture.tile(a, b)

    def tile_diagonal(self, items: Items) -> Array:
        return self._mixture.tile_diagonal(items)

    def tile_size(self, items: Items) -> int:
        return self._mixture.tile_size(items)

    @property
    def threaded(self) -> bool:
        return self._mixture.threaded

    @property
    def bounds(self) -> tuple[float, float] | None:
        return self._mixture.bounds

    def coordinates(self, sample: Array) -> Array | None:
        """With `weight=1`, summaries of the attributes. The robust test reads them as columns."""
        if not isinstance(self._mixture, AttributeFrequencies):
            return None
        features = attribute_features(GraphTable.of(sample), self._mixture.scales)
        return np.column_stack([own.values for own in features]).astype(float) if features else None

    def _dictionary(self, sample: Array) -> Dictionary:
        return graph_dictionary(GraphTable.of(sample), self._scales or ())

    def _nanoseconds_per_pair(self, items: Items) -> float:
        return self._mixture._nanoseconds_per_pair(items)

    @property
    def _has_attributes(self) -> bool:
        """Whether `fit` found any attribute to compare, apart from the nodes' labels."""
        return self._scales not in (None, (), (Scale(LABEL),))

    @property
    def _mixture(self) -> Kernel:
        """The kernel that is computed, without any term that has no weight or nothing to read."""
        if not self._has_attributes or self.weight == 0:
            return self.kernel
        frequencies = AttributeFrequencies(self._scales or ())
        if self.weight == 1:
            return frequencies
        return (1 - self.weight) * self.kernel + self.weight * frequencies

    def _omitted(self, table: GraphTable) -> list[Key]:
        """The columns to leave out. Those that the user did not choose to leave are named."""
        if wide := [key.name for key, width in table.widths.items() if width > MOST_COMPONENTS]:
            warn(f"Only the first {MOST_COMPONENTS} numbers of {listing(wide)} are compared.")
        if self.attributes is not None:
            names = sorted({key.name for key in table.columns})
            if absent := [name for name in self.attributes if name not in names]:
                raise InputError(
                    f"No node or edge has {listing(absent)}. Choose attributes from those that "
                    f"the graphs have: {listing(names) or 'none'}."
                )
            return [k for k in table.columns if k.name not in self.attributes and k != LABEL]
        reasons = left_out(table)
        if named := sorted({f"{key.part} {key.name!r} ({why})" for key, why in reasons.items()}):
            warn(
                f"Left out the attributes {', '.join(named)}. To choose the attributes, give "
                "kernel= (--kernel) as Attributed(attributes=['first', 'second'])."
            )
        return list(reasons)

    def _without_odd_labels(self, sample: Array) -> Array:
        """Labels that are ids or measurements would make every node unlike every other."""
        is_measured = any(key == LABEL and cuts is not None for key, cuts in self._scales or ())
        if not (is_measured or LABEL in self._left_out):
            return sample
        return objects(_with_label_as_attribute(StoredGraph.like(graph)) for graph in sample)

    def _warn_of_new_attributes(self, graphs: list[object]) -> None:
        known = {key.name for key in (*self._left_out, *(key for key, _ in self._scales or ()))}
        found = {name for graph in graphs for names in attribute_names(graph) for name in names}
        if known.isdisjoint([WEIGHT.name, MULTIPLICITY.name]) and any(map(has_weights, graphs)):
            warn("Ignored edge weights or parallel edges, since the kernel was fitted without any.")
        if names := listing(sorted(found - known)):
            warn(f"Ignored {names}, since the kernel was fitted on graphs without that attribute.")


def _is_for_graphs(kernel: Kernel) -> bool:
    if isinstance(kernel, Composite):
        return all(map(_is_for_graphs, kernel.parts))
    return isinstance(kernel, GraphKernel)


def _with_label_as_attribute(graph: StoredGraph) -> StoredGraph:
    attributes = (*graph.node_attributes, Attribute.of(LABEL.name, value_matrix(graph.labels)))
    return replace(graph, labels=(None,) * len(graph), node_attributes=attributes)
