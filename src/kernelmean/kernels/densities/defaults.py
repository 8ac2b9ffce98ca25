"""How probability models are recognised, and their default kernels."""

from kernelmean import kernels
from kernelmean.data.sample import Sample
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.densities.models import Model
from kernelmean.kernels.domain import Domain


class Models(Domain):
    def is_item(self, item: object) -> bool:
        return isinstance(item, Model)

    def default(self, sample: Sample) -> Kernel:
        return kernels.Normalized(kernels.ProbabilityProduct())


DOMAIN = Models()
