"""The multiscale Laplacian graph kernel of Kondor and Pan, in its low-rank form."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.types import Array, Sparse
from kernelmean.data.items.graphs import Graphs
from kernelmean.kernels.base import UnitKernel
from kernelmean.kernels.densities.overlaps import overlap_steps, overlaps
from kernelmean.kernels.graphs.base import GraphKernel

_MOST_LABELS = 32  # rarer labels share one more column
_FIT_GRAPHS = 200
_NODES_AT_ONCE = 4096
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class MultiscaleLaplacian(UnitKernel, GraphKernel):
    """The multiscale Laplacian kernel on undirected graphs (Kondor and Pan 2016).

    It is |S|^¼ |T|^¼ / |(S + T)/2|^½, where a graph's matrix S or T is Uᵀ(L + ηI)⁻¹U + γI. L is the
    Laplacian, and U has a row of features for each node. They start as the node's label, or its
    degree if it has none. At each level r they become the principal components of this same kernel
    on neighbourhoods of radius r. The kernel always needs `fit` before a direct call.

    Args:
        levels: The largest radius r.
        eta: The regulariser η of the Laplacian.
        gamma: The regulariser γ of S.
        rank: The number of principal components kept at each level.
        landmarks: The number of nodes from which `fit` computes those components.

    Examples:
        >>> graphs = [np.ones((3, 3)) - np.eye(3), np.eye(3, k=1) + np.eye(3, k=-1)]
        >>> kernels.MultiscaleLaplacian().fit(graphs)(graphs)[0].round(2)
        array([1. , 0.12])
    """

    levels: int = 2
    eta: float = 0.1
    gamma: float = 0.1
    rank: int = 10
    landmarks: int = 100
    # The labels that have a column, and each level's landmarks with their projection.
    _labels: tuple[Hashable, ...] | None = field(default=None, kw_only=True, repr=False)
    _bases: tuple[tuple[Array, Array], ...] = field(default=(), kw_only=True, repr=False)

    most_nodes: ClassVar[int] = 1000
    takes_directed: ClassVar[bool] = False
    _parameters_to_choose = ("_labels",)

    def __post_init__(self) -> None:
        checks.whole(self.levels, "levels", least=0)
        checks.positive(self.eta, "eta")
        checks.positive(self.gamma, "gamma")
        checks.whole(self.rank, "rank")
        checks.whole(self.landmarks, "landmarks")

    def choose(self, sample: Array) -> Self:
        if self.fitted:
            return self
        graphs = Graphs.of(sample)
        counts = Counter(_node_names(graphs))
        common = sorted(counts, key=lambda name: (-counts[name], repr(name)))[:_MOST_LABELS]
        order = _canonical_order(graphs)
        rows = np.linspace(0, len(order) - 1, min(len(order), _FIT_GRAPHS)).astype(int)
        labelled = replace(self, _labels=tuple(common))
        return replace(labelled, _bases=labelled._covariances(Graphs.of(sample[order[rows]]))[1])

    def prepare(self, sample: Array) -> Array:
        batches = np.cumsum(Graphs.of(sample).sizes) // _NODES_AT_ONCE
        cuts = np.split(np.arange(len(sample)), np.flatnonzero(np.diff(batches)) + 1)
        return np.concatenate([self._covariances(Graphs.of(sample[cut]))[0] for cut in cuts])

    def tile(self, a: Array, b: Array) -> Array:
        return _affinities(a, b)

    def _nanoseconds_per_pair(self, items: Array) -> float:
        return overlap_steps(items.shape[1])

    def _covariances(self, graphs: Graphs) -> tuple[Array, tuple[tuple[Array, Array], ...]]:
        """Compute each graph's S and each level's basis, fitting any missing basis here."""
        columns = {name: i for i, name in enumerate(self._labels or ())}
        bases, nodes = self._bases, len(graphs.labels)
        codes = [columns.get(name, len(columns)) for name in _node_names(graphs)]
        features = np.eye(len(columns) + 1)[codes]
        adjacency, reach = graphs.adjacency(), sparse.eye_array(nodes, format="csr")
        for level in range(self.levels):
            reach = (reach + reach @ adjacency).sign()
            local = self._subgraphs(adjacency, features, reach.indptr, reach.indices)
            if level == len(bases):
                bases += (self._components(local),)
            landmarks, projection = bases[level]
            features = _affinities(local, landmarks) @ projection
        bounds = np.r_[graphs.starts, nodes]
        return self._subgraphs(adjacency, features, bounds, np.arange(nodes)), bases

    def _components(self, local: Array) -> tuple[Array, Array]:
        """Choose landmarks, and the projection from their kernel values to the components."""
        chosen = local[np.random.default_rng(0).permutation(len(local))[: self.landmarks]]
        values, vectors = np.linalg.eigh(_affinities(chosen, chosen))
        top = np.flatnonzero(values > 1e-9)[-self.rank :]
        return chosen, vectors[:, top] / np.sqrt(values[top])

    def _subgraphs(
        self, adjacency: Sparse, features: Array, bounds: Array, members: Array
    ) -> Array:
        """Compute S for each subgraph i, whose nodes are `members[bounds[i]:bounds[i+1]]`."""
        sizes = np.diff(bounds)
        out = np.tile(self.gamma * np.eye(features.shape[1]), (len(sizes), 1, 1))
        for size in np.unique(sizes[sizes > 0]).tolist():
            alike, step = np.flatnonzero(sizes == size), _CELLS_AT_ONCE // size**2 + 1
            for rows in np.split(alike, range(step, len(alike), step)):
                nodes = members[bounds[rows, None] + np.arange(size)]
                pairs = np.repeat(nodes, size, axis=1).ravel(), np.tile(nodes, size).ravel()
                joined = adjacency[pairs].reshape(-1, size, size)
                laplacian = (joined.sum(axis=2, keepdims=True) + self.eta) * np.eye(size) - joined
                out[rows] += features[nodes].mT @ np.linalg.solve(laplacian, features[nodes])
        return out


def _node_names(graphs: Graphs) -> list[Hashable]:
    names = [graphs.names[code] for code in graphs.labels.tolist()]
    pairs = zip(names, np.diff(graphs.pointers).tolist(), strict=True)
    return [(name, degree if name is None else 0) for name, degree in pairs]


def _canonical_order(graphs: Graphs) -> Array:
    """Sort the graphs by their content, so that fitting ignores the order of the sample."""
    names = [repr(name) for name in graphs.names]

    def content(row: int) -> tuple[int, bytes, bytes, list[str]]:
        first, end = graphs.starts[row], graphs.starts[row] + graphs.sizes[row]
        pointers = graphs.pointers[first : end + 1]
        edges = graphs.neighbours[pointers[0] : pointers[-1]] - first
        labels = [names[code] for code in graphs.labels[first:end]]
        return end - first, np.diff(pointers).tobytes(), edges.tobytes(), labels

    return np.array(sorted(range(len(graphs)), key=content))


def _affinities(a: Array, b: Array) -> Array:
    """The Bhattacharyya kernel between Gaussians of mean zero with these covariances."""
    logs = overlaps(np.zeros(a.shape[:2]), a / 2, np.zeros(b.shape[:2]), b / 2)[0]
    own = np.linalg.slogdet(a)[1][:, None] + np.linalg.slogdet(b)[1]
    return np.exp(np.minimum(own / 4 - logs / 2, 0))
