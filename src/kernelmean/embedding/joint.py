"""Paired inputs and outputs, checked, with a fitted kernel on each side."""

from typing import Any

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.data.sample import Sample
from kernelmean.embedding.outcomes import as_outputs, output_kernel_for
from kernelmean.kernels.base import Kernel, joined
from kernelmean.kernels.default import resolve_kernel

_LONGEST_NAME = 10


def paired(x: Any, y: Any) -> tuple[Sample, Sample]:
    """Private copies of two samples with one row each for every observation."""
    x, y = as_outputs(x, "x"), as_outputs(y, "y")
    if len(x) != len(y):
        raise InputError(
            f"x has {counted(len(x), 'row')} but y has {len(y):,}. Row i of x goes with row i of y."
        )
    rows = np.arange(len(x))
    return x[rows], y[rows]


def fitted_kernel(kernel: Any, sample: Sample, side: str) -> Kernel:
    """The given or the default kernel for side "x" or "y", fitted on that sample."""
    resolve = resolve_kernel if _is_text(sample) else output_kernel_for
    kernel = resolve(kernel, sample, "kernel" if side == "x" else "output_kernel")
    return kernel.choose(joined(kernel, **{side: sample})[0])


def _is_text(sample: Sample) -> bool:
    """Long strings that mostly differ, however few: as classes they would relate to nothing."""
    if not all(isinstance(sample[row], str) for row in range(len(sample))):
        return False
    return 4 * len(set(sample)) > 3 * len(sample) and max(map(len, sample)) > _LONGEST_NAME
