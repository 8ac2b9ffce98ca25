"""Ridge regression for every penalty at once, from one eigendecomposition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.embedding.nystrom import (
    FeatureMap,
    Features,
    centre,
    gram_matrix,
    nystrom,
    principal_axes,
)
from kernelmean.embedding.weight_rows import Rows, dense, runs
from kernelmean.kernels.base import Kernel

_POWERS = np.arange(3, -10.5, -0.5)  # of 10: penalties to try, in units of the Gram matrix's trace
_FINER = np.arange(3, -4, -1) / 8  # steps around the best power
_ROUNDING = 1e-13  # the error of an eigenvalue, relative to the largest
_SCORED_ROWS = 5000  # with Nyström features, the rows that are left out in turn


def gains(spectrum: Array, penalty: float) -> Array:
    """The factors 1 / (spectrum + penalty), but 0 where they would only magnify rounding errors."""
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


class KernelRidge:
    """Kernel ridge regression, as weights w(x) on the m training rows.

    With the penalty a = λm, the weights are w(x) = c/m + T (f(x) / (s + a)). Here c is 1 if the
    model is centred and 0 if not, s is the `spectrum` of the Gram matrix, and f is `inputs`.

    With m `landmarks` or more the model is exact, and T holds the Gram matrix's eigenvectors.
    Otherwise T holds the training rows' Nyström features along their principal axes, and is
    computed when it is needed.
    """

    def __init__(
        self, kernel: Kernel, x: Sample, centred: bool, landmarks: int, rng: np.random.Generator
    ) -> None:
        self.count, self.centred, self._x = len(x), centred, x
        self._vectors: Array | None = None
        if landmarks < len(x):
            features = nystrom(kernel, x, landmarks, rng, anchored=centred)
            mean, self.spectrum, axes = principal_axes(features(x), centred=centred)
            self.inputs = features.moved(-mean).then(axes)
        else:
            gram = gram_matrix(kernel, x, anchored=centred)
            means = gram.mean(axis=0) * centred
            self._mean_norm = means.mean()
            values, vectors = np.linalg.eigh(centre(gram) if centred else gram)
            vectors -= vectors.mean(axis=0) * centred
            self.spectrum, self._vectors = np.maximum(values, 0.0), vectors
            self.inputs = FeatureMap(kernel, x, centred, vectors, -means @ vectors)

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

    def leave_one_out(self, targets: Rows, rng: np.random.Generator) -> Callable[[float], float]:
        """The mean of ‖yᵢ − ŷᵢ‖² / (1 − wᵢ(xᵢ))², as a function of the penalty."""
        path, vectors = self._path(targets), self._vectors
        if vectors is None:
            rows = rng.choice(self.count, min(self.count, _SCORED_ROWS), replace=False)
            t, y = self.inputs(self._x[rows])[:], targets[rows]
            return lambda a: _mean_square(y - path.predict(t, a), 1 - path.influence(t, t, a))
        squares = vectors**2

        def error(penalty: float) -> float:
            # The eigenvalues of I − W give the residuals and 1 − leverage without cancellation.
            left = penalty / (self.spectrum + penalty)
            return _mean_square(vectors @ (left[:, None] * path.moments), squares @ left)

        return error

    def left_out(self, targets: Rows, penalty: float, rows: Array) -> tuple[Array, Array]:
        """The residuals and the `variances` of these training rows, each left out in turn."""
        path = self._path(targets)
        if self._vectors is not None:
            vectors, left = self._vectors[rows], penalty / (self.spectrum + penalty)
            rests = vectors**2 @ left
            return vectors @ (left[:, None] * path.moments) / rests[:, None], 1 / rests
        residuals, variances = np.array(dense(targets[rows])), np.empty(len(rows))
        for run, t, outside in self._projections(self._x[rows]):
            rests = np.maximum(1 - path.influence(t, t, penalty), _ROUNDING)
            residuals[run] = (residuals[run] - path.predict(t, penalty)) / rests[:, None]
            variances[run] = 1 / rests + outside / penalty
        return residuals, variances

    def variances(self, x: Sample, penalty: float) -> Array:
        """The predictive variance of the matching Gaussian process, in units of its noise."""
        scales = gains(self.spectrum, penalty)
        if self._vectors is None:
            parts = [t**2 @ scales + outside / penalty for _, t, outside in self._projections(x)]
        else:
            # The prior variance is the squared distance from the training rows' mean feature.
            average = np.full((self.count, 1), self.centred / self.count)
            inner = replace(self.inputs, matrix=average, offset=np.zeros(1))(x)[:][:, 0]
            features = self.inputs(x)
            prior = features.squared_norms() - 2 * inner + self._mean_norm
            parts = [
                np.maximum(prior[run] - features[run] ** 2 @ scales, 0) / penalty
                for run in features.runs()
            ]
        return 1 + self.centred / self.count + np.concatenate(parts)

    def missed_variance(self) -> float:
        """The mean squared norm that the training rows' Nyström features miss, or 0 if exact."""
        if self._vectors is not None:
            return 0.0
        kept = self.spectrum.sum() / self.count + self.inputs.offset @ self.inputs.offset
        return max(float(self.inputs(self._x).squared_norms().mean() - kept), 0.0)

    def times(self, matrix: Array) -> Rows:
        """The product T · matrix."""
        if self._vectors is None:
            return self.inputs.then(matrix)(self._x)
        return self._vectors @ matrix

    def _projections(self, x: Sample) -> Iterator[tuple[slice, Array, Array]]:
        return projections(self.inputs(x), self.inputs.offset)

    def _path(self, targets: Rows) -> RidgePath:
        mean = np.zeros(targets.shape[1])
        if self.centred:
            mean += sum(targets[rows].sum(axis=0) for rows in runs(*targets.shape)) / self.count
        if isinstance(targets, np.ndarray):
            targets = targets - mean  # T's columns sum to 0, so this only saves precision
        if self._vectors is None:
            moments = self.inputs(self._x).products(targets)
        else:
            moments = (targets[:].T @ self._vectors).T
        return RidgePath(self.spectrum, moments, mean, self.centred / self.count)


def projections(features: Features, offset: Array) -> Iterator[tuple[slice, Array, Array]]:
    """Yield runs of rows, their Nyström features, and the squared norms that those miss.

    The features are along principal axes, and `offset` has been added to them.
    """
    norms = features.squared_norms()
    for run in features.runs():
        t = features[run]
        yield run, t, np.maximum(norms[run] - ((t - offset) ** 2).sum(axis=1), 0)


def _mean_square(residuals: Array, divisors: Array) -> float:
    return float(np.mean(np.einsum("ij,ij->i", residuals, residuals) / divisors**2))
