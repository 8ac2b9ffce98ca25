"""Kernels for items of any kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Matrix
from kernelmean.data.equality import equality_codes
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.engine.items import Bundle
from kernelmean.kernels.base import Kernel, UnitKernel


@dataclass(frozen=True, eq=False)
class Delta(UnitKernel[Sample, Bundle]):
    """The kernel that is 1 if two items are equal and 0 otherwise.

    Examples:
        >>> kernels.Delta()(["cat"], ["cat", "dog"])
        array([[1., 0.]])
    """

    def prepare(self, sample: Sample) -> Bundle:
        codes = equality_codes(sample)
        return Bundle(codes, np.broadcast_to(codes.max() + 1, len(codes)))

    def features(self, items: Bundle) -> Matrix | None:
        from scipy import sparse

        codes, widths = items.parts
        entries = np.ones(len(codes)), codes, np.arange(len(codes) + 1)
        return sparse.csr_array(entries, shape=(len(codes), widths[0]))

    def tile(self, a: Bundle, b: Bundle) -> Array:
        return np.equal.outer(a.parts[0], b.parts[0]).astype(float)


@dataclass(frozen=True, eq=False)
class Function(Kernel):
    """A kernel given by a Python function, which is called once for each pair of items.

    Args:
        f: A positive semidefinite function that takes two items and returns a number.

    Examples:
        >>> kernels.Function(min)([2], [1, 5])
        array([[1., 2.]])
    """

    f: Callable[..., float]

    def __post_init__(self) -> None:
        if not callable(self.f):
            raise InputError(f"Function needs a function of two items; got {self.f!r:.80}.")

    def evaluate(self, a: object, b: object) -> float:
        value = self.f(a, b)
        if isinstance(value, float):
            return value
        try:
            return float(np.asarray(value).item())
        except (TypeError, ValueError):
            raise InputError(
                "Function needs one real number for each pair of items, but its function gave "
                f"{value!r:.80}. It is called on two single items, not on two samples."
            ) from None


@dataclass(frozen=True, eq=False, repr=False)
class Precomputed(Kernel[Array, Array]):
    """A kernel given by its Gram matrix. Its items are row indices of that matrix.

    Args:
        matrix: A symmetric, positive semidefinite matrix over the items of all the samples.

    Examples:
        >>> kernels.Precomputed([[1, 0.5], [0.5, 1]])([0], [1])
        array([[0.5]])
    """

    matrix: Array

    def __post_init__(self) -> None:
        given = self.matrix
        try:
            matrix = np.array(given.toarray() if hasattr(given, "toarray") else given, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"Precomputed needs a matrix of numbers; got {given!r:.80}.") from None
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
            raise InputError(f"Precomputed needs a square matrix; got shape {matrix.shape}.")
        if not np.isfinite(matrix).all():
            i, j = np.argwhere(~np.isfinite(matrix))[0]
            raise InputError(f"The precomputed matrix is not finite at [{i}, {j}]. Mend that cell.")
        roots = np.sqrt(np.maximum(np.diag(matrix), 0))
        slack = 1e-5 * np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > slack:
            raise InputError("The precomputed matrix is not symmetric. Pass k(z, z) for pooled z.")
        if np.any(np.abs(matrix) > np.outer(roots, roots) + slack):
            raise InputError(
                "The precomputed matrix is not positive semidefinite: an entry exceeds its "
                "diagonal entries. If it holds distances d, pass a kernel such as exp(-d)."
            )
        matrix.flags.writeable = False
        object.__setattr__(self, "matrix", matrix)

    def validate(self, samples: Mapping[str, Sample]) -> None:
        size = len(self.matrix)
        wanted = f"Precomputed takes row indices of its matrix, from 0 to {size - 1}"
        for name, sample in samples.items():
            if not is_numeric(sample) or sample.size != len(sample) or sample.dtype == bool:
                raise InputError(f"{wanted}, but {name} is not a list of integers.")
            if not (valid := np.isin(sample.ravel(), np.arange(size))).all():
                row = valid.argmin()
                raise InputError(f"{wanted}, but row {row} of {name} is {sample.ravel()[row]}.")

    def prepare(self, sample: Array) -> Array:
        return sample.ravel().astype(np.intp)

    def tile(self, a: Array, b: Array) -> Array:
        return self.matrix[np.ix_(a, b)]

    def tile_diagonal(self, items: Array) -> Array:
        return self.matrix[items, items]

    def __repr__(self) -> str:
        return f"Precomputed({len(self.matrix)} x {len(self.matrix)} matrix)"
