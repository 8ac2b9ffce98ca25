"""A selection of independent units, such as one part of a holdout split."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array


@dataclass(frozen=True, eq=False)
class Units:
    """Rows or groups or, in a paired design, whole pairs.

    Attributes:
        rows: Positions in the `Samples`, one unit after another. A pair lists its x row first.
        lengths: The number of rows in each unit.
        populations: What each unit was drawn from: its sample, or with strata its sample within
            its stratum. Pairs all come from population 0.
        paired: Whether the units are pairs.
    """

    rows: Array
    lengths: Array
    populations: Array
    paired: bool

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, units: Array) -> Units:
        """The units at these positions, in this order."""
        return self._runs(units, self.lengths[units])

    def shortened(self, most: int) -> Units:
        """The same units, with only the first `most` rows of each."""
        return self._runs(np.arange(len(self)), np.minimum(self.lengths, most))

    def reduce(self, values: Array) -> Array:
        """Turn a value for each row into one for each unit: its mean, or for a pair x minus y."""
        if self.paired:
            return values[::2] - values[1::2]
        if len(self) == len(self.rows):
            return values
        sums = np.add.reduceat(values, np.cumsum(self.lengths) - self.lengths)
        return (sums.T / self.lengths.astype(values.dtype)).T

    def _runs(self, units: Array, lengths: Array) -> Units:
        starts = (np.cumsum(self.lengths) - self.lengths)[units]
        shifts = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        rows = self.rows[shifts + np.arange(len(shifts))]
        return replace(self, rows=rows, lengths=lengths, populations=self.populations[units])
