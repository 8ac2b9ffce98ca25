"""Cross-validation of the whole procedure."""

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError
from kernelmean.core.progress import progress
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.propagation.result import Evaluation
from kernelmean.propagation.selection.fitting import Fit, Plan

FOLDS = 5


def is_classes(labels: Distributions, points: Array | None) -> bool:
    """Whether each label is one class."""
    return points is None and sparse.csr_array(labels.weights).count_nonzero() == len(labels)


def cross_validate(plan: Plan, labels: Distributions, rows: Array) -> Evaluation:
    """Hide each fifth of the labels in turn, and fit everything again without it."""
    if len(rows) < 2:
        raise InputError("Evaluating needs 2 labels or more, one to hide and one to learn from.")
    folds = np.array_split(plan.rng.permutation(len(rows)), min(FOLDS, len(rows)))
    parts = []
    with progress("Evaluating", len(folds)) as advance:
        for hidden in folds:
            shown = np.setdiff1d(np.arange(len(rows)), hidden)
            fit = plan.fit(labels[shown], rows[shown])
            parts.append(_scores(fit, labels[hidden], rows[hidden], plan.points))
            advance()
    errors, hits, baseline_errors, baseline_hits = np.hstack(parts)
    spread = (baseline_errors - errors).std(ddof=1) / np.sqrt(len(rows))
    accuracies = (hits.mean(), baseline_hits.mean()) if is_classes(labels, plan.points) else ()
    figures = errors.mean(), baseline_errors.mean(), spread, *accuracies
    return Evaluation(len(folds), *map(float, figures))


def _scores(fit: Fit, hidden: Distributions, nodes: Array, points: Array | None) -> Array:
    """For each hidden label: the squared error and the hit of the model, then of the plain mean."""
    atoms, weights = fit.problem.atoms, sparse.csr_array(hidden.weights)
    baseline = atoms.place(fit.problem.values.mean(axis=0)[None])
    parts, start = [], 0
    for histograms in fit.histograms(nodes):
        own = weights[start : (start := start + len(histograms))]
        truth = own.toarray() if points is None else own @ points
        scores = []
        for guess in (atoms.place(histograms), baseline):
            scores += [((guess - truth) ** 2).sum(axis=1), guess.argmax(1) == truth.argmax(1)]
        parts.append(scores)
    return np.hstack(parts)
