"""The labels on their hypergraph, and what every model returns when it is fitted to them.

Notation, here and in the models: Y holds the labels as histograms, and μ̄ is their mean. A model's
field F is its prediction before calibration, and F̄ is the mean of F over the unlabelled nodes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.solver import LinearSystem
from kernelmean.propagation.models.atoms import Atoms

_FEWEST_AVERAGED = 50  # unlabelled nodes


class HeldOut(NamedTuple):
    """A row for each scored label, from the model fitted without that label."""

    fields: Array  # F at the label's node
    means: Array  # μ̄
    averages: Array  # F̄
    cut_off: Array  # whether the node is left with no path to a label


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted model, before calibration.

    A regression's field is `inputs(nodes) @ slope + offset`. The transductive model has no slope,
    and its inputs are the spread labels AY. A model that `needs_path` predicts μ̄ at the nodes
    that no label reaches.
    """

    settings: dict[str, str | float]
    inputs: Callable[[Array], Matrix]
    average: Array  # F̄
    held_out: Callable[[], HeldOut]
    needs_path: bool
    slope: Array | None = None
    offset: Array | None = None


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """Label i is the histogram `values[i]`, at the node `rows[i]`, with the weight `weights[i]`.

    The labels at the positions in `scored` are held out in turn, to compare the models.
    """

    laplacian: Laplacian
    gamma: float
    prior: float
    atoms: Atoms
    rows: Array
    values: sparse.csr_array
    weights: Array
    scored: Array
    rng: np.random.Generator

    @cached_property
    def mean(self) -> Array:
        """μ̄."""
        return self.weights @ self.values / self.weights.sum()

    @cached_property
    def reach(self) -> Array:
        """For each node, the number of labels that it has a path to."""
        return self.laplacian.reach(self.rows)

    @cached_property
    def truth(self) -> Array:
        """The scored labels."""
        return self.values[self.scored].toarray()

    @cached_property
    def other_means(self) -> Array:
        """μ̄ without each scored label."""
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

    def system(self, weights: Array) -> LinearSystem:
        """J + γ(Lap + τI), where J holds these weights. Nodes that no label reaches solve to 0."""
        anchor = np.full(self.laplacian.count, self.gamma * self.prior)
        anchor[self.laplacian.reach(self.rows[weights > 0]) == 0] = 1.0
        anchor[self.rows] += weights
        return LinearSystem(self.laplacian, self.gamma, anchor)

    def leave_one_out(
        self,
        *,
        fitted: Array,
        leverage: Array,
        average: Array,
        influence: Array,
        sums: Array | float,
        average_sum: float,
    ) -> HeldOut:
        """Leave-one-out predictions in closed form, for a ridge model F = μ̄ + A(Y − μ̄).

        At the scored labels, `fitted` is F, `leverage` is A's diagonal and `sums` its row sums.
        Over the averaged nodes, `average` is F̄, `influence` is A's mean row and `average_sum` is
        the sum of that row.
        """
        shift = self.other_means - self.mean
        misses = self.truth - fitted - np.reshape(1 - sums, (-1, 1)) * shift
        misses /= np.maximum(1 - leverage, 1e-12)[:, None]
        averages = average + (1 - average_sum) * shift - influence[:, None] * misses
        cut_off = self.reach[self.rows[self.scored]] == 1
        return HeldOut(self.truth - misses, self.other_means, averages, cut_off)
