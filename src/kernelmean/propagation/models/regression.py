"""Ridge regression of the labels on a row of inputs for each node."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.weight_rows import dense, runs
from kernelmean.learning.ridge import RidgePath, gains
from kernelmean.propagation.models.feature_vectors import eigen
from kernelmean.propagation.models.labelled_graph import HeldOut, LabelledGraph, Model
from kernelmean.propagation.models.readout import Readout, field

RIDGES = (0.01, 0.1, 1.0, 10.0)  # times the mean diagonal of the labels' centred Gram matrix

_MOST_AVERAGED = 2**15  # the most nodes from which F̄ is estimated

Inputs = Callable[[Array], Matrix]


@dataclass(frozen=True, eq=False)
class Regression:
    """A regression in the coordinates t = (inputs − `centre`) · `axes`.

    In those coordinates the scatter matrix of the labelled nodes is diag(`spectrum`). A model
    without an intercept has no centre.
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
        """A regression with an intercept on the features inputs · `projection`."""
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
        """A kernel regression. The inputs are kernel values, up to 1, with the labelled nodes."""
        gram, roots = dense(inputs(graph.rows)), np.sqrt(graph.weights)
        centre = np.average(gram, axis=0, weights=graph.weights)
        gram = gram - centre - centre[:, None] + np.average(centre, weights=graph.weights)
        spectrum, vectors = eigen(roots[:, None] * gram * roots, least=1e-9)
        return cls(graph, inputs, centre, roots[:, None] * vectors / np.sqrt(spectrum), spectrum)

    def usual_ridges(self) -> list[float]:
        scale = self.spectrum.sum() / self.graph.weights.sum() or 1.0
        return [float(scale * ridge) for ridge in RIDGES]

    def models(
        self, settings: dict[str, str | float], ridges: Iterable[float], *, needs_path: bool = False
    ) -> list[Model]:
        """A fitted model for each ridge."""
        graph, width = self.graph, len(self.axes)
        centre = np.zeros(width) if self.centre is None else self.centre
        nodes = graph.averaged_nodes(graph.reach >= needs_path)
        nodes = nodes[:: -(-len(nodes) // _MOST_AVERAGED)]
        typical = (_mean_input(self.inputs, nodes, np.ones(len(nodes)), width) - centre) @ self.axes
        scored = (dense(self.inputs(graph.rows[graph.scored])) - centre) @ self.axes
        weights, path = graph.weights[graph.scored], self._path(centre)

        def leave_one_out(ridge: float) -> HeldOut:
            held = graph.leave_one_out(
                spread=path.predict(scored, ridge),
                leverage=weights * path.influence(scored, scored, ridge),
                average=path.predict(typical, ridge),
                influence=weights * path.influence(scored, typical, ridge),
            )
            return held._replace(outputs=field(held.outputs, held.means))

        def model(ridge: float) -> Model:
            slope = self.axes @ path.coefficients(ridge)
            slope -= slope.sum(axis=1, keepdims=True) * graph.mean  # from AY to F
            average = field(path.predict(typical, ridge), graph.mean)
            readout = Readout(graph.mean, average, slope, graph.mean - centre @ slope)
            own = settings | {"ridge": ridge}
            influence, shortcut = partial(self._influence, ridge), partial(leave_one_out, ridge)
            return Model(own, self.inputs, readout, influence, needs_path, shortcut)

        return [model(ridge) for ridge in ridges]

    def _influence(self, ridge: float, node: int) -> Array:
        """The weight of each label in this node's prediction, apart from the intercept."""
        graph, width = self.graph, len(self.axes)
        centre = np.zeros(width) if self.centre is None else self.centre
        own = (dense(self.inputs(np.array([node])))[0] - centre) @ self.axes
        slope = self.axes @ (gains(self.spectrum, ridge) * own)
        parts = [self.inputs(graph.rows[run]) @ slope for run in runs(len(graph.rows), width)]
        return graph.weights * (np.concatenate(parts) - centre @ slope)

    def _path(self, centre: Array) -> RidgePath:
        """The regression that predicts the spread labels AY."""
        graph, centred = self.graph, self.centre is not None
        moments = np.zeros((len(centre), graph.atoms.count))
        for run in runs(len(graph.rows), max(moments.shape)):
            part = graph.weights[run, None] * (dense(self.inputs(graph.rows[run])) - centre)
            moments += part.T @ graph.values[run]
        intercept = centred / graph.weights.sum()
        return RidgePath(self.spectrum, self.axes.T @ moments, centred * graph.mean, intercept)


def _mean_input(inputs: Inputs, nodes: Array, weights: Array, width: int) -> Array:
    parts = [weights[run] @ inputs(nodes[run]) for run in runs(len(nodes), width)]
    return np.sum(parts, axis=0) / weights.sum()
