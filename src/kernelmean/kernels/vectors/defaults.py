"""How numbers, vectors and tables are recognised, and their default kernels."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from kernelmean import kernels
from kernelmean.core.errors import InputError
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import CHOICES, Domain, is_row


def _is_vector(parts: Sequence[object]) -> bool:
    return not any(map(is_row, parts)) and not all(isinstance(p, str | bytes) for p in parts)


def _default(sample: Sample) -> Kernel:
    if isinstance(sample, Frame):
        return kernels.Table()
    if not is_numeric(sample) and len({len(row) for row in sample if is_row(row)}) > 1:
        raise InputError(
            "The rows are lists of numbers of different lengths, so the kernel is not obvious. "
            f"If they are vectors, give them one length. {CHOICES}"
        )
    return kernels.Gaussian()


DOMAIN = Domain(
    is_item=lambda item: isinstance(item, Real | np.bool_), is_list=_is_vector, default=_default
)
