"""Graph kernels that count substructures. Their features make the MMD take linear time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.compiled.jit import jit, stopped
from kernelmean.core.threads import interruptible, run_tasks
from kernelmean.core.types import Array
from kernelmean.data.items.graphs import Graphs
from kernelmean.kernels.graphs.base import GraphKernel
from kernelmean.kernels.graphs.multisets import scramble
from kernelmean.kernels.shared.counts import (
    CountKernel,
    Counts,
    count_matrix,
    one_of_each,
    side_by_side,
)
from kernelmean.kernels.shared.fingerprints import fingerprints

_PAIRS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class WeisfeilerLehman(GraphKernel, CountKernel):
    """The Weisfeiler–Lehman subtree kernel on graphs (Shervashidze et al. 2011).

    Each round relabels a node by its own label and the multiset of its neighbours' labels. The
    kernel is the inner product of the graphs' label counts, summed over rounds, and not normalised.

    Args:
        iterations: The number of rounds after round 0, which counts the original labels.

    Examples:
        >>> water = (np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]]), ["O", "H", "H"])
        >>> kernels.WeisfeilerLehman(iterations=1)([water])
        array([[10.]])
    """

    iterations: int = 3

    def __post_init__(self) -> None:
        checks.whole(self.iterations, "iterations", least=0)

    def _counts(self, sample: Array) -> Counts:
        graphs, parts = Graphs.of(sample), []
        rounds = self._rounds(graphs, np.arange(1, len(graphs.names) + 1, dtype=np.uint64))
        portable = cache(lambda: list(self._rounds(graphs, fingerprints(graphs.names))))

        def names(iteration: int, labels: Array, count: int) -> Iterator[int]:
            yield from portable()[iteration][one_of_each(labels, count)].tolist()

        for iteration, keys in enumerate(rounds):
            distinct, labels = np.unique(keys, return_inverse=True)
            matrix = count_matrix(labels, len(distinct), graphs.sizes)
            parts.append(Counts(matrix, names(iteration, labels, len(distinct))))
        return side_by_side(parts)

    def _rounds(self, graphs: Graphs, label_keys: Array) -> Iterator[Array]:
        """Yield a 64-bit key for each node's label in each round."""
        # A multiset is known by the sum of its members' scrambled keys, so nothing is sorted.
        keys, sums = label_keys[graphs.labels], np.zeros(len(graphs.neighbours) + 1, np.uint64)
        yield keys
        for _ in range(self.iterations):
            scrambled = scramble(keys)
            np.cumsum(scrambled[graphs.neighbours], out=sums[1:])
            keys = scramble(~scrambled) + np.diff(sums[graphs.pointers])
            yield keys


@dataclass(frozen=True, eq=False)
class ShortestPath(GraphKernel, CountKernel):
    """The shortest-path kernel on graphs (Borgwardt and Kriegel 2005).

    It counts each graph's ordered pairs of distinct, connected nodes by their two labels and their
    distance, and takes the inner product of the counts. The kernel is not normalised.

    Examples:
        >>> edge, triangle = 1 - np.eye(2), 1 - np.eye(3)
        >>> kernels.ShortestPath()([edge], [triangle])
        array([[12.]])
    """

    most_nodes: ClassVar[int] = 20_000

    def _counts(self, sample: Array) -> Counts:
        graphs = Graphs.of(sample)
        owners, kinds = graphs.owners(), len(graphs.names)
        reach = np.cumsum(graphs.sizes[owners])
        ends = np.flatnonzero(np.diff(reach // _PAIRS_AT_ONCE, prepend=-1, append=-1))

        def work(sources: tuple[int, int]) -> tuple[Array, Array, Array]:
            first, last = sources
            room, base = graphs.sizes[owners[first:last]].sum(), graphs.starts[owners[first]]
            arrays = graphs.pointers, graphs.neighbours, graphs.labels
            nodes, keys, counts = interruptible(_paths, arrays, kinds, first, last, base, room)
            keys, columns = np.unique(keys, return_inverse=True)
            cells, cell = np.unique(owners[nodes] * len(keys) + columns, return_inverse=True)
            return cells // len(keys), keys[cells % len(keys)], np.bincount(cell, counts)

        parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        run_tasks(work, list(pairwise(ends.tolist())), parts.append, description="Shortest paths")
        rows, keys, counts = map(np.concatenate, zip(*parts, strict=True))
        keys, columns = np.unique(keys, return_inverse=True)
        matrix = sparse.csr_array((counts, (rows, columns)), (len(graphs), max(len(keys), 1)))
        labels = graphs.names
        names = ((k // kinds**2, labels[k // kinds % kinds], labels[k % kinds]) for k in keys)
        return Counts(matrix, names)


@jit
def _paths(
    graphs: tuple[Array, ...], kinds: int, first: int, last: int, base: int, room: int, stop: int
) -> Array:
    """Count (distance, label, label) triples by breadth-first search from each source node.

    The rows of the result are the source, a triple's key, and its count. `room` is the sum of the
    sizes of the sources' graphs, the first of which starts at node `base`.
    """
    pointers, neighbours, labels = graphs
    out, used = np.empty((3, room), np.int64), 0
    queue, slots = np.empty(room, np.int64), np.zeros(kinds, np.int64)
    seen = np.zeros(room, np.int64)
    for source in range(first, last):
        if stopped(stop):
            break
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
