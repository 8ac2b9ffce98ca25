"""The witness function between a sample and its prototypes, whose norm is their MMD."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.embedding import require_semidefinite, weighted_norm
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import finite

_EXACT_ROWS = 20_000  # the most whose MMD is summed over all pairs, under a cheap kernel
_LANDMARKS = 1000  # besides the prototypes


@dataclass(frozen=True, eq=False)
class Witness:
    """The mean embedding of a sample minus that of its prototypes.

    It is known at the candidates. If those are not all the rows, its projection on the span of the
    prototypes and some other candidates stands in for it, which takes linear time.

    Attributes:
        candidates: The rows that the prototypes were chosen from, in random order unless they are
            all the rows.
        chosen: The positions of the prototypes among the candidates.
        known: The value of the witness at each candidate.
    """

    candidates: Landmarks
    chosen: Array
    known: Array

    @property
    def prototypes(self) -> Array:
        """The positions of the prototypes among the rows in use."""
        return self.candidates.rows[self.chosen]

    def norm(self) -> tuple[float, bool]:
        """The MMD, and whether it is exact. If it is not, it is a lower bound."""
        samples = self.candidates.samples
        if self._is_known_everywhere:
            square = self.known.mean() - self.known[self.chosen].mean()
            require_semidefinite(square, samples.kernel, samples.items, 2.0)
            return math.sqrt(max(square, 0.0)), True
        if len(samples) <= samples.affordable_rows(_EXACT_ROWS):
            contrast = samples.mean_weights()
            contrast[self.prototypes] -= 1 / len(self.chosen)
            return weighted_norm(samples.kernel, samples.items, contrast), True
        return float(np.linalg.norm(self.known[self._landmarks] @ self._basis)), False

    def values(self) -> Array:
        """The witness, or its projection, at every row in use."""
        if self._is_known_everywhere:
            return self.known
        kernel, items = self.candidates.samples.kernel, self.candidates.samples.items
        landmarks = items[self.candidates.rows[self._landmarks]]
        weights = self._basis @ (self.known[self._landmarks] @ self._basis)
        return finite(kernel_sums(kernel, landmarks, items, left=Blocks.column(weights))[0], kernel)

    @property
    def _is_known_everywhere(self) -> bool:
        return len(self.known) == len(self.candidates.samples)

    @cached_property
    def _landmarks(self) -> Array:
        return np.union1d(self.chosen, np.arange(min(_LANDMARKS, len(self.known))))

    @cached_property
    def _basis(self) -> Array:
        return orthonormal_basis(self.candidates.gram[np.ix_(self._landmarks, self._landmarks)])
