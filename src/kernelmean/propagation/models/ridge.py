"""Ridge regression of the labels on rows of inputs, for several ridges from one decomposition."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.weight_rows import dense, runs
from kernelmean.propagation.models.kernel_rows import eigen
from kernelmean.propagation.models.problem import Candidate, HeldOut, Problem
from kernelmean.propagation.selection.calibration import Readout, stretch

RIDGES = (0.01, 0.1, 1.0, 10.0)  # times the mean diagonal of the labels' centred Gram matrix

_MOST_AVERAGED = 2**15  # nodes behind F̄

Inputs = Callable[[Array], Any]


@dataclass(frozen=True, eq=False)
class Ridge:
    """In the coordinates t = (inputs − `centre`)·`axes`, the penalty on the coefficients is λI
    and the rest of the objective has the Hessian diag(`spectrum`). No centre means no intercept.
    """

    problem: Problem
    inputs: Inputs
    centre: Array | None
    axes: Array
    spectrum: Array

    @classmethod
    def on_features(
        cls, problem: Problem, inputs: Inputs, width: int, projection: Array | None = None
    ) -> Ridge:
        """The centred conditional embedding on the features inputs·`projection`."""
        centre = _mean_input(inputs, problem.rows, problem.weights, width)
        roots = np.sqrt(problem.weights)[:, None]

        def deviations(run: slice) -> Array:
            return roots[run] * (dense(inputs(problem.rows[run])) - centre)

        if projection is None and len(problem.rows) < width:
            part = deviations(slice(None))
            spectrum, vectors = _above_rounding(part @ part.T, centre)
            return cls(problem, inputs, centre, part.T @ (vectors / np.sqrt(spectrum)), spectrum)
        scatter = np.zeros((width, width))
        for part in map(deviations, runs(len(problem.rows), width)):
            scatter += part.T @ part
        if projection is None:
            spectrum, axes = _above_rounding(scatter, centre)
            return cls(problem, inputs, centre, axes, spectrum)
        spectrum, vectors = _above_rounding(
            projection.T @ scatter @ projection, centre @ projection
        )
        return cls(problem, inputs, centre, projection @ vectors, spectrum)

    @classmethod
    def on_kernel(cls, problem: Problem, inputs: Inputs) -> Ridge:
        """The same, where the inputs are kernel values, at most 1, with each labelled node."""
        gram, roots = dense(inputs(problem.rows)), np.sqrt(problem.weights)
        centre = np.average(gram, axis=0, weights=problem.weights)
        gram = gram - centre - centre[:, None] + np.average(centre, weights=problem.weights)
        spectrum, vectors = eigen(roots[:, None] * gram * roots)
        spectrum, vectors = spectrum[spectrum > 1e-9], vectors[:, spectrum > 1e-9]
        return cls(problem, inputs, centre, roots[:, None] * vectors / np.sqrt(spectrum), spectrum)

    def usual_ridges(self) -> list[float]:
        scale = self.spectrum.sum() / self.problem.weights.sum() or 1.0
        return [float(scale * ridge) for ridge in RIDGES]

    def candidates(
        self, settings: dict[str, Any], ridges: Iterable[float], *, needs_path: bool = False
    ) -> list[Candidate]:
        problem, width = self.problem, len(self.axes)
        centre = np.zeros(width) if self.centre is None else self.centre
        targets = problem.targets(problem.reach >= needs_path)
        targets = targets[:: -(-len(targets) // _MOST_AVERAGED)]
        typical = _mean_input(self.inputs, targets, np.ones(len(targets)), width) - centre
        typical = typical @ self.axes
        scored = (dense(self.inputs(problem.rows[problem.scored])) - centre) @ self.axes
        total, moments = self._moments(centre)
        weights = problem.weights[problem.scored]

        def held_out(gains: Array) -> HeldOut:
            centred = self.centre is not None
            intercept = centred / problem.weights.sum()
            return problem.leave_one_out(
                fitted=problem.mean + scored @ (gains[:, None] * moments),
                leverage=weights * (intercept + scored**2 @ gains),
                sums=1.0 if centred else scored @ (gains * total),
                average=problem.mean + (typical * gains) @ moments,
                influence=weights * (intercept + scored @ (gains * typical)),
                average_sum=1.0 if centred else float(typical @ (gains * total)),
            )

        found = []
        for ridge in ridges:
            gains = 1 / (self.spectrum + ridge)
            slope = self.axes @ (gains[:, None] * moments)
            average = problem.mean + (typical * gains) @ moments
            readout = Readout(stretch, problem.mean, average, slope, problem.mean - centre @ slope)
            own = settings | {"ridge": ridge}
            found.append(Candidate(own, self.inputs, readout, partial(held_out, gains), needs_path))
        return found

    def _moments(self, centre: Array) -> tuple[Array, Array]:
        """Σ wᵢtᵢ and Σ wᵢtᵢ(Yᵢ − μ̄)ᵀ over the labels."""
        problem = self.problem
        total, moments = np.zeros(len(centre)), np.zeros((len(centre), problem.atoms.count))
        for run in runs(len(problem.rows), max(moments.shape)):
            part = problem.weights[run, None] * (dense(self.inputs(problem.rows[run])) - centre)
            total += part.sum(axis=0)
            moments += part.T @ problem.values[run]
        return total @ self.axes, self.axes.T @ (moments - np.outer(total, problem.mean))


def _mean_input(inputs: Inputs, nodes: Array, weights: Array, width: int) -> Array:
    parts = [weights[run] @ inputs(nodes[run]) for run in runs(len(nodes), width)]
    return np.sum(parts, axis=0) / weights.sum()


def _above_rounding(scatter: Array, centre: Array) -> tuple[Array, Array]:
    """As `eigen`, without the directions in which constant inputs differ by rounding alone."""
    spectrum, vectors = eigen(scatter)
    real = spectrum > 1e-20 * (centre @ centre)
    return spectrum[real], vectors[:, real]
