"""Sorted numbers with optional weights, and their quantiles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock

_TIED = 1e-7  # shares this close are equal, as sampling weights are rounded to single precision


@dataclass(frozen=True, eq=False)
class Ordered:
    """Sorted `values` with any NaN last, and their positive `weights`, or None if all are equal."""

    values: Array
    weights: Array | None = None

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> Ordered:
        if weights is None:
            return cls(np.sort(values))
        order = np.argsort(values)
        return cls(values[order], weights[order])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, positions: slice | Array) -> Ordered:
        weights = None if self.weights is None else self.weights[positions]
        return Ordered(self.values[positions], weights)

    @property
    def present(self) -> Ordered:
        """The values that are not NaN."""
        return self[: np.searchsorted(self.values, np.nan)]

    @property
    def block(self) -> SortedBlock:
        """The values as a block of one column."""
        return SortedBlock(self.values[None])

    @property
    def effective_size(self) -> float:
        return len(self) if self.weights is None else effective_size(self.weights)

    def at(self, levels: Array) -> Array:
        """For each level from 0 to 1, the first value with more than that share at or below it."""
        if self.weights is None:
            return self.values[(levels * len(self)).astype(int)]
        shares = np.cumsum(self.weights)[:-1] / self.weights.sum()
        return self.values[np.searchsorted(shares, levels + _TIED)]

    def quantiles(self, levels: Sequence[float]) -> Array:
        """NumPy's default quantiles or, with weights, those of the weighted distribution.

        If a level falls exactly between two weighted values, its quantile is midway between them.
        """
        if self.weights is None:
            return self.block.quantiles(levels)[0]
        # Values are halved first so that their sum cannot overflow.
        return self.at(np.subtract(levels, 2 * _TIED)) / 2 + self.at(np.array(levels)) / 2


def effective_size(weights: Array) -> float:
    """Kish's (Σw)² / Σw²: the number of equally weighted rows whose mean is as precise."""
    return float(weights.sum() ** 2 / (weights @ weights))
