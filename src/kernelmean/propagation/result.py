"""What `propagate` returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from kernelmean.core.display import Reportable
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Data
from kernelmean.embedding.distributions import Distributions
from kernelmean.io.places import Places
from kernelmean.propagation.selection.evaluation import Evaluation


@dataclass(frozen=True, eq=False, repr=False)
class Propagation(Reportable):
    """The result of `propagate`: a distribution for every node.

    Attributes:
        distributions: One row for each node, in the order of `graph.nodes`.
        reachable: For each node, whether a path of edges leads from it to a label.
        labelled: For each node, whether it was given a label.
        labels: The labels as given.
        labelled_mean: One row: the mean of the labels, weighted by `label_weights`.
        label_weights: The weight of each row of `labels`, up to 1. All are 1 unless `robust`.
        converged: Whether every linear solve reached its tolerance.
        settings: The parameters, and each model's weight, calibration and held-out error.
        edge_count: The number of edges in the hypergraph.
        notes: Caveats, such as unreachable nodes, weak signal and approximations.
        evaluation: The cross-validated error, if `evaluate` was set. It has `error`,
            `baseline_error`, `improvement` and `standard_error`, and for classes `accuracy`.
            For other labels, `absolute_error` is in their own units.
        files: The files that the command read, the table of nodes first. It is empty otherwise.

    Examples:
        >>> labels = km.Distributions.from_classes({"a": "tea", "c": "jam"})
        >>> km.propagate(km.Hypergraph([["a", "b"], ["c"], ["d"]]), labels).reachable.tolist()
        [True, True, True, False]
    """

    distributions: Distributions
    reachable: Array
    labelled: Array
    labels: Distributions
    labelled_mean: Distributions
    label_weights: Array
    converged: bool
    settings: dict[str, Any]
    edge_count: int
    notes: tuple[str, ...] = ()
    evaluation: Evaluation | None = None
    files: tuple[str, ...] = ()
    _places: Places | None = None
    _predictor: Callable[[Data], Distributions] | None = None

    @property
    def node_count(self) -> int:
        """The number of nodes in the hypergraph."""
        return len(self.distributions)

    def predict(self, features: Data) -> Distributions:
        """Predict unseen nodes from their features alone.

        Args:
            features: A row or item for each new node, like those given to `propagate`.

        Returns:
            A distribution for each new node.
        """
        if self._predictor is None:
            raise InputError(
                "predict needs a model of the features: features= in propagate, and at most 2,048 "
                "classes. Or add the new nodes to the hypergraph and propagate again."
            )
        return self._predictor(features)

    def to_dict(self) -> dict[str, object]:
        """Return the sizes, evaluation, settings and notes, in a form that JSON can hold."""
        found = self.evaluation
        return {
            "type": "propagation",
            "schema": 1,
            "nodes": self.node_count,
            "edges": self.edge_count,
            "labelled": len(self.labels),
            "unreachable": int((~self.reachable).sum()),
            "converged": self.converged,
            "evaluation": found
            and {name: list(v) if isinstance(v, tuple) else v for name, v in vars(found).items()}
            | {"improvement": found.improvement, "informative": found.informative},
            "settings": self.settings,
            "notes": list(self.notes),
        }

    def _place(self, node: Hashable) -> str:
        """Return where a node is in the command's table, or "" if it is not from there."""
        row = self.distributions.index.index(node)
        if self._places is None or row >= len(self._places.numbers):
            return ""
        return f"{self._places.of(row)} in {self.files[0]}"

    def _model_shares(self) -> dict[str, float]:
        """Return the weight of each kind of model in the predictions, largest first."""
        shares: dict[str, float] = {}
        for member in self.settings["members"]:
            shares[member["model"]] = shares.get(member["model"], 0) + member["weight"]
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def summary(self) -> list[str]:
        """Return sentences that give the sizes, the models' weights and the evaluation."""
        ranked = self._model_shares().items()
        return [
            f"Propagated {counted(len(self.labels), 'label')} over "
            f"{counted(self.node_count, 'node')} and {counted(self.edge_count, 'edge')}.",
            f"Models: {', '.join(f'{name} {share:.0%}' for name, share in ranked)}.",
            *([str(self.evaluation)] if self.evaluation else []),
        ]

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), *(f"Note: {note}" for note in self.notes)])
