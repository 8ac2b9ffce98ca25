"""The base class of the three estimators, which fits a conditional mean embedding."""

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample
from kernelmean.data.table.frame import Frame
from kernelmean.embedding import outcomes
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.ids import Ids, checked_index
from kernelmean.embedding.nystrom import FeatureMap, nystrom
from kernelmean.embedding.weight_rows import Rows, WeightRows, runs
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.generic import Delta
from kernelmean.learning.estimator import PairedEstimator, like_training
from kernelmean.learning.estimator import RandomState as RandomState
from kernelmean.learning.ridge import KernelRidge, gains

EXACT_ROWS = 3000
LANDMARKS = 1000
_OUTPUT_LANDMARKS = 300  # for choosing the ridge
_HELD_CELLS = 2**23  # larger weight matrices are computed in runs, when they are used


class ConditionalModel(PairedEstimator):
    """Fits μ(x) = Σᵢ wᵢ(x) l(yᵢ, ·). `ConditionalEmbedding` documents the parameters."""

    ridge: float | None
    n_landmarks: int | None

    def _fit(
        self,
        x: Sample,
        y: Sample,
        kernel: Kernel | None,
        output_kernel: Kernel | None,
        centred: bool = True,
        landmarks: int | None = None,
        with_mean: bool = True,
    ) -> None:
        """Fit the embedding and, `with_mean`, the mean of numeric outputs.

        `landmarks` replaces the default of `n_landmarks`.
        """
        ridge = None if self.ridge is None else checks.positive(self.ridge, "ridge")
        count = self._landmarks(landmarks or (len(x) if len(x) <= EXACT_ROWS else LANDMARKS))
        rng = self._generator()
        seed = int(rng.integers(2**63))
        _require_complete(y)
        kernel = outcomes.fitted_kernel(kernel, x, "x")
        unfitted = outcomes.output_kernel_for(output_kernel, y, "output_kernel")
        output_kernel = outcomes.fitted_kernel(unfitted, y, "y")
        solver = KernelRidge(kernel, x, centred, count, rng)
        if ridge is None:
            targets = nystrom(output_kernel, y, _OUTPUT_LANDMARKS, rng, anchored=centred)
            ridge = solver.best_penalty(targets(y), rng) / len(x)

        self.kernel_, self.output_kernel_, self.ridge_ = kernel, output_kernel, ridge
        self._solver, self._y, self._seed, self._unfitted_output_kernel = solver, y, seed, unfitted
        self._support, self._codes = outcomes.distinct(y)
        numbers = None if isinstance(output_kernel, Delta) else outcomes.numbers(y)
        self._shape = () if numbers is None else numbers.shape[1:]
        self._mean: FeatureMap | None = None
        if with_mean and numbers is not None:
            self._mean = self._regression(numbers.reshape(len(y), -1))

    def _landmarks(self, default: int) -> int:
        given = self.n_landmarks
        return default if given is None else checks.whole(given, "n_landmarks", least=2)

    def _checked(self, data: Data, name: str) -> Sample:
        """The data as a sample, checked against the training inputs."""
        return like_training(data, name, self._solver.inputs.landmarks, self.kernel_)

    def _regression(self, targets: Rows) -> FeatureMap:
        """The function x ↦ Σᵢ wᵢ(x) targetsᵢ."""
        return self._solver.regression(targets, self.ridge_ * len(self._y))

    def _predict(self, x: Sample) -> Array:
        if self._mean is None:
            return self._distributions(x).mode()
        return self._mean(x)[:].reshape(len(x), *self._shape)

    def _distributions(self, x: Sample, index: Ids | None = None) -> Distributions:
        index = checked_index(index, len(x))
        return Distributions(self._weights(x), self._support, self.output_kernel_, index)

    def _weights(self, x: Sample) -> WeightRows:
        """The weight of each distinct output at each x.

        This is a product of a queries × rank matrix and a rank × outputs matrix. The smallest of
        the three sizes decides how it is computed.
        """
        solver, width = self._solver, len(self._support)
        rank = len(solver.spectrum)
        scales = gains(solver.spectrum, self.ridge_ * solver.count)
        shares = np.bincount(self._codes) * solver.centred / solver.count
        if len(x) < min(rank, width):
            weights = self._merged((solver.inputs(x)[:] * scales).T)
            weights += shares
            return WeightRows(weights)
        if width <= rank:
            entries = np.ones(solver.count), self._codes, np.arange(solver.count + 1)
            rows = self._regression(sparse.csr_array(entries))(x)
            if len(x) * width <= _HELD_CELLS:
                return WeightRows(rows[:])
            return WeightRows(sparse.eye_array(width, format="csr"), rows)
        # One more feature, always 1, carries the mean.
        padding = np.eye(rank, rank + 1)
        basis = self._merged(scales[:, None] * padding)
        basis[rank] = shares
        return WeightRows(basis, solver.inputs.then(padding, np.arange(rank + 1) == rank)(x))

    def _merged(self, matrix: Array) -> Array:
        """(T · matrix)ᵀ, with the columns of equal outputs added together."""
        parts, out = self._solver.times(matrix), np.zeros((len(self._support), matrix.shape[1]))
        for rows in runs(*parts.shape):
            np.add.at(out, self._codes[rows], parts[rows])
        return out.T


def _require_complete(y: Sample) -> None:
    for title, column in y.columns.items() if isinstance(y, Frame) else ():
        if column.missing.any():
            raise InputError(
                f"y has a missing value at row {column.missing.argmax()} (counted from 0), column "
                f"{title!r}. Leave out that row."
            )
