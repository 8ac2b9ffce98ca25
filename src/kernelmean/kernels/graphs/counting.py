"""Graph kernels that count substructures. Their features make the MMD take linear time."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from kernelmean.core import checks
from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array
from kernelmean.data.items.graphs import Graphs, is_graph
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Bundle, Items
from kernelmean.engine.threads import run_tasks
from kernelmean.kernels.graphs.base import GraphKernel

__all__ = ["ShortestPath", "WeisfeilerLehman", "is_graph"]

_DENSE_SHARE = 0.1  # of cells that are not zero, from which dense features are quicker
_PAIRS_AT_ONCE = 2**20


class Counting(GraphKernel):
    """The inner product of two graphs' counts."""

    def prepare(self, sample: Sample) -> Items:
        from scipy import sparse

        graphs = Graphs.of(sample)
        rows, columns, counts = self._counts(graphs)
        shape = len(graphs), columns.max(initial=0) + 1
        table = sparse.csr_array((counts, (rows, columns)), shape=shape)
        return Bundle(table.toarray() if table.nnz > _DENSE_SHARE * np.prod(shape) else table)

    def features(self, items: Items) -> Any:
        return items.parts[0]

    def _counts(self, graphs: Graphs) -> tuple[Array, Array, Array]:
        """Graphs, substructures and counts. Those of one graph and substructure add up."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class WeisfeilerLehman(Counting):
    """Σᵢ ⟨cᵢ(G), cᵢ(H)⟩ over rounds 0 to `iterations`, cᵢ counting the nodes of each label.

    Each round relabels a node by its own label and the multiset of its neighbours' labels.
    """

    iterations: int = 3

    def __post_init__(self) -> None:
        checks.whole(self.iterations, "iterations", least=0)

    def _counts(self, graphs: Graphs) -> tuple[Array, Array, Array]:
        # A multiset is known by the sum of its members' random 64-bit keys, so nothing is sorted.
        rng, labels, kinds = np.random.default_rng(0), graphs.labels, len(graphs.names)
        rounds, used = [labels], kinds
        sums = np.zeros(len(graphs.neighbours) + 1, np.uint64)
        for _ in range(self.iterations):
            own, other = rng.integers(2**64, size=(2, kinds), dtype=np.uint64)[:, labels]
            np.cumsum(other[graphs.neighbours], out=sums[1:])
            keys, labels = np.unique(own + np.diff(sums[graphs.pointers]), return_inverse=True)
            rounds.append(labels + used)
            kinds, used = len(keys), used + len(keys)
        columns = np.concatenate(rounds)
        return np.tile(graphs.owners(), len(rounds)), columns, np.ones(len(columns))


@dataclass(frozen=True, eq=False)
class ShortestPath(Counting):
    """⟨c(G), c(H)⟩, c counting the ordered pairs of distinct nodes by (label, label, distance)."""

    most_nodes: ClassVar[int] = 20_000

    def _counts(self, graphs: Graphs) -> tuple[Array, Array, Array]:
        owners, kinds = graphs.owners(), len(graphs.names)
        reach = np.cumsum(graphs.sizes[owners])
        ends = np.flatnonzero(np.diff(reach // _PAIRS_AT_ONCE, prepend=-1, append=-1))

        def work(sources: tuple[int, int]) -> tuple[Array, Array, Array]:
            first, last = sources
            room, base = graphs.sizes[owners[first:last]].sum(), graphs.starts[owners[first]]
            arrays = graphs.pointers, graphs.neighbours, graphs.labels
            nodes, keys, counts = _paths(*arrays, kinds, first, last, base, room)
            keys, columns = np.unique(keys, return_inverse=True)
            cells, cell = np.unique(owners[nodes] * len(keys) + columns, return_inverse=True)
            return cells // len(keys), keys[cells % len(keys)], np.bincount(cell, counts)

        parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        run_tasks(work, list(pairwise(ends.tolist())), parts.append, description="Shortest paths")
        rows, keys, counts = map(np.concatenate, zip(*parts, strict=True))
        return rows, np.unique(keys, return_inverse=True)[1], counts


@jit
def _paths(
    pointers: Array,
    neighbours: Array,
    labels: Array,
    kinds: int,
    first: int,
    last: int,
    base: int,
    room: int,
) -> Array:
    """Search breadth first from each source. Rows: the source, a triple's key, and its count.

    `room` is the sum of the sizes of the sources' graphs, the first of which starts at `base`.
    """
    out, used = np.empty((3, room), np.int64), 0
    queue, slots = np.empty(room, np.int64), np.zeros(kinds, np.int64)
    seen = np.zeros(room, np.int64)
    for source in range(first, last):
        queue[0], seen[source - base] = source, source + 1
        head, tail, distance = 0, 1, 0
        while head < tail:
            level, fresh = tail, used
            distance += 1
            for position in range(head, level):
                for edge in range(pointers[queue[position]], pointers[queue[position] + 1]):
                    node = neighbours[edge]
                    if seen[node - base] == source + 1:
                        continue
                    queue[tail], seen[node - base] = node, source + 1
                    tail += 1
                    label = labels[node]
                    if slots[label] <= fresh:  # the first with this label at this distance
                        out[0, used], out[2, used] = source, 0
                        out[1, used] = (distance * kinds + labels[source]) * kinds + label
                        used += 1
                        slots[label] = used
                    out[2, slots[label] - 1] += 1
            head = level
    return out[:, :used]
