"""Counts of identical rows in two samples, and tests of how they repeat within and across them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtr

from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks

MOST_COPIES = 20  # a value with more rows is taken for a common value, and not for one record
_DISCRETE = 0.9  # a value that is this likely to occur in both samples says nothing by doing so


@dataclass(frozen=True, eq=False)
class Repeats:
    """How often each distinct value occurs in each sample.

    Attributes:
        codes: For each sample, the number of each row's value, from 0.
        counts: A row for each sample, and a column for each value.
    """

    codes: Sequence[Array]
    counts: Array

    @classmethod
    def of(cls, keys: Sequence[Array]) -> "Repeats":
        """Count keys that are equal where rows are, given those of each sample."""
        pooled = np.concatenate(keys)
        ordered = np.sort(pooled)  # far quicker than ranking them, which most data do not need
        repeat = np.any(ordered[1:] == ordered[:-1])
        codes = dense_ranks(pooled) if repeat else np.arange(len(pooled))
        sides, count = np.split(codes, [len(keys[0])]), codes.max(initial=-1) + 1
        return cls(sides, np.array([np.bincount(own, minlength=count) for own in sides]))

    @property
    def shares(self) -> Array:
        """The share of each sample's rows that repeat an earlier row."""
        return 1 - np.count_nonzero(self.counts, axis=1) / self.counts.sum(axis=1)

    @property
    def shared_rows(self) -> int:
        """The number of rows of b whose value also occurs in a."""
        return int(self.counts[1, self.counts[0] > 0].sum())

    def change_pvalue(
        self, bad: Sequence[int] = (0, 0), units: Sequence[Array] | None = None
    ) -> float:
        """An asymptotic test that the share of repeated rows is the same in both samples.

        Values that repeat by chance do so more in a larger sample, and copies of records do not.
        So the shares must differ both as they are and with the larger sample thinned at random.

        Args:
            bad: The rows of each sample that may be bad.
            units: The group of each row in each sample, if rows are not independent.
        """
        sizes = self.counts.sum(axis=1)
        kept = sizes.min() / sizes
        distinct = (1 - (1 - kept[:, None]) ** self.counts).sum(axis=1)
        thinned = 1 - distinct / sizes.min()
        more, less = np.argsort(-self.shares)
        gap = min(shares[more] - shares[less] for shares in (self.shares, thinned))
        # The bad rows could all be copies in one sample, and all be unique in the other.
        gap -= bad[more] / sizes[more] * (1 - self.shares[more])
        gap -= bad[less] / sizes[less] * self.shares[less]
        variance = sum(self._variance(side, units[side] if units else None) for side in (0, 1))
        return float(min(1, 2 * ndtr(-gap / np.sqrt(variance))))

    def sharing_pvalue(self, bad: int) -> float:
        """A test that no more values occur in both samples than dealing the rows would give."""
        pooled, share = self.counts.sum(axis=0), self.counts[0].sum() / self.counts.sum()
        chance = 1 - share**pooled - (1 - share) ** pooled
        telling = (pooled > 1) & (chance < _DISCRETE)
        in_both = np.count_nonzero(self.counts[:, telling].all(axis=0)) - bad
        if in_both <= 0:
            return 1.0
        return float(bdtrc(in_both - 1, int(telling.sum()) - bad, chance[telling].mean()))

    def _variance(self, side: int, units: Array | None) -> float:
        """The variance of a sample's share, if its sets of copies or its units are independent."""
        counts, codes, distinct = self.counts[side], self.codes[side], 1 - self.shares[side]
        sizes = counts[counts > 0]
        total = np.sum((1 - distinct * np.minimum(sizes, MOST_COPIES)) ** 2)
        total += distinct**2 * sizes[sizes > MOST_COPIES].sum()
        if units is not None:
            total = max(total, np.sum(np.bincount(units, 1 / counts[codes] - distinct) ** 2))
        return float((1 + total) / len(codes) ** 2)
