"""Calibrating the candidates, and choosing or mixing them, on labels that are held out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.propagation.models.kernel_rows import eigen
from kernelmean.propagation.models.problem import Candidate, HeldOut, Problem
from kernelmean.propagation.selection.calibration import best_strength, filled

_DOUBT = 4.0  # this many labels of evidence count as much as the defaults


@dataclass(frozen=True, eq=False)
class Member:
    """A candidate with its calibration, its held-out predictions, and its weight in a mixture."""

    candidate: Candidate
    predictions: Array | None = None
    error: float | None = None
    weight: float = 1.0

    def settings(self) -> dict[str, Any]:
        readout = self.candidate.readout
        found = self.candidate.settings | {"weight": self.weight, "held_out_error": self.error}
        return found | ({readout.method.__name__: readout.strength} if readout.strength else {})


class Judge:
    """Scores predictions of the held-out labels.

    A hidden label whose outcomes no other label has cannot be predicted by any model, so it is no
    evidence. Nor is one that no path joins to another, if the models go only `by_paths`. With
    little evidence, each choice is drawn towards its default by `trust`.
    """

    def __init__(self, problem: Problem, calibrate: bool, *, by_paths: bool = False) -> None:
        self.problem, self.calibrate = problem, calibrate
        self.weights = problem.weights[problem.scored] / problem.weights[problem.scored].sum()
        self.truth = problem.atoms.place(problem.truth)
        evidence = len(problem.rows) if len(problem.rows) > 2 else 0
        if evidence and problem.atoms.points is None:
            evidence = int(np.sum((problem.truth * problem.other_means).any(axis=1)))
        if by_paths:
            evidence = min(evidence, int(np.sum(problem.reach[problem.rows] > 1)))
        self.trust = evidence**2 / (evidence**2 + _DOUBT**2)

    def member(self, candidate: Candidate) -> Member:
        """The candidate calibrated and scored."""
        strength = 1.0 if self.calibrate else None
        if not self.trust:
            return Member(_with_strength(candidate, strength))
        held = candidate.held_out()
        if self.calibrate and _is_unlike_the_labels(candidate, held):
            readout = replace(candidate.readout, average=self.problem.mean)
            candidate, held = (
                replace(candidate, readout=readout),
                held._replace(averages=held.means),
            )

        def predict(strength: float | None) -> Array:
            values = candidate.readout.calibrated(held.fields, held.means, held.averages, strength)
            return np.where(held.cut_off[:, None] & candidate.needs_path, held.means, values)

        if self.calibrate:
            strength = (
                best_strength(lambda s: self.weights @ self._errors(predict(s))) ** self.trust
            )
        predictions = predict(strength)
        error = float(self.weights @ self._errors(predictions))
        return Member(_with_strength(candidate, strength), predictions, error)

    def best(self, candidates: Sequence[Candidate]) -> list[Member]:
        """The one of least error; without evidence the second, which is the usual choice."""
        if not self.trust:
            return [self.member(candidates[:2][-1])]
        return [min(map(self.member, candidates), key=lambda member: member.error or 0.0)]

    def stack(self, members: Sequence[Member]) -> list[Member]:
        """The members with their weights. What those leave short of 1 belongs to μ̄.

        The weights on the simplex of least error keep a share z²/(z² + 1), z being the paired
        t-statistic of their gain over μ̄. The default gives each kind of model an equal share.
        """
        kinds = [member.candidate.settings["model"] for member in members]
        counts = Counter(kinds)
        weights = np.array([(1 - self.trust) / len(counts) / counts[kind] for kind in kinds])
        if self.trust:
            weights += self.trust * self._fitted_weights(members)
        return [replace(m, weight=float(w)) for m, w in zip(members, weights, strict=True)]

    def _fitted_weights(self, members: Sequence[Member]) -> Array:
        means = self.problem.other_means
        predictions = [means, *(m.predictions for m in members if m.predictions is not None)]
        misses = np.array([self.problem.atoms.place(p) - self.truth for p in predictions])
        flat = (misses * np.sqrt(self.weights)[:, None]).reshape(len(misses), -1)
        weights = _nearest_mixture(flat @ flat.T)
        gains = self._errors(means) - (np.tensordot(weights, misses, 1) ** 2).sum(axis=1)
        gain = max(float(self.weights @ gains), 0.0)
        variance = ((self.weights * (gains - gain)) ** 2).sum() * len(gains) / (len(gains) - 1)
        return weights[1:] * (gain**2 / (gain**2 + variance) if gain**2 > 0 else 0.0)

    def _errors(self, predictions: Array) -> Array:
        misses = self.problem.atoms.place(predictions) - self.truth
        return np.einsum("ij,ij->i", misses, misses)


def _is_unlike_the_labels(candidate: Candidate, held: HeldOut) -> bool:
    """Whether F̄ is far from the mean held-out field, as when the unlabelled share one edge.

    Calibrating against that F̄ would erase what those nodes have in common.
    """
    fields = held.fields if candidate.readout.slope is not None else filled(held.fields, held.means)
    gaps = (fields - held.averages)[~(held.cut_off & candidate.needs_path)]
    if len(gaps) < 2:
        return False
    # Beyond three standard errors, and beyond a third of the fields' spread.
    return bool((gaps.mean(axis=0) ** 2).sum() > gaps.var(axis=0).sum() * (9 / len(gaps) + 1 / 9))


def _with_strength(candidate: Candidate, strength: float | None) -> Candidate:
    return replace(candidate, readout=replace(candidate.readout, strength=strength))


def _nearest_mixture(gram: Array) -> Array:
    """argmin wᵀGw on the simplex: min xᵀGx + (1 − Σx)² over x ≥ 0 has the same direction."""
    from scipy.optimize import nnls

    values, vectors = eigen(gram / (gram.diagonal().min() or 1))
    design = np.vstack([np.sqrt(values)[:, None] * vectors.T, np.ones(len(gram))])
    weights = nnls(design, np.eye(len(design))[-1], maxiter=100 * len(gram))[0]
    return weights / weights.sum()
