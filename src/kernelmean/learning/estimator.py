"""The input checks of estimators that learn from pairs (x, y)."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from kernelmean.core import checks
from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.sample import Sample, as_sample, is_numeric, require_finite
from kernelmean.data.table.frame import Frame
from kernelmean.embedding import outcomes
from kernelmean.kernels.base import Kernel, validated
from kernelmean.kernels.vectors.kernels import VectorKernel
from kernelmean.kernels.vectors.table import Table
from kernelmean.learning.conventions import KernelEstimator

RandomState: TypeAlias = Seed | np.random.RandomState


class PairedEstimator(KernelEstimator):
    """An estimator with a kernel on x.

    Some error messages begin with the words that scikit-learn's `check_estimator` looks for.
    """

    kernel: Kernel | None
    random_state: RandomState

    def _check_training(self, x: Data, y: Data) -> None:
        """Refuse a missing y, and a matrix that has no columns or holds anything but numbers."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if not isinstance(x, np.ndarray) or x.ndim != 2:
            return  # the kernel checks other input, such as text or graphs
        try:
            check_array(x, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
        except ValueError as error:
            raise InputError(f"x cannot be used: {str(error).splitlines()[0]}") from None
        if x.dtype == object and self.kernel is None and any(type(c) is float for c in x.flat):
            with suppress(ValueError):  # for a string, the kernel's error names the cell
                x.astype(float)

    def _generator(self) -> np.random.Generator:
        state = self.random_state
        if isinstance(state, np.random.RandomState):
            state = state.randint(2**31 - 1)
        return checks.generator(state)

    def _candidates(self, fitted: Kernel, factors: Iterable[float]) -> list[Kernel]:
        """The kernel at these multiples of its bandwidth, unless the user has fixed that."""
        is_fixed = self.kernel is not None and self.kernel.fitted
        rescaled = [] if is_fixed else [own for f in factors if (own := fitted.rescaled(f))]
        return rescaled or [fitted]

    def _record(self, **attributes: object) -> None:
        """Set fitted attributes, and remove those that are None because they do not apply."""
        for name, value in attributes.items():
            self.__dict__.pop(name, None)
            if value is not None:
                setattr(self, name, value)

    def _check_width(self, count: int | None, name: str, advice: str) -> None:
        """Refuse a matrix whose width differs from that of the training matrix."""
        expected = getattr(self, "n_features_in_", None)
        if None not in (count, expected) and count != expected:
            raise InputError(
                f"{'X' if name == 'x' else name} has {count} features, but {type(self).__name__} "
                f"is expecting {expected} features as input. {advice}"
            )


class RowEstimator(PairedEstimator):
    """An estimator whose x has one item in each row. A 1-D array is one column of numbers."""

    kernel_: Kernel

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Input is validated, but only this tag skips check_fit1d, which forbids a 1-D x.
        tags.no_validation = True
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _record_columns(self, x: Sample) -> None:
        """Remember the form of the training inputs, once `kernel_` is fitted."""
        names = np.array(list(x.columns), dtype=object) if isinstance(x, Frame) else None
        width = self._width(x) if names is None else len(names)
        self._record(n_features_in_=width, feature_names_in_=names, _example=x[np.arange(1)])

    def _width(self, x: Sample) -> int | None:
        """The number of columns of an array of vectors, or None for series, bags and the like."""
        reads_vectors = isinstance(self.kernel_, VectorKernel)
        return x[0].size if reads_vectors and is_numeric(x) and x.ndim <= 2 else None

    def _plain(self, x: Data) -> Data:
        """As in scikit-learn, a dataframe of numbers whose columns have no names is an array."""
        titles = getattr(x, "columns", None)
        unnamed = titles is not None and all(isinstance(title, int) for title in titles)
        if unnamed and not isinstance(self.kernel, Table) and is_numeric(array := np.asarray(x)):
            return array
        return x

    def _query(self, x: Data, name: str = "x") -> Sample:
        """New inputs as a sample, checked against the training inputs."""
        check_is_fitted(self)
        sample = as_sample(self._plain(x), name)
        advice = "Reshape your data to (rows, columns): a 1-D array is one column."
        self._check_width(self._width(sample), name, advice)
        return self._checked(sample, name)

    def _checked(self, data: Data, name: str) -> Sample:
        return like_training(data, name, self._example, self.kernel_)


def encoded_classes(y: Data) -> tuple[Array, Array]:
    """The sorted classes of a classifier's y, and each row's position among them."""
    require_finite(outcomes.as_outputs(y, "y"), "y")
    labels = column_or_1d(y, warn=True)
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def like_training(data: Data, name: str, known: Sample, kernel: Kernel) -> Sample:
    """The data as a sample, checked against `known`, which holds some of the training rows."""
    sample = outcomes.as_outputs(data, name)
    if isinstance(sample, Frame) and isinstance(known, Frame):
        if absent := [title for title in known.columns if title not in sample.columns]:
            raise InputError(f"{name} lacks the training data's column {listing(absent)}.")
        sample = sample.select(known.columns)
    elif isinstance(sample, Frame) != isinstance(known, Frame):
        raise InputError(
            f"Only one of {name} and the training data is a dataframe with named columns. "
            "Pass both the same way."
        )
    sample = validated(kernel, {"the training data": known, name: sample})[name]
    require_finite(sample, name)
    return sample
