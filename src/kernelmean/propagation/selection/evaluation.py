"""Cross-validation of the whole procedure."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError
from kernelmean.core.progress import progress
from kernelmean.core.types import Array
from kernelmean.embedding import outcomes
from kernelmean.embedding.distributions import Distributions
from kernelmean.propagation.selection.fitting import Fitter
from kernelmean.propagation.selection.mixture import Mixture

FOLDS = 5


@dataclass(frozen=True)
class Evaluation:
    """The error on hidden labels, from cross-validation.

    Attributes:
        folds: The number of folds.
        error: The mean squared distance to the hidden label, under the labels' kernel. For
            classes and histograms, that is the squared error summed over the outcomes.
        baseline_error: The same error for the mean of the labels that were not hidden.
        standard_error: The standard error of the difference, if the labels are independent.
        accuracy: The share of classes predicted correctly, or None unless each label is a class.
        baseline_accuracy: The accuracy of predicting the most common class.
        absolute_error: The mean absolute error in the labels' own units. For numeric outcomes it is
            that of a node's mean, with an entry for each coordinate. For other histograms its one
            entry is the share of probability on wrong outcomes. Otherwise it is empty.
        baseline_absolute_error: The same for the mean of the labels that were not hidden.
    """

    folds: int
    error: float
    baseline_error: float
    standard_error: float
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    absolute_error: tuple[float, ...] = ()
    baseline_absolute_error: tuple[float, ...] = ()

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

    @property
    def _worse(self) -> bool:
        """Whether the loss against the baseline exceeds two standard errors, or 5% of its error."""
        loss = self.error - self.baseline_error
        return self.improvement < -1e-3 and loss > min(
            2 * self.standard_error, 0.05 * self.baseline_error
        )

    def __str__(self) -> str:
        change = f"{abs(self.improvement):.1%} {'lower' if self.improvement >= 0 else 'higher'}"
        text = (
            f"On hidden labels the squared error is {self.error:.4g}, against "
            f"{self.baseline_error:.4g} for the labelled mean: {change}"
        )
        if self._worse:
            text += ", which is worse than guessing"
        elif not self.informative:
            text += ", which is no clear sign that the groups help"
        text += "."
        if self.accuracy is not None:
            text += (
                f" Accuracy is {self.accuracy:.1%}, against {self.baseline_accuracy:.1%} for the "
                "commonest class."
            )
        return text


def is_classes(labels: Distributions, points: Array | None) -> bool:
    """Whether each label is one class."""
    return points is None and sparse.csr_array(labels.weights).count_nonzero() == len(labels)


def cross_validate(fitter: Fitter, labels: Distributions, rows: Array) -> Evaluation:
    """Hide each fifth of the labels in turn, and fit everything again without it."""
    if len(rows) < 2:
        raise InputError("Evaluating needs 2 labels or more, one to hide and one to learn from.")
    folds = np.array_split(fitter.rng.permutation(len(rows)), min(FOLDS, len(rows)))
    classes, values = is_classes(labels, fitter.points), outcomes.numbers(labels.support)
    values = None if classes or values is None else values.reshape(len(values), -1)
    parts = []
    with progress("Evaluating", len(folds)) as advance:
        for hidden in folds:
            shown = np.setdiff1d(np.arange(len(rows)), hidden)
            mixture = fitter.fit(labels[shown], rows[shown])
            parts.append(_scores(mixture, labels[hidden], rows[hidden], fitter.points, values))
            advance()
    scores = np.concatenate(parts, axis=-1)
    spread = float((scores[1, 0] - scores[0, 0]).std(ddof=1) / np.sqrt(len(rows)))
    own, baseline = scores.mean(axis=-1).tolist()
    found = Evaluation(len(folds), own[0], baseline[0], spread)
    if classes:
        return replace(found, accuracy=own[1], baseline_accuracy=baseline[1])
    return replace(found, absolute_error=(*own[2:],), baseline_absolute_error=(*baseline[2:],))


def _scores(
    mixture: Mixture,
    hidden: Distributions,
    nodes: Array,
    points: Array | None,
    values: Array | None,
) -> Array:
    """Score the mixture, and then the mean. `values` holds the outcomes, if they are numbers.

    Each has a row of squared errors, a row of correct classes and any rows of absolute errors,
    with a column for each node.
    """
    atoms, weights = mixture.graph.atoms, sparse.csr_array(hidden.weights)
    mean = mixture.graph.values.mean(axis=0)[None]
    parts, start = [], 0
    for predicted in mixture.histograms(nodes):
        own = weights[start : (start := start + len(predicted))]
        truth = own.toarray() if points is None else own @ points
        scores = []
        for histograms in (predicted, mean):
            guess = atoms.place(histograms)
            rows = [((guess - truth) ** 2).sum(axis=1), guess.argmax(1) == truth.argmax(1)]
            if values is not None:
                rows.extend(np.abs(histograms @ (atoms.basis @ values) - own @ values).T)
            elif points is None:
                rows.append(np.abs(guess - truth).sum(axis=1) / 2)
            scores.append(rows)
        parts.append(scores)
    return np.concatenate(parts, axis=-1)
