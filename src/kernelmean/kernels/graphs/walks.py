"""The geometric random walk kernel."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.compiled.jit import jit_reduction, stopped
from kernelmean.core.errors import InputError
from kernelmean.core.threads import interruptible
from kernelmean.core.types import Array, Matrix
from kernelmean.data.items.graphs import Graphs
from kernelmean.data.sample import Sample, array_of
from kernelmean.kernels.graphs.base import GraphKernel
from kernelmean.kernels.shared.paired import tile_of_pairs

_MOST_TERMS = 1000  # if the series of walks needs more terms, each pair is solved directly
_NEGLIGIBLE = 1e-8  # the square of a smaller feature is lost in a kernel value of at least 1


@dataclass(frozen=True, eq=False)
class RandomWalk(GraphKernel):
    """The geometric random walk kernel 1ᵀ(I − λ A⊗B)⁻¹1 on undirected graphs.

    A and B are the adjacency matrices. The kernel counts the pairs of walks of equal length n, one
    in each graph, with the weight λⁿ. If nodes have labels, only steps with equal labels count.

    Args:
        decay: The factor λ. It must be below 1/ρ², where ρ is the largest eigenvalue of any of the
            adjacency matrices. By default `fit` chooses half that bound.

    Examples:
        >>> edge = np.array([[0, 1], [1, 0]])
        >>> kernels.RandomWalk(decay=0.5)([edge]).round(3)
        array([[8.]])
    """

    decay: float | None = None

    most_nodes: ClassVar[int] = 5000
    takes_directed: ClassVar[bool] = False
    _parameters_to_choose = ("decay",)

    def __post_init__(self) -> None:
        if self.decay is not None:
            checks.positive(self.decay, "decay")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        super().validate(samples)
        if self.decay is None:
            return
        floor = (1 - 1e-9) / self.decay
        graphs = ((name, Graphs.of(array_of(sample))) for name, sample in samples.items())
        found = [(*_largest_growth(own, floor), name) for name, own in graphs]
        growth, row, name = max(found, key=lambda entry: entry[0])
        if growth > floor:
            raise InputError(
                f"The sum over walks does not converge at decay={self.decay:g}: row {row} of "
                f"{name} needs less than 1/{growth:.6g} = {1 / growth:.6g}, one over its largest "
                "eigenvalue squared. Lower decay, or leave it out to have it chosen."
            )

    def choose(self, sample: Array) -> Self:
        if self.fitted:
            return self
        return replace(self, decay=0.5 / _largest_growth(Graphs.of(sample), 1.0)[0])

    def prepare(self, sample: Array) -> Array | Graphs:
        graphs = Graphs.of(sample)
        counts = self._walk_counts(graphs) if len(graphs.names) <= 1 else None
        return graphs if counts is None else counts

    def _walk_counts(self, graphs: Graphs) -> Array | None:
        """Compute the features λ^(n/2) 1ᵀAⁿ1 of unlabelled graphs, or None if too many."""
        step, owners = math.sqrt(self.decay or 0) * graphs.adjacency(), graphs.owners()
        walks, terms = np.ones(len(owners)), []
        for length in range(_MOST_TERMS):
            terms.append(np.bincount(owners, walks, len(graphs)))
            if length % 2 == 0 and terms[-1].max() < _NEGLIGIBLE:  # even terms bound later ones
                return np.column_stack(terms).astype(float)
            walks = step @ walks
        return None

    def features(self, items: Array | Graphs) -> Matrix | None:
        return None if isinstance(items, Graphs) else items

    def tile(self, a: Array | Graphs, b: Array | Graphs) -> Array:
        if isinstance(a, Graphs) and isinstance(b, Graphs):
            return tile_of_pairs(self._paired, a, b)
        return super().tile(a, b)

    def tile_diagonal(self, items: Array | Graphs) -> Array:
        if not isinstance(items, Graphs):
            return super().tile_diagonal(items)
        return self._paired(items, items)

    def _nanoseconds_per_pair(self, items: Array | Graphs) -> float:
        if not isinstance(items, Graphs):
            return super()._nanoseconds_per_pair(items)
        edges = items.pointers[items.starts + items.sizes] - items.pointers[items.starts]
        return 30 * np.mean(items.sizes * (items.sizes + edges))

    def _paired(self, a: Graphs, b: Graphs) -> Array:
        nodes = a.pointers, a.neighbours, a.labels
        pairs = a.starts, a.sizes, b.starts, b.sizes
        return interruptible(_solve, nodes, pairs, float(self.decay or 0))


def _largest_growth(graphs: Graphs, floor: float) -> tuple[float, int]:
    """Find the largest ρ² and the graph that has it. If none exceeds `floor`, return that."""
    adjacency, ceilings = graphs.adjacency(), np.zeros(len(graphs))
    np.maximum.at(ceilings, graphs.owners(), adjacency @ np.diff(graphs.pointers))  # ρ² ≤ ‖A²‖∞
    best = floor, 0
    for row in np.argsort(-ceilings, kind="stable"):
        if ceilings[row] <= best[0]:
            break
        nodes = slice(graphs.starts[row], graphs.starts[row] + graphs.sizes[row])
        radius = np.linalg.eigvalsh(adjacency[nodes, nodes].toarray())[-1]
        # Rounded, so that neither the order of the graphs nor that of their nodes shows.
        if (growth := float(f"{radius**2:.11g}")) > best[0]:
            best = growth, int(row)
    return best


@jit_reduction
def _solve(nodes: tuple[Array, ...], pairs: tuple[Array, ...], decay: float, stop: int) -> Array:
    """Compute the kernel for each pair of graphs by conjugate gradients on their product graph."""
    (pointers, neighbours, labels), (a_starts, a_sizes, b_starts, b_sizes) = nodes, pairs
    out = np.empty(len(a_starts))
    for pair in range(len(out)):
        a, n, b, m = a_starts[pair], a_sizes[pair], b_starts[pair], b_sizes[pair]
        residual, direction, image = np.zeros(n * m), np.zeros(n * m), np.zeros(n * m)
        row, square = np.empty(m), 0.0
        for i in range(n):
            for j in range(m):
                if labels[a + i] == labels[b + j]:
                    residual[i * m + j] = direction[i * m + j] = 1.0
                    square += 1.0
        total = n * m - square  # any other pair of nodes has only the walk of length 0
        while square > 1e-15:
            curvature = 0.0
            for i in range(n):
                if stopped(stop):
                    return out
                for j in range(m):
                    row[j] = 0.0
                for edge in range(pointers[a + i], pointers[a + i + 1]):
                    other = direction[(neighbours[edge] - a) * m :]
                    for j in range(m):
                        row[j] += other[j]
                for j in range(m):
                    if labels[a + i] == labels[b + j]:
                        value = direction[i * m + j]
                        for edge in range(pointers[b + j], pointers[b + j + 1]):
                            value -= decay * row[neighbours[edge] - b]
                        image[i * m + j] = value
                        curvature += value * direction[i * m + j]
            step, previous, square = square / curvature, square, 0.0
            total += step * previous  # 1ᵀx grows by this much, so x itself is not kept
            for k in range(n * m):
                residual[k] -= step * image[k]
                square += residual[k] * residual[k]
            for k in range(n * m):
                direction[k] = residual[k] + square / previous * direction[k]
        out[pair] = total
    return out
