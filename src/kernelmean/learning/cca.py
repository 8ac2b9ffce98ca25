"""Kernel canonical correlation analysis (CCA), computed from Nyström features of two views."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.equality import dense_ranks
from kernelmean.data.sample import Sample
from kernelmean.embedding.nystrom import FeatureMap, Features, nystrom
from kernelmean.embedding.outcomes import distinct, fitted_kernel, paired
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.weight_rows import runs
from kernelmean.kernels.base import Kernel
from kernelmean.learning.conventions import accepts_capital_x
from kernelmean.learning.estimator import RandomState, RowEstimator, like_training
from kernelmean.robust.trimming import flagged_rows

_FOLDS = 5
_LEAST_ROWS = 2 * _FOLDS
_MOST_COPIES = 10  # a pair that occurs more often is taken to repeat by nature
_SCORED_ROWS = 2000  # of each fold
_RIDGES = 10.0 ** np.arange(0, -9, -1)  # in units of a view's total variance
_EVIDENCE = 4.0  # the standard errors by which a held-out correlation must exceed 0
_ROUNDING = 1e-13  # a variance this small, relative to the largest, is taken to be 0
_FAR = 5.0  # a score is outlying at this many times the 80% quantile of the deviations
_LEAST_FAR = 2.0  # standard deviations; a cluster of up to a fifth of the rows is further out
_MOST_ROUNDS = 5


class KernelCCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, RowEstimator):
    """Finds functions of x and functions of y whose values are as correlated as possible.

    Each pair (f, g) maximises cov(f, g) / √((var f + λ vₓ ‖f‖²)(var g + λ vᵧ ‖g‖²)), where vₓ and
    vᵧ are the total variances of the two views in feature space. With linear kernels and λ = 0,
    this is classical CCA.

    Args:
        n_components: The number of pairs of functions.
        robust: Whether to leave out the rows that are far from the rest in either view, and those
            with outlying scores. Up to a fifth of the rows may be bad.
        kernel: The kernel on x, by default the one for its type.
        output_kernel: The kernel on y, by default the one for its type.
        ridge: λ. By default it has the greatest cross-validated correlation. If no λ gives a
            correlation clearly above 0, only the leading principal components are used.
        n_landmarks: The rank of the Nyström approximation of each kernel.
        random_state: The seed for drawing the landmarks and the folds.

    Attributes:
        correlations_: The correlation of each pair of scores on the rows that were fitted.
        held_out_correlations_: The same by cross-validation, which predicts that on new rows.
        outliers_: The positions of the rows that were left out, counted from 0.
        ridge_: The fitted λ.
        kernel_: The fitted kernel on x.
        output_kernel_: The fitted kernel on y.

    Examples:
        >>> x = np.linspace(-1, 1, 100)
        >>> u, v = km.KernelCCA(n_components=1).fit(x, x**2).transform(x, x**2)
        >>> float(np.corrcoef(u[:, 0], v[:, 0])[0, 1].round(2))
        1.0
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        robust: bool = False,
        kernel: Kernel | None = None,
        output_kernel: Kernel | None = None,
        ridge: float | None = None,
        n_landmarks: int = 300,
        random_state: RandomState = 0,
    ) -> None:
        self.n_components = n_components
        self.robust = robust
        self.kernel = kernel
        self.output_kernel = output_kernel
        self.ridge = ridge
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    @accepts_capital_x
    def fit(self, x: Data, y: Data) -> Self:
        """Learn from two views of the same rows.

        Args:
            x: The first view, of any type that has a kernel.
            y: The second view, which may have another type.

        Returns:
            This estimator.
        """
        if not isinstance(self.robust, bool | np.bool_):
            raise InputError(f"robust must be True or False; got {self.robust!r}.")
        self._check_training(x, y)
        x, y = paired(self._plain(x), y)
        if len(x) < _LEAST_ROWS:
            raise InputError(f"x has {counted(len(x), 'sample')}; CCA needs {_LEAST_ROWS} rows.")
        rng, kept = self._generator(), np.arange(len(x))
        if self.robust:
            kept = self._fit_robustly(x, y, rng)
        else:
            self._fit(x, y, rng)
        self.outliers_ = np.setdiff1d(np.arange(len(x)), kept)
        self._n_features_out = self.n_components
        self._record_columns(x)
        if (found := int(self._x_scores.matrix.any(axis=0).sum())) < self.n_components:
            warn(
                f"The data and the kernels allow only {counted(found, 'component')}, so the other "
                "scores are 0. Lower n_components, or see whether outliers_ holds the variation."
            )
        return self

    @accepts_capital_x
    def transform(self, x: Data, y: Data = None) -> Array | tuple[Array, Array]:
        """Compute the scores, which have mean 0 and variance 1 on the rows that were fitted.

        Args:
            x: Rows of the first view.
            y: Rows of the second view, if their scores are wanted too.

        Returns:
            The scores of x, with a column for each component. With y, the scores of x and of y.
        """
        sample = self._query(x)
        scores = self._x_scores(sample)[:]
        if y is None:
            return scores
        other = like_training(y, "y", self._y_scores.landmarks, self.output_kernel_)
        return scores, self._y_scores(other)[:]

    @accepts_capital_x
    def score(self, x: Data, y: Data) -> float:
        """Measure how well the two views' scores agree.

        Args:
            x: Rows of the first view.
            y: The same rows of the second view.

        Returns:
            The correlation of each pair of scores, averaged over the components.
        """
        u, v = (np.asarray(own) for own in self.transform(*paired(self._plain(x), y)))
        return float(_pearson(u, v).mean())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit(self, x: Sample, y: Sample, rng: np.random.Generator) -> None:
        count = checks.whole(self.n_components, "n_components")
        landmarks = checks.whole(self.n_landmarks, "n_landmarks", least=2)
        ridges = _RIDGES
        if self.ridge is not None:
            ridges = np.array([checks.positive(self.ridge, "ridge", or_zero=True)])
        self.kernel_ = fitted_kernel(self.kernel, x, "x")
        self.output_kernel_ = fitted_kernel(self.output_kernel, y, "y")
        x_map = nystrom(self.kernel_, x, landmarks, rng, anchored=True)
        y_map = nystrom(self.output_kernel_, y, landmarks, rng, anchored=True)
        x_features, y_features = x_map(x), y_map(y)
        width = x_features.shape[1]
        folds, independent = _folds(x, y, rng)
        scatters = [_scatter(x_features, y_features, rows) for rows in folds]
        total = np.sum(scatters, axis=0)

        def held_out(ridges: Array, rank: int | None) -> Array:
            """The `_agreement` of held-out scores. Its axes are measure, ridge and component."""
            found = []
            for rows, scatter in zip(folds, scatters, strict=True):
                views = _Views.of(total - scatter, width, rank)
                solutions = [views.solve(ridge, count) for ridge in ridges]
                a, b, _ = map(np.hstack, zip(*solutions, strict=True))
                scored = rows[:_SCORED_ROWS]
                found.append(_agreement(x_features[scored] @ a, y_features[scored] @ b))
            return np.mean(found, axis=0).reshape(-1, len(ridges), count)

        rank, (pearson, spearman, studentised) = None, held_out(ridges, None)
        # Pearson's correlation alone would favour scores that only mark the most extreme rows.
        # The early components count most, because the later ones are often noise.
        best = int(np.argmax((pearson + spearman) @ (1 / np.arange(1, count + 1))))
        error = 1 / np.sqrt(min(independent, _FOLDS * _SCORED_ROWS))
        is_clear = max(spearman[best].max(), studentised[best].max()) > np.tanh(_EVIDENCE * error)
        if self.ridge is None and not is_clear:  # a flexible model would only correlate the noise
            rank, best, pearson = count, 0, held_out(ridges[:1], count)[0]
        views = _Views.of(total, width, rank)
        a, b, self.correlations_ = views.solve(ridges[best], count)
        self.ridge_, self.held_out_correlations_ = float(ridges[best]), pearson[best]
        self._x_scores: FeatureMap = x_map.moved(-views.mean[:width]).then(a)
        self._y_scores: FeatureMap = y_map.moved(-views.mean[width:]).then(b)

    def _fit_robustly(self, x: Sample, y: Sample, rng: np.random.Generator) -> Array:
        """Fit without the outliers, and return the positions of the other rows.

        Outliers that both views share make a component of their own, in which they stand out even
        if a bounded kernel hides how far away they are.
        """
        far = np.zeros(len(x), dtype=bool)
        for name, view, kernel in (("x", x, self.kernel), ("y", y, self.output_kernel)):
            far |= flagged_rows(Samples.of({name: view}, fitted_kernel(kernel, view, name)), rng)
        kept = np.flatnonzero(~far)
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            self._fit(x[kept], y[kept], rng)
            scores = np.hstack([self._x_scores(x[kept])[:], self._y_scores(y[kept])[:]])
            deviations = np.abs(scores - np.median(scores, axis=0))
            limits = _FAR * np.quantile(deviations, 0.8, axis=0, method="lower")
            rest = kept[(deviations <= np.maximum(limits, _LEAST_FAR)).all(axis=1)]
            if len(rest) == len(kept) or not rounds_left:
                break
            if len(rest) < max(0.7 * len(x), _LEAST_ROWS):
                warn("Too many rows look like outliers to leave them all out. See outliers_.")
                break
            kept = rest
        return kept


@dataclass(frozen=True, eq=False)
class _Views:
    """The joint `mean` of two views' features, and their covariances along principal axes."""

    mean: Array
    variances: tuple[Array, Array]
    axes: tuple[Array, Array]
    cross: Array

    @classmethod
    def of(cls, scatter: Array, width: int, rank: int | None) -> _Views:
        """From a `_scatter` in which x has `width` features. Each view keeps up to `rank` axes."""
        moments = scatter / scatter[-1, -1]
        mean = moments[-1, :-1]
        covariance = moments[:-1, :-1] - np.outer(mean, mean)
        x_variances, x_axes = _principal(covariance[:width, :width], mean[:width], rank)
        y_variances, y_axes = _principal(covariance[width:, width:], mean[width:], rank)
        cross = x_axes.T @ covariance[:width, width:] @ y_axes
        return cls(mean, (x_variances, y_variances), (x_axes, y_axes), cross)

    def solve(self, ridge: float, count: int) -> tuple[Array, Array, Array]:
        """The coefficients of the scores of x and of y, and the scores' correlations.

        Components that do not exist are 0.
        """
        x_scales, y_scales = (1 / np.sqrt(own + ridge * own.sum()) for own in self.variances)
        left, _, right = np.linalg.svd(x_scales[:, None] * self.cross * y_scales, False)
        a, b = x_scales[:, None] * left[:, :count], y_scales[:, None] * right[:count].T
        a, b = a / np.sqrt(self.variances[0] @ a**2), b / np.sqrt(self.variances[1] @ b**2)
        a, b = (np.pad(own, ((0, 0), (0, count - own.shape[1]))) for own in (a, b))
        return self.axes[0] @ a, self.axes[1] @ b, np.sum(a * (self.cross @ b), axis=0).clip(0, 1)


def _folds(x: Sample, y: Sample, rng: np.random.Generator) -> tuple[list[Array], int]:
    """The rows of each fold, and the number of independent rows.

    Copies of a row share a fold, because each would otherwise predict the others.
    """
    pairs = dense_ranks(distinct(x)[1] * len(y) + distinct(y)[1])
    repeats = np.bincount(pairs)[pairs] > _MOST_COPIES
    units = dense_ranks(np.where(repeats, len(pairs) + np.arange(len(pairs)), pairs))
    if units.max() < _LEAST_ROWS:  # too few are left to fill the folds
        units = np.arange(len(pairs))
    rows, turns = rng.permutation(len(units)), rng.permutation(units.max() + 1) % _FOLDS
    return [rows[turns[units[rows]] == fold] for fold in range(_FOLDS)], int(units.max()) + 1


def _scatter(x: Features, y: Features, rows: Array) -> Array:
    """Σ zzᵀ over these rows, where z is the features of x, those of y, and a 1."""
    width = x.shape[1] + y.shape[1] + 1
    total = np.zeros((width, width))
    for run in runs(len(rows), width):
        z = np.column_stack([x[rows[run]], y[rows[run]], np.ones(len(rows[run]))])
        total += z.T @ z
    return total


def _principal(covariance: Array, mean: Array, rank: int | None) -> tuple[Array, Array]:
    """The variances that are above rounding error, largest first, and their axes."""
    variances, axes = np.linalg.eigh(covariance)
    used = np.flatnonzero(variances > _ROUNDING * (variances[-1] + mean @ mean))[::-1][:rank]
    return variances[used], axes[:, used]


def _agreement(u: Array, v: Array) -> list[Array]:
    """Pearson's and Spearman's correlation of each pair of columns, and a studentised one.

    The last is mean(uv) / √mean(u²v²). It sees a relation that only a small class of rows has,
    which ranks do not, but no single row can make it large.
    """
    products = (u - u.mean(axis=0)) * (v - v.mean(axis=0))
    studentised = _ratio(products.mean(axis=0), np.sqrt(np.mean(products**2, axis=0)))
    return [_pearson(u, v), _pearson(rankdata(u, axis=0), rankdata(v, axis=0)), studentised]


def _pearson(u: Array, v: Array) -> Array:
    products = (u - u.mean(axis=0)) * (v - v.mean(axis=0))
    return _ratio(products.mean(axis=0), u.std(axis=0) * v.std(axis=0))


def _ratio(above: Array, below: Array) -> Array:
    """The quotient, or 0 for scores that are constant."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > _ROUNDING)
