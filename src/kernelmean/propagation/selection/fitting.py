"""From checked input to a fitted mixture of models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.weight_rows import runs
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.solver import Convergence
from kernelmean.propagation.models.atoms import Atoms, choose_atoms
from kernelmean.propagation.models.incidence import Incidence
from kernelmean.propagation.models.kernel_rows import MOST_EXACT, KernelRows, LinearRows
from kernelmean.propagation.models.problem import Candidate, Problem, labels_to_score
from kernelmean.propagation.models.regression import NodeFeatures
from kernelmean.propagation.models.transductive import transductive, with_huber_weights
from kernelmean.propagation.selection.calibration import Readout
from kernelmean.propagation.selection.stacking import Judge, Member

_PRIOR = 0.03  # τ/d̄
_LOCAL_PRIOR = 10.0  # under which a label reaches little but its own edges
_TOO_MANY_OUTCOMES = f"there are more than {MOST_EXACT:,} outcomes"


@dataclass(frozen=True, eq=False)
class Plan:
    """All that does not depend on which labels are given. `points` are the outcomes'."""

    laplacian: Laplacian
    features: NodeFeatures | None
    points: Array | None
    model: str
    gamma: float
    prior: float | None
    calibrate: bool
    robust: bool
    log: Convergence
    rng: np.random.Generator

    def fit(self, labels: Distributions, rows: Array) -> Fit:
        """The model for these labels, which belong to the nodes at `rows`."""
        atoms, values = choose_atoms(labels, self.points, self.laplacian.count, self.rng)
        prior = _PRIOR * self.laplacian.mean_degree if self.prior is None else self.prior
        problem = Problem(
            laplacian=self.laplacian,
            gamma=self.gamma,
            prior=prior,
            atoms=atoms,
            rows=rows,
            values=values,
            weights=np.ones(len(rows)),
            scored=labels_to_score(len(rows), atoms.count, self.laplacian.cost, self.rng),
            log=self.log,
            rng=self.rng,
        )
        if self.robust:
            problem = with_huber_weights(problem)
        if self.model == "auto":
            return self._stacked(problem)
        candidates = self._candidates(problem)
        if len(candidates) == 1 and not self.calibrate:
            return Fit(problem, [Member(candidates[0])])
        return Fit(problem, self._judge(problem).best(candidates))

    def predictor(self, fit: Fit) -> Predictor | None:
        """The operator model if that was fitted, or else a model of the features alone."""
        problem = fit.problem
        if self.features is None or problem.atoms.count > MOST_EXACT:
            return None
        members = fit.members
        if self.model != "operator":
            judge = Judge(problem, self.calibrate)
            members = [m for m in members if m.candidate.settings["model"] == "features"]
            members = judge.stack(members or [*map(judge.member, self.features.plain(problem))])
        parts = [(member.weight, member.candidate.readout) for member in members]
        return Predictor(self.features.mapping, problem.atoms, problem.mean, parts)

    def _judge(self, problem: Problem) -> Judge:
        by_paths = self.features is None or self.model in ("transductive", "incidence")
        return Judge(problem, self.calibrate, by_paths=by_paths)

    def _candidates(self, problem: Problem) -> list[Candidate]:
        if self.model == "transductive":
            return transductive(problem, self.calibrate)
        if problem.atoms.count > MOST_EXACT:
            raise InputError(f"{self.model!r} cannot run: {_TOO_MANY_OUTCOMES}. Use model='auto'.")
        if self.model == "incidence" or self.features is None:
            return Incidence(problem).candidates()
        if self.model == "smoothed":
            return self.features.smoothed(problem)
        ridge = None if self.prior is None else self.gamma * self.prior
        return self.features.operator(problem, ridge)

    def _stacked(self, problem: Problem) -> Fit:
        judge, left_out = self._judge(problem), {}
        members = [*map(judge.member, transductive(problem, self.calibrate))]
        if problem.atoms.count > MOST_EXACT:
            names = ["incidence", *(["features", "smoothed"] if self.features else [])]
            return Fit(problem, judge.stack(members), dict.fromkeys(names, _TOO_MANY_OUTCOMES))
        if self.prior is None and self.calibrate and judge.trust:
            local = replace(problem, prior=_LOCAL_PRIOR * self.laplacian.mean_degree)
            members += map(judge.member, transductive(local, self.calibrate))
        incidence = Incidence(problem)
        if objection := incidence.objection():
            left_out["incidence"] = objection
        else:
            members += map(judge.member, incidence.candidates())
        if self.features is not None:
            members += map(judge.member, self.features.plain(problem))
            members += map(judge.member, self.features.smoothed(problem))
        return Fit(problem, judge.stack(members), left_out)


@dataclass(frozen=True, eq=False)
class Fit:
    """A mixture of the members and μ̄, and the reason for each model that was left out."""

    problem: Problem
    members: Sequence[Member]
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def mean_weight(self) -> float:
        return max(0.0, 1 - sum(member.weight for member in self.members))

    def histograms(self, nodes: Array, *, keep_labels: bool = False) -> Iterator[Array]:
        """The predictions by runs of nodes.

        With `keep_labels` a labelled node gets its label, as far as that is trusted.
        """
        problem = self.problem
        label_of = np.full(problem.laplacian.count, -1)
        label_of[problem.rows] = np.arange(len(problem.rows))
        slopes = [member.candidate.readout.slope for member in self.members]
        width = max([problem.atoms.count, *(len(s) for s in slopes if s is not None)])
        for run in runs(len(nodes), width):
            part = self._mixed(nodes[run])
            if keep_labels:
                own = np.flatnonzero(label_of[nodes[run]] >= 0)
                labels = label_of[nodes[run][own]]
                trust = problem.weights[labels, None]
                part[own] = trust * problem.values[labels].toarray() + (1 - trust) * part[own]
            yield part

    def _mixed(self, nodes: Array) -> Array:
        mean, cut_off = self.problem.mean, self.problem.reach[nodes] == 0
        total = np.tile(self.mean_weight * mean, (len(nodes), 1))
        source = inputs = None
        for member in self.members:
            candidate = member.candidate
            if candidate.inputs is not source:  # neighbours differ only in their ridge
                source, inputs = candidate.inputs, candidate.inputs(nodes)
            part = candidate.readout(inputs)
            if candidate.needs_path:
                part[cut_off] = mean
            part *= member.weight
            total += part
        return total


@dataclass(frozen=True, eq=False)
class Predictor:
    """Takes the features of unseen nodes to a mixture of weighted readouts and μ̄."""

    mapping: KernelRows | LinearRows
    atoms: Atoms
    mean: Array
    parts: Sequence[tuple[float, Readout]]

    def __call__(self, features: Any) -> Distributions:
        matrix = self.mapping(features)
        histograms = (
            self.mean + sum(w * (readout(matrix[run]) - self.mean) for w, readout in self.parts)
            for run in runs(len(matrix), self.atoms.count)
        )
        return self.atoms.distributions(histograms, tuple(range(len(matrix))), self.mean)
