"""Conditional mean embeddings, and the two distances between them."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array
from kernelmean.data.equality import equality_codes
from kernelmean.data.sample import Sample, as_sample, is_numeric, stack
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.joint import paired
from kernelmean.embedding.nystrom import Features
from kernelmean.kernels.base import Kernel, joined
from kernelmean.kernels.generic import Delta
from kernelmean.kernels.vectors.kernels import VectorKernel
from kernelmean.kernels.vectors.table import Table
from kernelmean.learning.conventions import check_columns, check_training, record_columns
from kernelmean.learning.model import Conditional, output_coordinates


class ConditionalEmbedding(RegressorMixin, BaseEstimator):
    """The embedding μ(x) = Σᵢ wᵢ(x) l(yᵢ, ·) of the distribution of y given x.

    With m rows, their Gram matrix K, kₓ = (k(xᵢ, x))ᵢ and H = I − 11ᵀ/m,

        w(x) = 1/m + (HKH + λmI)⁻¹ H (kₓ − K1/m).

    Args:
        kernel: k. By default the one for x's type.
        output_kernel: l. By default `Delta()` for classes (words, booleans and categorical
            columns), and otherwise the one for y's type.
        ridge: λ. By default the one with the least leave-one-out error ‖l(yᵢ, ·) − μ₋ᵢ(xᵢ)‖².
        centered: If false, w(x) = (K + λmI)⁻¹ kₓ, which need not sum to 1.
        n_landmarks: The size of the Nyström approximation of k; m or more is exact. By default
            it is exact up to 3,000 rows, and 1,000 beyond.
        random_state: Draws the landmarks.

    Attributes:
        ridge_, kernel_, output_kernel_: λ, k and l as fitted.
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        output_kernel: Kernel | None = None,
        ridge: float | None = None,
        centered: bool = True,
        *,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.output_kernel = output_kernel
        self.ridge = ridge
        self.centered = centered
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, x: Any, y: Any) -> Self:
        """Learn from the pairs (xᵢ, yᵢ). A 1-D array is n scalars."""
        if not isinstance(self.centered, bool | np.bool_):
            raise InputError(f"centered must be True or False; got {self.centered!r}.")
        check_training(self, x, y)
        is_categorical = str(getattr(y, "dtype", "")) == "category"
        x, y = paired(self._plain(x), y)
        self._model = model = Conditional(
            x,
            y,
            self.kernel,
            Delta() if self.output_kernel is None and is_categorical else self.output_kernel,
            ridge=self.ridge,
            centred=bool(self.centered),
            n_landmarks=self.n_landmarks,
            random_state=self.random_state,
        )
        self.ridge_, self.kernel_ = model.ridge, model.kernel
        self.output_kernel_ = model.output_kernel
        if isinstance(x, Frame):
            record_columns(self, len(x.columns), x.columns)
        else:
            record_columns(self, self._width(x))
        return self

    def predict(self, x: Any) -> Array:
        """The conditional mean of numbers or vectors; of classes and other outputs, the mode."""
        sample = self._query(x, "x")
        return self._model.predict(sample)

    def predict_distribution(self, x: Any, *, index: Any = None) -> Distributions:
        """μ(x) for each row, over the different training outputs. The ids default to 0, 1, ..."""
        sample = self._query(x, "x")
        return self._model.distributions(sample, index)

    def conditioning_mmd(self, x1: Any, x2: Any) -> Array:
        """‖μ(x1) − μ(x2)‖ row by row. Either may be one row, to compare with all of the other."""
        first, second = self._query(x1, "x1"), self._query(x2, "x2")
        if len(first) != len(second) and min(len(first), len(second)) > 1:
            raise InputError(
                f"x1 has {counted(len(first), 'row')} but x2 has {len(second):,}. Rows are "
                "compared in pairs, so give equally many, or a single row."
            )
        model = self._model
        outputs = output_coordinates(
            model.output_kernel, model.support, model.seed, anchored=model.solver.centred
        )
        embedding = model.regression(outputs(model.outputs))
        return _distances(embedding(first), embedding(second))

    def score(self, x: Any, y: Any, sample_weight: Any = None) -> float:
        """R² if `predict` gives means, and otherwise the share of predictions that are right."""
        check_is_fitted(self)
        if self._model.predicts_mean:
            return float(super().score(x, y, sample_weight))
        found, wanted = paired(self.predict(x), y)
        codes = equality_codes(stack({"predictions": found, "y": wanted})).reshape(2, -1)
        return float(np.average(codes[0] == codes[1], weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Input is validated, but no other tag excuses check_fit1d: here a 1-D x is n scalars.
        tags.no_validation = True
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    def _width(self, x: Sample) -> int | None:
        """The columns of an array of vectors. Series, bags and the like have no fixed width."""
        is_matrix = is_numeric(x) and x.ndim <= 2 and isinstance(self.kernel_, VectorKernel)
        return x[0].size if is_matrix else None

    def _query(self, data: Any, name: str) -> Sample:
        check_is_fitted(self)
        sample = as_sample(self._plain(data), name)
        advice = "Reshape your data to (rows, columns): a 1-D array is one column."
        if not hasattr(self, "feature_names_in_"):
            check_columns(self, self._width(sample), name, advice)
        return self._model.query(sample, name)

    def _plain(self, data: Any) -> Any:
        """As in scikit-learn, a dataframe of numbers whose columns have no names is an array."""
        titles = getattr(data, "columns", None)
        unnamed = titles is not None and all(isinstance(title, int) for title in titles)
        if unnamed and not isinstance(self.kernel, Table) and is_numeric(array := np.asarray(data)):
            return array
        return data


def conditional_mmd(model_p: ConditionalEmbedding, model_q: ConditionalEmbedding, x: Any) -> Array:
    """‖μ_P(x) − μ_Q(x)‖ at each row of x, for two fitted models.

    Both embeddings are taken under one output kernel. If the models were given the same one but
    fitted it differently, as they do by default, it is fitted again on their pooled outputs; the
    weights w(x) stay as they are. Models that were given different ones are refused.
    """
    for name, model in {"model_p": model_p, "model_q": model_q}.items():
        if not isinstance(model, ConditionalEmbedding):
            raise InputError(f"{name} must be a fitted ConditionalEmbedding; got {model!r:.60}.")
    at_p, at_q = model_p._query(x, "x"), model_q._query(x, "x")
    p, q = model_p._model, model_q._model
    kernel = p.output_kernel if p.output_kernel == q.output_kernel else p.asked_kernel
    if kernel not in (q.output_kernel, q.asked_kernel):
        raise InputError(
            f"The models have different output kernels, {p.output_kernel!r} and "
            f"{q.output_kernel!r}, so they cannot be compared. Give both the same output_kernel."
        )
    pooled = joined(kernel, **{"model_p's y": p.outputs, "model_q's y": q.outputs})[0]
    anchored = p.solver.centred and q.solver.centred
    outputs = output_coordinates(kernel.choose(pooled), pooled, p.seed, anchored=anchored)
    embedding_p = p.regression(outputs(pooled[: len(p.outputs)]))
    embedding_q = q.regression(outputs(pooled[len(p.outputs) :]))
    return _distances(embedding_p(at_p), embedding_q(at_q))


def _distances(first: Features, second: Features) -> Array:
    """The distance between each pair of rows. A side of one row is paired with every other."""
    if first.shape[0] < second.shape[0]:
        first, second = second, first
    single = second.shape[0] == 1
    gaps = (first[rows] - second[slice(1) if single else rows] for rows in first.runs())
    return np.concatenate([np.linalg.norm(gap, axis=1) for gap in gaps])
