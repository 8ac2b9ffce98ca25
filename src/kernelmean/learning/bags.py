"""Learning on distributions: kernel ridge regression whose inputs are bags."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, require_finite
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.joint import paired
from kernelmean.embedding.outcomes import as_outputs, numbers, output_kernel_for
from kernelmean.kernels.base import Composite, Kernel, as_kernel
from kernelmean.kernels.generic import Delta
from kernelmean.kernels.sets.bag_input import unbag
from kernelmean.kernels.sets.bags import GaussianMeanMap, MeanMap
from kernelmean.kernels.vectors.kernels import Linear, VectorKernel
from kernelmean.learning.conventions import check_columns, check_training, record_columns
from kernelmean.learning.model import Conditional


class _BagRidge(BaseEstimator):
    def __init__(
        self,
        kernel: Kernel | None = None,
        ridge: float | None = None,
        *,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.ridge = ridge
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags

    def _fit(self, x: Any, y: Any, output_kernel: Kernel) -> None:
        x, y = paired(x, y)
        self._model = Conditional(
            x,
            y,
            _bag_kernel(self.kernel, x),
            output_kernel,
            ridge=self.ridge,
            centred=True,
            n_landmarks=self.n_landmarks,
            random_state=self.random_state,
        )
        self.ridge_, self.kernel_ = self._model.ridge, self._model.kernel
        record_columns(self, _width(x))

    def _query(self, x: Any) -> Sample:
        check_is_fitted(self)
        check_columns(self, _width(x), "x", "For bags of another size, pass a list of bags.")
        return self._model.query(x, "x")


class DistributionRegressor(RegressorMixin, _BagRidge):
    """Predicts a number or a vector from a bag, by centred kernel ridge regression.

    Rows are bags: a list of samples, a 2-D array (bags of scalars) or a 3-D array (of vectors).

    Args:
        kernel: A kernel on bags; by default `GaussianMeanMap` on the points' default kernel. A
            kernel on vectors or tables, or `Delta()`, stands for its `MeanMap`.
        ridge, n_landmarks, random_state: As for `ConditionalEmbedding`.

    Attributes:
        ridge_, kernel_: The ridge and the kernel on bags, as fitted.
    """

    def fit(self, x: Any, y: Any) -> Self:
        """Learn from the bags x and their targets y."""
        check_training(self, x, y)
        if (targets := numbers(as_outputs(y, "y"))) is None:
            raise InputError(
                "y must be numbers, none missing. For classes, use DistributionClassifier."
            )
        self._fit(x, targets, Linear())
        return self

    def predict(self, x: Any) -> Array:
        """The target of each bag."""
        bags = self._query(x)
        return self._model.predict(bags)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's test data put the signal in the order of a row, which a bag does not have.
        tags.regressor_tags.poor_score = tags.target_tags.multi_output = True
        return tags


class DistributionClassifier(ClassifierMixin, _BagRidge):
    """Predicts a class from a bag, by centred kernel ridge regression on the classes' indicators.

    The rows, arguments and attributes are those of `DistributionRegressor`, and `classes_`.
    """

    def fit(self, x: Any, y: Any) -> Self:
        """Learn from the bags x and their classes y."""
        check_training(self, x, y)
        require_finite(as_outputs(y, "y"), "y")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        self._fit(x, codes, Delta())
        self.classes_ = classes
        return self

    def predict(self, x: Any) -> Array:
        """The most probable class of each bag."""
        best = self.predict_proba(x).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, x: Any) -> Array:
        """The regression's values, projected onto the simplex, in the order of `classes_`."""
        bags = self._query(x)
        return self._model.distributions(bags).probabilities()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # as for the regressor
        return tags


def _width(x: Any) -> int | None:
    """The columns of a matrix. A list of bags has no fixed width."""
    if isinstance(x, Frame):
        return len(x.columns)
    shape: tuple[int, ...] = getattr(x, "shape", ())
    return shape[1] if len(shape) == 2 else None


def _bag_kernel(kernel: Any, bags: Sample) -> Kernel:
    if kernel is None:
        return GaussianMeanMap(output_kernel_for(None, unbag(bags, "x")[0], "kernel"))
    return MeanMap(kernel) if _takes_points(as_kernel(kernel)) else as_kernel(kernel)


def _takes_points(kernel: Kernel) -> bool:
    if isinstance(kernel, Composite):
        return all(map(_takes_points, kernel.parts))
    return isinstance(kernel, VectorKernel | Delta)
