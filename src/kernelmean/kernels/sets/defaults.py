"""How Python sets are recognised, and their default kernels."""

from collections.abc import Set

from kernelmean import kernels
from kernelmean.kernels.default import Domain

DOMAIN = Domain(
    is_item=lambda item: isinstance(item, Set),
    default=lambda sample: kernels.Normalized(kernels.FuzzyCrossProduct()),
)
