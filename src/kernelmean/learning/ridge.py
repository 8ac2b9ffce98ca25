"""Ridge regression for every penalty at once, from one eigendecomposition."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.embedding.nystrom import FeatureMap, centre, gram_matrix, nystrom, principal_axes
from kernelmean.embedding.weight_rows import Rows, runs
from kernelmean.kernels.base import Kernel

_POWERS = np.arange(3, -10.5, -0.5)  # of 10: penalties to try, in units of the Gram matrix's trace
_FINER = np.arange(3, -4, -1) / 8
_ROUNDING = 1e-13  # of an eigenvalue, relative to the greatest
_SCORED_ROWS = 5000  # with Nyström features, the rows that are left out in turn


def gains(spectrum: Array, penalty: float) -> Array:
    """1 / (spectrum + penalty), but 0 where that would only magnify rounding errors."""
    sums = spectrum + penalty
    return (sums > _ROUNDING * spectrum.max(initial=0)) / sums


@dataclass(frozen=True, eq=False)
class RidgePath:
    """The ridge regression of targets y on coordinates t whose scatter matrix is diagonal.

    Attributes:
        spectrum: The diagonal of the scatter matrix.
        moments: Σᵢ wᵢ tᵢ (yᵢ − `mean`)ᵀ over the training rows, which have the weights wᵢ.
        mean: The prediction at t = 0.
        intercept: 1 / Σᵢ wᵢ if the model has an intercept, and otherwise 0.
    """

    spectrum: Array
    moments: Array
    mean: Array
    intercept: float

    def coefficients(self, penalty: float) -> Array:
        return gains(self.spectrum, penalty)[:, None] * self.moments

    def predict(self, t: Array, penalty: float) -> Array:
        return self.mean + t @ self.coefficients(penalty)

    def influence(self, t: Array, at: Array, penalty: float) -> Array:
        """The share of a training row t of weight 1 in the prediction at the coordinates `at`."""
        return self.intercept + (t * at) @ gains(self.spectrum, penalty)


class KernelRidge(ABC):
    """Kernel ridge regression, as weights w(x) on the m training rows.

    With the penalty a = λm, the weights are w(x) = c/m + T (f(x) / (s + a)). Here c is 1 if the
    model is centred and 0 if not, s is the `spectrum` of the Gram matrix, f is `inputs`, and the
    matrix T has a row for each training row.
    """

    inputs: FeatureMap
    spectrum: Array
    count: int
    centred: bool

    def regression(self, targets: Rows, penalty: float) -> FeatureMap:
        """The function x ↦ w(x)ᵀ · targets."""
        path = self._path(targets)
        return self.inputs.then(path.coefficients(penalty), path.mean)

    def best_penalty(self, targets: Rows, rng: np.random.Generator) -> float:
        """The penalty with the least leave-one-out error. A tie goes to the larger penalty."""
        error, unit = self.leave_one_out(targets, rng), self.spectrum.sum() or self.count

        def best(powers: Array) -> float:
            with np.errstate(all="ignore"):
                errors = np.array([error(unit * 10**power) for power in powers])
            return float(powers[np.argmin(np.nan_to_num(errors, nan=np.inf))])

        return float(unit * 10 ** best(best(_POWERS) + _FINER))

    @abstractmethod
    def leave_one_out(self, targets: Rows, rng: np.random.Generator) -> Callable[[float], float]:
        """The mean of ‖yᵢ − ŷᵢ‖² / (1 − wᵢ(xᵢ))², as a function of the penalty."""

    @abstractmethod
    def times(self, matrix: Array) -> Rows:
        """T · matrix."""

    @abstractmethod
    def _moments(self, targets: Rows) -> Array:
        """Tᵀ · targets."""

    def _path(self, targets: Rows) -> RidgePath:
        mean = np.zeros(targets.shape[1])
        if self.centred:
            mean += sum(targets[rows].sum(axis=0) for rows in runs(*targets.shape)) / self.count
        if isinstance(targets, np.ndarray):
            targets = targets - mean  # T's columns sum to 0, so this only saves precision
        return RidgePath(self.spectrum, self._moments(targets), mean, self.centred / self.count)


class ExactRidge(KernelRidge):
    """T holds the eigenvectors of the Gram matrix."""

    def __init__(self, kernel: Kernel, sample: Sample, centred: bool) -> None:
        self.count, self.centred = len(sample), centred
        gram = gram_matrix(kernel, sample, anchored=centred)
        means = gram.mean(axis=0) * centred
        values, self._vectors = np.linalg.eigh(centre(gram) if centred else gram)
        if centred:
            self._vectors -= self._vectors.mean(axis=0)
        self.spectrum = np.maximum(values, 0.0)
        self.inputs = FeatureMap(kernel, sample, centred, self._vectors, -means @ self._vectors)

    def leave_one_out(self, targets: Rows, rng: np.random.Generator) -> Callable[[float], float]:
        moments, squares = self._path(targets).moments, self._vectors**2

        def error(penalty: float) -> float:
            # The eigenvalues of I − W give the residuals and 1 − leverage without cancellation.
            left = penalty / (self.spectrum + penalty)
            return _mean_square(self._vectors @ (left[:, None] * moments), squares @ left)

        return error

    def times(self, matrix: Array) -> Rows:
        return self._vectors @ matrix

    def _moments(self, targets: Rows) -> Array:
        return np.asarray(targets[:].T @ self._vectors).T


class NystromRidge(KernelRidge):
    """T holds the training rows' Nyström features, along their principal axes. It is not stored."""

    def __init__(
        self, kernel: Kernel, sample: Sample, centred: bool, count: int, rng: np.random.Generator
    ) -> None:
        self.count, self.centred = len(sample), centred
        features = nystrom(kernel, sample, count, rng, anchored=centred)
        mean, self.spectrum, axes = principal_axes(features(sample), centred=centred)
        self.inputs, self._sample = features.moved(-mean).then(axes), sample

    def leave_one_out(self, targets: Rows, rng: np.random.Generator) -> Callable[[float], float]:
        path = self._path(targets)
        rows = rng.choice(self.count, min(self.count, _SCORED_ROWS), replace=False)
        t, wanted = self.inputs(self._sample[rows])[:], targets[rows]
        return lambda penalty: _mean_square(
            wanted - path.predict(t, penalty), 1 - path.influence(t, t, penalty)
        )

    def times(self, matrix: Array) -> Rows:
        return self.inputs.then(matrix)(self._sample)

    def _moments(self, targets: Rows) -> Array:
        return self.inputs(self._sample).products(targets)


def _mean_square(residuals: Array, divisors: Array) -> float:
    return float(np.mean(np.einsum("ij,ij->i", residuals, residuals) / divisors**2))
