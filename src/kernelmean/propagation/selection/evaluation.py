"""Cross-validation of the whole procedure."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError
from kernelmean.core.progress import progress
from kernelmean.core.types import Array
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


def is_classes(labels: Distributions, points: Array | None) -> bool:
    """Whether each label is one class."""
    return points is None and sparse.csr_array(labels.weights).count_nonzero() == len(labels)


def cross_validate(fitter: Fitter, labels: Distributions, rows: Array) -> Evaluation:
    """Hide each fifth of the labels in turn, and fit everything again without it."""
    if len(rows) < 2:
        raise InputError("Evaluating needs 2 labels or more, one to hide and one to learn from.")
    folds = np.array_split(fitter.rng.permutation(len(rows)), min(FOLDS, len(rows)))
    parts = []
    with progress("Evaluating", len(folds)) as advance:
        for hidden in folds:
            shown = np.setdiff1d(np.arange(len(rows)), hidden)
            mixture = fitter.fit(labels[shown], rows[shown])
            parts.append(_scores(mixture, labels[hidden], rows[hidden], fitter.points))
            advance()
    errors, hits, baseline_errors, baseline_hits = np.hstack(parts)
    spread = (baseline_errors - errors).std(ddof=1) / np.sqrt(len(rows))
    accuracies = (hits.mean(), baseline_hits.mean()) if is_classes(labels, fitter.points) else ()
    figures = errors.mean(), baseline_errors.mean(), spread, *accuracies
    return Evaluation(len(folds), *map(float, figures))


def _scores(mixture: Mixture, hidden: Distributions, nodes: Array, points: Array | None) -> Array:
    """Four rows: the mixture's squared errors and correct classes, and then those of the mean."""
    atoms, weights = mixture.graph.atoms, sparse.csr_array(hidden.weights)
    baseline = atoms.place(mixture.graph.values.mean(axis=0)[None])
    parts, start = [], 0
    for histograms in mixture.histograms(nodes):
        own = weights[start : (start := start + len(histograms))]
        truth = own.toarray() if points is None else own @ points
        scores = []
        for guess in (atoms.place(histograms), baseline):
            scores += [((guess - truth) ** 2).sum(axis=1), guess.argmax(1) == truth.argmax(1)]
        parts.append(scores)
    return np.hstack(parts)
