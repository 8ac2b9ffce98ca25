"""Ridge regression of the labels on a row of inputs for each node."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.weight_rows import dense, runs
from kernelmean.learning.ridge import RidgePath
from kernelmean.propagation.models.feature_vectors import eigen
from kernelmean.propagation.models.labelled_graph import Candidate, HeldOut, LabelledGraph

RIDGES = (0.01, 0.1, 1.0, 10.0)  # times the mean diagonal of the labels' centred Gram matrix

_MOST_AVERAGED = 2**15  # nodes behind F̄

Inputs = Callable[[Array], Matrix]


@dataclass(frozen=True, eq=False)
class Regression:
    """The coordinates t = (inputs − `centre`) · `axes`, in which the scatter is diag(`spectrum`).

    A model without an intercept has no centre.
    """

    graph: LabelledGraph
    inputs: Inputs
    centre: Array | None
    axes: Array
    spectrum: Array

    @classmethod
    def on_features(
        cls, graph: LabelledGraph, inputs: Inputs, width: int, projection: Array | None = None
    ) -> Regression:
        """The centred conditional embedding on the features inputs · `projection`."""
        centre = _mean_input(inputs, graph.rows, graph.weights, width)

        def deviations(run: slice) -> Array:
            part = np.sqrt(graph.weights[run, None]) * (dense(inputs(graph.rows[run])) - centre)
            return part if projection is None else part @ projection

        least = 1e-20 * (centre @ centre)  # constant inputs differ from their mean by rounding
        if len(graph.rows) < width:  # the Gram matrix is smaller than the scatter matrix
            part = deviations(slice(None))
            spectrum, vectors = eigen(part @ part.T, least)
            axes = part.T @ (vectors / np.sqrt(spectrum))
        else:
            parts = map(deviations, runs(len(graph.rows), width))
            spectrum, axes = eigen(np.asarray(sum(part.T @ part for part in parts)), least)
        return cls(
            graph, inputs, centre, axes if projection is None else projection @ axes, spectrum
        )

    @classmethod
    def on_kernel(cls, graph: LabelledGraph, inputs: Inputs) -> Regression:
        """The same, where the inputs are kernel values, at most 1, with each labelled node."""
        gram, roots = dense(inputs(graph.rows)), np.sqrt(graph.weights)
        centre = np.average(gram, axis=0, weights=graph.weights)
        gram = gram - centre - centre[:, None] + np.average(centre, weights=graph.weights)
        spectrum, vectors = eigen(roots[:, None] * gram * roots, least=1e-9)
        return cls(graph, inputs, centre, roots[:, None] * vectors / np.sqrt(spectrum), spectrum)

    def usual_ridges(self) -> list[float]:
        scale = self.spectrum.sum() / self.graph.weights.sum() or 1.0
        return [float(scale * ridge) for ridge in RIDGES]

    def candidates(
        self, settings: dict[str, str | float], ridges: Iterable[float], *, needs_path: bool = False
    ) -> list[Candidate]:
        """A fitted model for each ridge."""
        graph, width = self.graph, len(self.axes)
        centre = np.zeros(width) if self.centre is None else self.centre
        nodes = graph.averaged_nodes(graph.reach >= needs_path)
        nodes = nodes[:: -(-len(nodes) // _MOST_AVERAGED)]
        typical = (_mean_input(self.inputs, nodes, np.ones(len(nodes)), width) - centre) @ self.axes
        scored = (dense(self.inputs(graph.rows[graph.scored])) - centre) @ self.axes
        weights = graph.weights[graph.scored]
        labels, ones = self._paths(centre)

        def held_out(ridge: float) -> HeldOut:
            return graph.leave_one_out(
                fitted=labels.predict(scored, ridge),
                leverage=weights * labels.influence(scored, scored, ridge),
                sums=ones.predict(scored, ridge),
                average=labels.predict(typical, ridge),
                influence=weights * labels.influence(scored, typical, ridge),
                average_sum=ones.predict(typical, ridge).item(),
            )

        def candidate(ridge: float) -> Candidate:
            slope = self.axes @ labels.coefficients(ridge)
            own, average = settings | {"ridge": ridge}, labels.predict(typical, ridge)
            held, offset = partial(held_out, ridge), graph.mean - centre @ slope
            return Candidate(own, self.inputs, average, held, needs_path, slope, offset)

        return [candidate(ridge) for ridge in ridges]

    def _paths(self, centre: Array) -> tuple[RidgePath, RidgePath]:
        """The regressions of the labels and of the constant 1, which gives the row sums of A."""
        graph = self.graph
        total, moments = np.zeros((len(centre), 1)), np.zeros((len(centre), graph.atoms.count))
        for run in runs(len(graph.rows), max(moments.shape)):
            part = graph.weights[run, None] * (dense(self.inputs(graph.rows[run])) - centre)
            total += part.sum(axis=0)[:, None]
            moments += part.T @ graph.values[run]
        centred = self.centre is not None
        moments = self.axes.T @ (moments - total * graph.mean)
        ones = self.axes.T @ total * (not centred)  # the intercept alone fits a constant
        labels = RidgePath(self.spectrum, moments, graph.mean, centred / graph.weights.sum())
        return labels, replace(labels, moments=ones, mean=np.full(1, float(centred)))


def _mean_input(inputs: Inputs, nodes: Array, weights: Array, width: int) -> Array:
    parts = [weights[run] @ inputs(nodes[run]) for run in runs(len(nodes), width)]
    return np.sum(parts, axis=0) / weights.sum()
