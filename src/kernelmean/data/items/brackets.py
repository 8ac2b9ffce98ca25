"""Parses trees written in brackets, such as (S (NP she) (VP runs))."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from kernelmean.core.errors import InputError

MOST_NODES = 1_000_000  # in one tree, at any depth

Node = TypeVar("Node")

_TOKEN = re.compile(r"\(\s*([^\s()]*)|\)|[^\s()]+")


def parse_brackets(text: str, node: Callable[[str, list[Node]], Node]) -> Iterator[Node]:
    """Yield the trees in a text in the bracketed style of the Penn Treebank.

    `node` makes a tree from a label and children. The nameless pair of brackets that treebanks
    put around a sentence is dropped.
    """
    stack: list[tuple[str, list[Node]]] = []
    start = nodes = 0
    for token in _TOKEN.finditer(text):
        if token[1] is not None:
            if not stack:
                start, nodes = token.start(), 0
            stack.append((token[1], []))
        elif not stack:
            raise located(text, token.start(), f"{token[0]!r:.40} is outside any tree's brackets")
        elif token[0] != ")":
            stack[-1][1].append(node(token[0], []))
        else:
            label, children = stack.pop()
            if stack:
                stack[-1][1].append(node(label, children))
            else:
                yield children[0] if not label and len(children) == 1 else node(label, children)
            continue
        if (nodes := nodes + 1) > MOST_NODES:
            raise located(text, start, f"this tree has over {MOST_NODES:,} nodes, the limit")
    if stack:
        raise located(text, start, "a '(' of the tree that starts here is never closed")


def located(text: str, position: int, problem: str) -> InputError:
    """The error for a problem at this position of a text."""
    line = text.count("\n", 0, position) + 1
    return InputError(f"line {line}: {problem}.")
