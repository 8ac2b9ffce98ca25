"""Calibrates the candidates on held-out labels, and then chooses one or mixes them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.simplex import nearest_mixture
from kernelmean.propagation.models.feature_vectors import eigen
from kernelmean.propagation.models.labelled_graph import Candidate, HeldOut, LabelledGraph
from kernelmean.propagation.models.transductive import filled
from kernelmean.propagation.selection.calibration import (
    Readout,
    best_strength,
    boost,
    stretch,
    tilt,
)

_DOUBT = 4.0  # this many labels of evidence count as much as the defaults


@dataclass(frozen=True, eq=False)
class Member:
    """A calibrated candidate, with its held-out predictions and its weight in a mixture."""

    candidate: Candidate
    readout: Readout
    predictions: Array | None = None
    error: float | None = None
    weight: float = 1.0

    def settings(self) -> dict[str, str | float | None]:
        method = self.readout.method
        calibration = {method.__name__: self.readout.strength} if method else {}
        own = {"weight": self.weight, "held_out_error": self.error}
        return {**self.candidate.settings, **own, **calibration}


class Selector:
    """Calibrates, chooses and stacks candidates by their squared error on the held-out labels.

    A held-out label is no evidence if no other label has its outcomes, since no model can predict
    it. If the models work only `by_paths`, the same holds for a label with no path to another.
    `trust` rises from 0 to 1 with the evidence, and moves each choice away from its default.
    """

    def __init__(self, graph: LabelledGraph, calibrate: bool, *, by_paths: bool = False) -> None:
        self.graph, self.calibrate = graph, calibrate
        self.weights = graph.weights[graph.scored] / graph.weights[graph.scored].sum()
        self.truth = graph.atoms.place(graph.truth)
        evidence = len(graph.rows) if len(graph.rows) > 2 else 0
        if evidence and graph.atoms.points is None:
            evidence = int(np.sum((graph.truth * graph.other_means).any(axis=1)))
        if by_paths:
            evidence = min(evidence, int(np.sum(graph.reach[graph.rows] > 1)))
        self.trust = evidence**2 / (evidence**2 + _DOUBT**2)

    def members(self, candidates: Sequence[Candidate]) -> Iterator[Member]:
        """Each candidate, calibrated and scored once for each method that suits it."""
        for candidate in candidates:
            held = candidate.held_out() if self.trust else None
            methods = [boost, tilt] if candidate.slope is None else [stretch]
            for method in methods if self.calibrate else [None]:
                readout = replace(uncalibrated(candidate, self.graph).readout, method=method)
                yield self._scored(candidate, readout, held) if held else Member(candidate, readout)

    def best(self, candidates: Sequence[Candidate]) -> Member:
        """The member of least error. Without evidence it is the second, as a middle choice."""
        members = list(self.members(candidates))
        return min(members, key=lambda m: m.error or 0.0) if self.trust else members[:2][-1]

    def stack(self, members: Sequence[Member]) -> list[Member]:
        """The members with their weights. The remainder up to 1 is the weight of μ̄.

        By default each kind of model gets an equal share.
        """
        kinds = [member.candidate.settings["model"] for member in members]
        counts = Counter(kinds)
        weights = np.array([(1 - self.trust) / len(counts) / counts[kind] for kind in kinds])
        if self.trust:
            weights += self.trust * self._fitted_weights(members)
        return [replace(m, weight=float(w)) for m, w in zip(members, weights, strict=True)]

    def _scored(self, candidate: Candidate, readout: Readout, held: HeldOut) -> Member:
        averages = held.averages
        if self.calibrate and _is_unlike_the_labels(candidate, held):
            readout, averages = replace(readout, average=self.graph.mean), held.means

        def predict(strength: float) -> Array:
            values = readout.calibrated(held.fields, held.means, averages, strength)
            return np.where(held.cut_off[:, None] & candidate.needs_path, held.means, values)

        def error(strength: float) -> float:
            return float(self.weights @ self._errors(predict(strength)))

        strength = best_strength(error) ** self.trust if self.calibrate else 1.0
        readout = replace(readout, strength=strength)
        return Member(candidate, readout, predict(strength), error(strength))

    def _fitted_weights(self, members: Sequence[Member]) -> Array:
        """The weights of least error, times z²/(z² + 1) for the paired t-statistic z against μ̄."""
        means = self.graph.other_means
        predictions = [means, *(m.predictions for m in members if m.predictions is not None)]
        misses = np.array([self.graph.atoms.place(p) - self.truth for p in predictions])
        flat = (misses * np.sqrt(self.weights)[:, None]).reshape(len(misses), -1)
        values, vectors = eigen(flat @ flat.T)
        weights = nearest_mixture(vectors * np.sqrt(values / values.max(initial=0)))
        gains = self._errors(means) - (np.tensordot(weights, misses, 1) ** 2).sum(axis=1)
        gain = max(float(self.weights @ gains), 0.0)
        variance = ((self.weights * (gains - gain)) ** 2).sum() * len(gains) / (len(gains) - 1)
        return weights[1:] * (gain**2 / (gain**2 + variance) if gain**2 > 0 else 0.0)

    def _errors(self, predictions: Array) -> Array:
        misses = self.graph.atoms.place(predictions) - self.truth
        return np.einsum("ij,ij->i", misses, misses)


def uncalibrated(candidate: Candidate, graph: LabelledGraph) -> Member:
    return Member(
        candidate, Readout(candidate.slope, candidate.offset, graph.mean, candidate.average)
    )


def _is_unlike_the_labels(candidate: Candidate, held: HeldOut) -> bool:
    """Whether F̄ is far from the mean held-out field, as when all unlabelled nodes share one edge.

    Calibrating against that F̄ would erase what those nodes have in common.
    """
    fields = filled(held.fields, held.means) if candidate.slope is None else held.fields
    gaps = (fields - held.averages)[~(held.cut_off & candidate.needs_path)]
    if len(gaps) < 2:
        return False
    # Far means more than three standard errors, and more than a third of a standard deviation.
    return bool((gaps.mean(axis=0) ** 2).sum() > gaps.var(axis=0).sum() * (9 / len(gaps) + 1 / 9))
