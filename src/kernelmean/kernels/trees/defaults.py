"""How trees are recognised, and their default kernels."""

from collections.abc import Sequence

from kernelmean import kernels
from kernelmean.data.items.trees import Tree
from kernelmean.data.sample import Sample
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.domain import Domain, is_row


class Trees(Domain):
    def is_item(self, item: object) -> bool:
        return isinstance(item, Tree) or callable(getattr(item, "label", None))  # as in NLTK

    def is_list(self, parts: Sequence[object]) -> bool:
        return any(map(is_row, parts)) and isinstance(parts[0], str)

    def default(self, sample: Sample) -> Kernel:
        return kernels.SubtreeFrequencies()

    def others(self, sample: Sample) -> list[Kernel]:
        return [kernels.SubtreeFrequencies((depth,)) for depth in (0, 1, None)]


DOMAIN = Trees()
