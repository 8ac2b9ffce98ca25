"""How graphs are recognised, and their default kernels."""

from kernelmean import kernels
from kernelmean.data.items.graphs import is_graph, node_labels
from kernelmean.data.sample import Sample, array_of
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import Domain

_SMALL = 300  # nodes of a graph, up to which all its shortest paths are cheap


def _others(sample: Sample) -> list[Kernel]:
    others: list[Kernel] = [kernels.Normalized(kernels.WeisfeilerLehman(1))]
    small = all(len(node_labels(graph)) <= _SMALL for graph in array_of(sample))
    return [*others, kernels.Normalized(kernels.ShortestPath())] if small else others


DOMAIN = Domain(
    is_item=is_graph,
    default=lambda sample: kernels.Normalized(kernels.WeisfeilerLehman()),
    others=_others,
)
