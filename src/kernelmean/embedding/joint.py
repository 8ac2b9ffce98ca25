"""Checks paired inputs and outputs, and fits a kernel on each side."""

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Data
from kernelmean.data.sample import Sample
from kernelmean.embedding.outcomes import as_outputs, output_kernel_for
from kernelmean.kernels.base import Kernel, joined
from kernelmean.kernels.default import resolve_kernel

_LONGEST_NAME = 10  # characters in the name of a class


def paired(x: Data, y: Data) -> tuple[Sample, Sample]:
    """Copies of two samples in which row i of x goes with row i of y."""
    x, y = as_outputs(x, "x"), as_outputs(y, "y")
    if len(x) != len(y):
        raise InputError(
            f"x has {counted(len(x), 'row')} but y has {len(y):,}. Row i of x goes with row i of y."
        )
    rows = np.arange(len(x))
    return x[rows], y[rows]


def fitted_kernel(kernel: Kernel | None, sample: Sample, side: str) -> Kernel:
    """The given or the default kernel for side "x" or "y", fitted on that sample."""
    resolve = resolve_kernel if _is_text(sample) else output_kernel_for
    kernel = resolve(kernel, sample, "kernel" if side == "x" else "output_kernel")
    return kernel.choose(joined(kernel, **{side: sample})[0])


def _is_text(sample: Sample) -> bool:
    """Whether the items are long strings that mostly differ, and so are text and not classes."""
    if not all(isinstance(sample[row], str) for row in range(len(sample))):
        return False
    return 4 * len(set(sample)) > 3 * len(sample) and max(map(len, sample)) > _LONGEST_NAME
