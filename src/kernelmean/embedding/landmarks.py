"""Nyström features of prepared `Samples`, with some of their own rows as landmarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.nystrom import centre, orthonormal_basis
from kernelmean.embedding.samples import Samples
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import finite

_CHUNK = 2**17  # rows that are copied and sorted into blocks at once


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The rows of `samples` whose span in feature space stands in for the whole space."""

    samples: Samples
    rows: Array

    @cached_property
    def gram(self) -> Array:
        kernel = self.samples.kernel
        return finite(kernel_sums(kernel, self.samples.items[self.rows]), kernel)

    @cached_property
    def basis(self) -> Array:
        """The matrix that turns a row's kernel values at the landmarks into its features."""
        return orthonormal_basis(self.gram)

    def sums(self, blocks: Blocks) -> Array:
        """For each block, the sum of its rows' kernel values at the landmarks."""
        kernel, items = self.samples.kernel, self.samples.items
        landmarks, used = items[self.rows], np.flatnonzero(blocks.labels >= 0)
        sums = np.zeros((blocks.count, len(self.rows)))
        for start in range(0, len(used), _CHUNK):
            rows = used[start : start + _CHUNK]
            rows = rows[np.argsort(blocks.labels[rows].astype(np.int16), kind="stable")]
            with np.errstate(all="ignore"):
                sums += kernel_sums(kernel, items[rows], landmarks, left=blocks[rows])
        return finite(sums, kernel)

    def features(self, blocks: Blocks) -> Array:
        """Each block's sum in feature space, projected on the differences between landmarks."""
        basis = orthonormal_basis(centre(self.gram.copy()), np.abs(self.gram.diagonal()))
        sums = self.sums(blocks)
        return (sums - sums.mean(axis=1, keepdims=True)) @ basis

    def mmd(self) -> float:
        """The norm of μₓ − μᵧ under that projection, in linear time."""
        return float(np.linalg.norm(self.features(Blocks.column(self.samples.contrast()))))
