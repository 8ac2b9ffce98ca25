"""The permutation test that all the samples come from one distribution, overall and by column.

Every statistic standardises each sample's total of some features, and adds up the squares. It then
takes both the sum over the samples, which shows many small differences, and the maximum, which
shows one sample that stands out. On a kernel's features, that sum is the size-weighted spread of
the samples' mean embeddings.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.design.permutations import subset
from kernelmean.design.relabellings import Relabellings
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.columns.pairs import pair_sums
from kernelmean.inference.homogeneity.columns.scores import ColumnScores, score_columns
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.many.learned import bandwidths
from kernelmean.inference.resampling import (
    Permuted,
    centred_within,
    chi_squared_evidence,
    combine,
    log_mean_exp,
)

_LANDMARKS, _COMPONENTS = 128, 48
_RIDGE = 0.002  # of the whitened statistic, as a share of the features' total variance
_PAIRED_SCORES = 8  # whose correlations are compared
_CELLS = 2**14  # relabellings times samples whose totals are computed at once
_KEPT_CELLS = 2**24  # relabellings times bins for which the matrices of labels are kept


@dataclass(frozen=True, eq=False)
class Omnibus:
    """The result of the test.

    Attributes:
        columns: The names of the columns that are not constant.
        evidence: For each relabelling and each of those columns, about −ln p against any change.
    """

    pvalue: float
    columns: list[str]
    evidence: Array

    @classmethod
    def of(cls, family: Family, relabellings: Relabellings, rng: np.random.Generator) -> Omnibus:
        spread, frame = Spread(relabellings), family.samples.columns
        landmarks = subset(relabellings.movable_rows(), _LANDMARKS, rng)
        members = [
            Permuted(values)
            for samples in bandwidths(family)
            for values in _kernel_statistics(samples, landmarks, spread, family.adaptive)
        ]
        weights = [1 / len(members)] * len(members)
        columns = {} if frame is None else score_columns(frame, rng)
        evidence = np.empty((len(relabellings), len(columns)))
        for j, column in enumerate(columns.values()):
            evidence[:, j] = _column_evidence(column, spread)
        if family.adaptive and columns:
            members.append(Permuted(log_mean_exp(evidence)))
            weights.append(2.0)
        if family.adaptive and len(columns) > 1:
            sums = pair_sums(list(columns.values()), relabellings, _PAIRED_SCORES, rng).sums
            if sums.size:
                members.append(Permuted(log_mean_exp(spread.evidence(sums, np.eye(sums.shape[1])))))
                weights.append(0.5)
        return cls(combine(members, weights).pvalue, list(columns), evidence)


class Spread:
    """How far the samples' totals of some features lie from what the pooled bins would give."""

    def __init__(self, relabellings: Relabellings) -> None:
        self.relabellings, self.tiers = relabellings, relabellings.bin_strata
        self.labels = relabellings.labels[:, relabellings.moves]
        self.count = len(relabellings.sizes)
        held = np.zeros((self.count, self.tiers.max() + 1))
        np.add.at(held, (self.labels[0], self.tiers), 1)
        size = held.sum(axis=0)
        # The variance of a total that is drawn without replacement, for each unit of squares.
        self._draws = held * (size - held) / (size * np.maximum(size - 1, 1))
        self._in_tier = 1.0 * (np.arange(len(size))[:, None] == self.tiers)
        self._kept = list(self._memberships()) if self.labels.size <= _KEPT_CELLS else None

    def centred(self, sums: Array) -> Array:
        """The sums of the bins that move, minus the mean of their tier."""
        return centred_within(sums[self.relabellings.moves], self.tiers)

    def squares(self, sums: Array, weights: Array) -> tuple[Array, Array]:
        """The sum and the maximum over the samples of z² @ weights, for each relabelling.

        `sums` has a row for each bin and a column for each feature, and z is a sample's total of
        a feature, standardised over the relabellings. `weights` has a column for each statistic.
        """
        centred = self.centred(sums)
        variances = self._draws @ (self._in_tier @ centred**2)
        varies = variances > 1e-12 * (self._draws @ (self._in_tier @ sums[: len(centred)] ** 2))
        scales = varies / np.where(varies, variances, 1.0)
        totals, largest = [], []
        for membership in self._kept or self._memberships():
            z = (membership @ centred).reshape(-1, *scales.shape)
            each = (z * z * scales) @ weights
            totals.append(each.sum(axis=1))
            largest.append(each.max(axis=1))
        return np.concatenate(totals), np.concatenate(largest)

    def evidence(self, sums: Array, weights: Array) -> Array:
        """About −ln p for each of those statistics, whose sums of squares must be close to χ²."""
        totals, largest = self.squares(sums, weights)
        degrees = weights.sum(axis=0)
        of_totals = chi_squared_evidence(totals, self.count * degrees)
        of_largest = chi_squared_evidence(largest, degrees) - np.log(self.count)
        return np.logaddexp(of_totals, of_largest)

    def _memberships(self) -> Iterator[sparse.csc_array]:
        """Matrices with a row for each sample in each of a few relabellings, marking its bins."""
        step = max(1, _CELLS // self.count)
        for start in range(0, len(self.labels), step):
            labels = self.labels[start : start + step].T.astype(np.int32)
            bins, count = labels.shape
            rows = (labels + self.count * np.arange(count, dtype=np.int32)).ravel()
            starts = np.arange(bins + 1, dtype=np.int32) * count
            ones = np.broadcast_to(1.0, len(rows))
            yield sparse.csc_array((ones, rows, starts), (count * self.count, bins))


def _kernel_statistics(
    samples: Samples, rows: Array, spread: Spread, adaptive: bool
) -> Iterator[Array]:
    """The spread of the embeddings in their leading principal components, and then whitened."""
    landmarks, relabellings = Landmarks(samples, rows), spread.relabellings
    sums = landmarks.sums(relabellings.bins) @ landmarks.basis
    sums /= np.abs(sums).max() or 1.0
    scaled = spread.centred(sums) / np.sqrt(relabellings.counts[relabellings.moves, None])
    variances, axes = np.linalg.eigh(scaled.T @ scaled)
    shares = np.maximum(variances[-_COMPONENTS:], 0) / (variances.sum() or 1.0)
    weights = [shares, shares / (shares + _RIDGE)] if adaptive else [shares]
    for statistics in spread.squares(sums @ axes[:, -_COMPONENTS:], np.transpose(weights)):
        yield from statistics.T


def _column_evidence(column: ColumnScores, spread: Spread) -> Array:
    """Combine a column's joint test with, for numbers, the tests of location and spread."""
    bins, cells, used = spread.relabellings.bins, len(column.scores), column.joint > 0
    table = np.bincount(bins.labels * cells + column.cells, bins.weights, bins.count * cells)
    sums = table.reshape(bins.count, cells) @ column.scores[:, used]
    singles = 0 if used.all() else min(2, sums.shape[1])  # every score of a category is used
    weights = np.column_stack([column.joint[used], np.eye(sums.shape[1], singles)])
    shares = np.array([0.2, 0.6, 0.2])[: singles + 1]
    return Permuted(log_mean_exp(spread.evidence(sums, weights), shares)).evidence()
