"""How strings and lists of tokens are recognised, and their default kernels."""

from collections.abc import Sequence

import numpy as np

from kernelmean import kernels
from kernelmean.data.sample import Sample
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.domain import Domain


class Strings(Domain):
    def is_item(self, item: object) -> bool:
        from_biopython = type(item).__module__ in ("Bio.Seq", "Bio.SeqRecord")
        return isinstance(item, str | bytes) or from_biopython

    def is_list(self, parts: Sequence[object]) -> bool:
        return all(isinstance(part, str | bytes) for part in parts)

    def default(self, sample: Sample) -> Kernel:
        return kernels.WordFrequencies()

    def others(self, sample: Sample) -> list[Kernel]:
        others: list[Kernel] = [kernels.WordFrequencies((1,)), kernels.WordFrequencies((5,))]
        lengths = np.array([len(item) for item in sample])
        # Positions mean something in aligned strings, which share a length, and in short codes.
        aligned = np.mean(lengths == np.median(lengths)) >= 0.5 or np.median(lengths) <= 30
        return [*others, kernels.SameLetters()] if aligned else others


DOMAIN = Strings()
