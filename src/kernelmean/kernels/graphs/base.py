"""The base class of the graph kernels."""

import sys
from collections.abc import Mapping
from typing import ClassVar

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.items.graphs import (
    StoredGraph,
    attribute_names,
    checked_matrix,
    has_weights,
    is_networkx,
    node_labels,
)
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Prepared
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.graphs.features import graph_dictionary
from kernelmean.kernels.graphs.scales import Scale
from kernelmean.kernels.graphs.table import LABEL, GraphTable
from kernelmean.kernels.shared.dictionary import Dictionary
from kernelmean.kernels.shared.validation import each_item

HOW_TO_USE_THEM = "To compare them, use the default kernel, or wrap this one in Attributed."


class GraphKernel(Kernel[Array, Prepared]):
    """A kernel on graphs. Validation warns about anything in them that the kernel ignores."""

    most_nodes: ClassVar[int] = sys.maxsize
    takes_directed: ClassVar[bool] = True

    def validate(self, samples: Mapping[str, Sample]) -> None:
        first: dict[str, str] = {}  # where each trait was first seen
        of_nodes, of_edges = set[str](), set[str]()
        for where, item in each_item(self, samples):
            for trait in self._traits(item, where):
                first.setdefault(trait, where)
            nodes, edges = attribute_names(item)
            of_nodes |= nodes
            of_edges |= edges
        kernel = type(self).__name__
        for part, names in ("nodes", of_nodes), ("edges", of_edges):
            if names:
                warn(
                    f"The {part} in these graphs have {listing(sorted(names))}, but {kernel} reads "
                    f"no attribute except the nodes' 'label'. {HOW_TO_USE_THEM}"
                )
        if "weighted" in first:
            warn(
                f"{kernel} sees only whether two nodes are joined, but {first['weighted']} has "
                f"edge weights or parallel edges. They are ignored. {HOW_TO_USE_THEM}"
            )
        if "labelled" in first and "unlabelled" in first:
            warn(
                f"Nodes have labels in {first['labelled']}, but some in {first['unlabelled']} have "
                f"none, so {kernel} takes them for different nodes. Label every node, or none."
            )

    def _dictionary(self, sample: Array) -> Dictionary:
        table = GraphTable.of(sample)
        return graph_dictionary(table, [Scale(LABEL)] if LABEL in table.columns else [])

    def _traits(self, item: object, where: str) -> list[str]:
        kernel = type(self).__name__
        if is_networkx(item):
            directed = item.is_directed()
        elif isinstance(item, StoredGraph):
            directed = item.directed
        else:
            matrix = checked_matrix(item, f"{kernel} needs graphs, but {where}")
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
        weighted = has_weights(item)
        traits = {"weighted": weighted, "labelled": False in missing, "unlabelled": True in missing}
        return [trait for trait, found in traits.items() if found]
