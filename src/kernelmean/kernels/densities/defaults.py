"""How probability models are recognised, and their default kernels."""

from kernelmean import kernels
from kernelmean.kernels.default import Domain
from kernelmean.kernels.densities.models import Model

DOMAIN = Domain(
    is_item=lambda item: isinstance(item, Model),
    default=lambda sample: kernels.Normalized(kernels.ProbabilityProduct()),
)
