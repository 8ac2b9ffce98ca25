"""How time series are recognised, and their default kernels."""

from collections.abc import Iterable
from numbers import Real

from kernelmean import kernels
from kernelmean.kernels.default import Domain, is_row


def _is_step(part: object) -> bool:
    return isinstance(part, Iterable) and is_row(part) and all(isinstance(v, Real) for v in part)


DOMAIN = Domain(
    is_list=lambda parts: bool(parts) and _is_step(parts[0]),
    default=lambda sample: kernels.GlobalAlignment(resolution=300),
    others=lambda sample: [kernels.SeriesSummary()],
)
