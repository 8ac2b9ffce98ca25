"""The labels on their hypergraph, and what every model returns when it is fitted to them.

The notation (A, Y, μ̄, F and F̄) is that of `readout.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.solver import TOLERANCE, LinearSystem
from kernelmean.propagation.models.atoms import Atoms
from kernelmean.propagation.models.readout import Readout, field

PRIOR = 0.03  # the default τ/d̄
FOLDS = 10  # for a model that cannot leave out single labels in closed form
HELD_OUT_TOLERANCE = 1e-4

_LOCAL_PRIOR = 10.0  # the τ/d̄ at which a label reaches little beyond its own edges
_FEWEST_AVERAGED = 50  # unlabelled nodes
_PER_LABEL = ("rows", "values", "precisions", "credences")


class HeldOut(NamedTuple):
    """A row for each scored label, from the model fitted without that label."""

    outputs: Array  # the model's output at the label's node
    means: Array  # μ̄
    averages: Array  # F̄
    cut_off: Array  # whether the node is left with no path to a label


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model, which predicts `readout(inputs(nodes))`.

    `influence(node)` is the weight of each label in that node's prediction, before calibration. A
    model that `needs_path` predicts μ̄ at the nodes that no label reaches. `leave_one_out` is None
    unless it is quicker than fitting again. Calibration and stacking fill in the held-out `error`
    and the `weight` in the mixture.
    """

    settings: dict[str, str | float]
    inputs: Callable[[Array], Matrix]
    readout: Readout
    influence: Callable[[int], Array]
    needs_path: bool
    leave_one_out: Callable[[], HeldOut] | None = None
    predictions: Array | None = None  # of the scored labels, each held out in turn
    error: float | None = None
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """Label i is the histogram `values[i]`, at the node `rows[i]`.

    Its weight is the product of its precision, which grows with the data behind it, and its
    credence, which is below 1 if it looks like spam. The labels at the positions in `scored` are
    held out in turn, to compare the models.
    """

    laplacian: Laplacian
    gamma: float
    prior: float
    atoms: Atoms
    rows: Array
    values: sparse.csr_array
    precisions: Array
    credences: Array
    scored: Array
    rng: np.random.Generator
    tolerance: float = TOLERANCE

    def without(self, hidden: Array) -> LabelledGraph:
        """The graph without the labels at these positions, on which to fit a held-out model."""
        kept = np.setdiff1d(np.arange(len(self.rows)), hidden)
        own = {name: getattr(self, name)[kept] for name in _PER_LABEL}
        return replace(self, **own, scored=kept[:0], tolerance=HELD_OUT_TOLERANCE)

    def local(self) -> LabelledGraph:
        """The graph with so strong a prior that a label reaches little beyond its own edges."""
        return replace(self, prior=_LOCAL_PRIOR * self.laplacian.mean_degree)

    @cached_property
    def weights(self) -> Array:
        return self.precisions * self.credences

    @cached_property
    def mean(self) -> Array:
        """The weighted mean μ̄ of the labels."""
        return self.weights @ self.values / self.weights.sum()

    @cached_property
    def reach(self) -> Array:
        """For each node, the number of labels that it has a path to."""
        return self.laplacian.reach(self.rows)

    @cached_property
    def truth(self) -> Array:
        """The scored labels, as a dense matrix."""
        return self.values[self.scored].toarray()

    @cached_property
    def other_means(self) -> Array:
        """For each scored label, the mean of all the other labels."""
        own, total = self.weights[self.scored, None], self.weights.sum()
        sums = total * self.mean - own * self.truth
        # An atom that only this label has must get exactly 0, or `tilt` would magnify the rounding.
        return np.where(sums > 1e-12 * total * self.mean, sums, 0) / (total - own)

    def averaged_nodes(self, mask: Array) -> Array:
        """The nodes that F̄ averages over: the unlabelled ones in the mask.

        If those are too few to be a fair sample, the labelled nodes are used instead.
        """
        nodes = np.setdiff1d(np.flatnonzero(mask), self.rows, assume_unique=True)
        return nodes if len(nodes) >= _FEWEST_AVERAGED else self.rows

    def system(self) -> LinearSystem:
        """The matrix J + γ(Lap + τI). Unreachable nodes solve to 0."""
        anchor = np.full(self.laplacian.count, self.gamma * self.prior)
        anchor[self.reach == 0] = 1.0
        anchor[self.rows] += self.weights
        return LinearSystem(self.laplacian, self.gamma, anchor)

    def leave_one_out(
        self, spread: Array, leverage: Array, average: Array, influence: Array
    ) -> HeldOut:
        """Leave out each scored label in closed form, for any penalised least-squares model.

        At the scored labels, `spread` is AY and `leverage` is the diagonal of A. Over the averaged
        nodes, `average` is the mean of AY and `influence` is the mean of A. The outputs are AY.
        """
        misses = (self.truth - spread) / np.maximum(1 - leverage, 1e-12)[:, None]
        averages = field(average - influence[:, None] * misses, self.other_means)
        cut_off = self.reach[self.rows[self.scored]] == 1
        return HeldOut(self.truth - misses, self.other_means, averages, cut_off)
