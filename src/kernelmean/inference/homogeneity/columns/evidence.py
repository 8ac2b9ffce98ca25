"""Which single columns differ between two samples."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.design.relabellings import Relabellings
from kernelmean.inference.homogeneity.columns.scores import ColumnScores, score_columns
from kernelmean.inference.resampling import (
    log_mean_exp,
    normal_evidence,
    step_down_pvalues,
    z_scores,
)

_BATCH = 2**15  # relabellings times columns that are scored at once


class ColumnTests:
    """The evidence against each column of a frame, on every relabelling.

    Attributes:
        scores: The scores of each column that is not constant, in order of name.
        evidence: For each relabelling and each of those columns, about −ln p against any change.
        shifts: In the same layout, the z-score of a change in location.
    """

    def __init__(self, frame: Frame, relabellings: Relabellings, rng: np.random.Generator) -> None:
        self.frame, self.relabellings = frame, relabellings
        self.scores = score_columns(frame, rng)
        columns, step = list(self.scores.values()), max(1, _BATCH // len(relabellings))
        self.evidence, self.shifts = np.empty((2, len(columns), len(relabellings))).swapaxes(1, 2)
        for start in range(0, len(columns), step):
            batch = columns[start : start + step]
            sums = [self._bin_sums(column) for column in batch]
            ends = np.cumsum([own.shape[1] for own in sums])
            each = np.split(z_scores(relabellings, np.hstack(sums)), ends[:-1], axis=1)
            for j, (column, z) in enumerate(zip(batch, each, strict=True), start):
                self.evidence[:, j], self.shifts[:, j] = _evidence(column, z), z[:, 0]

    def pvalues(self) -> dict[str, float]:
        """Each column's p-value, adjusted to control the family-wise error rate."""
        adjusted = zip(self.scores, step_down_pvalues(self.evidence).tolist(), strict=True)
        return dict.fromkeys(self.frame.columns, 1.0) | dict(adjusted)

    def _bin_sums(self, column: ColumnScores) -> Array:
        bins, cells = self.relabellings.bins, len(column.scores)
        table = np.bincount(bins.labels * cells + column.cells, bins.weights, bins.count * cells)
        return table.reshape(bins.count, cells) @ column.scores


def _evidence(column: ColumnScores, z: Array) -> Array:
    singles = normal_evidence(z[:, : len(column.weights) - 1])
    joint = _chi_squared_evidence(z**2 @ column.joint, column.joint.sum())
    return log_mean_exp(np.column_stack([singles, joint]), column.weights)


def _chi_squared_evidence(squares: Array, degrees: float) -> Array:
    """About −ln P(χ² > squares), from the signed root of the deviance, corrected for its bias."""
    ratio = np.maximum(squares / degrees, 1e-9)
    deviance = np.maximum(degrees * (ratio - 1 - np.log(ratio)), 0)
    z = np.maximum(np.copysign(np.sqrt(deviance), ratio - 1) + np.sqrt(2 / degrees) / 3, 0)
    return z * z / 2 + np.log1p(2 * z)
