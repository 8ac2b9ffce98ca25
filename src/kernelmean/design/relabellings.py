"""The relabellings of a permutation test: which bins of rows each one puts in x."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.design import Units
from kernelmean.design.lengths import group_weights
from kernelmean.embedding.samples import Pooled
from kernelmean.engine.weights import Blocks

BINS = 384
_UNBINNED_ROWS = 2000
_FEWEST_BINS = 32  # of the smaller sample, unless it has fewer units
_CELLS = 2**21  # of the membership matrix, as floats at once


def bins_for_one_kernel(pooled: Pooled) -> int:
    """A test on the kernel alone can afford to permute single rows on somewhat larger samples."""
    return _UNBINNED_ROWS if len(pooled.rows) <= _UNBINNED_ROWS else BINS


@dataclass(frozen=True, eq=False)
class Splits:
    """Units dealt at random into bins of one size, and ways to share the bins between x and y.

    Under the null hypothesis such bins are exchangeable, so permuting them is an exact test
    (Domingo-Enrich, Dwivedi and Mackey, "Cheap permutation testing", 2025). The last two bins hold
    what is left over of x and of y, and never move.

    Attributes:
        bins: Sums the rows of each bin. A group's rows weigh 1 in all; some may weigh 0.
        unit: The unit of each row.
        counts: The number of rows, or of groups, in each bin.
        in_x: A row for each split, the observed one first, and a column for each bin.
        paired: Whether bin i of x trades places only with bin i of y.
        enumerated: Whether these are all the splits that there are.
    """

    bins: Blocks
    unit: Array
    counts: Array
    in_x: Array
    paired: bool
    enumerated: bool

    @classmethod
    def of(
        cls,
        pooled: Pooled,
        units: Units,
        n_resamples: int,
        rng: np.random.Generator,
        bins: int = BINS,
    ) -> Splits:
        """The observed split and `n_resamples` random ones, or all if there are no more."""
        unit, paired = units.labels(pooled), units.kind == "pair"
        sizes = np.bincount(unit)
        if paired:
            complete = np.flatnonzero(sizes == 2)
            of_x = np.full(len(sizes), -1)
            count = len(complete)
            of_x[complete] = _deal(count, _bin_size(count, count, bins), bins, rng)
            of_y, first_y = of_x, 0
        else:
            first_y = int(unit[: pooled.n].max()) + 1
            n, m = first_y, len(sizes) - first_y
            of_x, of_y = (_deal(count, _bin_size(n, m, bins), bins, rng) for count in (n, m))
        a, b = int(of_x.max()) + 1, int(of_y.max()) + 1
        labels = np.concatenate(
            [
                np.where(of_x < 0, a + b, of_x)[unit[: pooled.n]],
                np.where(of_y < 0, a + b + 1, a + of_y)[unit[pooled.n :] - first_y],
            ]
        )
        weights = group_weights(unit, first_y, rng) if units.kind == "group" else None
        counts = np.rint(np.bincount(labels, weights, a + b + 2))
        enumerated = (2**a if paired else math.comb(a + b, a)) <= n_resamples
        moved = (_swaps if paired else _shuffles)(a, b, None if enumerated else n_resamples, rng)
        in_x = np.hstack([moved, np.broadcast_to([True, False], (len(moved), 2))])
        return cls(Blocks(labels, a + b + 2, weights), unit, counts, in_x, paired, enumerated)

    @property
    def sizes(self) -> tuple[int, int]:
        """The number of rows, or of groups, in x and in y."""
        n = int(self.counts[self.in_x[0]].sum())
        return n, int(self.counts.sum()) - n

    @property
    def smallest_pvalue(self) -> float:
        """Between samples of one size, a split ties with its mirror image."""
        n, m = self.sizes
        return (2 if self.enumerated and n == m else 1) / len(self.in_x)

    def movable_rows(self) -> Array:
        """The rows that can change sides. A uniform draw from them ignores the labels."""
        moves, weights = self.bins.labels < self.bins.count - 2, self.bins.weights
        return np.flatnonzero(moves if weights is None else moves & (weights > 0))

    def null(self, statistics: Array) -> Array:
        """The null distribution. An enumeration includes the observed split."""
        return statistics if self.enumerated else statistics[1:]

    def totals(self, sums: Array) -> Array:
        """For each split, the total over x's bins of an array with a row for each bin."""
        return np.concatenate([part @ sums for part in self._parts()])

    def squares(self, gram: Array) -> Array:
        """For each split, the squared norm of the total of x's bins, from their Gram matrix."""
        return np.concatenate([np.einsum("ij,ij->i", part @ gram, part) for part in self._parts()])

    def scores(self, sums: Array) -> Array:
        """The totals of each column, as standard normal scores under permutation.

        Between samples of unequal size, a rare value gives a total z of skewness γ, whose long
        tail would drown the other columns. There z becomes the signed root of a Poisson deviance,
        √(2h(γz))/γ with h(u) = (1 + u) ln(1 + u) − u.
        """
        moving = sums[:-2].astype(float)
        total, a = len(moving), int(self.in_x[0, :-2].sum())
        b = total - a
        if self.paired:
            halves = (moving[:a] - moving[a:]) / 2
            centred, factor = np.vstack([halves, -halves]), 0.5
        else:
            centred, factor = moving - moving.mean(axis=0), a * b / (total * (total - 1))
        spread = np.einsum("ij,ij->j", centred, centred)
        varies = spread > 1e-12 * np.einsum("ij,ij->j", moving, moving)
        centred *= varies / np.sqrt(factor * np.where(varies, spread, 1.0))
        z = self.totals(np.pad(centred, ((0, 2), (0, 0))))
        if a != b:
            skewness = (
                np.einsum("ij,ij,ij->j", centred, centred, centred) * factor * (b - a) / (total - 2)
            )
            skewed = np.abs(skewness) > 0.02
            u = np.maximum(z[:, skewed] * skewness[skewed], 1e-4)
            z[:, skewed] *= np.sqrt(2 * ((1 + u) * np.log1p(u) - u)) / u
        return z

    def _parts(self) -> Iterator[Array]:
        """The membership matrix as floats, a few splits at a time."""
        yield self._first_part
        step = len(self._first_part)
        for start in range(step, len(self.in_x), step):
            yield self.in_x[start : start + step].astype(float)

    @cached_property
    def _first_part(self) -> Array:
        return self.in_x[: _CELLS // self.in_x.shape[1]].astype(float)


def _bin_size(n: int, m: int, bins: int) -> int:
    """Of the sizes that give at least `bins` bins, a large one that leaves little over."""
    largest = max(1, min((n + m) // bins, min(n, m) // _FEWEST_BINS))
    sizes = np.arange(largest, 3 * largest // 4, -1)
    return int(sizes[np.argmin(n % sizes / n + m % sizes / m)])


def _deal(count: int, size: int, bins: int, rng: np.random.Generator) -> Array:
    """A random bin for each unit, or -1 for those left over.

    Of a sample far larger than the other, only so many bins move: the null distribution hardly
    changes, and memory stays bounded.
    """
    dealt = rng.permutation(count) // size
    return np.where(dealt < min(count // size, 3 * bins), dealt, -1)


def _shuffles(a: int, b: int, count: int | None, rng: np.random.Generator) -> Array:
    """Choices of a bins among a + b: the first a, then `count` random ones or all the others."""
    if count is None:
        chosen = np.array(list(combinations(range(a + b), a)))
        in_x = np.zeros((len(chosen), a + b), dtype=bool)
        np.put_along_axis(in_x, chosen, True, axis=1)
        return in_x
    in_x = np.tile(np.arange(a + b) < a, (count + 1, 1))
    rng.permuted(in_x[1:], axis=1, out=in_x[1:])
    return in_x


def _swaps(a: int, b: int, count: int | None, rng: np.random.Generator) -> Array:
    """Choices of one bin from each pair: no swap, then `count` random swaps or all the others."""
    if count is None:
        swapped = (np.arange(2**a)[:, None] >> np.arange(b) & 1).astype(bool)
    else:
        swapped = rng.integers(2, size=(count + 1, a), dtype=bool)
        swapped[0] = False
    return np.hstack([~swapped, swapped])
