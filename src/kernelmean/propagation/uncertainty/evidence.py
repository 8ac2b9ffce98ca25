"""The effective number of labels behind each node's prediction.

A walk steps from a node to one of its edges, in proportion to β, and on to another node of that
edge. P holds the probabilities of one step. A node has 1/Σ_y P_xy² effective neighbours, and its
evidence is that number times the share of its neighbourhood that is labelled. The share is the
chance of ending at a label, when the walk stops after each step with the probability 1/2. So a node
whose only edge holds m labels has an evidence of about m, and each further step counts half.

The effective size of a node's row of model weights would not do: it is largest far from all
labels, where many of them have the same tiny weight.
"""

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.embedding.weight_rows import runs
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.models.labelled_graph import LabelledGraph

_STEPS = 40
_WORK = 2**26  # the cost of a step × the buckets of nodes
_BUCKETS = (64, 1024)


def evidence(graph: LabelledGraph) -> Array:
    """The evidence of every node. A label counts 1, or less if it has less data than most."""
    laplacian = graph.laplacian
    weights = graph.credences * np.minimum(graph.precisions / np.median(graph.precisions), 1)
    walk, own = _Walk(laplacian), np.bincount(graph.rows, weights, laplacian.count)
    share = np.zeros((laplacian.count, 1))
    for _ in range(_STEPS):
        share = walk.step((own[:, None] + share) / 2)
    within_reach = np.bincount(laplacian.components, own)[laplacian.components]
    return np.clip(own + walk.neighbours() * share[:, 0], 0, within_reach)


class _Walk:
    """The matrix P, which is applied through the edges and never formed."""

    def __init__(self, laplacian: Laplacian) -> None:
        self.laplacian, degrees = laplacian, np.where(laplacian.degrees > 0, laplacian.degrees, 1)
        chances = laplacian.by_node * (laplacian.weights / (laplacian.sizes - 1)) / degrees[:, None]
        self.chances = sparse.csr_array(chances)
        self.staying = self.chances.sum(axis=1)[:, None]

    def step(self, values: Array) -> Array:
        return self.chances @ (self.laplacian.incidence.T @ values) - self.staying * values

    def neighbours(self) -> Array:
        """1/Σ_y P_xy², or 0 for a node in no edge.

        The nodes are dealt into buckets, with random signs that cancel their products on average
        (a count sketch). That is exact unless two neighbours of a node share a bucket.
        """
        count, rng = self.laplacian.count, np.random.default_rng(0)
        width = min(count, int(np.clip(_WORK // self.laplacian.cost, *_BUCKETS)))
        buckets, signs = rng.permutation(count) % width, rng.choice([-1.0, 1.0], (count, 1))
        squares = np.zeros(count)
        for run in runs(width, max(count, len(self.laplacian.weights))):
            probes = signs * (buckets[:, None] == np.arange(width)[run])
            squares += (self.step(probes) ** 2).sum(axis=1)
        # The sum is least if no two edges overlap, which bounds the error of the sketch.
        least = self.chances**2 @ (self.laplacian.sizes - 1.0)
        return np.divide(1, np.maximum(squares, least), out=np.zeros(count), where=least > 0)
