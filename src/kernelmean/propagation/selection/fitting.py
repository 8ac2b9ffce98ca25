"""Decides which models to fit to a set of labels, and fits them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.models import additive
from kernelmean.propagation.models.atoms import choose_atoms
from kernelmean.propagation.models.feature_vectors import LANDMARKS, MOST_EXACT
from kernelmean.propagation.models.incidence import Incidence
from kernelmean.propagation.models.labelled_graph import FOLDS, PRIOR, LabelledGraph, Model
from kernelmean.propagation.models.precision import precisions
from kernelmean.propagation.models.transductive import transductive, with_huber_weights
from kernelmean.propagation.models.with_features import FeatureModels
from kernelmean.propagation.selection.hiding import Hiding
from kernelmean.propagation.selection.mixture import Mixture, Predictor
from kernelmean.propagation.selection.planning import plan_hiding
from kernelmean.propagation.selection.stacking import Selector
from kernelmean.propagation.selection.tempering import Tempering

_SCORED_CELLS = 2**19  # held-out labels × atoms
_COSTLY = 2**26  # the work of one solver step on all ten folds, beyond which fewer are held out
_TOO_MANY_OUTCOMES = f"there are more than {MOST_EXACT:,} outcomes"


@dataclass(frozen=True, eq=False)
class Fitter:
    """Holds the arguments of `propagate` other than the labels.

    `points` places the outcomes, and `classes` says whether each label is one class.
    """

    laplacian: Laplacian
    features: FeatureModels | None
    points: Array | None
    model: str
    gamma: float
    prior: float | None
    calibrate: bool
    robust: bool
    rng: np.random.Generator
    classes: bool

    @property
    def by_paths(self) -> bool:
        """Whether the models can say nothing of a node that has no path to a label."""
        return self.features is None or self.model in ("transductive", "incidence")

    def plan(self, rows: Array) -> Hiding:
        return plan_hiding(self.laplacian, rows, by_paths=self.by_paths)

    def fit(self, labels: Distributions, rows: Array, hiding: Hiding | None = None) -> Mixture:
        """The model for these labels, which belong to the nodes at `rows`.

        By default, the way of hiding them for calibration is planned here.
        """
        atoms, values = choose_atoms(labels, self.points, self.laplacian.count, self.rng)
        prior = PRIOR * self.laplacian.mean_degree if self.prior is None else self.prior
        has_ridge = self.model == "operator" and self.prior is not None
        is_fixed = not self.calibrate and (self.model == "transductive" or has_ridge)
        hiding = Hiding.singly(len(rows)) if is_fixed else hiding or self.plan(rows)
        ones, scored = np.ones(len(rows)), np.arange(len(rows))
        if (most := self._most_scored(len(rows), atoms.count)) < len(rows):
            scored = hiding.sample(most, self.rng)
        weights = precisions(labels, self.points) if self.calibrate else ones
        graph = LabelledGraph(
            self.laplacian, self.gamma, prior, atoms, rows, values, weights, ones, scored, self.rng
        )
        if self.robust and len(rows) > 2:  # of two labels, neither can outvote the other
            graph = with_huber_weights(graph)
        if is_fixed:
            return Mixture(graph, self._single(graph))  # there is nothing to choose
        left_out: dict[str, str] = {}
        selector = Selector(graph, hiding, self.calibrate, by_paths=self.by_paths)
        if self.model == "auto":
            members = selector.stack(self._members(selector, left_out))
        else:
            members = [selector.best(self._single)]
        return Mixture(graph, members, left_out, self._tempering(selector, members), hiding)

    def predictor(self, mixture: Mixture) -> Predictor | None:
        """The operator model if that was fitted, or else a model of the features alone."""
        graph, members, tempering = mixture.graph, mixture.members, mixture.tempering
        if self.features is None or graph.atoms.count > MOST_EXACT:
            return None
        if self.model != "operator":
            hiding = None if self.by_paths else mixture.hiding
            selector = Selector(graph, hiding or Hiding.singly(len(graph.rows)), self.calibrate)
            members = [m for m in members if m.settings["model"] == "features"]
            members = selector.stack(members or [*selector.calibrated(self.features.plain)])
            tempering = self._tempering(selector, members)
        parts = [(member.weight, member.readout) for member in members]
        return Predictor(self.features.mapping, graph.atoms, graph.mean, parts, tempering)

    def _most_scored(self, count: int, atoms: int) -> int:
        """How many labels can be held out at a bearable cost."""
        most = int(np.clip(_SCORED_CELLS // atoms, 512, 8192))
        folds = max(1, FOLDS * _COSTLY // (self.laplacian.cost * min(count, FOLDS * atoms)))
        return max(512, min(most, count * folds // FOLDS))

    def _tempering(self, selector: Selector, members: Sequence[Model]) -> Tempering | None:
        return selector.tempering(members) if self.classes and self.calibrate else None

    def _single(self, graph: LabelledGraph) -> Sequence[Model]:
        """The model that was asked for, at each of its ridges."""
        if self.model == "transductive":
            return [transductive(graph)]
        if graph.atoms.count > MOST_EXACT:
            raise InputError(f"{self.model!r} cannot run: {_TOO_MANY_OUTCOMES}. Use model='auto'.")
        if self.model == "incidence" or self.features is None:
            return Incidence(graph).models()
        if self.model == "smoothed":
            return self.features.smoothed(graph)
        ridge = None if self.prior is None else self.gamma * self.prior
        return self.features.operator(graph, ridge)

    def _members(self, selector: Selector, left_out: dict[str, str]) -> list[Model]:
        """The calibrated models to mix. The reason for leaving one out is added to `left_out`."""
        graph = selector.graph
        members = [*selector.calibrated(lambda own: [transductive(own)])]
        if graph.atoms.count > MOST_EXACT:
            names = ["incidence", *(["features", "smoothed"] if self.features else [])]
            left_out |= dict.fromkeys(names, _TOO_MANY_OUTCOMES)
            return members
        if self.prior is None and self.calibrate and selector.trust:
            members += selector.calibrated(lambda own: [transductive(own.local())])
            # With few labels of equal weight, the incidence model does all that this one can.
            if len(graph.rows) > LANDMARKS or np.ptp(graph.precisions) > 0:
                if objection := additive.objection(graph):
                    left_out["additive"] = objection
                else:
                    members += selector.calibrated(additive.additive)
        incidence = Incidence(graph)
        if objection := incidence.objection():
            left_out["incidence"] = objection
        else:
            members += selector.calibrated(
                lambda own: (incidence if own is graph else Incidence(own)).models()
            )
        if self.features is not None:
            members += selector.calibrated(self.features.plain)
            members += selector.calibrated(self.features.smoothed)
        return members
