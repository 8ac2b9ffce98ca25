"""The estimate of MMD²(reference, x) − MMD²(reference, y), and its standard error.

The statistic is that of Bounliphone, Belilovsky, Blaschko, Antonoglou and Gretton, "A test of
relative similarity for model selection in generative models" (2016). The first-order terms of its
variance vanish when the samples are alike, so the second-order terms are estimated too.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from kernelmean.core.types import Array
from kernelmean.inference.relative.values import KernelValues
from kernelmean.kernels.base import finite

FEWEST_ROWS = 4  # of each sample, for an unbiased estimate of the second-order terms

_NEAREST = 10
_ROUNDING = 1e-10  # of a mean of kernel values, relative to its size


@dataclass(frozen=True, eq=False)
class Difference:
    """An estimate of the difference, which is negative if x is closer.

    Attributes:
        squares: The unbiased estimates of the two squared MMDs.
        error: The standard error of their difference.
        degrees: Welch's degrees of freedom for that error.
        influences: For each sample, about how much each row adds to the difference, times the
            number of rows and up to a constant.
        exact: Whether every pair of rows was used. If not, this is an incomplete U-statistic.
    """

    squares: tuple[float, float]
    error: float
    degrees: float
    influences: list[Array]
    exact: bool

    @classmethod
    def of(cls, values: KernelValues, rows: Sequence[Array]) -> Difference:
        """The estimate on these rows of the reference, of x and of y."""
        n = np.array([len(own) for own in rows])
        within = [values.means_within(own) for own in rows]
        (near_x, of_x), (near_y, of_y) = (values.means_across(rows[0], own) for own in rows[1:])
        norms = np.array([own.mean() for own in within])
        squares = norms[0] + norms[1:] - [2 * of_x.mean(), 2 * of_y.mean()]
        influences = [  # the jackknife's pseudo-values
            2 * (near_y - near_x),
            2 * (within[1] * (n[1] - 1) / (n[1] - 2) - of_x),
            2 * (of_y - within[2] * (n[2] - 1) / (n[2] - 2)),
        ]
        rounding = max(_ROUNDING * max(np.abs(own).mean() for own in within), 1e-150)
        biases = ([values.diagonal[own].mean() for own in rows] - norms) / n
        # A sample lies about as far as its bias by chance. Only copies come much nearer.
        chance = np.maximum(biases[0] + biases[1:], rounding)
        distances = np.sqrt(np.maximum(squares + chance, chance / _NEAREST))
        with np.errstate(all="ignore"):
            parts = np.array([own.var(ddof=1) for own in influences]) / n
            # A sample's part grows with its squared distance, so one that is near by chance would
            # also seem precise. Its part is scaled up to the mean of the two distances.
            parts[1:] *= np.maximum(distances.mean() / distances, 1) ** 2
            # The jackknife counts the second-order terms twice.
            second = _second_order(values, rows)
            variance = finite(np.maximum(parts.sum() - second, second), values.kernel)
        shares = parts / parts.sum() if parts.any() else np.ones(3) / 3
        return cls(
            squares=(float(squares[0]), float(squares[1])),
            error=float(max(math.sqrt(variance), rounding)),
            degrees=float(1 / np.sum(shares**2 / (n - 1))),
            influences=influences,
            exact=all(values.blocks(own, own) == 1 for own in rows),
        )

    @property
    def value(self) -> float:
        return self.squares[0] - self.squares[1]

    @property
    def pvalue(self) -> float:
        """The two-sided p-value for equal distances."""
        return float(2 * stdtr(self.degrees, -abs(self.value) / self.error))

    def interval(self, alpha: float) -> tuple[float, float]:
        margin = -float(stdtrit(self.degrees, alpha / 2)) * self.error
        return self.value - margin, self.value + margin


def _second_order(values: KernelValues, rows: Sequence[Array]) -> float:
    """The part of the variance that comes from pairs of rows.

    With C for a covariance operator, each of x and y adds 2‖C‖²/n(n − 1) + 4⟨C, C₀⟩/nn₀, where 0
    marks the reference. Cutting the rows into blocks leaves fewer pairs to divide by.
    """
    reference, variance = rows[0], 0.0
    few_of_reference = values.few(reference)
    for own in rows[1:]:
        n, few = len(own), values.few(own)
        within = _covariance_norm(values.matrix(few, few))
        across = _covariance_product(values.matrix(few, few_of_reference))
        variance += 2 * within / (n * (n / values.blocks(own, own) - 1))
        variance += 4 * across * values.blocks(own, reference) / (n * len(reference))
    return variance


def _covariance_norm(gram: Array) -> float:
    """The unbiased estimate of ‖C‖², by the U-centring of Székely and Rizzo."""
    n = len(gram)
    np.fill_diagonal(gram, 0)
    means = gram.sum(axis=1) / (n - 2)
    centred = gram - means - means[:, None] + means.sum() / (n - 1)
    np.fill_diagonal(centred, 0)
    return np.sum(centred**2) / (n * (n - 3))


def _covariance_product(gram: Array) -> float:
    """The unbiased estimate of ⟨C, C₀⟩, from the kernel values between two samples."""
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    return np.sum(centred**2) / ((gram.shape[0] - 1) * (gram.shape[1] - 1))
