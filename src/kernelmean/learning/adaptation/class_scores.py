"""Class scores from kernel ridge regression, each from a model that did not see the scored row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from kernelmean.core.types import Array
from kernelmean.embedding.samples import Samples
from kernelmean.learning.ridge import KernelRidge

FOLDS = 5
_LANDMARKS, _TRAINING_ROWS = 1000, 3000
_SHARPNESS = 1, 30  # the range of the factor that turns a ridge prediction into a logit


@dataclass(frozen=True, eq=False)
class ClassScores:
    """Estimates of log p(x | class), up to a constant for each row, from one model for each fold.

    Attributes:
        folds: The fold of each labelled row.
        held_out: The scores of the labelled rows, each by the model that left its fold out.
        target: The scores of the target, indexed by model, row and class.
    """

    folds: Array
    held_out: Array
    target: Array

    @classmethod
    def of(cls, samples: Samples, codes: Array, rng: np.random.Generator) -> ClassScores:
        """Cross-fit on the first sample, whose classes are `codes`, and score both samples."""
        x, target = (samples.local[rows] for rows in samples.slices)
        order, count = np.lexsort([rng.random(len(x)), codes]), codes.max() + 1
        ranks = np.empty(len(x), dtype=int)  # of each row within its class
        ranks[order] = np.arange(len(x)) - np.searchsorted(codes[order], codes[order])
        folds = np.argsort(order) % FOLDS
        held_out = np.empty((len(x), count))
        on_target = np.empty((FOLDS, len(target), count), dtype=np.float32)
        for fold in range(FOLDS):
            rest, own = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            # If there are too many rows to train on, those of the common classes are left out.
            rest = rest[np.argsort(ranks[rest], kind="stable")[:_TRAINING_ROWS]]
            one_hot = np.eye(count)[codes[rest]]
            ridge = KernelRidge(samples.kernel, x[rest], True, _LANDMARKS, rng)
            penalty = ridge.best_penalty(one_hot, rng)
            residuals = ridge.left_out(one_hot, penalty, np.arange(len(rest)))[0]
            factor = _sharpness(one_hot - residuals, one_hot)
            logits = ridge.regression(factor * one_hot, penalty).moved(-np.log(one_hot.mean(0)))
            held_out[own], on_target[fold] = logits(x[own])[:], logits(target)[:]
        return cls(folds, held_out, on_target)

    def contrasts(self, prior: Array) -> Array:
        """Each labelled row's class probabilities, less their mean over the target.

        Both come from the same model, which assumes that the classes have the shares `prior`.
        """
        shift = np.log(prior)
        means = np.array([softmax(own + shift, axis=1).mean(axis=0) for own in self.target])
        return softmax(self.held_out + shift, axis=1) - means[self.folds]


def _sharpness(predictions: Array, one_hot: Array) -> float:
    """The factor f that gives softmax(f · predictions) the least log loss (temperature scaling)."""

    def loss(factor: float) -> float:
        return -np.sum(one_hot * log_softmax(factor * predictions, axis=1))

    return minimize_scalar(loss, bounds=_SHARPNESS, options={"xatol": 0.2}).x
