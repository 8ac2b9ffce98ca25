"""Two samples checked, joined, fitted and prepared once: the start of every comparison."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.partitioned import Partitioned
from kernelmean.data.sample import (
    Sample,
    as_sample,
    head,
    is_numeric,
    nonfinite_rows,
    require_finite,
    stack,
)
from kernelmean.embedding.embedding import Embedding
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Weights
from kernelmean.kernels.base import Kernel, prepared
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.vectors.distances import row_sums, spread_rows
from kernelmean.kernels.vectors.kernels import VectorKernel

_GATHERED_ROWS = 20_000  # of a partitioned table, to fit the kernel on
_ADVICE = "Remove or mend such rows, or use robust_mmd, compare or a test with contamination."


@dataclass(frozen=True, eq=False)
class Pooled:
    """The n rows in use of x, then the m of y.

    Attributes:
        kernel: Fitted on these rows.
        sample: The rows.
        items: The rows from `kernel.prepare_centred`: right for differences of means, for
            distances in feature space and for centred features, but not for single kernel values.
        rows: For each row, in increasing order, its position in x-then-y as the user gave them.
        sizes: The lengths of x and y as the user gave them.
    """

    kernel: Kernel
    sample: Sample
    items: Items
    rows: Array
    sizes: tuple[int, int]

    @cached_property
    def n(self) -> int:
        return int(np.searchsorted(self.rows, self.sizes[0]))

    @property
    def m(self) -> int:
        return len(self.rows) - self.n

    def take(self, keep: Array) -> Pooled:
        """Only the rows of a mask, or at increasing positions, under the same kernel."""
        keep = np.flatnonzero(keep) if keep.dtype == bool else keep
        if len(keep) == len(self.rows):
            return self
        return replace(self, sample=self.sample[keep], items=self.items[keep], rows=self.rows[keep])

    def with_kernel(self, kernel: Kernel) -> Pooled:
        """The same rows under another kernel, which is fitted on them if it needs to be."""
        kernel.validate({"x": head(self.sample[: self.n]), "y": head(self.sample[self.n :])})
        kernel = _fitted(kernel, self.sample)
        return replace(self, kernel=kernel, items=prepared(kernel, self.sample, centred=True))

    def absent(self) -> tuple[Array, Array]:
        """The positions, in x and in y as given, of the rows that are not in use."""
        absent = np.ones(sum(self.sizes), dtype=bool)
        absent[self.rows] = False
        return np.flatnonzero(absent[: self.sizes[0]]), np.flatnonzero(absent[self.sizes[0] :])

    def contrast(self) -> Array:
        """The weights of μₓ − μᵧ."""
        return np.repeat([1 / self.n, -1 / self.m], [self.n, self.m])

    def sums(self, weights: Weights) -> Array:
        """AᵀKA."""
        return kernel_sums(self.kernel, self.items, left=weights)

    def diagonal(self) -> Array:
        return kernel_diagonal(self.kernel, self.items)

    def embedding(self, weights: Array) -> Embedding:
        """The embedding with these weights on the rows, without the rows of weight zero."""
        used = np.flatnonzero(weights) if weights.any() else np.arange(1)
        return Embedding(self.sample[used], weights[used], self.kernel)


def pool(
    x: Any, y: Any, kernel: Any, *, drop_nonfinite: bool = False, partitioned: bool = False
) -> Pooled:
    """Pool two samples. Non-finite rows are an error, or are dropped before fitting.

    With `partitioned`, Dask collections stay where they lie, and the caller may only index the
    pooled rows and pass them to the engine.
    """
    samples = {
        name: as_sample(data, name, partitioned=partitioned)
        for name, data in {"x": x, "y": y}.items()
    }
    heads = {name: head(sample) for name, sample in samples.items()}
    kernel = resolve_kernel(kernel, heads["x"])
    kernel.validate(heads)
    sample, n = stack(samples), len(samples["x"])
    good = ~nonfinite_rows(sample)
    for name, rows in {"x": slice(n), "y": slice(n, None)}.items():
        if not drop_nonfinite and not good[rows].all():
            require_finite(sample[rows], name, _ADVICE)
        if not good[rows].any():
            raise InputError(f"Every row of {name} holds a NaN or an infinity. Check its columns.")
    kept = np.flatnonzero(good)
    sample = sample if good.all() else sample[kept]
    kernel = _fitted(kernel, sample)
    return Pooled(kernel, sample, prepared(kernel, sample, centred=True), kept, (n, len(good) - n))


def _fitted(kernel: Kernel, sample: Sample) -> Kernel:
    if not isinstance(sample, Partitioned):
        return kernel.choose(sample)
    if kernel.fitted and isinstance(kernel, VectorKernel):  # others may still count an alphabet
        return kernel
    if is_numeric(head(sample)):  # the rows that a vector kernel would pick from the whole
        return kernel.choose(sample[spread_rows(sample.map(row_sums))].gather())
    rows = np.linspace(0, len(sample) - 1, min(len(sample), _GATHERED_ROWS)).astype(int)
    return kernel.choose(sample[rows].gather())
