"""The fitted conditional embedding that the three estimators share."""

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, require_finite
from kernelmean.data.table.frame import Frame
from kernelmean.embedding import outcomes
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.ids import Ids, checked_index
from kernelmean.embedding.joint import fitted_kernel
from kernelmean.embedding.nystrom import FeatureMap, nystrom
from kernelmean.embedding.weight_rows import Rows, WeightRows, runs
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.generic import Delta
from kernelmean.learning.conventions import RandomState
from kernelmean.learning.ridge import ExactRidge, KernelRidge, NystromRidge, gains

_EXACT_ROWS = 3000
_LANDMARKS = 1000
_OUTPUT_LANDMARKS = 300  # for choosing the ridge
_HELD_CELLS = 2**23  # larger weight matrices are computed in runs, when they are used


class ConditionalModel:
    """μ(x) = Σᵢ wᵢ(x) l(yᵢ, ·). `ConditionalEmbedding` documents the arguments."""

    def __init__(
        self,
        x: Sample,
        y: Sample,
        kernel: Kernel | None,
        output_kernel: Kernel | None,
        *,
        ridge: float | None,
        centred: bool,
        n_landmarks: int | None,
        random_state: RandomState,
    ) -> None:
        ridge = None if ridge is None else checks.positive(ridge, "ridge")
        count = len(x) if len(x) <= _EXACT_ROWS else _LANDMARKS
        count = count if n_landmarks is None else checks.whole(n_landmarks, "n_landmarks", least=2)
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(2**31 - 1)
        rng = checks.generator(random_state)
        self.seed = int(rng.integers(2**63))
        _require_complete(y)
        self.kernel, self.outputs = fitted_kernel(kernel, x, "x"), y
        self.unfitted_output_kernel = outcomes.output_kernel_for(output_kernel, y, "output_kernel")
        self.output_kernel = fitted_kernel(self.unfitted_output_kernel, y, "y")
        self.support, self._codes = outcomes.distinct(y)
        self.solver: KernelRidge = (
            ExactRidge(self.kernel, x, centred)
            if count >= len(x)
            else NystromRidge(self.kernel, x, centred, count, rng)
        )
        if ridge is None:
            targets = nystrom(self.output_kernel, y, _OUTPUT_LANDMARKS, rng, anchored=centred)
            ridge = self.solver.best_penalty(targets(y), rng) / len(x)
        self.ridge = ridge
        numbers = None if isinstance(self.output_kernel, Delta) else outcomes.numbers(y)
        self._shape = () if numbers is None else numbers.shape[1:]
        self._mean = None if numbers is None else self.regression(numbers.reshape(len(y), -1))

    @property
    def predicts_mean(self) -> bool:
        return self._mean is not None

    def query(self, data: Data, name: str) -> Sample:
        """The data as a sample, checked against the training inputs."""
        sample, known = outcomes.as_outputs(data, name), self.solver.inputs.landmarks
        if isinstance(sample, Frame) and isinstance(known, Frame):
            if absent := [title for title in known.columns if title not in sample.columns]:
                raise InputError(f"{name} lacks the training data's column {listing(absent)}.")
            sample = sample.select(known.columns)
        elif isinstance(sample, Frame) != isinstance(known, Frame):
            raise InputError(
                f"Only one of {name} and the training data is a dataframe with named columns. "
                "Pass both the same way."
            )
        self.kernel.validate({"the training data": known, name: sample})
        require_finite(sample, name)
        return sample

    def regression(self, targets: Rows) -> FeatureMap:
        """x ↦ Σᵢ wᵢ(x) targetsᵢ."""
        return self.solver.regression(targets, self.ridge * self.solver.count)

    def predict(self, x: Sample) -> Array:
        if self._mean is None:
            return self.distributions(x).mode()
        return self._mean(x)[:].reshape(len(x), *self._shape)

    def distributions(self, x: Sample, index: Ids | None = None) -> Distributions:
        index = checked_index(index, len(x))
        return Distributions(self._weights(x), self.support, self.output_kernel, index)

    def _weights(self, x: Sample) -> WeightRows:
        """The weight of each distinct output at each x.

        This is a product of a queries × rank matrix and a rank × outputs matrix. The smallest of
        the three sizes decides how it is computed.
        """
        solver, width = self.solver, len(self.support)
        rank = len(solver.spectrum)
        scales = gains(solver.spectrum, self.ridge * solver.count)
        shares = np.bincount(self._codes) * solver.centred / solver.count
        if len(x) < min(rank, width):
            weights = self._merged((solver.inputs(x)[:] * scales).T)
            weights += shares
            return WeightRows(weights)
        if width <= rank:
            entries = np.ones(solver.count), self._codes, np.arange(solver.count + 1)
            rows = self.regression(sparse.csr_array(entries))(x)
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
        parts, out = self.solver.times(matrix), np.zeros((len(self.support), matrix.shape[1]))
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


def output_coordinates(kernel: Kernel, outputs: Sample, seed: int, *, anchored: bool) -> FeatureMap:
    """Nyström features of the outputs. They are exact for the outputs of two exact models."""
    count = 2 * _EXACT_ROWS if len(outputs) <= 2 * _EXACT_ROWS else _LANDMARKS
    return nystrom(kernel, outputs, count, np.random.default_rng(seed), anchored=anchored)
