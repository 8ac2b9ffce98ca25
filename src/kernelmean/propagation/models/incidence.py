"""The incidence model: a conditional embedding on the rows of the incidence matrix B."""

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.data.sample import array_of
from kernelmean.embedding.nystrom import nystrom
from kernelmean.embedding.weight_rows import dense
from kernelmean.kernels.base import Kernel
from kernelmean.propagation.models.feature_vectors import LANDMARKS, MOST_EXACT, unit_rows
from kernelmean.propagation.models.labelled_graph import LabelledGraph, Model
from kernelmean.propagation.models.regression import Regression

_MOST_WORK = 2**35  # the most additions that predicting every node may take
_SPARSE_COST = 30  # the cost of an addition in a sparse product, relative to a dense one


class _NodeKernel(Kernel):
    """The kernel exp(−d²/4v), where d is the distance between two unit rows of B√β.

    v is the mean of d² between labelled nodes. The value for nodes that share no edge is
    subtracted, which keeps the Gram matrix sparse and does not change a centred model. A node that
    is in no edge gets an edge of its own.
    """

    def __init__(self, graph: LabelledGraph) -> None:
        laplacian, count = graph.laplacian, len(graph.rows)
        alone = sparse.diags_array((laplacian.degrees == 0).astype(float))
        weighted = laplacian.incidence @ sparse.diags_array(np.sqrt(laplacian.weights))
        self.units = unit_rows(sparse.hstack([weighted, alone], format="csr"))
        total = self.units[graph.rows].sum(axis=0)
        mean_cosine = (total @ total - count) / max(1, count * (count - 1))
        self.spread = max(2 - 2 * mean_cosine, 1e-3)

    def tile(self, a: Array, b: Array) -> Array:
        return dense(self.of_cosines(self.units[a] @ self.units[b].T))

    def of_cosines(self, product: Matrix) -> Matrix:
        """Turn a matrix of cosines into kernel values, in place."""
        cosines = product if isinstance(product, np.ndarray) else product.data
        cosines -= 1
        cosines /= 2 * self.spread
        np.exp(cosines, out=cosines)
        cosines -= np.exp(-1 / (2 * self.spread))
        return product


class Incidence:
    """The landmarks are the labelled nodes, or a Nyström sample of them if they are many."""

    def __init__(self, graph: LabelledGraph) -> None:
        self.graph, self.kernel = graph, _NodeKernel(graph)
        self.landmarks, self.projection = graph.rows, None
        if len(graph.rows) > MOST_EXACT:
            mapping = nystrom(self.kernel, graph.rows, LANDMARKS, graph.rng, anchored=False)
            self.landmarks, self.projection = array_of(mapping.landmarks), mapping.matrix
        self.units = self.kernel.units[:, np.unique(self.kernel.units[self.landmarks].indices)]
        self.columns = self.units[self.landmarks].T.tocsr()
        self.work = _SPARSE_COST * int(np.diff(self.columns.indptr)[self.units.indices].sum())
        dense_work = (self.units.nnz + 10 * graph.laplacian.count) * len(self.landmarks)
        if dense_work < self.work and np.prod(self.columns.shape) <= 2**24:
            self.columns, self.work = self.columns.toarray(), dense_work

    def objection(self) -> str | None:
        """The reason why the model is not worth its cost on this graph, or None if it is."""
        if self.work > _MOST_WORK:
            return "too many pairs of nodes share an edge"
        if len(self.graph.rows) > LANDMARKS and np.mean(np.diff(self.units.indptr) > 0) < 0.5:
            return "the labels are many, and the edges too small for it"
        return None

    def __call__(self, nodes: Array) -> Matrix:
        """The kernel between these nodes and the landmarks."""
        return self.kernel.of_cosines(self.units[nodes] @ self.columns)

    def models(self) -> list[Model]:
        if self.projection is None:
            regression, drawn = Regression.on_kernel(self.graph, self), len(self.landmarks)
        else:
            width = len(self.landmarks)
            regression = Regression.on_features(self.graph, self, width, self.projection)
            drawn = LANDMARKS  # those that repeat others were dropped
        settings: dict[str, str | float] = {"model": "incidence", "landmarks": drawn}
        return regression.models(settings, regression.usual_ridges(), needs_path=True)
