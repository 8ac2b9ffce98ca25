"""Calibrates the models on held-out labels, and then chooses one or mixes them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.simplex import nearest_mixture
from kernelmean.propagation.models.feature_vectors import eigen
from kernelmean.propagation.models.labelled_graph import HeldOut, LabelledGraph, Model
from kernelmean.propagation.models.readout import boost, field, stretch, tilt
from kernelmean.propagation.selection.held_out import Fit, held_out
from kernelmean.propagation.selection.hiding import Hiding
from kernelmean.propagation.selection.tempering import Tempering

_DOUBT = 4.0  # the number of informative labels at which `trust` is one half


class Selector:
    """Calibrates, chooses and stacks models by their squared error on the held-out labels.

    With few labels those errors are unreliable, so each choice is shrunk towards a default. `trust`
    is the weight of the fitted choice, and rises from 0 to 1 with the number of informative labels.
    A label is uninformative if no other label has its outcomes, since no model can then predict
    it. If the models work only `by_paths`, so is a label that has no path to another. Labels
    that are hidden together count as one.
    """

    def __init__(
        self, graph: LabelledGraph, hiding: Hiding, calibrate: bool, *, by_paths: bool = False
    ) -> None:
        self.graph, self.hiding, self.calibrate = graph, hiding, calibrate
        weights = (graph.weights * self.hiding.weights)[graph.scored]
        self.weights = weights / weights.sum() if weights.any() else weights
        self.truth = graph.atoms.place(graph.truth)
        blocks = int(hiding.blocks.max()) + 1
        evidence = blocks if blocks > 2 else 0
        if evidence and graph.atoms.points is None:
            evidence = min(evidence, int(np.sum((graph.truth * graph.other_means).any(axis=1))))
        if by_paths:
            evidence = min(evidence, int(np.sum(graph.reach[graph.rows] > 1)))
        # Unequal weights leave fewer labels in effect.
        effective = min(evidence, 1 / (self.weights @ self.weights)) if weights.any() else 0
        self.trust = effective**2 / (effective**2 + _DOUBT**2)

    def calibrated(self, fit: Fit) -> Iterator[Model]:
        """Fit models, and yield each, calibrated and scored, once for each method that suits it."""
        models = fit(self.graph)
        outputs = held_out(self.graph, self.hiding, fit, models) if self.trust else None
        for i, model in enumerate(models):
            methods = [boost, tilt] if model.readout.slope is None else [stretch]
            for method in methods if self.calibrate else [None]:
                own = replace(model, readout=replace(model.readout, method=method))
                yield self._scored(own, outputs[i]) if outputs else own

    def best(self, fit: Fit) -> Model:
        """The model of least error. Without evidence it is the second, as a middle choice."""
        scored = list(self.calibrated(fit))
        return min(scored, key=lambda m: m.error or 0.0) if self.trust else scored[:2][-1]

    def stack(self, members: Sequence[Model]) -> list[Model]:
        """The members with their weights. The remainder up to 1 is the weight of μ̄.

        The default, towards which they are shrunk, is an equal share for each kind of model.
        """
        kinds = [member.settings["model"] for member in members]
        counts = Counter(kinds)
        weights = np.array([(1 - self.trust) / len(counts) / counts[kind] for kind in kinds])
        if self.trust:
            weights += self.trust * self._fitted_weights(members)
        return [replace(m, weight=float(w)) for m, w in zip(members, weights, strict=True)]

    def tempering(self, members: Sequence[Model]) -> Tempering:
        """How sure the mixture of these members should be, if the labels are classes."""
        start = Tempering.for_labels(len(self.graph.rows))
        if not self.trust:
            return start
        means = self.graph.other_means
        mixed = means + sum(member.weight * (member.predictions - means) for member in members)
        # A mixture that is little more than μ̄ is left as it is.
        trust = self.trust * sum(member.weight for member in members)
        return start.fitted(mixed, self.weights[:, None] * self.truth, trust)

    def _scored(self, model: Model, held: HeldOut) -> Model:
        readout, averages = model.readout, held.averages
        if self.calibrate and _is_unlike_the_labels(model, held):
            readout, averages = replace(readout, average=self.graph.mean), held.means

        def predict(strength: float) -> Array:
            values = readout.calibrated(held.outputs, held.means, averages, strength)
            return np.where(held.cut_off[:, None] & model.needs_path, held.means, values)

        def error(strength: float) -> float:
            return float(self.weights @ self._errors(predict(strength)))

        strength = _best_strength(error) ** self.trust if self.calibrate else 1.0
        readout = replace(readout, strength=strength)
        return replace(model, readout=readout, predictions=predict(strength), error=error(strength))

    def _fitted_weights(self, members: Sequence[Model]) -> Array:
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


def _best_strength(error: Callable[[float], float]) -> float:
    """The strength of least error among 2⁻², 2⁻¹·⁵, ..., 2¹², searched from coarse to fine."""

    @cache
    def score(power: float) -> tuple[float, float]:
        return float(f"{error(2.0**power):.9g}"), abs(power)  # a tie goes to the one nearer 1

    best = min(np.arange(-2.0, 13, 2).tolist(), key=score)
    for step in (1.0, 0.5):
        best = min((p for p in (best - step, best, best + step) if -2 <= p <= 12), key=score)
    return float(2**best)


def _is_unlike_the_labels(model: Model, held: HeldOut) -> bool:
    """Whether F̄ is far from the mean held-out field, as when all unlabelled nodes share one edge.

    Calibrating against that F̄ would erase what those nodes have in common.
    """
    gaps = (field(held.outputs, held.means) - held.averages)[~(held.cut_off & model.needs_path)]
    if len(gaps) < 2:
        return False
    # Far means more than three standard errors, and more than a third of a standard deviation.
    return bool((gaps.mean(axis=0) ** 2).sum() > gaps.var(axis=0).sum() * (9 / len(gaps) + 1 / 9))
