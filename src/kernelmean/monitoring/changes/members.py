"""The statistics that are combined on a stretch. None is chosen by looking at the order of rows.

`benchmarks/changes.py --only ablation` measures the power that each of them adds.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.monitoring.changes.features import ColumnFeatures
from kernelmean.monitoring.changes.scan import SPARSE_POWER
from kernelmean.monitoring.changes.timeline import Track

_RIDGE = 0.002  # of the total variance, as in the two-sample test
_RARE = 10  # rows; a feature that fewer carry has a long tail, and is scaled down


@dataclass(frozen=True, eq=False)
class Member:
    """The features of a track under a linear map.

    Attributes:
        kind: "MMD", "whitened MMD", "any column" or "all columns".
        scaling: A matrix that the features are multiplied by, or a vector for its diagonal.
    """

    kind: str
    track: Track
    scaling: Array

    @property
    def sparse(self) -> bool:
        """Whether the statistic favours a change in a few features over a small one in all."""
        return self.kind == "any column"

    def scaled(self, values: Array) -> Array:
        return values @ self.scaling if self.scaling.ndim == 2 else values * self.scaling

    def direction(self, difference: Array) -> Array:
        """The gradient of the statistic in the unscaled features, at this scaled difference."""
        if self.sparse:
            difference = (difference / np.abs(difference).max()) ** (2 * SPARSE_POWER - 1)
        return self.scaling @ difference if self.scaling.ndim == 2 else self.scaling * difference


def members_of(track: Track, rows: Array) -> Iterator[Member]:
    """The members for a track, given its centred features on the stretch."""
    squares = rows**2
    variances = squares.mean(axis=0)
    if not variances.any():
        return
    if isinstance(track.view, ColumnFeatures):
        variances += _RARE * squares.max(axis=0) / len(rows)
        scales = (variances > 0) / np.sqrt(np.where(variances > 0, variances, 1))
        yield Member("any column", track, scales)
        yield Member("all columns", track, scales)
    else:
        yield Member("MMD", track, np.full(len(variances), variances.sum() ** -0.5))
        variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        yield Member("whitened MMD", track, axes / np.sqrt(variances + _RIDGE * variances.sum()))
