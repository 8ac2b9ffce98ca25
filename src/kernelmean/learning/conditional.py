"""Conditional mean embeddings, and the two distances between them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self, cast

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Data
from kernelmean.data.equality import equality_codes
from kernelmean.data.sample import Sample, require_finite, stack
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.ids import Ids
from kernelmean.embedding.nystrom import FeatureMap, Features, nystrom
from kernelmean.embedding.outcomes import fitted_kernel, numbers, output_kernel_for, paired
from kernelmean.embedding.weight_rows import CHUNK_CELLS, WeightRows, dense, runs
from kernelmean.kernels.base import Kernel, joined
from kernelmean.kernels.generic import Delta
from kernelmean.learning.conventions import accepts_capital_x
from kernelmean.learning.estimator import RowEstimator
from kernelmean.learning.model import EXACT_ROWS, LANDMARKS, ConditionalModel, RandomState
from kernelmean.learning.scalar.fitting import encoding_for, fit_mixture, training_rows
from kernelmean.learning.scalar.mixture import Mixture

_PLAIN_LANDMARKS = 300  # beside a model with learned length scales, which gives the detail


class ConditionalEmbedding(RegressorMixin, ConditionalModel, RowEstimator):
    """Estimates the distribution of y given x, as the embedding μ(x) = Σᵢ wᵢ(x) l(yᵢ, ·).

    With m training rows, their Gram matrix K, kₓ = (k(xᵢ, x))ᵢ and H = I − 11ᵀ/m, the plain
    embedding has the weights

        w(x) = 1/m + (HKH + λmI)⁻¹ H (kₓ − K1/m).

    If y is one number, the default gives sharper quantiles. It predicts the location and the scale
    of y by kernel regression, takes the shape from held-out residuals, and mixes the result with
    the plain embedding by held-out score. Its predictions stay within the range of the training
    outputs. To get the plain embedding alone, give `ridge`. It is also used with an unbounded
    kernel on numbers, such as `Linear()`, so that a trend is extrapolated.

    Args:
        kernel: The kernel k on x. By default the one for x's type. The location and the scale of a
            number then use kernels with a learned length scale for each column of x.
        output_kernel: The kernel l on y. The default is `Delta()` for classes (words, booleans and
            categorical columns), and otherwise the one for y's type.
        ridge: λ. By default the one with the least leave-one-out error ‖l(yᵢ, ·) − μ₋ᵢ(xᵢ)‖².
        centered: If false, the weights are w(x) = (K + λmI)⁻¹ kₓ, which need not sum to 1.
        n_landmarks: The rank of a Nyström approximation of k; m or more is exact. The default is
            exact up to 3,000 rows, and 1,000 landmarks beyond that. Where length scales are
            learned, it is 1,000 for the location and 300 for the plain embedding.
        random_state: The seed for drawing the landmarks and the held-out rows.

    Attributes:
        ridge_: The fitted λ of the plain embedding.
        kernel_: The fitted kernel on x of the plain embedding.
        output_kernel_: The fitted kernel on y.

    Examples:
        >>> model = km.ConditionalEmbedding().fit([0, 1, 2, 7, 8, 9], list("aaabbb"))
        >>> model.predict([1.5, 7.5]).tolist()
        ['a', 'b']
    """

    _mixture: Mixture | None = None  # what is predicted, if it is not the plain embedding

    def __init__(
        self,
        kernel: Kernel | None = None,
        output_kernel: Kernel | None = None,
        ridge: float | None = None,
        centered: bool = True,
        *,
        n_landmarks: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.kernel = kernel
        self.output_kernel = output_kernel
        self.ridge = ridge
        self.centered = centered
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    @accepts_capital_x
    def fit(self, x: Data, y: Data) -> Self:
        """Learn from the pairs (xᵢ, yᵢ).

        Args:
            x: The inputs, of any type that has a kernel. A 1-D array holds one number a row.
            y: One output for each input.

        Returns:
            This estimator.
        """
        if not isinstance(self.centered, bool | np.bool_):
            raise InputError(f"centered must be True or False; got {self.centered!r}.")
        self._check_training(x, y)
        is_classes = self.output_kernel is None and str(getattr(y, "dtype", "")) == "category"
        x, y = paired(self._plain(x), y)
        output_kernel = Delta() if is_classes else self.output_kernel
        is_plain = self.ridge is not None or not self.centered or _extrapolates(self.kernel, x)
        if not is_plain and _is_one_number(y, output_kernel):
            self._mixture = self._fit_number(x, y, output_kernel)
        else:
            self._fit(x, y, self.kernel, output_kernel, bool(self.centered))
            self._mixture = None
        self._record_columns(x)
        return self

    @accepts_capital_x
    def predict(self, x: Data) -> Array:
        """Predict one output for each input.

        Args:
            x: The inputs.

        Returns:
            The conditional mean of numbers or vectors, and the mode of any other outputs.
        """
        return self._predict(self._query(x, "x"))

    @accepts_capital_x
    def predict_distribution(self, x: Data, *, index: Ids | None = None) -> Distributions:
        """Predict the whole distribution of the output for each input.

        Args:
            x: The inputs.
            index: One id for each input. By default 0, 1, ...

        Returns:
            The embeddings μ(x), over the distinct training outputs.
        """
        return self._distributions(self._query(x, "x"), index)

    def conditioning_mmd(self, x1: Data, x2: Data) -> Array:
        """Measure how much the distribution of y differs between two inputs.

        Args:
            x1: Inputs.
            x2: Equally many inputs. Either side may be one row, to compare with all of the other.

        Returns:
            ‖μ(x1) − μ(x2)‖ for each pair of rows.
        """
        first, second = self._query(x1, "x1"), self._query(x2, "x2")
        if len(first) != len(second) and min(len(first), len(second)) > 1:
            raise InputError(
                f"x1 has {counted(len(first), 'row')} but x2 has {len(second):,}. Rows are "
                "compared in pairs, so give equally many, or a single row."
            )
        outputs = _output_features([self], self.output_kernel_, self._support)
        embedding = self._expectation(outputs(self._y))
        return _distances(embedding(first), embedding(second))

    @accepts_capital_x
    def score(self, x: Data, y: Data, sample_weight: Array | None = None) -> float:
        """Score the predictions against the true outputs.

        Args:
            x: The inputs.
            y: Their true outputs.
            sample_weight: One weight for each row. By default they are equal.

        Returns:
            R² if `predict` gives means, and otherwise the accuracy.
        """
        check_is_fitted(self)
        if self._mixture is not None or self._mean is not None:
            return float(super().score(x, y, sample_weight))
        found, wanted = paired(self.predict(x), y)
        codes = equality_codes(stack({"predictions": found, "y": wanted})).reshape(2, -1)
        return float(np.average(codes[0] == codes[1], weights=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit_number(self, x: Sample, y: Sample, output_kernel: Kernel | None) -> Mixture:
        """Fit the plain embedding of a numeric output, and the mixture that it is part of."""
        require_finite(y, "y")
        kernel = fitted_kernel(self.kernel, x, "x")
        rows = training_rows(kernel, x, _column(y))
        x, y = x[rows], y[rows]
        encoding = encoding_for(kernel, x) if self.kernel is None else None
        plain = _PLAIN_LANDMARKS if encoding else None
        self._fit(x, y, kernel, output_kernel, landmarks=plain, with_mean=False)
        penalty, landmarks = self.ridge_ * len(y), self._landmarks(LANDMARKS)
        rng = np.random.default_rng(self._seed)
        return fit_mixture(
            self._solver, penalty, x, _column(y), self._codes, encoding, landmarks, rng
        )

    def _predict(self, x: Sample) -> Array:
        if self._mixture is None:
            return super()._predict(x)
        return self._mixture.weights(x).times(_column(self._support).reshape(-1, *self._shape))

    def _weights(self, x: Sample) -> WeightRows:
        if self._mixture is None:
            return super()._weights(x)
        weights = self._mixture.weights(x)
        is_small = len(x) * len(self._support) <= CHUNK_CELLS
        return WeightRows(dense(weights.matrix())) if is_small else weights

    def _expectation(self, targets: Features) -> Callable[[Sample], WeightRows]:
        """The function that gives, at each input, the predicted mean of the outputs' features."""
        if (mixture := self._mixture) is None:
            regression, identity = self._regression(targets), sparse.eye_array(targets.shape[1])
            return lambda x: WeightRows(identity, regression(x))
        basis = mixture.basis @ targets[np.unique(self._codes, return_index=True)[1]]
        return lambda x: replace(mixture.weights(x), basis=basis)


def conditional_mmd(model_p: ConditionalEmbedding, model_q: ConditionalEmbedding, x: Data) -> Array:
    """Measure how much the predictions of two fitted models differ at the same inputs.

    The models must have been given the same output kernel. If they fitted it differently, as they
    do by default, it is fitted again on their pooled outputs, and their weights w(x) are kept.

    Args:
        model_p: A fitted model of P(y | x).
        model_q: A fitted model of Q(y | x).
        x: The inputs.

    Returns:
        ‖μ_P(x) − μ_Q(x)‖ for each input.

    Examples:
        >>> p = km.ConditionalEmbedding().fit([0, 1, 8, 9], list("aabb"))
        >>> q = km.ConditionalEmbedding().fit([0, 1, 8, 9], list("aacc"))
        >>> km.conditional_mmd(p, q, [0, 9]).round(1)
        array([0. , 1.4])
    """
    for name, model in {"model_p": model_p, "model_q": model_q}.items():
        if not isinstance(model, ConditionalEmbedding):
            raise InputError(f"{name} must be a fitted ConditionalEmbedding; got {model!r:.60}.")
    p, q = model_p, model_q
    at_p, at_q = p._query(x, "x"), q._query(x, "x")
    kernel = p.output_kernel_ if p.output_kernel_ == q.output_kernel_ else p._unfitted_output_kernel
    if kernel not in (q.output_kernel_, q._unfitted_output_kernel):
        raise InputError(
            f"The models have different output kernels, {p.output_kernel_!r} and "
            f"{q.output_kernel_!r}, so they cannot be compared. Give both the same output_kernel."
        )
    pooled = joined(kernel, **{"model_p's y": p._y, "model_q's y": q._y})[0]
    outputs = _output_features([p, q], kernel.choose(pooled), pooled)
    embedding_p = p._expectation(outputs(pooled[: len(p._y)]))
    embedding_q = q._expectation(outputs(pooled[len(p._y) :]))
    return _distances(embedding_p(at_p), embedding_q(at_q))


def _is_one_number(y: Sample, output_kernel: Kernel | None) -> bool:
    """Whether each output is a single number, and not a class."""
    values = numbers(y)
    if values is None or values.size != len(y):
        return False
    return not isinstance(output_kernel_for(output_kernel, y, "output_kernel"), Delta)


def _extrapolates(kernel: Kernel | None, x: Sample) -> bool:
    """Whether an unbounded kernel on numbers was given. The mixture would cut its trend short."""
    if not isinstance(kernel, Kernel) or numbers(x) is None:
        return False
    return not np.isfinite(kernel.bounds or np.inf).all()


def _column(y: Sample) -> Array:
    """Outputs that are single numbers, as a 1-D array."""
    return np.ravel(cast(Array, numbers(y)))


def _output_features(models: list[ConditionalEmbedding], kernel: Kernel, y: Sample) -> FeatureMap:
    """Nyström features of the models' outputs. They are exact for up to two exact models."""
    count = 2 * EXACT_ROWS if len(y) <= 2 * EXACT_ROWS else LANDMARKS
    anchored = all(model._solver.centred for model in models)
    return nystrom(kernel, y, count, np.random.default_rng(models[0]._seed), anchored=anchored)


def _distances(first: WeightRows, second: WeightRows) -> Array:
    """The distance between each pair of rows. A side of one row is paired with every other."""
    if len(first) < len(second):
        first, second = second, first
    single = len(second) == 1
    gaps = (
        first.matrix(rows) - second.matrix(slice(1) if single else rows)
        for rows in runs(len(first), max(*first.basis.shape, *second.basis.shape))
    )
    return np.concatenate([np.linalg.norm(gap, axis=1) for gap in gaps])
