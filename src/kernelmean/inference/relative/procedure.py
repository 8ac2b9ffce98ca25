"""The test of equal distances from a reference, with an allowance for bad rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from kernelmean.embedding.samples import Samples
from kernelmean.inference.relative.difference import Difference
from kernelmean.inference.relative.values import KernelValues


@dataclass(frozen=True, eq=False)
class RelativeTest:
    """Estimates of the difference on the sets of rows that may be the good ones.

    Attributes:
        ordinary: The estimate on all the rows.
        trimmed: If rows may be bad, the estimates without those that favour x most, and without
            those that favour y most. The rows are chosen by their first-order influence.
        smallest_pvalue: Twice the chance of one way to deal the rows of x and y between them.
    """

    ordinary: Difference
    trimmed: list[Difference]
    smallest_pvalue: float

    @classmethod
    def of(cls, samples: Samples, bad: Sequence[int], rng: np.random.Generator) -> RelativeTest:
        """Test the reference, x and y, in each of which this many rows may be `bad`."""
        values, rows = KernelValues(samples, rng), samples.split(np.arange(len(samples)))
        ordinary, trimmed = Difference.of(values, rows), []
        for sign in (1, -1) if any(bad) else ():
            kept = [
                np.delete(own, np.argsort(sign * influence, kind="stable")[:count])
                for own, influence, count in zip(rows, ordinary.influences, bad, strict=True)
            ]
            trimmed.append(Difference.of(values, kept))
        _, n, m = np.subtract(samples.sizes, bad)
        smallest = 2 * math.exp(gammaln(n + 1) + gammaln(m + 1) - gammaln(n + m + 1))
        return cls(ordinary, trimmed, smallest)

    @property
    def ordinary_pvalue(self) -> float:
        return max(self.ordinary.pvalue, self.smallest_pvalue)

    @property
    def pvalue(self) -> float:
        """The largest p-value of the estimates, or 1 if they disagree on which sample is closer."""
        if any(np.sign(own.value) != np.sign(self.ordinary.value) for own in self.trimmed):
            return 1.0
        return max([self.ordinary_pvalue, *(own.pvalue for own in self.trimmed)])

    def interval(self, alpha: float) -> tuple[float, float]:
        """A confidence interval that holds that of each estimate, and 0 unless the test rejects."""
        ends = [end for own in (self.ordinary, *self.trimmed) for end in own.interval(alpha)]
        ends += [0.0] * (self.smallest_pvalue > alpha)
        return min(ends), max(ends)
