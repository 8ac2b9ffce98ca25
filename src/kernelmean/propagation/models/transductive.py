"""The transductive model: F = μ̄ + A(Y − μ̄), where (J + γ(Lap + τI)) A = J."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.weight_rows import dense, runs
from kernelmean.propagation.graph.solver import TOLERANCE
from kernelmean.propagation.models.atoms import kept_per_node, largest, sparse_rows
from kernelmean.propagation.models.problem import Candidate, HeldOut, Problem
from kernelmean.propagation.selection.calibration import Readout, boost, filled, tilt

_FOLDS = 10
_HELD_OUT_TOLERANCE = 1e-4
_CHEAP = 2**23  # a solve's cost × the scored labels, below which each gets a solve of its own
_LEAST_WEIGHT = 1e-3


def transductive(problem: Problem, calibrate: bool) -> list[Candidate]:
    """One solution, as a candidate for each way to calibrate it."""
    count, width = problem.laplacian.count, problem.atoms.count
    kept = kept_per_node(count, width)
    store = _Whole(count, width) if kept is None else _Largest(count, width, kept)
    _solve(problem, problem.weights, store.add, TOLERANCE)
    spread = store.matrix()
    targets = problem.targets(problem.reach > 0)
    average = filled(_averager(targets, count)[None] @ spread, problem.mean)[0]

    @cache
    def held_out() -> HeldOut:
        scored = len(problem.scored)
        # With little prior, the leverage can be too near 1 to divide by what is left.
        if problem.gamma * problem.prior >= 1e-3 and (
            scored <= width * _fold_count(problem) or scored * problem.laplacian.cost <= _CHEAP
        ):
            return _leave_one_out(problem, spread, targets, average)
        return _folds(problem)

    settings, inputs = {"model": "transductive", "prior": problem.prior}, spread.__getitem__
    readouts = [
        Readout(way, problem.mean, average) for way in ([boost, tilt] if calibrate else [tilt])
    ]
    return [Candidate(settings, inputs, readout, held_out, needs_path=True) for readout in readouts]


def with_huber_weights(problem: Problem) -> Problem:
    """The problem with each label's weight min(1, median residual / its residual), iterated."""
    for _ in range(50):
        residuals = _residuals(problem)
        threshold = np.median(residuals)
        if threshold < 10 * TOLERANCE:
            break
        weights = np.maximum(threshold / np.maximum(residuals, threshold), _LEAST_WEIGHT)
        change = np.abs(np.log(weights / problem.weights)).max()
        problem = replace(problem, weights=weights)
        if change < 0.01:
            break
    return problem


def _residuals(problem: Problem) -> Array:
    """‖Yᵢ − Fᵢ‖ at the labels, in a unit that makes no coordinate of an atom exceed 1."""
    points, values = problem.atoms.points, problem.values.tocsc()
    points = None if points is None else points / (np.abs(points).max() or 1)
    squares = np.zeros(len(problem.rows))

    def centred(columns: slice) -> Array:
        part = values[:, columns].toarray() if points is None else values @ points[:, columns]
        return part - np.average(part, axis=0, weights=problem.weights)

    def collect(columns: slice, solution: Array) -> None:
        squares[:] += ((centred(columns) - solution[problem.rows]) ** 2).sum(axis=1)

    problem.system(problem.weights).solve(
        problem.rows,
        lambda columns: problem.weights[:, None] * centred(columns),
        (values if points is None else points).shape[1],
        collect,
    )
    return np.sqrt(squares)


def _solve(
    problem: Problem, weights: Array, collect: Callable[[slice, Array], None], tolerance: float
) -> None:
    """Pass AY to `collect`, a few columns at a time."""
    values = problem.values.tocsc()

    def right(columns: slice) -> Array:
        return weights[:, None] * values[:, columns].toarray()

    problem.system(weights).solve(problem.rows, right, values.shape[1], collect, tolerance)


def _averager(nodes: Array, count: int) -> Array:
    return np.bincount(nodes, minlength=count) / len(nodes)


def _leave_one_out(problem: Problem, spread: Any, targets: Array, average: Array) -> HeldOut:
    system, count = problem.system(problem.weights), problem.laplacian.count
    nodes, weights = problem.rows[problem.scored], problem.weights[problem.scored]
    diagonal = np.empty(len(nodes))

    def collect(columns: slice, solution: Array) -> None:
        diagonal[columns] = solution[nodes[columns]].diagonal()

    def units(columns: slice) -> Array:
        return np.eye(len(nodes), columns.stop - columns.start, -columns.start)

    system.solve(nodes, units, len(nodes), collect, _HELD_OUT_TOLERANCE)
    # The system is symmetric, so one solve gives the mean of A's rows.
    pulls = system.solved(targets, np.ones((len(targets), 1)), _HELD_OUT_TOLERANCE)[:, 0]
    own = dense(spread[nodes])
    leverage = weights * diagonal
    held = problem.leave_one_out(
        fitted=filled(own, problem.mean),
        leverage=leverage,
        sums=own.sum(axis=1),
        average=average,
        influence=weights * pulls[nodes] / len(targets),
        average_sum=float((_averager(targets, count) @ spread).sum()),
    )
    return held._replace(fields=(own - leverage[:, None] * problem.truth) / (1 - leverage[:, None]))


def _fold_count(problem: Problem) -> int:
    """As many tenths of the labels as it takes to hold out the scored ones."""
    return min(len(problem.scored), -(-_FOLDS * len(problem.scored) // len(problem.rows)))


def _folds(problem: Problem) -> HeldOut:
    shape = problem.truth.shape
    out = HeldOut(np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape[0], bool))

    def collect(fold: Array, nodes: Array, averager: Array, columns: slice, part: Array) -> None:
        out.fields[fold, columns] = part[nodes]
        out.averages[fold, columns] = averager @ part

    for fold in np.array_split(problem.rng.permutation(shape[0]), _fold_count(problem)):
        hidden, weights = problem.scored[fold], problem.weights.copy()
        weights[hidden] = 0
        nodes, mean = problem.rows[hidden], weights @ problem.values / weights.sum()
        reachable = problem.laplacian.reach(problem.rows[weights > 0]) > 0
        averager = _averager(problem.targets(reachable), len(reachable))
        _solve(problem, weights, partial(collect, fold, nodes, averager), _HELD_OUT_TOLERANCE)
        out.averages[fold] = filled(out.averages[fold], mean)
        out.means[fold], out.cut_off[fold] = mean, ~reachable[nodes]
    return out


class _Whole:
    """Collects the columns of a matrix."""

    def __init__(self, count: int, width: int) -> None:
        self.values = np.empty((count, width))

    def add(self, columns: slice, part: Array) -> None:
        self.values[:, columns] = part

    def matrix(self) -> Any:
        return self.values


class _Largest:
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

    def matrix(self) -> Any:
        self._prune()
        return sparse_rows(self.columns[:, : self.kept], self.values[:, : self.kept], self.width)

    def _prune(self) -> None:
        for rows in runs(*self.values.shape):
            best, values = largest(self.values[rows, : self.used], self.kept)
            self.columns[rows, : self.kept] = np.take_along_axis(self.columns[rows], best, axis=1)
            self.values[rows, : self.kept] = values
        self.used = self.kept
