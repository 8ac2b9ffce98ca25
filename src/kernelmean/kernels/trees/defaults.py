"""How trees are recognised, and their default kernels."""

from kernelmean import kernels
from kernelmean.data.items.trees import Tree
from kernelmean.kernels.default import Domain, is_row

DOMAIN = Domain(
    is_item=lambda item: isinstance(item, Tree) or callable(getattr(item, "label", None)),  # NLTK
    is_list=lambda parts: any(map(is_row, parts)) and isinstance(parts[0], str),
    default=lambda sample: kernels.SubtreeFrequencies(),
    others=lambda sample: [kernels.SubtreeFrequencies((depth,)) for depth in (0, 1, None)],
)
