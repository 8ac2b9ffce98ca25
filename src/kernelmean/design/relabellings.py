"""The relabellings of a permutation test: the sample that each bin of units is assigned to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.equality import equality_codes
from kernelmean.engine.weights import Blocks

BINS = 384
_FEWEST_BINS = 32  # of the smallest sample, unless it has fewer units
_CELLS = 2**21  # of the membership matrix that are held as floats at once


@dataclass(frozen=True, eq=False)
class Relabellings:
    """Units dealt at random into bins, and ways to assign the bins to the samples.

    Under the null hypothesis, the bins of a stratum are exchangeable, so permuting them gives an
    exact test at a small cost (Domingo-Enrich, Dwivedi and Mackey, "Cheap permutation testing",
    2025). Units that fill no bin go into one last bin for each sample, which never moves.

    Attributes:
        bins: The matrix that sums the rows of each bin. The rows of a unit weigh 1 in total.
        units: The unit of each row, numbered from 0.
        strata: The stratum of each row.
        counts: The number of units in each bin.
        bin_strata: For each bin that moves, a number that it shares with the bins it can swap with.
        labels: A row for each relabelling, the observed one first, and a column for each bin.
        enumerated: Whether these are all the possible relabellings.
    """

    bins: Blocks
    units: Array
    strata: Array
    counts: Array
    bin_strata: Array
    labels: Array
    enumerated: bool

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def moves(self) -> Array:
        """A mask of the bins that can change sample. They come before the others."""
        return np.arange(self.bins.count) < len(self.bin_strata)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of units in each sample, which is the same in every relabelling."""
        return tuple(np.bincount(self.labels[0], self.counts).astype(int).tolist())

    @property
    def smallest_pvalue(self) -> float:
        """Between two samples of one size, a relabelling ties with its mirror image."""
        moving = self.labels[:, self.moves]
        mirrored = self.enumerated and len(self.sizes) == 2 and self.sizes[0] == self.sizes[1]
        return (2 if mirrored and (moving != moving[0]).all(axis=1).any() else 1) / len(self)

    def movable_rows(self) -> Array:
        """The rows that can change sample. A uniform draw from them ignores the labels."""
        moves, weights = self.moves[self.bins.labels], self.bins.weights
        return np.flatnonzero(moves if weights is None else moves & (weights > 0))

    def null(self, statistics: Array) -> Array:
        """The null distribution to report. Only an enumeration includes the observed value."""
        return statistics if self.enumerated else statistics[1:]

    def totals(self, sums: Array, label: int = 0) -> Array:
        """For each relabelling, the total of `sums` (a row for each bin) over one sample's bins."""
        kind = np.float32 if sums.dtype == np.float32 else float
        parts = [part.astype(kind, copy=False) @ sums for part in self._membership(label)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def squares(self, gram: Array, label: int = 0) -> Array:
        """For each relabelling, the squared norm of that total, given the bins' Gram matrix."""
        parts = self._membership(label)
        return np.concatenate([np.einsum("ij,ij->i", part @ gram, part) for part in parts])

    def _membership(self, label: int) -> Iterator[Array]:
        """The 0/1 matrix of the bins in one sample, a few relabellings at a time."""
        step = len(self._first_part)
        for start in range(0, len(self), step):
            cached = start == label == 0
            yield self._first_part if cached else 1.0 * (self.labels[start : start + step] == label)

    @cached_property
    def _first_part(self) -> Array:
        return 1.0 * (self.labels[: _CELLS // self.bins.count] == 0)


def deal_into_bins(
    labels: Array, strata: Array, bins: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Deal units with these labels and strata at random into roughly `bins` bins or more.

    A large stratum is cut into bins of one size. Small strata of one composition, such as pairs,
    are stacked, and a bin takes the unit in the same place from each stratum of a stack.

    Returns:
        The bin of each unit, or −1 if it fills none; the label of each bin; and its stratum.
    """
    k, wanted = labels.max() + 1, len(labels) // bins
    cells = strata * k + labels
    table = np.bincount(cells, minlength=(strata.max() + 1) * k).reshape(-1, k)
    order, starts = np.argsort(cells, kind="stable"), np.cumsum(table).reshape(-1, k) - table
    compositions = equality_codes(table)
    dealt = np.full(len(labels), -1)
    bin_labels: list[int] = []
    bin_strata: list[int] = []
    for composition in np.unique(compositions[np.count_nonzero(table, axis=1) > 1]):
        alike = np.flatnonzero(compositions == composition)
        counts = table[alike[0]]
        depth = _bin_size([len(alike)], wanted)
        size = _bin_size(counts[counts > 0].tolist(), wanted // depth)
        stack, stacks = rng.permutation(len(alike))[:, None] // depth, len(alike) // depth
        first_stratum = max(bin_strata, default=-1) + 1
        for label in np.flatnonzero(counts).tolist():
            places = np.arange(counts[label])
            units = order[starts[alike, label, None] + places]
            slot = rng.permuted(np.tile(places, (len(alike), 1)), axis=1) // size
            # A far larger sample moves only some of its bins. That hardly changes the null
            # distribution, and it keeps the memory bounded.
            slots = min(counts[label] // size, 3 * bins)
            used = (stack < stacks) & (slot < slots)
            dealt[units[used]] = (len(bin_labels) + stack * slots + slot)[used]
            bin_labels += [label] * (stacks * slots)
            bin_strata += np.repeat(first_stratum + np.arange(stacks), slots).tolist()
    return dealt, np.array(bin_labels, dtype=int), np.array(bin_strata, dtype=int)


def _bin_size(counts: Sequence[int], wanted: int) -> int:
    """A size a little below `wanted` that divides the counts with few units left over."""
    largest = max(1, min(wanted, min(counts) // _FEWEST_BINS))
    sizes = np.arange(largest, 3 * largest // 4, -1)
    return int(sizes[np.argmin(sum(count % sizes / count for count in counts))])
