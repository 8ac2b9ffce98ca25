"""How rankings are recognised, and their default kernels."""

from kernelmean import kernels
from kernelmean.data.items.rankings import Ranking
from kernelmean.data.sample import Sample
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.domain import Domain


class Rankings(Domain):
    def is_item(self, item: object) -> bool:
        return isinstance(item, Ranking)

    def default(self, sample: Sample) -> Kernel:
        return kernels.Mallows()

    def others(self, sample: Sample) -> list[Kernel]:
        return [kernels.Kendall()]


DOMAIN = Rankings()
