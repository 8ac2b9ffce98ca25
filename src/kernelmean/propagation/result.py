"""What `propagate` returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from kernelmean.core import checks
from kernelmean.core.display import Reportable
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Data
from kernelmean.embedding.distributions import Distributions
from kernelmean.io.places import Places
from kernelmean.propagation.selection.evaluation import Evaluation
from kernelmean.propagation.uncertainty.explanation import Explanation
from kernelmean.propagation.uncertainty.fitted import Fitted


@dataclass(frozen=True, eq=False, repr=False)
class Propagation(Reportable):
    """The result of `propagate`: a distribution for every node.

    Attributes:
        distributions: One row for each node, in the order of `graph.nodes`.
        reachable: For each node, whether a path of edges leads from it to a label.
        labelled: For each node, whether it was given a label.
        labels: The labels as given.
        labelled_mean: One row: the mean of the labels, weighted by `label_weights` and by the data
            behind each label.
        label_weights: How far each row of `labels` is believed, up to 1. All are 1 unless `robust`.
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
    _to_label: tuple[Hashable, ...] | None = None  # what the command's --label-next chose
    _predictor: Callable[[Data], Distributions] | None = None
    _fit: Fitted | None = None

    @property
    def node_count(self) -> int:
        """The number of nodes in the hypergraph."""
        return len(self.distributions)

    @property
    def evidence(self) -> Array:
        """For each node, the effective number of labels that reach it through the edges.

        It is about m if the node's only edge holds m labels, and 0 if no label reaches it. A label
        counts for less if it is further away or has less data than most. Features do not count.
        """
        return self._fitted.evidence.copy()

    def sets(self, coverage: float = 0.9) -> list[set[Hashable]]:
        """Find, for each node, the classes that it could have.

        The sets are conformal. Their threshold comes from the cross-validation of `evaluate`,
        which is run on the first call if it has not been, and costs five more fits.

        Args:
            coverage: The share of the unlabelled nodes whose sets should hold their class. For
                histograms it is the share of their observations. It holds approximately, and on
                average over those nodes.

        Returns:
            A set for each node. It always holds the likeliest class.
        """
        return self._fitted.sets(checks.fraction(coverage, "coverage"))

    def explain(self, node: Hashable, *, count: int = 5) -> Explanation:
        """Find the labelled nodes and the edges that matter most to one node's distribution.

        Args:
            node: The node's id.
            count: The most labelled nodes, and the most edges, to list.

        Returns:
            The explanation, which prints readably. It has `labels`, each with a `node` and a
            `weight`, and `edges`, each with a `name` and a `weight`.
        """
        return self._fitted.explain(node, checks.whole(count, "count"))

    def label_next(self, count: int) -> list[Hashable]:
        """Choose the unlabelled nodes whose labels would help the other predictions most.

        The choice uses the edges and the places of the labels, but not the features.

        Args:
            count: The number of nodes to choose. If fewer are unlabelled, all are returned.

        Returns:
            Their ids, the most useful first. Each is chosen as if those before it had labels.
        """
        return self._fitted.label_next(checks.whole(count, "count"))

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
        return {
            "type": "propagation",
            "schema": 1,
            "nodes": self.node_count,
            "edges": self.edge_count,
            "labelled": len(self.labels),
            "unreachable": int((~self.reachable).sum()),
            "converged": self.converged,
            "evaluation": self.evaluation and self.evaluation.to_dict(),
            "settings": self.settings,
            "notes": list(self.notes),
        }

    @property
    def _fitted(self) -> Fitted:
        if self._fit is None:
            raise InputError("This result does not hold its fitted model. Run propagate again.")
        return self._fit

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
            *(self.evaluation._sentences() if self.evaluation else []),
        ]

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), *(f"Note: {note}" for note in self.notes)])
