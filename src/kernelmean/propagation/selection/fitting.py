"""Decides which models to fit to a set of labels, and fits them."""

from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.models.atoms import choose_atoms
from kernelmean.propagation.models.feature_vectors import MOST_EXACT
from kernelmean.propagation.models.incidence import Incidence
from kernelmean.propagation.models.labelled_graph import LabelledGraph, Model
from kernelmean.propagation.models.transductive import transductive, with_huber_weights
from kernelmean.propagation.models.with_features import FeatureModels
from kernelmean.propagation.selection.mixture import Mixture, Predictor
from kernelmean.propagation.selection.stacking import Selector

_PRIOR = 0.03  # the default τ/d̄
_LOCAL_PRIOR = 10.0  # the τ/d̄ at which a label reaches little beyond its own edges
_SCORED_CELLS = 2**19  # held-out labels × atoms
_COSTLY = 2**29  # the work of one solver step on all ten folds, beyond which fewer are held out
_TOO_MANY_OUTCOMES = f"there are more than {MOST_EXACT:,} outcomes"


@dataclass(frozen=True, eq=False)
class Fitter:
    """Holds the arguments of `propagate` other than the labels. `points` places the outcomes."""

    laplacian: Laplacian
    features: FeatureModels | None
    points: Array | None
    model: str
    gamma: float
    prior: float | None
    calibrate: bool
    robust: bool
    rng: np.random.Generator

    def fit(self, labels: Distributions, rows: Array) -> Mixture:
        """The model for these labels, which belong to the nodes at `rows`."""
        atoms, values = choose_atoms(labels, self.points, self.laplacian.count, self.rng)
        prior = _PRIOR * self.laplacian.mean_degree if self.prior is None else self.prior
        weights, scored = np.ones(len(rows)), self._labels_to_score(len(rows), atoms.count)
        graph = LabelledGraph(
            self.laplacian, self.gamma, prior, atoms, rows, values, weights, scored, self.rng
        )
        if self.robust:
            graph = with_huber_weights(graph)
        if self.model == "auto":
            return self._stacked(graph)
        candidates = self._candidates(graph)
        if len(candidates) == 1 and not self.calibrate:
            return Mixture(graph, candidates)
        return Mixture(graph, [self._selector(graph).best(candidates)])

    def predictor(self, mixture: Mixture) -> Predictor | None:
        """The operator model if that was fitted, or else a model of the features alone."""
        graph, members = mixture.graph, mixture.members
        if self.features is None or graph.atoms.count > MOST_EXACT:
            return None
        if self.model != "operator":
            selector = Selector(graph, self.calibrate)
            members = [m for m in members if m.settings["model"] == "features"]
            members = selector.stack(members or [*selector.calibrated(self.features.plain(graph))])
        parts = [(member.weight, member.readout) for member in members]
        return Predictor(self.features.mapping, graph.atoms, graph.mean, parts)

    def _labels_to_score(self, count: int, atoms: int) -> Array:
        """The positions of all the labels, or of a random subset if holding all out is costly."""
        most = int(np.clip(_SCORED_CELLS // atoms, 512, 8192))
        if self.laplacian.cost * min(count, 10 * atoms) > _COSTLY:
            most = max(512, min(most, count // 10))
        return np.arange(count) if count <= most else self.rng.choice(count, most, replace=False)

    def _selector(self, graph: LabelledGraph) -> Selector:
        by_paths = self.features is None or self.model in ("transductive", "incidence")
        return Selector(graph, self.calibrate, by_paths=by_paths)

    def _candidates(self, graph: LabelledGraph) -> list[Model]:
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

    def _stacked(self, graph: LabelledGraph) -> Mixture:
        selector, left_out = self._selector(graph), {}
        members = [*selector.calibrated([transductive(graph)])]
        if graph.atoms.count > MOST_EXACT:
            names = ["incidence", *(["features", "smoothed"] if self.features else [])]
            return Mixture(graph, selector.stack(members), dict.fromkeys(names, _TOO_MANY_OUTCOMES))
        if self.prior is None and self.calibrate and selector.trust:
            local = replace(graph, prior=_LOCAL_PRIOR * self.laplacian.mean_degree)
            members += selector.calibrated([transductive(local)])
        incidence = Incidence(graph)
        if objection := incidence.objection():
            left_out["incidence"] = objection
        else:
            members += selector.calibrated(incidence.models())
        if self.features is not None:
            members += selector.calibrated(self.features.plain(graph))
            members += selector.calibrated(self.features.smoothed(graph))
        return Mixture(graph, selector.stack(members), left_out)
