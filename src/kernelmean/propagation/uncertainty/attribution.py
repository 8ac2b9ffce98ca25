"""Attributes predictions to the labels, and to the edges, that they come from."""

from functools import cached_property

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.weight_rows import dense, runs
from kernelmean.propagation.models.transductive import spread_labels
from kernelmean.propagation.selection.fitting import Fitter
from kernelmean.propagation.selection.mixture import Mixture

OWN, EDGES, BOTH, FEATURES, MEAN = range(5)  # the sources of a distribution
_SOURCES = {"features": FEATURES, "smoothed": BOTH, "operator": BOTH}
_ROUNDING = 1e-7


class Attribution:
    """Keeps what explanations need of a mixture. Nodes are given by their positions."""

    def __init__(self, fitter: Fitter, mixture: Mixture, distributions: Distributions) -> None:
        self.graph, self.points, self.distributions = mixture.graph, fitter.points, distributions
        self.keeps_labels = fitter.calibrate
        self.members = [
            (member.weight, member.influence, member.needs_path, member.settings["model"])
            for member in mixture.members
            if member.weight > 0
        ]

    def shares(self, nodes: Array) -> Array:
        """For each node, the share of each source."""
        graph, found = self.graph, np.zeros((len(nodes), MEAN + 1))
        kept = graph.credences * self.keeps_labels
        found[:, OWN] = np.bincount(graph.rows, kept, graph.laplacian.count)[nodes]
        for weight, _, needs_path, kind in self.members:
            if needs_path:
                source = np.where(graph.reach[nodes] > 0, EDGES, MEAN)
            else:
                source = np.where(graph.laplacian.degrees[nodes] > 0, _SOURCES[str(kind)], FEATURES)
            found[np.arange(len(nodes)), source] += weight * (1 - found[:, OWN])
        found[:, MEAN] = np.maximum(1 - found[:, :MEAN].sum(axis=1), 0)
        return found

    def label_weights(self, node: int) -> Array:
        """The weight of each label in this node's distribution.

        Calibration rescales each model's field, so each model's positive weights are scaled to add
        up to the model's weight in the mixture.
        """
        own = self.shares(np.array([node]))[0, OWN]
        found = own * (self.graph.rows == node)
        for weight, influence, needs_path, _ in self.members:
            if own < 1 and self.graph.reach[node] >= needs_path:
                weights = np.maximum(influence(node), 0)
                if weights.sum() > _ROUNDING:
                    found += (1 - own) * weight * weights / weights.sum()
        return found

    def edge_weights(self, nodes: Array) -> sparse.csr_array:
        """A row for each node, with a weight for each of its edges.

        An edge R pulls the node x by β_R Σ_{y∈R∖x} (F_y − μ̄)/|R|, where F is the field in which
        labels reach little beyond their own edges. The weight is the part of that pull along the
        line from μ̄ to x's prediction. A row's absolute values add up to the share of the models
        that use the edges.
        """
        laplacian = self.graph.laplacian
        cells = laplacian.by_node[nodes].tocoo()
        pulls = np.empty(cells.nnz)
        for run in runs(cells.nnz, self.graph.atoms.count):
            pulls[run] = self._pulls(nodes[cells.row[run]], cells.col[run])
        # Far from every label, or at μ̄ itself, nothing pulls and the edges count by their β.
        is_far = np.bincount(cells.row, np.abs(pulls), len(nodes))[cells.row] == 0
        pulls = laplacian.weights[cells.col] * np.where(is_far, 1, pulls)
        totals = np.bincount(cells.row, np.abs(pulls), len(nodes))
        pulls *= (self.shares(nodes)[:, [EDGES, BOTH]].sum(axis=1))[cells.row] / totals[cells.row]
        return sparse.csr_array((pulls, (cells.row, cells.col)), cells.shape)

    @cached_property
    def _local_spread(self) -> Matrix:
        return spread_labels(self.graph.local())

    def _pulls(self, nodes: Array, edges: Array) -> Array:
        """The pull of each edge, apart from β, on the node that is paired with it."""
        laplacian, spread = self.graph.laplacian, self._local_spread
        used, edge_at = np.unique(edges, return_inverse=True)
        others = dense(laplacian.incidence[:, used].T @ spread)[edge_at] - dense(spread[nodes])
        own, node_at = np.unique(nodes, return_inverse=True)
        along = np.einsum("ij,ij->i", others, self._directions(own)[node_at])
        return along / laplacian.sizes[edges]

    def _directions(self, nodes: Array) -> Array:
        """For each node and atom a, the inner product of a − μ̄ with the node's prediction − μ̄."""
        atoms, mean, rows = self.graph.atoms, self.graph.mean, self.distributions._rows.take(nodes)
        if self.points is None or atoms.points is None:
            products, unit = dense(rows.matrix()) - mean, 1.0
        else:
            products = (rows.times(self.points) - atoms.place(mean)) @ atoms.points.T
            unit = (atoms.points**2).sum(axis=1).max()
        products[np.abs(products).max(axis=1) < _ROUNDING * unit] = 0
        return products - (products @ mean)[:, None]
