"""The base class of the graph kernels."""

import sys
from collections.abc import Hashable, Mapping
from typing import ClassVar

from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Array
from kernelmean.data.items.graphs import (
    StoredGraph,
    attribute_names,
    checked_matrix,
    has_weights,
    is_networkx,
    is_sparse,
    node_labels,
    warn_of_attributes,
)
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Prepared
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.shared.validation import each_item


class GraphKernel(Kernel[Array, Prepared]):
    """A kernel on graphs. Validation warns about anything in them that the kernel ignores."""

    most_nodes: ClassVar[int] = sys.maxsize
    takes_directed: ClassVar[bool] = True

    def validate(self, samples: Mapping[str, Sample]) -> None:
        first: dict[str, str] = {}  # where each trait was first seen
        of_nodes, of_edges = set[Hashable](), set[Hashable]()
        for where, item in each_item(self, samples):
            nodes, edges = attribute_names(item) if is_networkx(item) else (set(), set())
            of_nodes |= nodes
            of_edges |= edges
            for trait in self._traits(item, where, edges):
                first.setdefault(trait, where)
        warn_of_attributes("these graphs", of_nodes, of_edges)
        kernel = type(self).__name__
        if "weighted" in first:
            warn(
                f"{kernel} sees only whether two nodes are joined, but {first['weighted']} has "
                "edge weights or parallel edges. They are ignored."
            )
        if "labelled" in first and "unlabelled" in first:
            warn(
                f"Nodes have labels in {first['labelled']}, but some in {first['unlabelled']} have "
                f"none, so {kernel} takes them for different nodes. Label every node, or none."
            )

    def _traits(self, item: object, where: str, edge_attributes: set[Hashable]) -> list[str]:
        kernel = type(self).__name__
        if is_networkx(item):
            weighted, directed = has_weights(item, edge_attributes), item.is_directed()
        elif isinstance(item, StoredGraph):
            weighted, directed = False, item.directed
        else:
            matrix = checked_matrix(item, f"{kernel} needs graphs, but {where}")
            entries = matrix.data if is_sparse(matrix) else matrix
            weighted = ((entries > 0) & (entries != 1)).any()
            directed = not self.takes_directed and ((matrix > 0) != (matrix > 0).T).sum()
        if directed and not self.takes_directed:
            raise InputError(
                f"{kernel} needs undirected graphs, but {where} is directed. Pass "
                "graph.to_undirected() or a symmetric matrix, or use WeisfeilerLehman."
            )
        labels = node_labels(item)
        if len(labels) > self.most_nodes:
            raise InputError(
                f"{kernel} takes graphs of up to {self.most_nodes:,} nodes, but {where} has "
                f"{len(labels):,}. WeisfeilerLehman has no limit."
            )
        try:
            missing = set(map(is_missing, set(labels)))
        except TypeError:
            raise InputError(
                f"A node's label in {where} is not hashable. Use numbers, strings or tuples."
            ) from None
        traits = {"weighted": weighted, "labelled": False in missing, "unlabelled": True in missing}
        return [trait for trait, found in traits.items() if found]
