"""Finite feature vectors made from kernel values at landmarks (the Nyström method)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, stack
from kernelmean.embedding.outcomes import distinct
from kernelmean.embedding.weight_rows import Rows, runs
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.kernels.base import Kernel, finite

_POOL = 20  # rows drawn for each landmark, so that rare values are found
_REDUNDANT = 1e-13  # the squared distance from the others' span at which a landmark is dropped


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """The map x ↦ k(x, Z) @ `matrix` + `offset`, where Z are the `landmarks`.

    If `anchored`, the feature φ(z₀) of the first landmark is taken as the origin. That changes no
    centred quantity, and it allows the kernel to centre its items, which saves precision.
    """

    kernel: Kernel
    landmarks: Sample
    anchored: bool
    matrix: Array
    offset: Array

    def then(self, matrix: Array, offset: Array | float = 0.0) -> FeatureMap:
        """This map, followed by an affine one."""
        return replace(self, matrix=self.matrix @ matrix, offset=self.offset @ matrix + offset)

    def moved(self, offset: Array) -> FeatureMap:
        return replace(self, offset=self.offset + offset)

    def __call__(self, sample: Sample) -> Features:
        return Features(self, sample)


class Features:
    """The features of a validated sample: a matrix whose rows are made when they are indexed."""

    def __init__(self, mapping: FeatureMap, sample: Sample) -> None:
        kernel, count = mapping.kernel, len(mapping.landmarks)
        both = stack({"the training data": mapping.landmarks, "x": sample})
        anchor = both[:count]
        items = kernel.prepare_centred(both, anchor) if mapping.anchored else kernel.prepare(both)
        self._map, self._landmarks, self._items = mapping, items[:count], items[count:]
        self._origin = kernel_sums(kernel, items[:1], self._landmarks)
        self.shape = len(sample), mapping.matrix.shape[1]

    def __getitem__(self, rows: slice | Array) -> Array:
        items = self._items[rows]
        out = np.empty((len(items), self.shape[1]))
        for run in runs(len(items), len(self._landmarks)):
            out[run] = self._columns(items[run]) @ self._map.matrix + self._map.offset
        return out

    def runs(self) -> list[slice]:
        """The rows, in runs that are cheap to hold."""
        return runs(self.shape[0], max(self._map.matrix.shape))

    def products(self, other: Rows) -> Array:
        """The product Φᵀ · other, computed without forming the features Φ."""
        total, sums = np.zeros((other.shape[1], len(self._landmarks))), np.zeros(other.shape[1])
        for rows in runs(self.shape[0], max(total.shape)):
            part = other[rows]
            total += part.T @ self._columns(self._items[rows])
            sums += part.sum(axis=0)
        return (total @ self._map.matrix).T + np.outer(self._map.offset, sums)

    def squared_norms(self) -> Array:
        """‖φ(x)‖² for each row, in the kernel's own feature space and from the map's origin."""
        kernel = self._map.kernel
        norms = kernel_diagonal(kernel, self._items)
        if not self._map.anchored:
            return norms
        cross = kernel_sums(kernel, self._items, self._landmarks[:1])[:, 0]
        return norms - 2 * cross + self._origin[0, 0]

    def _columns(self, items: Items) -> Array:
        kernel = self._map.kernel
        values = finite(kernel_sums(kernel, items, self._landmarks), kernel)
        return _anchor(values, self._origin) if self._map.anchored else values


def gram_matrix(kernel: Kernel, sample: Sample, *, anchored: bool) -> Array:
    """The Gram matrix of a validated sample, with φ(x₀) as the origin if `anchored`."""
    gram = _gram(kernel, sample, anchored)
    return _anchor(gram, gram[:1].copy()) if anchored else gram


def centre(gram: Array) -> Array:
    """Centre a Gram matrix K in place, which gives HKH for H = I − 11ᵀ/n."""
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    return gram


def nystrom(
    kernel: Kernel, sample: Sample, count: int, rng: np.random.Generator, *, anchored: bool
) -> FeatureMap:
    """Fit Nyström features, with up to `count` distinct random items as the landmarks.

    The features are coordinates in an orthonormal basis for the span of the landmarks. If the
    sample has at most `count` rows, their inner products equal the kernel's values.
    """
    pool = rng.choice(len(sample), min(len(sample), _POOL * count), replace=False)
    items = distinct(sample[pool])[0]
    items = items[rng.permutation(len(items))[:count]]
    gram = _gram(kernel, items, anchored)
    magnitudes = np.abs(np.diag(gram)) + anchored * abs(gram[0, 0])
    if anchored:
        _anchor(gram, gram[:1].copy())
    matrix = orthonormal_basis(gram, magnitudes, _REDUNDANT)
    kept = np.abs(matrix).sum(axis=1) > 0
    kept[0] |= anchored or not kept.any()
    return FeatureMap(
        kernel, items[np.flatnonzero(kept)], anchored, matrix[kept], np.zeros(matrix.shape[1])
    )


def orthonormal_basis(
    gram: Array, magnitudes: Array | None = None, tolerance: float = 1e-10
) -> Array:
    """A matrix W such that k(x, Z) W is x's coordinates in an orthonormal basis of the span of Z.

    It comes from a pivoted Cholesky factorisation of the Gram matrix of Z. A landmark gets a row of
    zeros if its squared distance from the span of the others is below `tolerance` times its
    magnitude, which is by default its squared norm. So an outlier hides no other landmark.
    """
    scales = np.sqrt(np.abs(np.diag(gram)) if magnitudes is None else magnitudes)
    scales[scales == 0] = 1.0
    scaled = gram / scales / scales[:, None]
    if not np.diag(scaled).max() > tolerance:  # every feature is the origin
        return np.zeros((len(gram), 1))
    factor, pivots, rank, _ = lapack.dpstrf(scaled.T, tol=tolerance, overwrite_a=True)
    basis = np.zeros((len(gram), rank))
    basis[pivots[:rank] - 1] = lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]
    return basis / scales[:, None]


def principal_axes(features: Features, *, centred: bool) -> tuple[Array, Array, Array]:
    """The features' mean, and the eigenvalues (increasing) and eigenvectors of their scatter.

    Unless `centred`, the mean is taken to be 0.
    """
    count, width = features.shape
    scatter, total = np.zeros((width, width)), np.zeros(width)
    for rows in features.runs():
        part = features[rows]
        scatter += part.T @ part
        total += part.sum(axis=0)
    mean = total * centred / count
    values, vectors = np.linalg.eigh(scatter - count * np.outer(mean, mean))
    return mean, np.maximum(values, 0.0), vectors


def _gram(kernel: Kernel, sample: Sample, centred: bool) -> Array:
    prepare = kernel.prepare_centred if centred else kernel.prepare
    return finite(kernel_sums(kernel, prepare(sample)), kernel)


def _anchor(values: Array, origin: Array) -> Array:
    """Move the origin to φ(z₀), in place: k(x, z) − k(z₀, z) − k(x, z₀) + k(z₀, z₀)."""
    values -= origin
    values -= values[:, :1].copy()
    return values
