"""Kernel ridge regression as a weighting of the training rows, for every ridge at once.

With m rows and a penalty a = λm, both routes give the weights

    w(x) = c/m + T (f(x) / (s + a)),

where c is 1 if centred and 0 if not, s is the `spectrum` of the (centred) Gram matrix, f is
`inputs`, and T has a row for each training row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.embedding.nystrom import FeatureMap, centre, gram_matrix, nystrom, principal_axes
from kernelmean.embedding.weight_rows import runs
from kernelmean.kernels.base import Kernel

_POWERS = np.arange(3, -10.5, -0.5)  # of 10: penalties to try, in units of the Gram matrix's trace
_FINER = np.arange(3, -4, -1) / 8
_ROUNDING = 1e-13  # of an eigenvalue, relative to the greatest
_SCORED_ROWS = 5000  # on the Nyström route, the rows that are left out in turn


class Ridge:
    """What the two routes share. Targets are anything with a shape and a row for each row."""

    inputs: FeatureMap
    spectrum: Array

    def __init__(self, count: int, centred: bool) -> None:
        self.count, self.centred = count, centred

    def regression(self, targets: Any, penalty: float) -> FeatureMap:
        """x ↦ w(x)ᵀ · targets."""
        products, mean = self._moments(targets)
        return self.inputs.then(self.gains(penalty)[:, None] * products, mean)

    def gains(self, penalty: float) -> Array:
        """1 / (s + a), but 0 where a tiny penalty would only magnify the rounding error of s."""
        sums = self.spectrum + penalty
        return (sums > _ROUNDING * self.spectrum[-1]) / sums

    def best_penalty(self, targets: Any, rng: np.random.Generator) -> float:
        """The penalty with the least leave-one-out error; of equal ones, the greatest."""
        error, unit = self.leave_one_out(targets, rng), self.spectrum.sum() or self.count

        def best(powers: Array) -> float:
            with np.errstate(all="ignore"):
                errors = np.array([error(unit * 10**power) for power in powers])
            return float(powers[np.argmin(np.nan_to_num(errors, nan=np.inf))])

        return float(unit * 10 ** best(best(_POWERS) + _FINER))

    def leave_one_out(self, targets: Any, rng: np.random.Generator) -> Callable[[float], float]:
        """For a penalty, the mean of ‖yᵢ − ŷᵢ‖² / (1 − wᵢ(xᵢ))²: the error on rows left out."""
        raise NotImplementedError

    def spread(self, matrix: Array) -> Any:
        """T · matrix, whose rows may be made only when they are indexed."""
        raise NotImplementedError

    def _products(self, targets: Any) -> Array:
        """Tᵀ · targets."""
        raise NotImplementedError

    def _moments(self, targets: Any) -> tuple[Array, Array]:
        """Tᵀ · targets and the targets' mean, or 0 for the mean if the model is uncentred."""
        if not self.centred:
            return self._products(targets), np.zeros(targets.shape[1])
        mean = np.sum([targets[rows].sum(axis=0) for rows in runs(*targets.shape)], 0) / self.count
        # T's columns sum to 0, so this subtraction only saves precision.
        return self._products(targets - mean if isinstance(targets, np.ndarray) else targets), mean


class ExactRidge(Ridge):
    """T holds the eigenvectors of the Gram matrix."""

    def __init__(self, kernel: Kernel, sample: Sample, centred: bool) -> None:
        super().__init__(len(sample), centred)
        gram = gram_matrix(kernel, sample, anchored=centred)
        means = gram.mean(axis=0) * centred
        values, self._vectors = np.linalg.eigh(centre(gram) if centred else gram)
        if centred:
            self._vectors -= self._vectors.mean(axis=0)
        self.spectrum = np.maximum(values, 0.0)
        self.inputs = FeatureMap(kernel, sample, centred, self._vectors, -means @ self._vectors)

    def leave_one_out(self, targets: Any, rng: np.random.Generator) -> Callable[[float], float]:
        products, squares = self._moments(targets)[0], self._vectors**2

        def error(penalty: float) -> float:
            left = penalty / (self.spectrum + penalty)  # the eigenvalues of I − W: no cancellation
            return _mean_square(self._vectors @ (left[:, None] * products), squares @ left)

        return error

    def spread(self, matrix: Array) -> Any:
        return self._vectors @ matrix

    def _products(self, targets: Any) -> Array:
        return np.asarray(targets[:].T @ self._vectors).T


class NystromRidge(Ridge):
    """T holds the training rows' features f, along their principal axes, and is never formed."""

    def __init__(
        self, kernel: Kernel, sample: Sample, centred: bool, count: int, rng: np.random.Generator
    ) -> None:
        super().__init__(len(sample), centred)
        features = nystrom(kernel, sample, count, rng, anchored=centred)
        mean, self.spectrum, axes = principal_axes(features(sample), centred=centred)
        self.inputs, self._sample = features.moved(-mean).then(axes), sample

    def leave_one_out(self, targets: Any, rng: np.random.Generator) -> Callable[[float], float]:
        products, mean = self._moments(targets)
        rows = rng.choice(self.count, min(self.count, _SCORED_ROWS), replace=False)
        features, wanted = self.inputs(self._sample[rows])[:], targets[rows] - mean
        squares = features**2

        def error(penalty: float) -> float:
            gains = self.gains(penalty)
            own = self.centred / self.count + squares @ gains
            return _mean_square(wanted - features @ (gains[:, None] * products), 1 - own)

        return error

    def spread(self, matrix: Array) -> Any:
        return self.inputs.then(matrix)(self._sample)

    def _products(self, targets: Any) -> Array:
        return self.inputs(self._sample).products(targets)


def _mean_square(residuals: Array, divisors: Array) -> float:
    return float(np.mean(np.einsum("ij,ij->i", residuals, residuals) / divisors**2))
