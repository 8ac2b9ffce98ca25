"""Parses trees written in the Newick format."""

import re
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Generic, NamedTuple

from kernelmean.data.items.brackets import MOST_NODES, Node, located

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
# Support values, as in 95, 80.5/NA, 95%, '[pp1=0.9;f1=12]' and 'pp=0.9', or '100:Aves' with a name.
_VALUE = rf"(?:\w+=)?{_NUMBER}%?"
_SUPPORT = re.compile(rf"\[.*\]|{_VALUE}(?:[/;,](?:{_VALUE}|NA|[-*]))*(?::(?P<name>.*))?")
_TOKEN = re.compile(
    rf"(?P<comment>\[[^\]]*\])|(?P<length>:\s*(?:\[[^\]]*\]\s*)?{_NUMBER})"
    r"|(?P<label>'(?:[^']|'')*+'|[^\s()\[\]':;,]+)|\S"
)
_BRACKETED = re.compile(r"(?:[^,\s]|\(,)[ \t]+\S")  # a blank that no comma explains


def is_newick(text: str) -> bool:
    """Whether the text ends with a semicolon, or has commas between nodes and never spaces."""
    return text.rstrip().endswith(";") or ("," in text and not _BRACKETED.search(text))


def has_lengths(text: str) -> bool:
    return any(token["length"] for token in _TOKEN.finditer(text))


class _Clade(NamedTuple, Generic[Node]):
    """A subtree with its sort keys. The digest breaks ties between different subtrees."""

    first_leaf: str
    digest: bytes
    tree: Node


def parse_newick(text: str, node: Callable[[str, list[Node]], Node]) -> Iterator[Node]:
    """Yield the trees in a text. `node` makes a tree from a label and children.

    The order of children means nothing in Newick, so they are sorted. Support values are dropped.
    """
    stack: list[list[_Clade[Node]]] = []
    children: list[_Clade[Node]] = []
    label, start, nodes = "", 0, 0
    stage = 0  # how much of the current node is read: 1 its children, 2 its label, 3 its length
    for token in _TOKEN.finditer(text):
        word, kind = token[0], token.lastgroup
        if kind == "comment":
            continue
        if not stack and not stage:
            start, nodes = token.start(), 1
        if word == "(" and not stage:
            stack.append([])
        elif kind == "label" and stage < 2 and (stack or stage):
            label, stage = word[1:-1].replace("''", "'") if word[0] == "'" else word, 2
        elif kind == "length" and stage < 3:
            stage = 3
        elif word in (",", ")") and stack:
            stack[-1].append(_clade(label, children, node))
            label, children, stage = ("", stack.pop(), 1) if word == ")" else ("", [], 0)
        elif word == ";" and stage and not stack:
            yield _clade(label, children, node).tree
            label, children, stage = "", [], 0
        else:
            problem = f"{word!r:.40} is out of place in a Newick tree"
            advice = "Check the brackets, commas and semicolons, and quote names that hold blanks"
            raise located(text, token.start(), f"{problem}. {advice}")
        if (nodes := nodes + (word in ("(", ","))) > MOST_NODES:
            raise located(text, start, f"this tree has over {MOST_NODES:,} nodes, the limit")
    if stack:
        raise located(text, start, "a '(' of the tree that starts here is never closed")
    if stage:
        yield _clade(label, children, node).tree


def _clade(
    label: str, children: list[_Clade[Node]], node: Callable[[str, list[Node]], Node]
) -> _Clade[Node]:
    if children and (support := _SUPPORT.fullmatch(label)):
        label = support["name"] or ""
    label, children = label.replace(" ", "_"), sorted(children, key=lambda clade: clade[:2])
    parts = [blake2b(label.encode(errors="replace")).digest(), *(c.digest for c in children)]
    tree = node(label, [clade.tree for clade in children])
    first_leaf = children[0].first_leaf if children else label
    return _Clade(first_leaf, blake2b(b"".join(parts)).digest(), tree)
