"""Labelled, ordered trees. No function here is recursive, so a tree may have any depth."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.data.items.brackets import MOST_NODES, parse_brackets
from kernelmean.data.items.newick import is_newick, parse_newick

Preorder = tuple[tuple[str, ...], tuple[int, ...]]


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Tree:
    """An immutable tree with a label on each node, in which the order of children matters.

    Trees are compared by value, and `str` gives the bracketed form.

    Args:
        label: The root's label, which is stored as text.
        children: The subtrees in order. Each is a `Tree`, a label for a leaf, or a nested tuple
            `(label, child, ...)`.

    Attributes:
        label: The root's label.
        children: The subtrees, as a tuple of `Tree`s.

    Examples:
        >>> kernels.Tree("S", [kernels.Tree("NP", ["she"]), ("VP", "runs")])
        <Tree (S (NP she) (VP runs))>
    """

    label: str
    children: Sequence[Tree]
    _preorder: Preorder | None

    def __init__(self, label: object, children: Iterable[object] = ()) -> None:
        if isinstance(children, str) or not isinstance(children, Iterable):
            raise InputError(f"A Tree's children go in a list; got {children!r:.60}.")
        children = [c if isinstance(c, Tree) else from_preorder(*preorder(c)) for c in children]
        object.__setattr__(self, "label", str(label))
        object.__setattr__(self, "children", tuple(children))
        object.__setattr__(self, "_preorder", None)

    @classmethod
    def parse(cls, text: str) -> Tree:
        """Parse a tree from text.

        Args:
            text: One tree, in Penn Treebank brackets or in Newick. From Newick, children are
                sorted, and branch lengths and support values are dropped.

        Returns:
            The tree.

        Examples:
            >>> kernels.Tree.parse("(human:0.1,chimp:0.2)apes;")
            <Tree (apes chimp human)>
        """
        trees = list((parse_newick if is_newick(text) else parse_brackets)(text, Tree))
        if len(trees) != 1:
            raise InputError(f"Expected one bracketed tree, but the text holds {len(trees)}.")
        return trees[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and preorder(self) == preorder(other)

    def __hash__(self) -> int:
        return hash(preorder(self))

    def __reduce__(self) -> tuple[object, ...]:
        return from_preorder, preorder(self)

    def __str__(self) -> str:
        parts, waiting = [], []
        for label, degree in zip(*preorder(self), strict=True):
            parts.append(f" ({label}" if degree or not self.children else f" {label}")
            waiting.append(degree)
            while len(waiting) > 1 and not waiting[-1]:
                waiting.pop()
                waiting[-1] -= 1
                parts.append("" if waiting[-1] else ")")
        return "".join(parts)[1:] + ("" if self.children else ")")

    def __repr__(self) -> str:
        return f"<Tree {self}>"


def preorder(root: object) -> Preorder:
    """List each node's label and number of children, with every node before its descendants."""
    if not isinstance(root, Tree):
        return _walk(root)
    if (found := root._preorder) is None:  # cached, because several kernels may ask for it
        object.__setattr__(root, "_preorder", found := _walk(root))
    return found


def _walk(root: object) -> Preorder:
    labels, degrees, stack = [], [], [root]
    while stack:
        node = stack.pop()
        label, children = (node.label, node.children) if isinstance(node, Tree) else _split(node)
        labels.append(label)
        degrees.append(len(children))
        stack.extend(children[::-1])
        if len(labels) + len(stack) > MOST_NODES:
            raise InputError(f"The tree has over {MOST_NODES:,} nodes, the limit.")
    return tuple(labels), tuple(degrees)


def _split(node: object) -> tuple[str, Sequence[object]]:
    if isinstance(node, str | int | np.integer):
        return str(node), ()
    if callable(label := getattr(node, "label", None)) and isinstance(node, Iterable):  # as in NLTK
        return str(label()), list(node)
    if isinstance(node, tuple | list) and node and isinstance(node[0], str | int | np.integer):
        is_pair = isinstance(node, tuple) and len(node) == 2 and isinstance(node[1], list)
        return str(node[0]), node[1] if is_pair else node[1:]
    raise InputError(
        "A node must be a Tree, a label, (label, child, ...), (label, [children]) or an NLTK "
        f"tree, with text or a whole number for a label; found a {type(node).__name__} that is not."
    )


def from_preorder(labels: Sequence[str], degrees: Sequence[int]) -> Tree:
    """Build the tree that `preorder` describes."""
    stack: list[Tree] = []
    for label, degree in zip(reversed(labels), reversed(degrees), strict=True):
        stack.append(Tree(label, [stack.pop() for _ in range(degree)]))
    return stack[0]
