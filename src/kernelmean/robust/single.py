"""One sample checked, fitted and prepared: the start of every robust embedding."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, as_sample, nonfinite_rows
from kernelmean.embedding.embedding import Embedding
from kernelmean.engine.items import Items
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel


@dataclass(frozen=True, eq=False)
class Single:
    """The finite rows of a sample. Its `items` are centred: right for distances between means.

    `finite` is the mask of those rows in the sample as given.
    """

    kernel: Kernel
    sample: Sample
    items: Items
    finite: Array

    def embedding(self, weights: Array) -> Embedding:
        """The embedding with these weights. Rows of weight 0, which may overflow, are left out."""
        used = np.flatnonzero(weights)
        return Embedding(self.sample[used], weights[used], self.kernel)


def single(x: Any, kernel: Any) -> Single:
    """Drop the rows that are not finite, and fit the kernel on the rest."""
    sample = as_sample(x, "x")
    kernel = resolve_kernel(kernel, sample)
    kernel.validate({"x": sample})
    finite = ~nonfinite_rows(sample)
    sample = sample[np.flatnonzero(finite)]
    if not len(sample):
        raise InputError("Every row of x holds a NaN or an infinity. Check its columns.")
    kernel = kernel.choose(sample)
    return Single(kernel, sample, kernel.prepare_centred(sample), finite)
