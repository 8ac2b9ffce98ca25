"""The overview of trees: the top of each listed tree, in which the changed features are marked."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from kernelmean.comparison.overview.records import Excerpt, Overview, Pool, commoner_in, cut
from kernelmean.kernels.trees.features import are_parses, clade_name
from kernelmean.kernels.trees.kernels import flattened

_TIPS, _LETTERS, _DEPTH = 25, 104, 14  # of a phylogeny; across a parse; of a parse
_LONGEST_LABEL, _LONGEST_QUOTE = 16, 100
_MARKED = 10  # features
_LARGEST_CLADE = 10_000  # nodes, above which it is not named
_SEARCHED = 20_000  # nodes, among which a changed clade is sought


@dataclass(frozen=True, eq=False)
class Node:
    """A node of a tree that may have been cut down.

    Attributes:
        label: Its label, in full.
        children: The children that are kept.
        folded: If its children are not kept, a few words for what is below it. Otherwise "".
        side: If it shows a changed feature, the sample in which that is commoner: "a" or "b".
    """

    label: str
    children: tuple[Node, ...] = ()
    folded: str = ""
    side: str = ""


@dataclass(frozen=True, eq=False)
class TreeTop(Excerpt):
    root: Node
    leaves: int  # in the whole tree


@dataclass(frozen=True, eq=False, kw_only=True)
class Trees(Overview):
    parses: bool  # or else phylogenies


def tree_overview(pool: Pool) -> Trees:
    trees = {key: flattened(item) for key, item in pool.listed_items()}
    parses = are_parses(list(trees.values()))
    features = pool.of_kind("production", "label", "clade", "taxon")[:_MARKED]
    sides = {own.feature.name: commoner_in(own) for own in features}
    excerpts = {key: _Tree(*flat, parses, sides).top() for key, flat in trees.items()}
    return Trees(excerpts=excerpts, parses=parses)


@dataclass
class _Tree:
    """A tree whose nodes are numbered in preorder. `sides` is keyed by the features' names."""

    labels: Sequence[str]
    degrees: Sequence[int]
    is_parse: bool
    sides: dict[str, str]

    def top(self) -> TreeTop:
        leaves = self._leaves(0)
        words = (" " if self.is_parse else ", ").join(leaves[:_LONGEST_QUOTE])
        quote = f"{_leaves_counted(len(leaves))}: {cut(words, _LONGEST_QUOTE)}"
        return TreeTop(quote, self._node(0, self._opened()), len(leaves))

    @cached_property
    def _ends(self) -> list[int]:
        """For each node, the first one that follows its subtree."""
        ends = [0] * len(self.labels)
        for node in reversed(range(len(ends))):
            end = node + 1
            for _ in range(self.degrees[node]):
                end = ends[end]
            ends[node] = end
        return ends

    def _children(self, node: int) -> Iterator[int]:
        child = node + 1
        while child < self._ends[node]:
            yield child
            child = self._ends[child]

    def _leaves(self, node: int) -> list[str]:
        return [self.labels[i] for i in range(node, self._ends[node]) if not self.degrees[i]]

    def _opened(self) -> set[int]:
        """The nodes whose children are kept: level by level, for as long as there is room.

        In a phylogeny, the way down to a changed clade comes first.
        """
        ends, target = self._ends, self._small_changed_clade()
        room = (_LETTERS if self.is_parse else _TIPS) - self._breadth(0)
        opened, waiting = set(), deque([(0, 0)])
        while waiting:
            node, depth = waiting.popleft()
            if not 0 < self.degrees[node] <= _LETTERS or depth >= (
                _DEPTH if self.is_parse else _TIPS
            ):
                continue
            children = list(self._children(node))
            needed = sum(map(self._breadth, children)) - self._breadth(node)
            if needed <= room:
                room -= max(needed, 0) if len(children) == 1 else needed
                opened.add(node)
                for child in children:
                    is_urgent = child < ends[target] and target < ends[child] and target > 0
                    (waiting.appendleft if is_urgent else waiting.append)((child, depth + 1))
        return opened

    def _small_changed_clade(self) -> int:
        """The first changed clade or taxon that is small enough to be kept whole, or else 0."""
        nodes = range(0 if self.is_parse else min(len(self.labels), _SEARCHED))
        return next((i for i in nodes if self._ends[i] - i <= _TIPS and self._side(i)), 0)

    def _breadth(self, node: int) -> int:
        """The room that a node takes as a tip: 1 in a phylogeny, or its letters in a parse."""
        if not self.is_parse:
            return 1
        return 2 + min(_LONGEST_LABEL, max(len(self.labels[node]), len(self._folded(node))))

    def _folded(self, node: int) -> str:
        """The words below a node of a parse, or the number of leaves in a clade."""
        if not self.degrees[node]:
            return ""
        end = self._ends[node]
        if not self.is_parse:
            return _leaves_counted(self.degrees[node:end].count(0))
        nearest = range(node, min(end, node + _LARGEST_CLADE))
        words = islice((self.labels[i] for i in nearest if not self.degrees[i]), _LONGEST_LABEL)
        return cut(" ".join(words), _LONGEST_LABEL) or "…"

    def _node(self, node: int, opened: set[int]) -> Node:
        label, side = self.labels[node], self._side(node)
        if node not in opened:
            return Node(label, folded=self._folded(node), side=side)
        return Node(label, tuple(self._node(c, opened) for c in self._children(node)), side=side)

    def _side(self, node: int) -> str:
        label = self.labels[node]
        if not self.sides or self._ends[node] - node > _LARGEST_CLADE:
            return ""
        if not self.degrees[node]:
            return "" if self.is_parse else self.sides.get(label, "")
        if not self.is_parse:
            return self.sides.get(clade_name(self._leaves(node)), "")
        below = " ".join(self.labels[child] for child in self._children(node))
        return self.sides.get(f"{label} → {below}") or self.sides.get(label, "")


def _leaves_counted(count: int) -> str:
    return "1 leaf" if count == 1 else f"{count:,} leaves"
