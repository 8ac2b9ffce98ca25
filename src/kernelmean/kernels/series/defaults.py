"""How time series are recognised, and their default kernels."""

from collections.abc import Iterable, Sequence
from numbers import Real

from kernelmean import kernels
from kernelmean.data.sample import Sample
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.domain import Domain, is_row


class Series(Domain):
    def is_list(self, parts: Sequence[object]) -> bool:
        step = parts[0] if parts else None
        return (
            isinstance(step, Iterable) and is_row(step) and all(isinstance(v, Real) for v in step)
        )

    def default(self, sample: Sample) -> Kernel:
        return kernels.GlobalAlignment(resolution=300)

    def others(self, sample: Sample) -> list[Kernel]:
        return [kernels.SeriesSummary()]


DOMAIN = Series()
