"""What `propagate` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from kernelmean.core.display import Reportable
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions

if TYPE_CHECKING:
    from collections.abc import Callable


@dataclass(frozen=True)
class Evaluation:
    """How well labels were predicted while they were hidden, in `folds` turns.

    Attributes:
        error: The mean squared distance to the hidden label, under the labels' kernel. For
            classes and histograms that is the squared error summed over the outcomes.
        baseline_error: The same for the mean of the labels that were not hidden.
        standard_error: That of `baseline_error` − `error`, taking the labels as independent.
        accuracy: The share of classes predicted rightly; None unless each label is one class.
        baseline_accuracy: The same for the commonest class.
    """

    folds: int
    error: float
    baseline_error: float
    standard_error: float
    accuracy: float | None = None
    baseline_accuracy: float | None = None

    @property
    def improvement(self) -> float:
        """The share of the baseline's error that propagation removed. It can be negative."""
        return 1 - self.error / self.baseline_error if self.baseline_error > 0 else 0.0

    @property
    def informative(self) -> bool:
        """Whether the gain over the baseline exceeds two standard errors."""
        return self.improvement > 1e-6 and self.baseline_error - self.error > (
            2 * self.standard_error
        )

    def __str__(self) -> str:
        change = f"{abs(self.improvement):.1%} {'lower' if self.improvement >= 0 else 'higher'}"
        text = (
            f"On hidden labels the squared error is {self.error:.4g}, against "
            f"{self.baseline_error:.4g} for the labelled mean: {change}"
        )
        text += "." if self.informative else ", which is no clear sign that the groups help."
        if self.accuracy is not None:
            text += (
                f" Accuracy is {self.accuracy:.1%}, against {self.baseline_accuracy:.1%} for the "
                "commonest class."
            )
        return text


@dataclass(frozen=True, eq=False, repr=False)
class Propagation(Reportable):
    """A distribution for every node.

    Attributes:
        distributions: One row for each node, in the order of `graph.nodes`.
        reachable: For each node, whether a path of edges leads from it to a label.
        labelled: For each node, whether it was given a label.
        labels: The labels as given.
        labelled_mean: One row: the mean of the labels, weighted by `label_weights`.
        label_weights: The trust in each row of `labels`, up to 1. All are 1 unless `robust`.
        converged: Whether every solve reached its tolerance.
        settings: Every choice that was made, in a form that JSON can hold.
        edge_count: The number of edges in the hypergraph.
        notes: What a reader of the result should know.
        evaluation: The error on hidden labels, if it was asked for.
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
    _predictor: Callable[[Any], Distributions] | None = None

    _view = "kernelmean.report.views.propagation"

    @property
    def node_count(self) -> int:
        return len(self.distributions)

    def predict(self, features: Any) -> Distributions:
        """The distributions of unseen nodes, from their features alone."""
        if self._predictor is None:
            raise InputError(
                "predict needs a model of the features: features= in propagate, and at most 2,048 "
                "classes. Or add the new nodes to the hypergraph and propagate again."
            )
        return self._predictor(features)

    def to_dict(self) -> dict[str, Any]:
        """All but the rows of the result, in a form that JSON can hold."""
        found = self.evaluation
        return {
            "schema": 1,
            "nodes": self.node_count,
            "edges": self.edge_count,
            "labelled": len(self.labels),
            "unreachable": int((~self.reachable).sum()),
            "converged": self.converged,
            "evaluation": found
            and asdict(found)
            | {"improvement": found.improvement, "informative": found.informative},
            "settings": self.settings,
            "notes": list(self.notes),
        }

    def summary(self) -> list[str]:
        """The sizes, the models and the evaluation, as sentences."""
        shares: dict[str, float] = {}
        for member in self.settings["members"]:
            shares[member["model"]] = shares.get(member["model"], 0) + member["weight"]
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        return [
            f"Propagated {counted(len(self.labels), 'label')} over "
            f"{counted(self.node_count, 'node')} and {counted(self.edge_count, 'edge')}.",
            f"Models: {', '.join(f'{name} {share:.0%}' for name, share in ranked)}.",
            *([str(self.evaluation)] if self.evaluation else []),
        ]

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), *(f"Note: {note}" for note in self.notes)])
