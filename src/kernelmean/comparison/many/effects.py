"""The effects of `explain/effects.py` and their intervals, for thousands of pairs at once.

Simulating the sampling noise of each pair would be too slow, so here it comes from large-sample
formulas.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from kernelmean.comparison.explain.shares import distance
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.inference.homogeneity.many.counts import level_counts, number_counts

_CELLS = 512
_OVERSHOOT = 0.5826  # −ζ(½)/√(2π): how far a random walk's maximum falls short of Brownian motion's


@dataclass(frozen=True, eq=False)
class Gaps:
    """The distance between the two samples of each pair, in one column or score.

    Attributes:
        raw: Kuiper's distance if the values are `ordered`, and otherwise the total variation.
        scale: √(1/n + 1/m), for samples of n and m rows.
        roots, widest, variance, coarseness: Σ √(pq), max √(pq), Σ pq and Σ p√p, over the cells of
            the pooled pair, where p is a cell's share and q = 1 − p.
    """

    raw: Array
    scale: Array
    ordered: bool
    roots: Array
    widest: Array
    variance: Array
    coarseness: Array

    @classmethod
    def of(cls, column: Column, labels: Array, first: Array, second: Array) -> Gaps:
        count, ordered = labels.max() + 1, column.kind != "category"
        if ordered:
            table = number_counts(column.values[None], labels, count, min(_CELLS, len(labels)))[0]
        else:
            table = level_counts(column.values, labels, count)
        table = table.astype(np.float32)
        sizes = table.sum(axis=1, keepdims=True)
        shares = table / sizes
        raw = distance((shares[first] - shares[second]).T, ordered=ordered)
        pooled = (table[first] + table[second]) / (sizes[first] + sizes[second])
        deviations = np.sqrt(pooled * (1 - pooled))
        return cls(
            raw.astype(float).clip(0, 1).round(6),
            np.sqrt(1 / sizes[first, 0] + 1 / sizes[second, 0]).astype(float),
            ordered,
            deviations.sum(axis=1),
            deviations.max(axis=1),
            (deviations**2).sum(axis=1),
            (pooled * np.sqrt(pooled)).sum(axis=1),
        )

    def noise(self, tail: float) -> Array:
        """The distance that two samples from one distribution exceed with this probability.

        The total variation is half a sum of half-normal terms, and is at least the gap in any one
        cell. Kuiper's distance is no larger. It has Kuiper's law, corrected for ties.
        """
        mean, deviation = (
            self.roots / math.sqrt(2 * np.pi),
            np.sqrt((0.5 - 1 / np.pi) * self.variance),
        )
        noise = np.maximum(mean - ndtri(tail) * deviation, -ndtri(tail / 2) * self.widest)
        if self.ordered:
            noise = np.minimum(noise, _kuiper_quantile(tail) - 2 * _OVERSHOOT * self.coarseness)
        return noise * self.scale

    def effect(self, changed: Array | bool, tail: float = 0.1) -> Array:
        """As `Counts.effect`: corrected by the median noise if `changed`, or else by a high one."""
        noise = np.where(changed, self.noise(0.5), self.noise(tail)).clip(0, 0.99)
        return np.sqrt(np.maximum(self.raw**2 - noise**2, 0) / (1 - noise**2))

    def interval(self, scale: Array, low_tail: float, high_tail: float) -> Array:
        """The two ends of an interval, given the `scale` of the independent units.

        The distance exceeds the true one by no more than the noise. It falls short by no more than
        the error of a difference of two shares, those of the values where the samples differ.
        """
        low = self.raw - self.noise(low_tail) * scale / self.scale
        return np.clip([low, self.raw - ndtri(high_tail) * scale / 2], 0, 1)


def _kuiper_quantile(tail: float) -> float:
    """Solve 2(4λ² − 1) exp(−2λ²) = tail, which is the leading term of Kuiper's law."""
    value = 2.0
    for _ in range(8):
        value = math.sqrt(math.log(2 * (4 * value**2 - 1) / tail) / 2)
    return value
