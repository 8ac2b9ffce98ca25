"""The incidence model: a conditional embedding with a Gaussian kernel on rows of B."""

from typing import Any

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.embedding.weight_rows import dense
from kernelmean.propagation.models.kernel_rows import LANDMARKS, MOST_EXACT, eigen, unit_rows
from kernelmean.propagation.models.problem import Candidate, Problem
from kernelmean.propagation.models.ridge import Ridge

_MOST_WORK = 2**35  # additions, to predict every node
_SPARSE_COST = 30  # of one entry of a sparse product, in additions of a dense one


class Incidence:
    """exp(−d²/4v) between the unit rows of B√β, v being the mean d² between labelled nodes.

    A centred model ignores a constant, so the value for nodes that share no edge is taken off.
    That leaves the kernel as sparse as the overlaps. A node in no edge gets one of its own.
    """

    def __init__(self, problem: Problem) -> None:
        laplacian, rows = problem.laplacian, problem.rows
        alone = sparse.diags_array((laplacian.degrees == 0).astype(float))
        weighted = laplacian.incidence @ sparse.diags_array(np.sqrt(laplacian.weights))
        units = unit_rows(sparse.hstack([weighted, alone], format="csr"))
        total = units[rows].sum(axis=0)
        mean_cosine = (total @ total - len(rows)) / max(1, len(rows) * (len(rows) - 1))
        self.problem, self.spread = problem, max(2 - 2 * mean_cosine, 1e-3)
        self.landmarks = rows
        if len(rows) > MOST_EXACT:
            self.landmarks = np.sort(problem.rng.choice(rows, LANDMARKS, replace=False))
        shared = np.unique(units[self.landmarks].indices)
        self.units = units[:, shared]
        self.columns = self.units[self.landmarks].T.tocsr()
        pairs = int(np.diff(self.columns.indptr)[self.units.indices].sum())
        dense_work = (self.units.nnz + 10 * laplacian.count) * len(self.landmarks)
        self.work = _SPARSE_COST * pairs
        if dense_work < self.work and np.prod(self.columns.shape) <= 2**24:
            self.columns, self.work = self.columns.toarray(), dense_work

    def objection(self) -> str | None:
        """Why the model is not worth its cost here, if it is not."""
        if self.work > _MOST_WORK:
            return "too many pairs of nodes share an edge"
        if len(self.problem.rows) > LANDMARKS and np.mean(np.diff(self.units.indptr) > 0) < 0.5:
            return "the labels are many, and the edges too small for it"
        return None

    def __call__(self, nodes: Array) -> Any:
        """The kernel between these nodes and the landmarks."""
        product = self.units[nodes] @ self.columns
        cosines = product.data if sparse.issparse(product) else product
        cosines -= 1
        cosines /= 2 * self.spread
        np.exp(cosines, out=cosines)
        cosines -= np.exp(-1 / (2 * self.spread))
        return product

    def candidates(self) -> list[Candidate]:
        problem, width = self.problem, len(self.landmarks)
        if width == len(problem.rows):
            ridge = Ridge.on_kernel(problem, self)
        else:
            values, vectors = eigen(dense(self(self.landmarks)), least=1e-8)
            ridge = Ridge.on_features(problem, self, width, vectors / np.sqrt(values))
        settings = {"model": "incidence", "landmarks": width}
        return ridge.candidates(settings, ridge.usual_ridges(), needs_path=True)
