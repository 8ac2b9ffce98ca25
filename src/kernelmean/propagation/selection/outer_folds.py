"""Cross-validation of the whole procedure, including its calibration and stacking."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError
from kernelmean.core.progress import progress
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.outcomes import numbers, scale_in_names
from kernelmean.propagation.selection.fitting import Fitter
from kernelmean.propagation.selection.hiding import Hiding
from kernelmean.propagation.selection.mixture import Mixture

FOLDS = 5


@dataclass(frozen=True, eq=False)
class OuterFolds:
    """How each label was predicted while it was hidden.

    Every array of `scores`, and `conformity`, has two rows: one for the prediction, and one for the
    mean of the labels that were not hidden.

    Attributes:
        count: The number of folds.
        hiding: How the labels were hidden.
        scores: For each measure, a value or a vector for each label. `_Measure` lists them.
        cells: The labels' shares of each outcome, if the outcomes are classes. Otherwise None.
        conformity: For each of those cells, the probability that was predicted for its outcome,
            or 1 if no outcome got more.
    """

    count: int
    hiding: Hiding
    scores: dict[str, Array]
    cells: sparse.coo_array | None
    conformity: Array

    @classmethod
    def run(cls, fitter: Fitter, labels: Distributions, rows: Array, hiding: Hiding) -> OuterFolds:
        """Hide each fifth of the labels in turn, and fit everything again without it.

        Each fit is calibrated by the same plan as the final one, for the really unlabelled nodes.
        """
        if len(rows) < 2:
            raise InputError(
                "Evaluating needs 2 labels or more, one to hide and one to learn from."
            )
        folds = hiding.folds(np.arange(len(rows)), FOLDS, fitter.rng)
        shares, measure = sparse.csr_array(labels.weights), _Measure(labels, fitter)
        scores, conformity = [], np.empty((2, shares.nnz))
        with progress("Hiding labels", len(folds)) as advance:
            for hidden in folds:
                shown = np.setdiff1d(np.arange(len(rows)), hidden)
                mixture = fitter.fit(labels[shown], rows[shown], hiding.of(shown))
                for run, guesses in _guesses(mixture, hidden, rows):
                    scores.append(measure.scores(mixture, guesses, shares[run]))
                    if fitter.points is None:
                        conformity[:, _cells(shares, run)] = _conformity(guesses, shares[run])
                advance()
        order = np.argsort(np.concatenate(folds))
        joined = {name: np.hstack([part[name] for part in scores])[:, order] for name in scores[0]}
        cells = shares.tocoo() if fitter.points is None else None
        return cls(len(folds), hiding, joined, cells, conformity)


def _guesses(mixture: Mixture, hidden: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    """Yield runs of the hidden labels, each with its predictions stacked on the baseline."""
    graph, start = mixture.graph, 0
    mean = graph.precisions @ graph.values / graph.precisions.sum()
    for predicted in mixture.histograms(rows[hidden]):
        run = hidden[start : (start := start + len(predicted))]
        yield run, np.stack(np.broadcast_arrays(predicted, mean))


def _cells(shares: sparse.csr_array, rows: Array) -> Array:
    """The positions of these rows' entries among all the entries."""
    return np.concatenate([np.arange(*shares.indptr[row : row + 2]) for row in rows])


def _conformity(guesses: Array, shares: sparse.csr_array) -> Array:
    cells = shares.tocoo()
    given = guesses[:, cells.row, cells.col]
    return np.where(given == guesses.max(axis=2)[:, cells.row], 1, given)


class _Measure:
    """The measures of error that suit a kind of label."""

    def __init__(self, labels: Distributions, fitter: Fitter) -> None:
        self.points, self.classes = fitter.points, fitter.classes
        self.values = None if self.classes else numbers(labels.support)
        self.scale = None if self.classes else scale_in_names(labels.support)

    def scores(self, mixture: Mixture, guesses: Array, own: sparse.csr_array) -> dict[str, Array]:
        """The `error`, and those of `accuracy`, `absolute_error` and `scale_error` that apply."""
        atoms = mixture.graph.atoms
        truth = own.toarray() if self.points is None else own @ self.points
        misses = atoms.place(guesses) - truth

        def error_of_mean(values: Array) -> Array:
            return np.abs(guesses @ (atoms.basis @ values) - own @ values)

        found = {"error": (misses**2).sum(axis=2)}
        if self.classes:
            found["accuracy"] = guesses.argmax(axis=2) == truth.argmax(axis=1)
        elif self.values is not None:
            found["absolute_error"] = error_of_mean(self.values.reshape(len(self.values), -1))
        elif self.points is None:
            found["absolute_error"] = np.abs(misses).sum(axis=2, keepdims=True) / 2
        if self.scale is not None:
            found["scale_error"] = error_of_mean(self.scale)
        return found
