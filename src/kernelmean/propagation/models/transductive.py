"""The transductive model: F = AY + (1 − A1)μ̄, where (J + γ(Lap + τI)) A = J.

J is the diagonal matrix of the labels' weights, and is 0 at the unlabelled nodes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.weight_rows import dense, runs
from kernelmean.propagation.graph.solver import TOLERANCE, Columns
from kernelmean.propagation.models.atoms import kept_per_node, largest, sparse_rows
from kernelmean.propagation.models.labelled_graph import HeldOut, LabelledGraph, Model
from kernelmean.propagation.models.readout import Readout, field

_FOLDS = 10
_HELD_OUT_TOLERANCE = 1e-4
_CHEAP = 2**23  # leave-one-out is preferred to folds if a step of all its solves costs less
_LEAST_WEIGHT = 1e-3


def transductive(graph: LabelledGraph) -> Model:
    count, width = graph.laplacian.count, graph.atoms.count
    kept = kept_per_node(count, width)
    store = Columns(count, width) if kept is None else _LargestEntries(count, width, kept)
    _solve(graph, graph.weights, store.add, TOLERANCE)
    spread = store.matrix()
    nodes = graph.averaged_nodes(graph.reach > 0)
    average = _averager(nodes, count) @ spread

    def held_out() -> HeldOut:
        # Leave-one-out solves once for each scored label, and a fold solves once for each atom.
        scored = len(graph.scored)
        cheap = scored <= width * _fold_count(graph) or scored * graph.laplacian.cost <= _CHEAP
        # With a weak prior, 1 − leverage can be too small to divide by.
        if cheap and graph.gamma * graph.prior >= 1e-3:
            return _leave_one_out(graph, spread, nodes, average)
        return _folds(graph)

    settings: dict[str, str | float] = {"model": "transductive", "prior": graph.prior}
    readout = Readout(graph.mean, field(average, graph.mean))
    return Model(settings, spread.__getitem__, readout, held_out, needs_path=True)


def with_huber_weights(graph: LabelledGraph) -> LabelledGraph:
    """Reweight each label by min(1, median residual / its residual), until the weights settle."""
    for _ in range(50):
        residuals = _residuals(graph)
        threshold = np.median(residuals)
        if threshold < 10 * TOLERANCE:
            break
        weights = np.maximum(threshold / np.maximum(residuals, threshold), _LEAST_WEIGHT)
        change = np.abs(np.log(weights / graph.weights)).max()
        graph = replace(graph, weights=weights)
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

    graph.system(graph.weights).solve(
        graph.rows,
        lambda columns: graph.weights[:, None] * centred(columns),
        (values if points is None else points).shape[1],
        collect,
    )
    return np.sqrt(squares)


def _solve(
    graph: LabelledGraph, weights: Array, collect: Callable[[slice, Array], None], tolerance: float
) -> None:
    """Pass AY to `collect`, a few columns at a time."""
    values = graph.values.tocsc()

    def right(columns: slice) -> Array:
        return weights[:, None] * values[:, columns].toarray()

    graph.system(weights).solve(graph.rows, right, values.shape[1], collect, tolerance)


def _averager(nodes: Array, count: int) -> Array:
    return np.bincount(nodes, minlength=count) / len(nodes)


def _leave_one_out(
    graph: LabelledGraph, spread: Matrix, averaged: Array, average: Array
) -> HeldOut:
    system = graph.system(graph.weights)
    nodes, weights = graph.rows[graph.scored], graph.weights[graph.scored]
    diagonal = np.empty(len(nodes))

    def collect(columns: slice, solution: Array) -> None:
        diagonal[columns] = solution[nodes[columns]].diagonal()

    def units(columns: slice) -> Array:
        return np.eye(len(nodes), columns.stop - columns.start, -columns.start)

    system.solve(nodes, units, len(nodes), collect, _HELD_OUT_TOLERANCE)
    # The system is symmetric, so one solve gives the mean of A's rows.
    pulls = system.solved(np.ones((len(averaged), 1)), averaged, _HELD_OUT_TOLERANCE)[:, 0]
    influence = weights * pulls[nodes] / len(averaged)
    return graph.leave_one_out(dense(spread[nodes]), weights * diagonal, average, influence)


def _fold_count(graph: LabelledGraph) -> int:
    """The number of folds, each about a tenth of the labels, that cover the scored labels."""
    return min(len(graph.scored), -(-_FOLDS * len(graph.scored) // len(graph.rows)))


def _folds(graph: LabelledGraph) -> HeldOut:
    """Hold out the scored labels a fold at a time, by solving again without each fold."""
    shape = graph.truth.shape
    out = HeldOut(np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape[0], bool))

    def collect(fold: Array, nodes: Array, averager: Array, columns: slice, part: Array) -> None:
        out.outputs[fold, columns] = part[nodes]
        out.averages[fold, columns] = averager @ part

    for fold in np.array_split(graph.rng.permutation(shape[0]), _fold_count(graph)):
        hidden, weights = graph.scored[fold], graph.weights.copy()
        weights[hidden] = 0
        nodes, mean = graph.rows[hidden], weights @ graph.values / weights.sum()
        reachable = graph.laplacian.reach(graph.rows[weights > 0]) > 0
        averager = _averager(graph.averaged_nodes(reachable), len(reachable))
        _solve(graph, weights, partial(collect, fold, nodes, averager), _HELD_OUT_TOLERANCE)
        out.averages[fold] = field(out.averages[fold], mean)
        out.means[fold], out.cut_off[fold] = mean, ~reachable[nodes]
    return out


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
