"""One side of the simulated pairs: its rows, its kernel, and the region that the rows cover."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, array_of, is_numeric, require_finite, stack
from kernelmean.embedding.outcomes import distinct, fitted_kernel
from kernelmean.embedding.weight_rows import runs
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.kernels.base import Kernel
from kernelmean.learning.bayes.warp import Warp
from kernelmean.learning.estimator import like_training
from kernelmean.robust.centre import distances_between

_MARKERS = 5000
_PROBES = 1000  # the markers whose nearest neighbours are found


@dataclass(frozen=True, eq=False)
class Space:
    """Simulated parameters, or simulated observations.

    Attributes:
        rows: The rows, after any `warp`.
        kernel: The fitted kernel on those rows.
        warp: What standardises the columns of an array under the default kernel.
        markers: Up to 5,000 distinct rows, which mark out the region that is covered.
        reach: The largest distance in feature space from a marker to its nearest neighbour.
    """

    rows: Sample
    kernel: Kernel
    warp: Warp | None
    markers: Sample
    reach: float

    @classmethod
    def of(cls, rows: Sample, kernel: Kernel | None, name: str, rng: np.random.Generator) -> Space:
        require_finite(rows, name)
        warp = None
        if kernel is None and is_numeric(rows) and rows.ndim <= 2 and rows.dtype != bool:
            warp = Warp.of(rows)
            rows = warp(rows)
        kernel = fitted_kernel(kernel, rows, "x")
        items = distinct(rows)[0]
        markers = items[rng.permutation(len(items))[:_MARKERS]]
        gaps = _neighbour_distances(kernel, markers[:_PROBES], markers, min(1, len(markers) - 1))
        return cls(rows, kernel, warp, markers, float(gaps.max()))

    def read(self, data: Data, name: str) -> Sample:
        """New data, checked against the rows and warped as they are."""
        sample = like_training(data, name, self.rows[:1], self.kernel)
        return sample if self.warp is None else self.warp(array_of(sample))

    def beyond(self, sample: Sample) -> Array:
        """Which items are at least as far from every marker as the most isolated marker is."""
        return _neighbour_distances(self.kernel, sample, self.markers, 0) > 0.999 * self.reach


def _neighbour_distances(kernel: Kernel, queries: Sample, rows: Sample, rank: int) -> Array:
    """The distance from each query to its nearest row, or with `rank` 1 to its second nearest."""
    items = kernel.prepare_centred(stack({"the training data": rows, "the new data": queries}))
    known, asked = items[: len(rows)], items[len(rows) :]
    norms, found = kernel_diagonal(kernel, known), np.empty(len(queries))
    for run in runs(len(queries), len(rows)):
        own = kernel_diagonal(kernel, asked[run])[:, None]
        distances = distances_between(own, kernel_sums(kernel, asked[run], known), norms)
        found[run] = np.partition(distances, rank)[:, rank]
    return found
