"""Statistics on Nyström features: projections on the span of a few landmark rows.

Landmarks and covariances come from the pooled rows without regard to labels, so a permutation
test on these features has an exact level however rough they are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.relabellings import Splits
from kernelmean.embedding.samples import Pooled
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.inference.homogeneity.statistics import ROUNDING, Permuted, u_statistics
from kernelmean.kernels.base import finite

_CHUNK = 2**17  # rows that the engine sorts into bins at once
_NEGLIGIBLE = 1e-10  # an eigenvalue, relative to the largest
_DIFFERENCE_LANDMARKS = 1000


@dataclass(frozen=True, eq=False)
class Sketch:
    """The bins' sums of features under one kernel.

    Attributes:
        basis: Turns a row's kernel values at the landmarks into its features.
        sums: For each bin, its sum of kernel values at the landmarks, less their pooled mean.
        scale: The mean of k(z, z) over the landmarks.
    """

    pooled: Pooled
    splits: Splits
    landmarks: Array
    basis: Array
    sums: Array
    scale: float

    @classmethod
    def of(cls, pooled: Pooled, splits: Splits, landmarks: Array) -> Sketch:
        gram = landmark_gram(pooled, landmarks)
        sums = _landmark_sums(pooled, landmarks, splits.bins)
        sums -= np.outer(splits.counts, sums.sum(axis=0) / splits.counts.sum())
        return cls(pooled, splits, landmarks, _inverse_root(gram), sums, gram.diagonal().mean())

    def plain(self) -> Permuted:
        """An unbiased estimate of the squared MMD between the projections."""
        features = self.sums @ self.basis
        values = self._statistics(features, np.ones((features.shape[1], 1)))[0]
        return Permuted(values, ROUNDING * self.scale)

    def whitened(self, noise: Blocks, ridges: tuple[float, ...]) -> list[Permuted]:
        """The same for ‖(Σ + λ tr Σ)^(−1/2) (μₓ − μᵧ)‖² at each λ, Σ being that of `noise`."""
        draws = _landmark_sums(self.pooled, self.landmarks, noise) @ self.basis
        if not self.splits.paired:
            draws -= draws.mean(axis=0)
        variances, axes = np.linalg.eigh(draws.T @ draws / len(draws))
        trace = max(variances.sum(), ROUNDING * self.scale) or 1.0
        weights = 1 / (variances[:, None] + trace * np.array(ridges))
        statistics = self._statistics(self.sums @ (self.basis @ axes), weights)
        return [Permuted(v, ROUNDING + 1e-8 * np.abs(v).max()) for v in statistics]

    def centrality(self) -> Permuted:
        """How much nearer to the landmarks one sample lies than the other: a test of spread."""
        similarity = self.sums.mean(axis=1, keepdims=True)
        if np.abs(similarity).max() <= ROUNDING * self.scale * self.splits.counts.max():
            similarity[:] = 0.0
        return Permuted(self.splits.scores(similarity)[:, 0] ** 2)

    def _statistics(self, features: Array, weights: Array) -> list[Array]:
        """U-statistics over the bins that move, one for each column of weights on the features."""
        moves = np.arange(len(features)) < len(features) - 2
        left_out = moves * self.splits.counts**2
        with np.errstate(all="ignore"):
            squares = self.splits.totals(features) ** 2 @ weights
            own = features**2 @ weights * moves[:, None]
            pairs = zip(squares.T, own.T, strict=True)
            values = [u_statistics(self.splits, *pair, left_out) for pair in pairs]
        return [finite(v, self.pooled.kernel) for v in values]


def draw(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` of the rows at random, in increasing order."""
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def landmark_gram(pooled: Pooled, landmarks: Array) -> Array:
    return finite(kernel_sums(pooled.kernel, pooled.items[landmarks]), pooled.kernel)


def noise_draws(pooled: Pooled, splits: Splits, count: int, rng: np.random.Generator) -> Blocks:
    """Weights that give up to `count` random rows, groups' means, or pairs' differences."""
    chosen = draw(np.flatnonzero(np.bincount(splits.unit[splits.movable_rows()])), count, rng)
    labels = np.full(splits.unit.max() + 1, -1)
    labels[chosen] = np.arange(len(chosen))
    weights = np.sign(pooled.contrast()) if splits.paired else splits.bins.weights
    return Blocks(labels[splits.unit], len(chosen), weights)


def approximate_difference(pooled: Pooled, rng: np.random.Generator) -> tuple[Array, Array]:
    """μₓ − μᵧ projected on the differences of up to 1,000 random rows, in linear time.

    Returns the rows' positions in `pooled`, and their weights, which sum to zero.
    """
    landmarks = draw(np.arange(len(pooled.rows)), _DIFFERENCE_LANDMARKS, rng)
    gram = landmark_gram(pooled, landmarks)
    floor = ROUNDING * gram.diagonal().mean()
    gram -= gram.mean(axis=0)
    basis = _inverse_root(gram - gram.mean(axis=1, keepdims=True), floor)
    witness = _landmark_sums(pooled, landmarks, Blocks.column(pooled.contrast()))[0]
    weights = basis @ ((witness - witness.mean()) @ basis)
    return landmarks, weights - weights.mean()


def _landmark_sums(pooled: Pooled, landmarks: Array, blocks: Blocks) -> Array:
    """Aᵀ K(rows, landmarks). The engine copies the rows that it sorts, so it gets a few at once."""
    items, used = pooled.items[landmarks], np.flatnonzero(blocks.labels >= 0)
    sums = np.zeros((blocks.count, len(landmarks)))
    for start in range(0, len(used), _CHUNK):
        rows = used[start : start + _CHUNK]
        rows = rows[np.argsort(blocks.labels[rows].astype(np.int16), kind="stable")]
        with np.errstate(all="ignore"):
            sums += kernel_sums(pooled.kernel, pooled.items[rows], items, left=blocks[rows])
    return finite(sums, pooled.kernel)


def _inverse_root(gram: Array, floor: float = 0.0) -> Array:
    """W with WWᵀ the pseudo-inverse of a Gram matrix."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > max(_NEGLIGIBLE * values[-1], floor)
    return vectors[:, kept] / np.sqrt(values[kept])
