"""How numbers, vectors and tables are recognised, and their default kernels."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from kernelmean import kernels
from kernelmean.core.errors import InputError
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.domain import CHOICES, Domain, is_row


class Vectors(Domain):
    def is_item(self, item: object) -> bool:
        return isinstance(item, Real | np.bool_)

    def is_list(self, parts: Sequence[object]) -> bool:
        return not any(map(is_row, parts)) and not all(isinstance(p, str | bytes) for p in parts)

    def default(self, sample: Sample) -> Kernel:
        if isinstance(sample, Frame):
            return kernels.Table()
        if not is_numeric(sample) and len({len(row) for row in sample if is_row(row)}) > 1:
            raise InputError(
                "The rows are lists of numbers of different lengths, so the kernel is not obvious. "
                f"If they are vectors, give them one length. {CHOICES}"
            )
        return kernels.Gaussian()


DOMAIN = Vectors()
