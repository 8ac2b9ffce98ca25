"""The transductive model: F = AY + (1 − A1)μ̄, where (J + γ(Lap + τI)) A = J.

J is the diagonal matrix of the labels' weights, and is 0 at the unlabelled nodes.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.weight_rows import dense, runs
from kernelmean.propagation.graph.solver import TOLERANCE, Columns
from kernelmean.propagation.models.atoms import kept_per_node, largest, sparse_rows
from kernelmean.propagation.models.labelled_graph import (
    FOLDS,
    HELD_OUT_TOLERANCE,
    HeldOut,
    LabelledGraph,
    Model,
)
from kernelmean.propagation.models.readout import Readout, field

_CHEAP = 2**23  # leave-one-out is preferred to folds if a step of all its solves costs less
_LEAST_WEIGHT = 1e-3


def transductive(graph: LabelledGraph) -> Model:
    spread, nodes = spread_labels(graph), graph.averaged_nodes(graph.reach > 0)
    average = np.bincount(nodes, minlength=graph.laplacian.count) / len(nodes) @ spread
    settings: dict[str, str | float] = {"model": "transductive", "prior": graph.prior}
    readout = Readout(graph.mean, field(average, graph.mean))
    model = Model(settings, spread.__getitem__, readout, partial(_influence, graph), True)
    if not _can_leave_one_out(graph):
        return model
    return replace(model, leave_one_out=partial(_leave_one_out, graph, spread, nodes, average))


def spread_labels(graph: LabelledGraph) -> Matrix:
    """The matrix AY. If it is too large to hold, each row keeps only its largest entries."""
    count, width, values = graph.laplacian.count, graph.atoms.count, graph.values.tocsc()
    kept = kept_per_node(count, width)
    store = Columns(count, width) if kept is None else _LargestEntries(count, width, kept)

    def right(columns: slice) -> Array:
        return graph.weights[:, None] * values[:, columns].toarray()

    graph.system().solve(graph.rows, right, width, store.add, graph.tolerance)
    return store.matrix()


def with_huber_weights(graph: LabelledGraph) -> LabelledGraph:
    """Give each label the credence min(1, median residual / its residual), until those settle.

    A residual is scaled by its label's precision, so that a small label is not taken for spam.
    """
    for _ in range(50):
        residuals = _residuals(graph) * np.sqrt(graph.precisions)
        threshold = np.median(residuals)
        if threshold < 10 * TOLERANCE:
            break
        weights = np.maximum(threshold / np.maximum(residuals, threshold), _LEAST_WEIGHT)
        change = np.abs(np.log(weights / graph.credences)).max()
        graph = replace(graph, credences=weights)
        if change < 0.01:
            break
    return graph


def _residuals(graph: LabelledGraph) -> Array:
    """The residuals ‖Yᵢ − Fᵢ‖ of the labels, in units of the atoms' largest coordinate."""
    points, values = graph.atoms.points, graph.values.tocsc()
    points = None if points is None else points / (np.abs(points).max() or 1)
    squares = np.zeros(len(graph.rows))

    def centred(columns: slice) -> Array:
        part = values[:, columns].toarray() if points is None else values @ points[:, columns]
        return part - np.average(part, axis=0, weights=graph.weights)

    def collect(columns: slice, solution: Array) -> None:
        squares[:] += ((centred(columns) - solution[graph.rows]) ** 2).sum(axis=1)

    graph.system().solve(
        graph.rows,
        lambda columns: graph.weights[:, None] * centred(columns),
        (values if points is None else points).shape[1],
        collect,
    )
    return np.sqrt(squares)


def _influence(graph: LabelledGraph, node: int) -> Array:
    """The node's row of A. The system is symmetric, so one solve gives it."""
    return graph.weights * graph.system().solved(np.ones((1, 1)), np.array([node]))[graph.rows, 0]


def _can_leave_one_out(graph: LabelledGraph) -> bool:
    """Leave-one-out solves once for each scored label, and a fold solves once for each atom."""
    cheap = len(graph.rows) <= FOLDS * graph.atoms.count
    cheap |= len(graph.scored) * graph.laplacian.cost <= _CHEAP
    # With a weak prior, 1 − leverage can be too small to divide by.
    return cheap and graph.gamma * graph.prior >= 1e-3


def _leave_one_out(
    graph: LabelledGraph, spread: Matrix, averaged: Array, average: Array
) -> HeldOut:
    system = graph.system()
    nodes, weights = graph.rows[graph.scored], graph.weights[graph.scored]
    diagonal = np.empty(len(nodes))

    def collect(columns: slice, solution: Array) -> None:
        diagonal[columns] = solution[nodes[columns]].diagonal()

    def units(columns: slice) -> Array:
        return np.eye(len(nodes), columns.stop - columns.start, -columns.start)

    system.solve(nodes, units, len(nodes), collect, HELD_OUT_TOLERANCE)
    # The system is symmetric, so one solve gives the mean of A's rows.
    pulls = system.solved(np.ones((len(averaged), 1)), averaged, HELD_OUT_TOLERANCE)[:, 0]
    influence = weights * pulls[nodes] / len(averaged)
    return graph.leave_one_out(dense(spread[nodes]), weights * diagonal, average, influence)


class _LargestEntries:
    """Collects the columns of a matrix, keeping only the `kept` largest entries of each row."""

    def __init__(self, count: int, width: int, kept: int) -> None:
        self.width, self.kept, self.used = width, kept, 0
        self.values = np.zeros((count, 2 * kept + 8))
        self.columns = np.zeros(self.values.shape, np.int32)

    def add(self, columns: slice, part: Array) -> None:
        if self.used + part.shape[1] > self.values.shape[1]:
            self._prune()
        free = slice(self.used, self.used + part.shape[1])
        self.values[:, free], self.columns[:, free] = part, np.arange(columns.start, columns.stop)
        self.used = free.stop

    def matrix(self) -> sparse.csr_array:
        self._prune()
        return sparse_rows(self.columns[:, : self.kept], self.values[:, : self.kept], self.width)

    def _prune(self) -> None:
        for rows in runs(*self.values.shape):
            best, values = largest(self.values[rows, : self.used], self.kept)
            self.columns[rows, : self.kept] = np.take_along_axis(self.columns[rows], best, axis=1)
            self.values[rows, : self.kept] = values
        self.used = self.kept
