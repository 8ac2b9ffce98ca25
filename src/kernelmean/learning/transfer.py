"""Marginal transfer learning (Blanchard et al.): predictions that adapt to an unseen task.

The model is ridge regression on Nyström features of the product kernel

    k((P, x), (Q, z)) = exp(−‖μ_P − μ_Q‖² / 2b²) k(x, z),

where μ_P is the mean embedding of the inputs of the task that x belongs to.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from kernelmean.core import checks
from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.equality import equality_codes
from kernelmean.data.sample import Sample, require_finite
from kernelmean.design.arguments import group_labels
from kernelmean.embedding.nystrom import FeatureMap, Features, nystrom, orthonormal_basis
from kernelmean.embedding.outcomes import fitted_kernel, numbers, paired
from kernelmean.embedding.simplex import project_to_simplex
from kernelmean.embedding.weight_rows import runs
from kernelmean.engine.sums import kernel_sums
from kernelmean.kernels.base import Kernel, finite, positive_median
from kernelmean.learning.conventions import accepts_capital_x
from kernelmean.learning.estimator import RandomState, RowEstimator, encoded_classes

_FOLDS = 5
_EMBEDDING_LANDMARKS = 200
_UNFAMILIAR = 1.5  # times the largest distance from a training task to its nearest neighbour
_SEARCH_ROWS = 5000  # the bandwidths are chosen on at most this many rows
_FACTORS = (2.0, 1.0, 0.5, 0.25)  # of a median distance: the bandwidths to try
_RIDGES = 10.0 ** np.arange(1, -9.5, -0.5)  # in units of the features' mean squared norm


class _MarginalTransfer(RowEstimator):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        n_landmarks: int = 500,
        random_state: RandomState = 0,
    ) -> None:
        self.kernel = kernel
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def _fit(self, x: Sample, targets: Array, groups: Data) -> None:
        count, rng = checks.whole(self.n_landmarks, "n_landmarks", least=2), self._generator()
        tasks = np.zeros(len(x), dtype=int)
        if groups is not None:
            tasks = equality_codes(group_labels([groups], {"x": len(x)})[0])
        kernel = fitted_kernel(self.kernel, x, "x")
        embed = nystrom(kernel, x, _EMBEDDING_LANDMARKS, rng, anchored=False)
        embeddings = _task_means(embed(x), tasks)
        weights = 1 / np.bincount(tasks)[tasks]  # so that every task counts equally
        mean = np.average(targets, axis=0, weights=weights)
        units = tasks if tasks.any() else np.arange(len(x))
        folds = rng.permutation(units.max() + 1)[units] % _FOLDS
        rows = _Rows(x, targets - mean, tasks, weights, folds).take(rng.permutation(len(x)))

        landmarks, searched = rows.take(slice(count)), rows.take(slice(max(count, _SEARCH_ROWS)))
        known = embeddings[np.unique(landmarks.tasks)]
        candidates = self._candidates(kernel, _FACTORS)
        # A task that is left out must leave two others, or no bandwidth can be judged.
        median = positive_median(pdist(known)) if len(known) > 2 else 0.0
        bandwidths = [np.inf, *(median * factor for factor in _FACTORS if median)]

        @cache
        def error(own: Kernel, bandwidth: float) -> float:
            return _solve(searched, count, own, embeddings / bandwidth)[0]

        for _ in range(2):  # each bandwidth is chosen in turn, given the other
            bandwidth = min(bandwidths, key=partial(error, kernel))
            kernel = min(candidates, key=lambda own: error(own, bandwidth))
        _, self.ridge_, coefficients = _solve(rows, count, kernel, embeddings / bandwidth)
        self.kernel_, self.task_bandwidth_ = kernel, float(bandwidth)
        self._function = FeatureMap(kernel, landmarks.x, False, coefficients, mean)
        self._embed, self._landmark_tasks = embed, embeddings[landmarks.tasks]
        self._reach = _UNFAMILIAR * np.sort(cdist(known, known))[:, :2].max()
        self._record_columns(x)

    def _values(self, x: Data) -> Array:
        """The regression function at the rows of one task."""
        sample = self._query(x)
        embedding = _task_means(self._embed(sample), np.zeros(len(sample), dtype=int))
        distances = cdist(self._landmark_tasks, embedding)
        if self.task_bandwidth_ < np.inf and distances.min() > self._reach:
            warn(
                "The rows of x, taken together, are unlike every training task, so the predictions "
                "are unreliable. Pass all the rows of one task in each call."
            )
        similarities = np.exp(-0.5 * (distances / self.task_bandwidth_) ** 2)
        return replace(self._function, matrix=similarities * self._function.matrix)(sample)[:]


class MarginalTransferRegressor(RegressorMixin, _MarginalTransfer):
    """Predicts numbers in an unseen task, from each row and from the distribution of its task.

    This is kernel ridge regression with the product of a kernel on tasks and a kernel on rows.
    The bandwidths and the ridge are chosen by cross-validation that leaves out whole tasks.

    Args:
        kernel: The kernel on rows, by default the one for their type. A bandwidth that is not
            given is chosen by cross-validation.
        n_landmarks: The rank of the Nyström approximation of the product kernel.
        random_state: The seed for drawing the landmarks and the folds.

    Attributes:
        kernel_: The fitted kernel on rows.
        task_bandwidth_: The bandwidth b of the kernel exp(−MMD² / 2b²) on tasks. It is infinite
            if pooling the tasks predicted best.
        ridge_: The penalty that is added to the mean squared error.

    Examples:
        >>> tasks = np.repeat(np.arange(10), 20)
        >>> y = np.tile(np.linspace(-1, 1, 20), 10)  # how far a row is from its task's centre
        >>> model = km.MarginalTransferRegressor().fit(y + tasks / 5, y, groups=tasks)
        >>> model.predict(np.linspace(0, 2, 20))[[0, -1]].round(1)
        array([-1.,  1.])
    """

    @accepts_capital_x
    def fit(self, x: Data, y: Data, groups: Data = None) -> Self:
        """Learn from the labelled rows of several tasks.

        Args:
            x: The inputs, of any type that has a kernel.
            y: A number or a vector for each row.
            groups: The task of each row. Without it, this is ordinary kernel ridge regression.

        Returns:
            This estimator.
        """
        self._check_training(x, y)
        x, y = paired(self._plain(x), y)
        if (targets := numbers(y)) is None:
            raise InputError(
                "y must be numbers, none missing. For classes, use MarginalTransferClassifier."
            )
        require_finite(targets, "y")
        self._fit(x, targets.reshape(len(x), -1), groups)
        self._shape = targets.shape[1:]
        return self

    @accepts_capital_x
    def predict(self, x: Data) -> Array:
        """Predict the targets of one task.

        Args:
            x: All the rows of one task. Each prediction depends on all of them.

        Returns:
            A number or a vector for each row.
        """
        return self._values(x).reshape(-1, *self._shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class MarginalTransferClassifier(ClassifierMixin, _MarginalTransfer):
    """Predicts classes in an unseen task, from each row and from the distribution of its task.

    This is `MarginalTransferRegressor` on the indicators of the classes.

    Args:
        kernel: The kernel on rows, as for `MarginalTransferRegressor`.
        n_landmarks: The rank of the Nyström approximation of the product kernel.
        random_state: The seed for drawing the landmarks and the folds.

    Attributes:
        classes_: The classes, sorted.
        kernel_: The fitted kernel on rows.
        task_bandwidth_: The bandwidth of the kernel on tasks, or infinity if they are pooled.
        ridge_: The penalty that is added to the mean squared error.

    Examples:
        >>> tasks, offsets = np.repeat(np.arange(10), 4), np.tile([-2, -1, 1, 2], 10)
        >>> y = np.where(offsets > 0, "high", "low")
        >>> model = km.MarginalTransferClassifier().fit(tasks + offsets, y, groups=tasks)
        >>> model.predict([5.5, 6.5, 8.5, 9.5]).tolist()
        ['low', 'low', 'high', 'high']
    """

    @accepts_capital_x
    def fit(self, x: Data, y: Data, groups: Data = None) -> Self:
        """Learn from the labelled rows of several tasks.

        Args:
            x: The inputs, of any type that has a kernel.
            y: A class for each row.
            groups: The task of each row. Without it, this is an ordinary kernel classifier.

        Returns:
            This estimator.
        """
        self._check_training(x, y)
        classes, codes = encoded_classes(y)
        self._fit(paired(self._plain(x), codes)[0], np.eye(len(classes))[codes], groups)
        self.classes_ = classes
        return self

    @accepts_capital_x
    def predict(self, x: Data) -> Array:
        """Predict the classes of one task.

        Args:
            x: All the rows of one task. Each prediction depends on all of them.

        Returns:
            The most probable class of each row.
        """
        best = self.predict_proba(x).argmax(axis=1)
        return self.classes_[best]

    @accepts_capital_x
    def predict_proba(self, x: Data) -> Array:
        """Predict class probabilities, by projecting the regression's values onto the simplex.

        Args:
            x: All the rows of one task.

        Returns:
            A row for each input, with a column for each of `classes_`.
        """
        return project_to_simplex(self._values(x))


@dataclass(frozen=True, eq=False)
class _Rows:
    """Training rows: each one's input, centred targets, task, weight and fold."""

    x: Sample
    targets: Array
    tasks: Array
    weights: Array
    folds: Array

    def take(self, rows: slice | Array) -> _Rows:
        return _Rows(*(part[rows] for part in vars(self).values()))


def _task_means(features: Features, tasks: Array) -> Array:
    """The mean of the features in each task."""
    sizes, rows = np.bincount(tasks), np.arange(len(tasks))
    shares = sparse.csc_array((1 / sizes[tasks], (tasks, rows)))
    return np.asarray(sum(shares[:, run] @ features[run] for run in features.runs()))


def _solve(
    rows: _Rows, count: int, kernel: Kernel, embeddings: Array
) -> tuple[float, float, Array]:
    """The least cross-validated error, its ridge, and the coefficient of each landmark.

    The landmarks are the first `count` rows. The `embeddings` are in units of their bandwidth.
    """
    items = kernel.prepare(rows.x)
    anchors, known = items[:count], rows.tasks[:count]

    def product_kernel(positions: Array) -> Array:
        tasks, places = np.unique(rows.tasks[positions], return_inverse=True)
        similarities = np.exp(-0.5 * cdist(embeddings[tasks], embeddings[known], "sqeuclidean"))
        return finite(kernel_sums(kernel, items[positions], anchors), kernel) * similarities[places]

    basis = orthonormal_basis(product_kernel(np.arange(len(known))))
    rank, shares = basis.shape[1], rows.weights / rows.weights.sum()
    scatters = np.zeros((_FOLDS, rank, rank))
    moments = np.zeros((_FOLDS, rank, rows.targets.shape[1]))
    for fold in range(_FOLDS):
        members = np.flatnonzero(rows.folds == fold)
        for run in runs(len(members), len(known)):
            roots = np.sqrt(shares[members[run], None])
            features = roots * (product_kernel(members[run]) @ basis)
            scatters[fold] += features.T @ features
            moments[fold] += features.T @ (roots * rows.targets[members[run]])
    scatter, moment = scatters.sum(axis=0), moments.sum(axis=0)
    ridges = _RIDGES * (np.trace(scatter) or 1.0)
    errors = np.zeros(len(ridges))  # without the squared targets, which no choice changes
    for held_scatter, held_moment in zip(scatters, moments, strict=True):
        spectrum, axes = np.linalg.eigh(scatter - held_scatter)
        projected = axes.T @ (moment - held_moment)
        for position, ridge in enumerate(ridges):
            slopes = axes @ (projected / (spectrum[:, None] + ridge))
            errors[position] += np.sum(slopes * (held_scatter @ slopes - 2 * held_moment))
    ridge = float(ridges[errors.argmin()])
    slopes = np.linalg.solve(scatter + ridge * np.eye(rank), moment)
    return float(errors.min()), ridge, basis @ slopes
