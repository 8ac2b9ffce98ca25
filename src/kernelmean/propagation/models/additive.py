"""The additive model: each edge has an effect, and a node gets the sum of its edges' effects.

This is ridge regression on the rows of B√β, with an intercept. It suits crossed groups, such as
authors and genres. Its matrices are sparse, so it needs no landmarks at any number of labels.
"""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from kernelmean.core.types import Array
from kernelmean.propagation.models.labelled_graph import LabelledGraph, Model
from kernelmean.propagation.models.readout import Readout

RIDGES = (0.05, 0.25, 1.25)  # times the mean degree
_MOST_WORK = 2**22  # the memberships of labelled nodes × atoms


def objection(graph: LabelledGraph) -> str | None:
    """The reason why the model is not worth its cost on this graph, or None if it is."""
    memberships = graph.laplacian.by_node[graph.rows].nnz
    if memberships * graph.atoms.count > _MOST_WORK:
        return "the labelled nodes are in too many edges"
    return None


def additive(graph: LabelledGraph) -> list[Model]:
    """A fitted model for each ridge."""
    effects = _Effects(graph)
    averaged = graph.averaged_nodes(graph.reach > 0)
    typical = np.bincount(averaged, minlength=graph.laplacian.count) @ effects.design
    moments = (effects.weighted @ graph.values).toarray()
    moments -= graph.weights.sum() * np.outer(effects.centre, graph.mean)
    inputs = effects.design.__getitem__

    def model(ridge: float) -> Model:
        slope = effects.solved(moments, ridge)
        slope -= slope.sum(axis=1, keepdims=True) * graph.mean  # so that F sums to exactly 1
        offset = graph.mean - effects.centre @ slope
        readout = Readout(graph.mean, offset + typical @ slope / len(averaged), slope, offset)
        settings: dict[str, str | float] = {"model": "additive", "ridge": ridge}
        return Model(settings, inputs, readout, partial(effects.influence, ridge), needs_path=True)

    return [model(ridge * graph.laplacian.mean_degree) for ridge in RIDGES]


class _Effects:
    """The normal equations for the effects of the edges that hold a label."""

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph, laplacian = graph, graph.laplacian
        edges = np.unique(laplacian.by_node[graph.rows].indices)
        roots = sparse.diags_array(np.sqrt(laplacian.weights[edges]))
        self.design = sparse.csr_array(laplacian.incidence[:, edges] @ roots)
        self.labelled = self.design[graph.rows]
        self.weighted = sparse.csr_array(self.labelled.T * graph.weights)
        self.centre = graph.weights @ self.labelled / graph.weights.sum()

    def solved(self, right: Array, ridge: float) -> Array:
        """Solve (S + ridge·I) X = `right`, for the scatter matrix S of the labelled nodes."""
        if not right.size:
            return right.copy()
        totals = self.graph.weights.sum() * self.centre[:, None]
        diagonal = self.graph.weights @ self.labelled**2 + ridge

        def times(flat: Array) -> Array:
            x = flat.reshape(right.shape)
            return self.weighted @ (self.labelled @ x) - totals * (self.centre @ x) + ridge * x

        # All the columns share one matrix, so they converge together as one long vector.
        system = LinearOperator((right.size,) * 2, times, dtype=float)
        jacobi = sparse.diags_array(np.repeat(1 / diagonal, right.shape[1]))
        tolerance = 100 * self.graph.tolerance  # relative to the right-hand side
        solution, failed = cg(system, right.ravel(), rtol=tolerance, M=jacobi)
        self.graph.laplacian.converged &= not failed
        return solution.reshape(right.shape)

    def influence(self, ridge: float, node: int) -> Array:
        """The weight of each label in this node's prediction, apart from the intercept."""
        own = self.design[[node]].toarray()[0] - self.centre
        solution = self.solved(own[:, None], ridge)[:, 0]
        return self.graph.weights * (self.labelled @ solution - self.centre @ solution)
