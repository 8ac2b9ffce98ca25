"""Propagation as a scikit-learn classifier."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.kernels.base import Kernel
from kernelmean.propagation.api import propagate
from kernelmean.propagation.graph.hypergraph import Hypergraph


class DistributionPropagation(ClassifierMixin, BaseEstimator):
    """Semi-supervised classification by `propagate`. As in `LabelSpreading`, −1 marks no label.

    Each row and its `n_neighbors` nearest others make an edge, and the rows are also the
    features. A new row gets the mean distribution of its nearest fitted rows, weighted by
    1/distance. The other arguments are those of `propagate`.

    Attributes:
        classes_: The classes, sorted.
        label_distributions_: Each fitted row's probabilities.
        transduction_: Each fitted row's likeliest class.
        propagation_: The whole `Propagation`.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 10,
        kernel: Kernel | None = None,
        gamma: float | None = None,
        prior: float | None = None,
        model: str = "auto",
        calibrate: bool = True,
        robust: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.gamma = gamma
        self.prior = prior
        self.model = model
        self.calibrate = calibrate
        self.robust = robust
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, graph: Hypergraph | None = None) -> Self:
        """`graph`, whose nodes are the rows in order, takes the place of the neighbours' edges."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, ensure_min_samples=2)
        # NumPy turns a −1 in a list of strings into text.
        known = np.flatnonzero((y != -1) & (y != "-1"))
        if not len(known):
            raise InputError("Every y is -1, so no row has a label. Label at least one.")
        classes = np.array(y[known].tolist())
        check_classification_targets(classes)
        self.classes_, codes = np.unique(classes, return_inverse=True)
        neighbors = min(checks.whole(self.n_neighbors, "n_neighbors"), len(y) - 1)
        graph = Hypergraph.from_neighbors(X, neighbors) if graph is None else graph
        if len(graph.nodes) != len(y):
            raise InputError(f"graph has {len(graph.nodes):,} nodes, but X has {len(y):,} rows.")
        self.propagation_ = propagate(
            graph,
            Distributions.from_classes(self.classes_[codes], index=[graph.nodes[i] for i in known]),
            features=X,
            kernel=self.kernel,
            gamma=self.gamma,
            prior=self.prior,
            model=self.model,
            calibrate=self.calibrate,
            robust=self.robust,
            rng=check_random_state(self.random_state).randint(2**31 - 1),
        )
        self.label_distributions_ = self.propagation_.distributions.probabilities()
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        self._neighbors = NearestNeighbors(n_neighbors=neighbors).fit(X)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each of `classes_`."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        distances, rows = self._neighbors.kneighbors(X)
        nearest = distances[:, :1]
        weights = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("ij,ijk->ik", weights, self.label_distributions_[rows])

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
