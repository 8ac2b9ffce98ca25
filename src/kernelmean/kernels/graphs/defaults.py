"""How graphs are recognised, and their default kernels."""

from dataclasses import replace

from kernelmean import kernels
from kernelmean.core.errors import withheld
from kernelmean.data.items.graphs import is_graph, node_labels
from kernelmean.data.sample import Sample, array_of
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import Domain

_SMALL = 300  # nodes of a graph, up to which all its shortest paths are cheap


def _others(sample: Sample) -> list[Kernel]:
    """Kernels for the shapes alone and the attributes alone, so that neither can hide the other."""
    others: list[Kernel] = [kernels.Normalized(kernels.WeisfeilerLehman(1))]
    if all(len(node_labels(graph)) <= _SMALL for graph in array_of(sample)):
        others.append(kernels.Normalized(kernels.ShortestPath()))
    with withheld():  # the default kernel gives the same notes
        default = kernels.Attributed().choose(array_of(sample))
    if not isinstance(default, kernels.Attributed):
        return others
    others = [replace(default, kernel=own, weight=0) for own in others]
    return [*others, replace(default, weight=1)] if default._has_attributes else others


DOMAIN = Domain(is_item=is_graph, default=lambda sample: kernels.Attributed(), others=_others)
