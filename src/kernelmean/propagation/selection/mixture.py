"""Predictions from a fitted mixture of models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from kernelmean.core.types import Array, Data
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.weight_rows import runs
from kernelmean.propagation.models.atoms import Atoms
from kernelmean.propagation.models.feature_vectors import MOST_EXACT, KernelMap, LinearMap
from kernelmean.propagation.models.labelled_graph import LabelledGraph, Model
from kernelmean.propagation.models.readout import Readout
from kernelmean.propagation.selection.hiding import Hiding
from kernelmean.propagation.selection.tempering import Tempering


@dataclass(frozen=True, eq=False)
class Mixture:
    """A mixture of the members and μ̄. `left_out` gives the reason for each model not fitted."""

    graph: LabelledGraph
    members: Sequence[Model]
    left_out: dict[str, str] = field(default_factory=dict)
    tempering: Tempering | None = None
    hiding: Hiding | None = None  # how labels were held out, if any were

    @property
    def mean_weight(self) -> float:
        return max(0.0, 1 - sum(member.weight for member in self.members))

    def histograms(self, nodes: Array, *, keep_labels: bool = False) -> Iterator[Array]:
        """Yield the predictions for runs of these nodes.

        With `keep_labels`, a labelled node keeps its label in proportion to the label's credence.
        """
        graph = self.graph
        label_of = np.full(graph.laplacian.count, -1)
        label_of[graph.rows] = np.arange(len(graph.rows))
        slopes = [member.readout.slope for member in self.members]
        widest = max((len(slope) for slope in slopes if slope is not None), default=0)
        width = max(graph.atoms.count, min(widest, MOST_EXACT))  # wider inputs are sparse
        for run in runs(len(nodes), width):
            part = self._mixed(nodes[run])
            if keep_labels:
                own = np.flatnonzero(label_of[nodes[run]] >= 0)
                labels = label_of[nodes[run][own]]
                weights = graph.credences[labels, None]
                part[own] = weights * graph.values[labels].toarray() + (1 - weights) * part[own]
            yield part

    def _mixed(self, nodes: Array) -> Array:
        mean, cut_off = self.graph.mean, self.graph.reach[nodes] == 0
        total = np.tile(self.mean_weight * mean, (len(nodes), 1))
        source = None
        for member in self.members:
            if member.inputs is not source:  # the ridges of one model share their inputs
                source, inputs = member.inputs, member.inputs(nodes)
            part = member.readout(inputs)
            if member.needs_path:
                part[cut_off] = mean
            total += member.weight * part
        if self.tempering:
            total = self.tempering(total)
            total[cut_off & all(member.needs_path for member in self.members)] = mean
        return total


@dataclass(frozen=True, eq=False)
class Predictor:
    """Predicts unseen nodes from their features. It holds no graph, so it can be pickled."""

    mapping: KernelMap | LinearMap
    atoms: Atoms
    mean: Array
    parts: Sequence[tuple[float, Readout]]
    tempering: Tempering | None = None

    def __call__(self, features: Data) -> Distributions:
        matrix = self.mapping(features)
        histograms = (
            self.mean + sum(w * (readout(matrix[run]) - self.mean) for w, readout in self.parts)
            for run in runs(len(matrix), self.atoms.count)
        )
        final = map(self.tempering, histograms) if self.tempering else histograms
        return self.atoms.distributions(final, tuple(range(len(matrix))), self.mean)
