"""Chooses the nodes to label next, by Σ-optimality (Ma, Garnett and Schneider, 2013).

The transductive model is the mean of a Gaussian field with the covariance C = (J + γ(Lap + τI))⁻¹.
A label of variance s at the node v lowers the variance of the field's sum over the unlabelled nodes
U by

    (Σ_{u∈U} C_uv)² / (C_vv + s).

The nodes are chosen greedily by that gain. With the model's own τ and s = 1 it favours the nodes in
most edges, which are atypical if the edges are large. So both are five times as large here, and
each gain gets a random factor near 1, which settles near ties without favouring extremes.

The sums are exact. The variances C_vv start as estimates, and become exact for the best few
candidates, whose columns of C are solved for together.
"""

import numpy as np
from scipy import sparse

from kernelmean.core.compiled.lanes import LANES
from kernelmean.core.progress import progress
from kernelmean.core.types import Array
from kernelmean.propagation.graph.solver import LinearSystem
from kernelmean.propagation.models.labelled_graph import HELD_OUT_TOLERANCE, PRIOR, LabelledGraph

_DAMPING = 5.0  # multiplies τ and s
_JITTER = 0.05  # the scale of the Gumbel noise on the logarithms of the gains
_DRAWS = 32  # of the field, from which the variances are estimated
_NEARLY = 0.95  # a solved candidate is taken if its gain is this share of the best estimate


def next_labels(graph: LabelledGraph, count: int, rng: np.random.Generator) -> list[int]:
    """The positions of up to `count` unlabelled nodes, the most useful first."""
    field, chosen = _Field(graph, rng), list[int]()
    count = min(count, int(field.free.sum()))
    with progress("Choosing", count) as advance:
        while len(chosen) < count:
            candidates = np.argsort(-field.gains(), kind="stable")[:LANES]
            columns, solved_at = field.columns(candidates), len(chosen)
            while len(chosen) < count:
                gains = field.gains()
                best = int(gains[candidates].argmax())
                if len(chosen) > solved_at and gains[candidates[best]] < _NEARLY * gains.max():
                    break
                chosen.append(int(candidates[best]))
                columns = field.label(chosen[-1], columns[:, best], columns)
                advance()
    return chosen


class _Field:
    """The sums and variances of C, kept up to date as nodes are labelled."""

    def __init__(self, graph: LabelledGraph, rng: np.random.Generator) -> None:
        self.laplacian, self.gamma = graph.laplacian, graph.gamma
        # Without a prior, a part of the graph that has no label would have an infinite variance.
        prior = _DAMPING * (graph.prior or PRIOR * self.laplacian.mean_degree)
        weights = np.bincount(graph.rows, graph.weights, self.laplacian.count)
        self.free, self.anchor = weights == 0, weights + np.float64(self.gamma * prior)
        system = self._system()
        self.least = system.inverse  # a node's variance when all the others are known
        self.sums = system.solved(self.free[:, None] * 1.0, tolerance=HELD_OUT_TOLERANCE)[:, 0]
        self.variances = self.least + self._variances_of_neighbours(system, rng)
        self.factors = np.exp(rng.gumbel(0, _JITTER, self.laplacian.count))

    def gains(self) -> Array:
        variances = np.maximum(self.variances, self.least)
        return np.where(self.free, self.factors * self.sums**2 / (variances + _DAMPING), -1)

    def columns(self, nodes: Array) -> Array:
        """These columns of C. The nodes' variances become exact."""
        columns = self._system().solved(np.eye(len(nodes)), nodes, HELD_OUT_TOLERANCE)
        self.variances[nodes] = columns[nodes].diagonal()
        return columns

    def label(self, node: int, own: Array, columns: Array) -> Array:
        """Label the node whose column of C is `own`, and return the new values of `columns`."""
        pull = own / (own[node] + 1)
        self.sums -= pull * self.sums[node]
        self.variances -= pull * own
        self.anchor[node] += 1
        self.free[node] = False
        return columns - np.outer(pull, columns[node])

    def _system(self) -> LinearSystem:
        return LinearSystem(self.laplacian, self.gamma, self.anchor)

    def _variances_of_neighbours(self, system: LinearSystem, rng: np.random.Generator) -> Array:
        """The variance of each node's mean given the others, which is C_vv − 1/M_vv for M = C⁻¹.

        If b has the covariance M, then M⁻¹b is a draw of the field.
        """
        laplacian, noise = self.laplacian, np.empty((self.laplacian.count, _DRAWS))
        roots, sizes = np.sqrt(self.gamma * laplacian.weights), laplacian.sizes
        for draw in noise.T:
            own = sparse.csc_array(laplacian.incidence, copy=True)
            own.data = rng.standard_normal(own.nnz)
            draw[:] = own @ roots - laplacian.incidence @ (roots * own.sum(axis=0) / sizes)
            draw += np.sqrt(self.anchor) * rng.standard_normal(len(draw))
        means = system.solved(noise, tolerance=1e-2) - self.least[:, None] * noise
        return (means**2).mean(axis=1)
