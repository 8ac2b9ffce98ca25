"""How strings and lists of tokens are recognised, and their default kernels."""

import numpy as np

from kernelmean import kernels
from kernelmean.data.sample import Sample, array_of
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import Domain


def _is_string(item: object) -> bool:
    return isinstance(item, str | bytes) or type(item).__module__ in ("Bio.Seq", "Bio.SeqRecord")


def _others(sample: Sample) -> list[Kernel]:
    others: list[Kernel] = [kernels.WordFrequencies((1,)), kernels.WordFrequencies((5,))]
    lengths = np.array([len(item) for item in array_of(sample)])
    # Positions mean something in aligned strings, which share a length, and in short codes.
    aligned = np.mean(lengths == np.median(lengths)) >= 0.5 or np.median(lengths) <= 30
    return [*others, kernels.SameLetters()] if aligned else others


DOMAIN = Domain(
    is_item=_is_string,
    is_list=lambda parts: all(isinstance(part, str | bytes) for part in parts),
    default=lambda sample: kernels.WordFrequencies(),
    others=_others,
)
