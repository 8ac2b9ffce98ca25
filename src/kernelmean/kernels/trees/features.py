"""The named features of trees: their shape, and the productions of parses or the clades of
phylogenies. A phylogeny is a tree whose inner nodes mostly have no label.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from kernelmean.core.types import Array
from kernelmean.kernels.shared.dictionary import (
    Dictionary,
    Feature,
    frequent_terms,
    most_features,
    occurrence,
)
from kernelmean.kernels.shared.fingerprints import fingerprint

_TAXA_NAMED = 8  # in the name of a clade

Flat = tuple[Sequence[str], Sequence[int]]  # each node's label and number of children, in preorder


class _Node(NamedTuple):
    """A node with the labels of its children. Its subtree is `size` nodes, from its `place` on."""

    label: str
    children: tuple[str, ...]
    place: int
    size: int
    height: int


def tree_dictionary(trees: Sequence[Flat]) -> Dictionary:
    sizes, most = np.array([len(labels) for labels, _ in trees]), most_features(len(trees))
    depths = [max(node.height for node in _nodes(tree)) for tree in trees]
    shape = [
        Feature("nodes", "statistic", sizes),
        Feature("leaves", "statistic", np.array([degrees.count(0) for _, degrees in trees])),
        Feature("depth", "statistic", np.array(depths)),
    ]
    if are_parses(trees):
        return Dictionary([*shape, *_productions(trees, sizes, most)])
    return Dictionary([*shape, *_taxa(trees, most // 2), *_clades(trees, most // 2)])


def are_parses(trees: Sequence[Flat]) -> bool:
    """Whether at least half of the inner nodes have labels. If not, the trees are phylogenies."""
    is_named = [
        bool(label) for tree in trees for label, degree in zip(*tree, strict=True) if degree
    ]
    return 2 * sum(is_named) >= len(is_named)


def clade_name(taxa: Sequence[str]) -> str:
    rest = f" and {len(taxa) - _TAXA_NAMED:,} more" * (len(taxa) > _TAXA_NAMED)
    return f"({', '.join(sorted(taxa)[:_TAXA_NAMED])}{rest})"


def _nodes(tree: Flat) -> Iterator[_Node]:
    """Every node, after its descendants."""
    stack: list[_Node] = []
    for place in reversed(range(len(tree[0]))):
        below = [stack.pop() for _ in range(tree[1][place])]
        size, height = sum(own.size for own in below), max((n.height for n in below), default=-1)
        labels = tuple(own.label for own in below)
        stack.append(_Node(tree[0][place], labels, place, size + 1, height + 1))
        yield stack[-1]


def _productions(trees: Sequence[Flat], sizes: Array, most: int) -> Iterator[Feature]:
    """The labels of inner nodes, and each label with those of its children."""

    def terms(tree: Flat) -> Iterator[tuple[str, ...]]:
        for node in _nodes(tree):
            if node.children:
                yield from [(node.label,), (node.label, *node.children)]

    for term, counts in frequent_terms(map(terms, trees), most):
        label, *children = labels = cast(tuple[str, ...], term)
        values, remark = occurrence(counts, sizes, "nodes")
        name = f"{label} → {' '.join(children)}" if children else label
        yield Feature(name, "production" if children else "label", values, labels, remark)


def _leaves(tree: Flat, nodes: slice = slice(None)) -> list[str]:
    labels, degrees = tree
    return [own for own, degree in zip(labels[nodes], degrees[nodes], strict=True) if not degree]


def _taxa(trees: Sequence[Flat], most: int) -> Iterator[Feature]:
    for taxon, counts in frequent_terms(map(_leaves, trees), most):
        yield Feature(str(taxon), "taxon", counts > 0)


def _clades(trees: Sequence[Flat], most: int) -> Iterator[Feature]:
    """The sets of leaves below the inner nodes. A set is known by the sum of its fingerprints."""
    examples: dict[Hashable, tuple[Flat, slice]] = {}

    def clades(tree: Flat) -> Iterator[int]:
        sums = [0]
        for label, degree in zip(*tree, strict=True):
            sums.append(sums[-1] + (0 if degree else fingerprint(label)))
        for node in _nodes(tree):
            if len(node.children) > 1 and node.place:
                key = sums[node.place + node.size] - sums[node.place]
                examples.setdefault(key, (tree, slice(node.place, node.place + node.size)))
                yield key

    for key, counts in frequent_terms(map(clades, trees), most):
        yield Feature(clade_name(_leaves(*examples[key])), "clade", counts > 0)
