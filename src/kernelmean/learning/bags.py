"""Regression and classification in which each input is a sample, called a bag."""

from typing import Self

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.outcomes import as_outputs, numbers, output_kernel_for, paired
from kernelmean.kernels.base import Composite, Kernel, as_kernel
from kernelmean.kernels.generic import Delta
from kernelmean.kernels.sets.bag_input import unbag
from kernelmean.kernels.sets.bags import GaussianMeanMap, MeanMap
from kernelmean.kernels.vectors.kernels import Linear, VectorKernel
from kernelmean.learning.conventions import accepts_capital_x
from kernelmean.learning.estimator import encoded_classes
from kernelmean.learning.model import ConditionalModel, RandomState


class _BagRidge(ConditionalModel):
    def __init__(
        self,
        kernel: Kernel | None = None,
        ridge: float | None = None,
        *,
        n_landmarks: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.kernel = kernel
        self.ridge = ridge
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags

    def _fit_bags(self, x: Data, y: Data, output_kernel: Kernel) -> None:
        bags, targets = paired(x, y)
        self._fit(bags, targets, _bag_kernel(self.kernel, bags), output_kernel)
        self._record(n_features_in_=_width(bags))

    def _query(self, x: Data) -> Sample:
        check_is_fitted(self)
        self._check_width(_width(x), "x", "For bags of another size, pass a list of bags.")
        return self._checked(x, "x")


class DistributionRegressor(RegressorMixin, _BagRidge):
    """Predicts a number or a vector from a bag of points, by centred kernel ridge regression.

    Args:
        kernel: A kernel on bags. The default is `GaussianMeanMap` of the points' default kernel. A
            kernel on vectors or tables, or `Delta()`, is wrapped in `MeanMap`.
        ridge: The penalty λ. By default the one with the least leave-one-out error.
        n_landmarks: The rank of a Nyström approximation, as for `ConditionalEmbedding`.
        random_state: The seed for drawing the landmarks.

    Attributes:
        ridge_: The fitted λ.
        kernel_: The fitted kernel on bags.

    Examples:
        >>> model = km.DistributionRegressor(kernels.Linear()).fit([[0, 2], [3], [4, 6]], [1, 3, 5])
        >>> model.predict([[1, 2, 9]]).round(2)
        array([4.])
    """

    @accepts_capital_x
    def fit(self, x: Data, y: Data) -> Self:
        """Learn from bags and their targets.

        Args:
            x: A list of bags, a 2-D array (bags of numbers) or a 3-D array (bags of vectors).
            y: A number or a vector for each bag.

        Returns:
            This estimator.
        """
        self._check_training(x, y)
        if (targets := numbers(as_outputs(y, "y"))) is None:
            raise InputError(
                "y must be numbers, none missing. For classes, use DistributionClassifier."
            )
        self._fit_bags(x, targets, Linear())
        return self

    @accepts_capital_x
    def predict(self, x: Data) -> Array:
        """Predict the targets of bags.

        Args:
            x: The bags.

        Returns:
            A number or a vector for each bag.
        """
        return self._predict(self._query(x))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's test data carry signal in the order of the columns; bags are unordered.
        tags.regressor_tags.poor_score = tags.target_tags.multi_output = True
        return tags


class DistributionClassifier(ClassifierMixin, _BagRidge):
    """Predicts a class from a bag of points, by kernel ridge regression on the class indicators.

    Args:
        kernel: A kernel on bags, as for `DistributionRegressor`.
        ridge: The penalty λ. By default the one with the least leave-one-out error.
        n_landmarks: The rank of a Nyström approximation, as for `ConditionalEmbedding`.
        random_state: The seed for drawing the landmarks.

    Attributes:
        classes_: The classes, sorted.
        ridge_: The fitted λ.
        kernel_: The fitted kernel on bags.

    Examples:
        >>> bags = [[-1, 0, 1], [-1, 1], [-9, 0, 9], [-8, 8]]
        >>> model = km.DistributionClassifier().fit(bags, ["narrow", "narrow", "wide", "wide"])
        >>> model.predict([[-7, 9]]).tolist()
        ['wide']
    """

    @accepts_capital_x
    def fit(self, x: Data, y: Data) -> Self:
        """Learn from bags and their classes.

        Args:
            x: A list of bags, a 2-D array (bags of numbers) or a 3-D array (bags of vectors).
            y: A class for each bag.

        Returns:
            This estimator.
        """
        self._check_training(x, y)
        classes, codes = encoded_classes(y)
        self._fit_bags(x, codes, Delta())
        self.classes_ = classes
        return self

    @accepts_capital_x
    def predict(self, x: Data) -> Array:
        """Predict the classes of bags.

        Args:
            x: The bags.

        Returns:
            The most probable class of each bag.
        """
        best = self.predict_proba(x).argmax(axis=1)
        return self.classes_[best]

    @accepts_capital_x
    def predict_proba(self, x: Data) -> Array:
        """Predict class probabilities, by projecting the regression's values onto the simplex.

        Args:
            x: The bags.

        Returns:
            A row for each bag, with a column for each of `classes_`.
        """
        return self._distributions(self._query(x)).probabilities()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # as for the regressor
        return tags


def _width(x: Data) -> int | None:
    """The number of columns of a matrix, or None for a list of bags."""
    if isinstance(x, Frame):
        return len(x.columns)
    shape: tuple[int, ...] = getattr(x, "shape", ())
    return shape[1] if len(shape) == 2 else None


def _bag_kernel(kernel: Kernel | None, bags: Sample) -> Kernel:
    if kernel is None:
        return GaussianMeanMap(output_kernel_for(None, unbag(bags, "x")[0], "kernel"))
    return MeanMap(kernel) if _takes_points(as_kernel(kernel)) else as_kernel(kernel)


def _takes_points(kernel: Kernel) -> bool:
    if isinstance(kernel, Composite):
        return all(map(_takes_points, kernel.parts))
    return isinstance(kernel, VectorKernel | Delta)
