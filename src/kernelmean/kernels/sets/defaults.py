"""How Python sets are recognised, and their default kernels."""

from collections.abc import Set

from kernelmean import kernels
from kernelmean.data.sample import Sample
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.domain import Domain


class Sets(Domain):
    def is_item(self, item: object) -> bool:
        return isinstance(item, Set)

    def default(self, sample: Sample) -> Kernel:
        return kernels.Normalized(kernels.FuzzyCrossProduct())


DOMAIN = Sets()
