"""Kernels on labelled, ordered trees."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.threads import interruptible
from kernelmean.core.types import Array
from kernelmean.data.items.trees import Tree, preorder
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Prepared, Ragged
from kernelmean.kernels.base import Kernel, UnitKernel
from kernelmean.kernels.shared.counts import CountKernel, Counts, count_matrix, root_frequencies
from kernelmean.kernels.shared.dictionary import Dictionary
from kernelmean.kernels.shared.fingerprints import fingerprint
from kernelmean.kernels.shared.paired import PairedKernel
from kernelmean.kernels.shared.validation import each_item
from kernelmean.kernels.strings.letters import encode, letter_names, positions
from kernelmean.kernels.trees.features import tree_dictionary
from kernelmean.kernels.trees.fragments import common_fragments


class TreeKernel(Kernel[Array, Prepared]):
    """A kernel whose items are trees, in any of their accepted forms."""

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for where, item in each_item(self, samples):
            try:
                flattened(item)
            except InputError as error:
                problem = f"{type(self).__name__} cannot take {where} (counted from 0) as a tree"
                raise InputError(f"{problem}: {error}") from None

    def _dictionary(self, sample: Array) -> Dictionary:
        return tree_dictionary([flattened(item) for item in sample])


def flattened(item: object) -> tuple[Sequence[str], Sequence[int]]:
    """The `preorder` of a tree in any accepted form."""
    if isinstance(item, str):
        return preorder(Tree.parse(item))
    if isinstance(item, int | np.integer):
        raise InputError("It is a number. Put a single tree in a list.")
    return preorder(item.tolist() if isinstance(item, np.ndarray) else item)


class _Forest:
    """The nodes of all the trees in one preorder, with numbered labels."""

    def __init__(self, sample: Array) -> None:
        self.texts, degrees = zip(*map(flattened, sample), strict=True)
        self.labels = encode(self.texts)[0]
        self.degrees = np.concatenate(degrees)

    def _upwards(self) -> Iterator[tuple[int, int]]:
        return zip(self.labels.values[::-1].tolist(), self.degrees[::-1].tolist(), strict=True)

    def fragments(self, depth: int | None) -> tuple[Array, Iterator[int]]:
        """Number the nodes so that those whose subtrees agree to `depth` levels share a number.

        The iterator gives a fingerprint of the subtree that each number stands for.
        """
        if depth == 0:
            return self.labels.values, self._label_names()
        shallower, child_names = (None, None) if depth is None else self.fragments(depth - 1)
        below = None if shallower is None else shallower[::-1].tolist()
        seen: dict[tuple[int, ...], int] = {}
        numbers, stack = [], [0]
        for node, (label, degree) in enumerate(self._upwards()):
            first = len(stack) - degree
            numbers.append(seen.setdefault((label, *stack[first:]), len(seen)))
            stack[first:] = [numbers[-1] if below is None else below[node]]
        return np.array(numbers[::-1]), self._subtree_names(seen, child_names)

    def _label_names(self) -> Iterator[int]:
        labels = letter_names(self.texts, self.labels)
        yield from (fingerprint(labels[code]) for code in range(len(labels)))

    def _subtree_names(
        self, subtrees: Iterable[tuple[int, ...]], child_names: Iterator[int] | None
    ) -> Iterator[int]:
        """Without `child_names`, the children are numbered among these same subtrees."""
        labels, names = list(self._label_names()), list[int]()
        known = names if child_names is None else list(child_names)
        for label, *children in subtrees:
            names.append(fingerprint((labels[label], *(known[child] for child in children))))
        yield from names

    def sizes(self) -> Array:
        """The number of nodes in each node's subtree."""
        sizes, stack = [], [0]
        for _, degree in self._upwards():
            first = len(stack) - degree
            sizes.append(1 + sum(stack[first:]))
            stack[first:] = sizes[-1:]
        return np.array(sizes[::-1])

    def table(self, keys: Array) -> Ragged:
        """Build the table of nodes that `common_fragments` takes, with these keys."""
        starts, lengths = self.labels.starts, self.labels.lengths
        offsets = np.repeat(starts, lengths)
        groups = offsets * (len(keys) + 1) + keys
        order, ranks = np.argsort(groups, kind="stable"), np.empty(len(keys), np.int64)
        ranks[order] = positions(np.unique(groups, return_counts=True)[1])
        columns = [keys, self.degrees, self.sizes(), ranks, order - offsets]
        return Ragged(np.column_stack(columns).astype(np.int32), starts, lengths)


@dataclass(frozen=True, eq=False)
class _CommonFragments(TreeKernel, PairedKernel):
    decay: float

    _whole_productions: ClassVar[bool]

    def __post_init__(self) -> None:
        object.__setattr__(self, "decay", checks.positive(self.decay, "decay", most=1))

    def _pairs(self, a: Ragged, b: Ragged) -> Array:
        return interruptible(
            common_fragments, a.arrays(), b.arrays(), self.decay, self._whole_productions
        )

    def _order(self, a: Ragged, b: Ragged) -> Array:
        return np.argsort(b.starts, kind="stable")  # each b is indexed once

    def _cost(self, items: Ragged) -> Array:
        return items.lengths * (20 + 0.5 * items.lengths)


@dataclass(frozen=True, eq=False)
class SubsetTree(_CommonFragments):
    """The subset tree kernel on parse trees (Collins and Duffy 2001).

    It sums λ^productions over the pairs of equal fragments. A fragment is connected, has at least
    one production, and takes all of a node's children or none. The kernel is not normalised.

    Args:
        decay: The factor λ, above 0 and at most 1. A smaller one gives large fragments less weight.

    Examples:
        >>> kernels.SubsetTree(decay=1)(["(S (NP she) (VP runs))"], ["(S (NP he) (VP runs))"])
        array([[3.]])
    """

    decay: float = 0.4

    _whole_productions = True

    def prepare(self, sample: Array) -> Ragged:
        forest = _Forest(sample)
        return forest.table(np.where(forest.degrees > 0, forest.fragments(1)[0], -1))


@dataclass(frozen=True, eq=False)
class LabelledTree(_CommonFragments):
    """The kernel on labelled ordered trees of Kashima and Koyanagi.

    It sums λ^nodes over the pairs of equal connected subtrees. A subtree may take any of a node's
    children, in their order. The kernel is not normalised.

    Args:
        decay: The factor λ, above 0 and at most 1. At 1 the kernel counts the pairs.

    Examples:
        >>> kernels.LabelledTree()(["(a b c)"], ["(a b)"])
        array([[3.]])
    """

    decay: float = 1.0

    _whole_productions = False

    def prepare(self, sample: Array) -> Ragged:
        forest = _Forest(sample)
        return forest.table(forest.fragments(0)[0])


@dataclass(frozen=True, eq=False)
class SubtreeFrequencies(UnitKernel, TreeKernel, CountKernel):
    """The Bhattacharyya kernel Σᵤ √(pᵤ(s) pᵤ(t)) on subtree frequencies, the default for trees.

    pᵤ(s) is the fraction of the nodes of s whose subtree, truncated at a given depth, is u.

    Args:
        depths: The depths, over which the kernel is averaged. Depth 0 keeps a node's label, 1 its
            production, and None its whole subtree.

    Examples:
        >>> kernels.SubtreeFrequencies(depths=(0,))(["(a b c)"], ["(a b d)"]).round(3)
        array([[0.667]])
    """

    depths: tuple[int | None, ...] = (0, 1, 2, None)

    def __post_init__(self) -> None:
        object.__setattr__(self, "depths", tuple(self.depths))

    def _counts(self, sample: Array) -> Counts:
        forest = _Forest(sample)
        sizes, found = forest.labels.lengths, map(forest.fragments, self.depths)
        parts = [Counts(count_matrix(k, int(k.max()) + 1, sizes), names) for k, names in found]
        return root_frequencies(parts, sizes)
