"""Corrects the contrasts' p-values for their number, and derives the verdicts from them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.many.result import Word
from kernelmean.core.types import Array
from kernelmean.inference.resampling import holm


@dataclass(frozen=True, eq=False)
class Decisions:
    """The adjusted p-values. Every array has an entry for each contrast.

    Attributes:
        omnibus: The p-value of the ordinary test that all the samples are alike.
        too_small: Whether the robust test did not reject, and could not have on its own.
    """

    omnibus: float
    ordinary: Array
    robust: Array
    too_small: Array
    alpha: float

    @classmethod
    def of(
        cls, omnibus: float, ordinary: Array, robust: Array | None, smallest: Array, alpha: float
    ) -> Decisions:
        """Apply Holm's method, which holds the family-wise error rate whichever pairs differ.

        No ordinary test of a pair rejects unless the omnibus test does. `robust` is None if no row
        may be bad, and `smallest` holds the least p-values that the deciding tests could give.
        """
        ordinary = np.maximum(holm(ordinary), omnibus if omnibus > alpha else 0.0)
        robust = ordinary if robust is None else holm(robust)
        too_small = (robust > alpha) & (smallest * len(smallest) > alpha)
        return cls(omnibus, ordinary, robust, too_small, alpha)

    @property
    def different(self) -> Array:
        return self.robust <= self.alpha

    @property
    def either_rejects(self) -> Array:
        return self.different | (self.ordinary <= self.alpha)

    @property
    def words(self) -> list[Word]:
        return list(map(_word, self.different, self.either_rejects | self.too_small))

    @property
    def word(self) -> Word:
        """The overall verdict, which is "different" exactly when that of some contrast is."""
        return _word(self.different.any(), self.omnibus <= self.alpha or self.too_small.any())


def _word(different: bool | np.bool_, doubtful: bool | np.bool_) -> Word:
    return "different" if different else "inconclusive" if doubtful else "not-detected"


def standing_out(first: Array, second: Array, differ: Array, with_control: bool) -> list[int]:
    """The samples that differ from the control, given a mask of the contrasts that differ.

    Without a control, they are those in more than half as many of these contrasts as the sample
    that is in the most, which comes first.
    """
    if with_control:
        return second[differ].tolist()
    counts = np.bincount(np.append(first[differ], second[differ]), minlength=1)
    return np.argsort(-counts, kind="stable")[: np.sum(2 * counts > counts.max())].tolist()
