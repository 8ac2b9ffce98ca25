"""The nodes' features, under any kernel, as the rows of a dense matrix Φ with K ≈ ΦΦᵀ."""

from dataclasses import dataclass
from typing import TypeGuard, TypeVar

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, as_sample, is_numeric, require_finite
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.nystrom import FeatureMap, nystrom
from kernelmean.kernels.base import Kernel, joined
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.normalized import Normalized
from kernelmean.kernels.vectors.kernels import Linear
from kernelmean.propagation.graph.hypergraph import numeric_rows

MOST_EXACT = 2048  # the largest matrix that is decomposed
LANDMARKS = 1024

_CELLS = 2**24  # of Φ
_MOST_DENSIFIED = 2**27  # cells of sparse features, for a kernel that needs them dense
_COSINE = Normalized(Linear())

_M = TypeVar("_M", Array, sparse.csr_array)


def eigen(matrix: Array, least: float = 0.0) -> tuple[Array, Array]:
    """The eigenvalues that exceed `least` and the rounding error, and their eigenvectors."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > max(1e-13 * values.max(initial=0), least, 1e-300)
    return values[kept], vectors[:, kept]


def landmark_map(
    kernel: Kernel, sample: Sample, rng: np.random.Generator, *, anchored: bool
) -> FeatureMap:
    """Nyström features, as many as memory allows. They are exact for a small sample."""
    count = len(sample) if len(sample) <= MOST_EXACT else _width(len(sample), LANDMARKS)
    return nystrom(kernel, sample, count, rng, anchored=anchored)


def unit_rows(matrix: _M) -> _M:
    """Each row scaled to length 1. A row of zeros is left as it is."""
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix


@dataclass(frozen=True, eq=False)
class KernelMap:
    """Maps features of any type to their Nyström features."""

    kernel: Kernel
    mapping: FeatureMap
    exact: bool

    def __call__(self, features: Data) -> Array:
        landmarks = self.mapping.landmarks
        sample = joined(self.kernel, **{"the nodes' features": landmarks, "features": features})[0]
        return self.mapping(sample[len(landmarks) :])[:]


@dataclass(frozen=True, eq=False)
class LinearMap:
    """Maps dense or sparse vectors to rows of Φ, under the linear or the cosine kernel."""

    kernel: Kernel
    columns: int
    projection: Array | None
    exact: bool

    def __call__(self, features: Data) -> Array:
        matrix = _vectors(features, self.kernel)
        if matrix.shape[1] != self.columns:
            raise InputError(
                f"features has {matrix.shape[1]:,} columns, but the nodes had {self.columns:,}."
            )
        return matrix.toarray() if self.projection is None else matrix @ self.projection


def fit_features(
    features: Data, kernel: Kernel | None, count: int, rng: np.random.Generator
) -> tuple[KernelMap | LinearMap, Array]:
    """Fit a map on the features of `count` nodes, and return it with their Φ.

    The default kernel for wide numbers that are mostly zero, such as word counts, is the cosine.
    """
    sample = features if _is_sparse(features) else as_sample(features, "features")
    shape = getattr(sample, "shape", None) or (len(sample),)
    if shape[0] != count:
        raise InputError(
            f"features has {shape[0]:,} rows for {count:,} nodes. Give one row for each node, in "
            "the order of graph.nodes."
        )
    if kernel is None and _is_mostly_zero(sample):
        kernel = _COSINE
    if kernel in (Linear(), _COSINE) and not isinstance(sample, Frame):
        matrix = _vectors(sample, kernel)
        directions = _main_directions(matrix, rng)
        exact = directions is None or directions.shape[1] == min(matrix.shape)
        rows = LinearMap(kernel, matrix.shape[1], directions, exact)
        return rows, rows(sample)
    if sparse.issparse(sample) and np.prod(shape) > _MOST_DENSIFIED:
        raise InputError(
            f"Sparse features of shape {shape} are too large to make dense, as this kernel needs. "
            "Use kernels.Linear(), or fewer columns."
        )
    sample = as_sample(sample, "features")
    kernel = resolve_kernel(kernel, sample)
    sample = joined(kernel, features=sample)[0]
    kernel = kernel.choose(sample)
    mapping = landmark_map(kernel, sample, rng, anchored=False)
    return KernelMap(kernel, mapping, count <= MOST_EXACT), mapping(sample)[:]


def _width(count: int, most: int) -> int:
    return int(np.clip(_CELLS // count, 32, most))


def _is_sparse(data: Data) -> TypeGuard[sparse.csr_array]:
    return sparse.issparse(data)


def _is_mostly_zero(sample: Sample | sparse.csr_array) -> bool:
    if not (_is_sparse(sample) or is_numeric(sample)) or sample.ndim != 2:
        return False
    filled = sample.count_nonzero() if _is_sparse(sample) else np.count_nonzero(sample)
    return bool(sample.shape[1] >= 20 and filled <= np.prod(sample.shape) / 5)


def _vectors(features: Data, kernel: Kernel) -> sparse.csr_array:
    matrix = sparse.csr_array(numeric_rows(features), dtype=float)
    require_finite(abs(matrix).sum(axis=1).astype(object), "features")
    return unit_rows(matrix) if kernel == _COSINE else matrix


def _main_directions(matrix: sparse.csr_array, rng: np.random.Generator) -> Array | None:
    """The leading right singular vectors, if there are too many columns to keep them all."""
    if matrix.shape[1] <= _width(matrix.shape[0], MOST_EXACT):
        return None
    from sklearn.utils.extmath import randomized_svd

    rank = min(_width(max(matrix.shape), LANDMARKS), *matrix.shape)
    return randomized_svd(matrix, rank, n_iter=2, random_state=int(rng.integers(2**31)))[2].T
