"""Input checks that scikit-learn expects of an estimator whose x is a matrix.

Other input, such as text, graphs or bags of different sizes, is checked by its kernel. The
messages begin with the words that scikit-learn's `check_estimator` looks for.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from kernelmean.core.errors import InputError
from kernelmean.core.types import Data, Seed

RandomState: TypeAlias = Seed | np.random.RandomState


def check_training(estimator: BaseEstimator, x: Data, y: Data) -> None:
    """Refuse a missing y, and a matrix that has no columns or holds anything but real numbers."""
    if y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if not isinstance(x, np.ndarray) or x.ndim != 2:
        return
    try:
        check_array(x, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    except ValueError as error:
        raise InputError(f"x cannot be used: {str(error).splitlines()[0]}") from None
    if x.dtype == object and estimator.kernel is None and any(type(c) is float for c in x.flat):
        with suppress(ValueError):  # for a string, the kernel's error names the cell
            x.astype(float)


def record_columns(
    estimator: BaseEstimator, count: int | None, names: Iterable[str] | None = None
) -> None:
    """Set `n_features_in_` and `feature_names_in_`, or remove those that do not apply."""
    titles = None if names is None else np.array(list(names), dtype=object)
    for name, value in {"n_features_in_": count, "feature_names_in_": titles}.items():
        vars(estimator).pop(name, None)
        if value is not None:
            setattr(estimator, name, value)


def check_columns(estimator: BaseEstimator, count: int | None, name: str, advice: str) -> None:
    """Refuse a matrix whose width differs from that of the training matrix."""
    expected = getattr(estimator, "n_features_in_", None)
    if None not in (count, expected) and count != expected:
        raise InputError(
            f"{'X' if name == 'x' else name} has {count} features, but {type(estimator).__name__} "
            f"is expecting {expected} features as input. {advice}"
        )
