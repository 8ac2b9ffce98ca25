"""Propagation as a scikit-learn classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.kernels.base import Kernel
from kernelmean.learning.conventions import KernelEstimator
from kernelmean.propagation.api import propagate
from kernelmean.propagation.graph.hypergraph import Hypergraph
from kernelmean.propagation.graph.openmp import search_threads


class DistributionPropagation(ClassifierMixin, KernelEstimator):
    """Semi-supervised classification by `propagate`, with the interface of `LabelSpreading`.

    Each row and its `n_neighbors` nearest rows form an edge, and the rows are also the features.

    Args:
        n_neighbors: The number of neighbours in each row's edge.
        kernel: The kernel on the rows.
        gamma: The weight γ of smoothness along the edges, as in `propagate`.
        prior: The pull τ towards the labelled mean, as in `propagate`.
        model: The model to fit, as in `propagate`.
        calibrate: Whether to sharpen the predictions.
        robust: Whether to give less weight to labels that the others contradict.
        random_state: The seed.

    Attributes:
        classes_: The classes, sorted.
        label_distributions_: The class probabilities of each training row.
        transduction_: The most probable class of each training row.
        propagation_: The whole `Propagation`.

    Examples:
        >>> x, y = [[0], [1], [2], [7], [8], [9]], [0, -1, -1, -1, -1, 1]
        >>> km.DistributionPropagation(n_neighbors=2).fit(x, y).transduction_.tolist()
        [0, 0, 0, 1, 1, 1]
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
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.gamma = gamma
        self.prior = prior
        self.model = model
        self.calibrate = calibrate
        self.robust = robust
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, *, graph: Hypergraph | None = None) -> Self:
        """Propagate the known classes to the unlabelled rows.

        Args:
            X: A dense or sparse matrix of numbers.
            y: The class of each row, or −1 if it is unknown.
            graph: A hypergraph to use in place of the neighbours. Its nodes are the rows, in order.

        Returns:
            This estimator.
        """
        X, labels = validate_data(
            self, X, y, accept_sparse="csr", dtype=float, ensure_min_samples=2
        )
        # NumPy turns a −1 in a list of strings into text.
        known = np.flatnonzero((labels != -1) & (labels != "-1"))
        if not len(known):
            raise InputError("Every y is -1, so no row has a label. Label at least one.")
        classes = np.array(labels[known].tolist())
        check_classification_targets(classes)
        self.classes_, codes = np.unique(classes, return_inverse=True)
        neighbors = min(checks.whole(self.n_neighbors, "n_neighbors"), len(labels) - 1)
        graph = Hypergraph.from_neighbors(X, neighbors) if graph is None else graph
        if len(graph.nodes) != len(labels):
            raise InputError(f"graph has {len(graph.nodes):,} nodes; X has {len(labels):,} rows.")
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

    def predict_proba(self, X: ArrayLike) -> Array:
        """Average the probabilities of the nearest training rows, weighted by 1/distance.

        Args:
            X: A matrix with the columns of the training matrix.

        Returns:
            A row for each row of X, with a column for each of `classes_`.
        """
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        with search_threads():
            distances, rows = self._neighbors.kneighbors(X)
        nearest = distances[:, :1]
        weights = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("ij,ijk->ik", weights, self.label_distributions_[rows])

    def predict(self, X: ArrayLike) -> Array:
        """Predict the classes of new rows.

        Args:
            X: A matrix with the columns of the training matrix.

        Returns:
            The most probable class of each row.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
