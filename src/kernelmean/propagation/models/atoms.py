"""Turns labels of any kind into histograms over a few atoms, and histograms into distributions.

Every model is linear in the labels, so it needs only their weights on some fixed embeddings, which
are called atoms. The atoms are the outcomes, or the labels themselves if those are fewer. If both
are too many, the atoms are the means of groups of similar labels.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.weight_rows import runs
from kernelmean.kernels.generic import Delta
from kernelmean.propagation.models.feature_vectors import LANDMARKS, eigen, landmark_map

MOST_CELLS = 2**25  # the largest nodes × atoms matrix that is held as a dense array

_KEPT_CELLS = 2**23  # the entries that are kept of a larger one
_FEWEST_ATOMS = 32


def kept_per_node(nodes: int, atoms: int) -> int | None:
    """How many of each node's largest entries to keep, or None if all fit."""
    kept = max(8, _KEPT_CELLS // nodes)
    return None if nodes * atoms <= MOST_CELLS or atoms <= max(kept, _FEWEST_ATOMS) else kept


def largest(matrix: Array, count: int) -> tuple[Array, Array]:
    """The columns and the values of each row's `count` largest entries."""
    columns = np.argpartition(matrix, -count, axis=1)[:, -count:].astype(np.int32)
    return columns, np.take_along_axis(matrix, columns, axis=1)


def sparse_rows(columns: Array, values: Array, width: int) -> sparse.csr_array:
    ends = np.arange(0, values.size + 1, values.shape[1])
    return sparse.csr_array((values.ravel(), columns.ravel(), ends), (len(values), width))


def is_classes(labels: Distributions, points: Array | None) -> bool:
    """Whether each label is one class."""
    return points is None and is_one_outcome_each(labels)


def is_one_outcome_each(labels: Distributions) -> bool:
    return bool((labels.weights != 0).sum() == len(labels))


def outcome_coordinates(labels: Distributions, rng: np.random.Generator) -> Array | None:
    """A point for each outcome, such that Euclidean distances are those under the kernel.

    Under `Delta` the outcomes are already orthonormal, and the result is None.
    """
    if isinstance(labels.kernel, Delta):
        return None
    points = landmark_map(labels.kernel, labels.support, rng, anchored=True)(labels.support)[:]
    points = points - points.mean(axis=0)
    values, vectors = eigen(points.T @ points)
    needed = np.cumsum(values) > 1e-9 * values.sum()
    return points @ vectors[:, needed] if needed.any() else points[:, :1]


@dataclass(frozen=True, eq=False)
class Atoms:
    """The atoms, as rows of weights (`basis`) on the support of the distributions `like`.

    `points` holds the atoms' coordinates, or is None if they are orthonormal.
    """

    kind: str
    like: Distributions
    basis: sparse.csr_array
    points: Array | None

    @property
    def count(self) -> int:
        return int(self.basis.shape[0])

    def place(self, histograms: Array) -> Array:
        """Coordinates in which histograms are as far apart as their embeddings are."""
        return histograms if self.points is None else histograms @ self.points

    def distributions(
        self, parts: Iterable[Array], index: tuple[Hashable, ...], mean: Array
    ) -> Distributions:
        """Distributions from runs of histograms.

        If they are too many to hold, each keeps its largest entries, and spreads the rest of its
        mass in proportion to `mean`.
        """
        basis, kept = self.basis, kept_per_node(len(index), self.count)
        if kept is None:
            mixing, start = np.empty((len(index), self.count)), 0
            for part in parts:
                mixing[start : (start := start + len(part))] = part
            if self.kind == "outcomes":
                return replace(self._over_support(mixing), index=index)
        else:
            mixing = sparse.vstack([_trimmed(part, kept, mean) for part in parts], format="csr")
            basis = sparse.vstack([basis, sparse.csr_array(mean[None] @ basis)], format="csr")
        return replace(self._over_support(basis).mixed(mixing), index=index)

    def _over_support(self, weights: Matrix) -> Distributions:
        return Distributions.from_weights(weights, self.like.support, self.like.kernel)


def choose_atoms(
    labels: Distributions, points: Array | None, nodes: int, rng: np.random.Generator
) -> tuple[Atoms, sparse.csr_array]:
    """Choose the atoms, and express each label over them. `points` places the outcomes."""
    weights = sparse.csr_array(labels.weights)
    count, outcomes = weights.shape
    like, most = labels[:1], int(np.clip(MOST_CELLS // nodes, _FEWEST_ATOMS, LANDMARKS))
    if points is None or outcomes <= min(max(count, _FEWEST_ATOMS), most):
        return Atoms("outcomes", like, sparse.eye_array(outcomes, format="csr"), points), weights
    centres = weights @ points
    if count <= most:
        return Atoms("labels", like, weights, centres), sparse.eye_array(count, format="csr")
    groups = _cluster(centres, min(most, 256), rng)
    values = sparse_rows(groups[:, None], np.ones((count, 1)), groups.max() + 1)
    means = sparse.csr_array(values.T / np.bincount(groups)[:, None])
    return Atoms("groups", like, means @ weights, means @ centres), values


def _cluster(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Each point's group after a few steps of k-means. Groups that become empty are dropped."""
    centres = points[rng.choice(len(points), count, replace=False)]
    for _ in range(8):
        halves = (centres**2).sum(axis=1) / 2
        nearest = [(points[r] @ centres.T - halves).argmax(1) for r in runs(len(points), count)]
        _, groups, sizes = np.unique(np.hstack(nearest), return_inverse=True, return_counts=True)
        members = sparse_rows(groups[:, None], np.ones((len(points), 1)), len(sizes))
        centres = members.T @ points / sizes[:, None]
    return groups


def _trimmed(part: Array, kept: int, mean: Array) -> sparse.csr_array:
    """Weights on the atoms and, last, on their mean. Each row's largest entries stay exact."""
    columns, values = largest(part, kept)
    rest = (1 - values.sum(axis=1)) / np.maximum(1 - mean[columns].sum(axis=1), 1e-9)
    rest = np.maximum(rest, 0)[:, None]
    columns, values = (
        np.column_stack([columns, np.full(len(part), len(mean), np.int32)]),
        np.column_stack([values - rest * mean[columns], rest]),
    )
    return sparse_rows(columns, values, len(mean) + 1)
