"""Fits step functions to features by least squares, without any test."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array

_COUNTS = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 50, 70, 100, 140, 200)  # of steps
_SHORTEST = 3  # values between two steps, so that one wild value is not fitted


@dataclass(frozen=True, eq=False)
class Steps:
    """Step functions of growing detail for each column of a matrix.

    Attributes:
        values: The matrix.
        counts: The numbers of steps that are worth trying.
        cuts: A row of cuts for each column, or one row for all of them. The most useful cut comes
            first, and unused entries are 0.
    """

    values: Array
    counts: Array
    cuts: Array

    @classmethod
    def of(cls, values: Array) -> Steps:
        """Each column has cuts of its own."""
        counts = _counts(len(values))
        cuts = [_ranked_cuts(column[:, None], counts[-1]) for column in values.T]
        return cls(values, counts, np.array(cuts))

    @classmethod
    def shared(cls, values: Array) -> Steps:
        """All the columns have the same cuts, and an equal say in choosing them."""
        counts, scales = _counts(len(values)), values.std(axis=0)
        cuts = _ranked_cuts(values / np.where(scales > 0, scales, 1), counts[-1])
        return cls(values, counts, cuts[None])

    def residuals(self, count: int | Array) -> Array:
        """The values minus the step function with `count` cuts, or with a count for each column."""
        used = self.cuts * (np.arange(self.cuts.shape[1]) < np.reshape(count, (-1, 1)))
        starts = np.zeros(self.values.T.shape, dtype=bool)
        starts[:, 0] = True
        np.put_along_axis(starts, used, True, axis=1)
        firsts, flat = np.flatnonzero(starts), self.values.T.ravel()
        sizes = np.diff(firsts, append=len(flat))
        means = np.repeat(np.add.reduceat(flat, firsts) / sizes, sizes)
        return self.values - means.reshape(starts.shape).T

    def residuals_at(self, penalty: float) -> Array:
        """The residuals when each step must lower the deviance of white noise by `penalty`."""
        squares = np.array([(self.residuals(own) ** 2).sum(axis=0) for own in self.counts])
        deviances = len(self.values) * np.log(squares + 1e-12) + penalty * self.counts[:, None]
        return self.residuals(self.counts[deviances.argmin(axis=0)])


def _counts(length: int) -> Array:
    return np.array([own for own in _COUNTS if 2 * _SHORTEST * own <= length])


def _ranked_cuts(values: Array, count: int) -> Array:
    """Binary segmentation proposes the cuts, and backward elimination ranks them.

    The ranking is needed because cuts are wasted on the way to a short segment.
    """
    sums, ranked = np.zeros((len(values) + 1, values.shape[1])), np.zeros(count, dtype=int)
    np.cumsum(values - values[0], axis=0, out=sums[1:])
    _rank(sums, np.unique(_binary_segmentation(sums, count)), ranked)
    return ranked


@jit
def _binary_segmentation(sums: Array, count: int) -> Array:
    """Both ends of a series with these cumulative sums, and up to `count` greedy cuts."""
    # Piece i runs from starts[i] to stops[i], and is best cut at places[i].
    starts, stops = np.zeros(count + 2, np.int64), np.zeros(count + 2, np.int64)
    places, gains = np.zeros(count + 2, np.int64), np.zeros(count + 2)
    stops[0] = starts[-1] = len(sums) - 1
    old = 0
    for new in range(count + 1):
        for piece in (old, new):
            gains[piece] = 0.0
            for cut in range(starts[piece] + _SHORTEST, stops[piece] - _SHORTEST + 1):
                gain = _gain(sums, starts[piece], cut, stops[piece])
                if gain > gains[piece]:
                    gains[piece], places[piece] = gain, cut
        for piece in range(new + 1):
            old = piece if gains[piece] > gains[old] else old
        if new == count or gains[old] == 0:
            break
        starts[new + 1], stops[new + 1], stops[old] = places[old], stops[old], places[old]
    return starts


@jit
def _rank(sums: Array, ends: Array, ranked: Array) -> None:
    """Fill `ranked` with the cuts that lie between the first and the last of the sorted `ends`."""
    for left in range(len(ends) - 2, 0, -1):
        weakest, least = 1, np.inf
        for i in range(1, left + 1):
            gain = _gain(sums, ends[i - 1], ends[i], ends[i + 1])
            if gain < least:
                weakest, least = i, gain
        ranked[left - 1] = ends[weakest]
        for i in range(weakest, left + 1):
            ends[i] = ends[i + 1]


@jit
def _gain(sums: Array, start: int, cut: int, stop: int) -> float:
    """How much a cut lowers the squared error of the piece from `start` to `stop`."""
    share, total = (cut - start) / (stop - start), 0.0
    for j in range(sums.shape[1]):
        excess = sums[cut, j] - sums[start, j] - share * (sums[stop, j] - sums[start, j])
        total += excess * excess
    return total / (share * (stop - cut))
