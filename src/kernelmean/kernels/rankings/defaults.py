"""How rankings are recognised, and their default kernels."""

from kernelmean import kernels
from kernelmean.data.items.rankings import Ranking
from kernelmean.kernels.default import Domain

DOMAIN = Domain(
    is_item=lambda item: isinstance(item, Ranking),
    default=lambda sample: kernels.Mallows(),
    others=lambda sample: [kernels.Kendall()],
)
