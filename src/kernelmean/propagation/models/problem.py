"""What the models share: the labels in place, and predictions for labels that are held out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.graph.solver import Convergence, System
from kernelmean.propagation.models.atoms import Atoms
from kernelmean.propagation.selection.calibration import Readout

_FEWEST_TARGETS = 50
_SCORED_CELLS = 2**19
_COSTLY = 2**29  # the work of one step on all ten folds, past which fewer are held out


def labels_to_score(count: int, atoms: int, cost: int, rng: np.random.Generator) -> Array:
    """All the labels, or as many as are enough to judge by. `cost` is that of the Laplacian."""
    most = int(np.clip(_SCORED_CELLS // atoms, 512, 8192))
    if cost * min(count, 10 * atoms) > _COSTLY:
        most = max(512, min(most, count // 10))
    return np.arange(count) if count <= most else rng.choice(count, most, replace=False)


class HeldOut(NamedTuple):
    """For each scored label, with that label hidden: the field at its node, μ̄, F̄, and whether
    the node is left without a path to a label."""

    fields: Array
    means: Array
    averages: Array
    cut_off: Array


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted model. `readout(inputs(nodes))` is its prediction for those nodes."""

    settings: dict[str, Any]
    inputs: Callable[[Array], Any]
    readout: Readout
    held_out: Callable[[], HeldOut]
    needs_path: bool = False


@dataclass(frozen=True, eq=False)
class Problem:
    """Label i is the sparse histogram `values[i]`, at node `rows[i]`, trusted by `weights[i]`.

    The labels at the positions in `scored` are held out in turn.
    """

    laplacian: Laplacian
    gamma: float
    prior: float
    atoms: Atoms
    rows: Array
    values: Any
    weights: Array
    scored: Array
    log: Convergence
    rng: np.random.Generator

    @cached_property
    def mean(self) -> Array:
        """μ̄."""
        return self.weights @ self.values / self.weights.sum()

    @cached_property
    def reach(self) -> Array:
        """For each node, the number of labels that it has a path to."""
        return self.laplacian.reach(self.rows)

    def targets(self, wanted: Array) -> Array:
        """The nodes that F̄ averages over: the unlabelled ones of a mask.

        A few of those are no fair sample, and one alone would be its own F̄ and so get μ̄. The
        labelled nodes then stand in.
        """
        wanted = wanted.copy()
        wanted[self.rows] = False
        return np.flatnonzero(wanted) if wanted.sum() >= _FEWEST_TARGETS else self.rows

    def system(self, weights: Array) -> System:
        """J + γ(Lap + τI) for J of these weights. Nodes that no label reaches solve to zero."""
        anchor = np.full(self.laplacian.count, self.gamma * self.prior)
        anchor[self.laplacian.reach(self.rows[weights > 0]) == 0] = 1.0
        anchor[self.rows] += weights
        return System(self.laplacian, self.gamma, anchor, self.log)

    @cached_property
    def truth(self) -> Array:
        """The scored labels."""
        return self.values[self.scored].toarray()

    @cached_property
    def other_means(self) -> Array:
        """μ̄ without each scored label."""
        own, total = self.weights[self.scored, None], self.weights.sum()
        sums = total * self.mean - own * self.truth
        # An atom of that label alone must get exactly nothing, or tilting would find it.
        return np.where(sums > 1e-12 * total * self.mean, sums, 0) / (total - own)

    def leave_one_out(
        self,
        *,
        fitted: Array,
        leverage: Array,
        average: Array,
        influence: Array,
        sums: Array | float = 1.0,
        average_sum: float = 1.0,
    ) -> HeldOut:
        """The closed form for a ridge model F = μ̄ + A(Y − μ̄).

        At the scored labels, `fitted` is F, `leverage` A's diagonal and `sums` A's row sums. Over
        the targets, `average` is F̄, `influence` A's mean row and `average_sum` its mean row sum.
        """
        shift = self.other_means - self.mean
        misses = self.truth - fitted - np.reshape(1 - sums, (-1, 1)) * shift
        misses /= np.maximum(1 - leverage, 1e-12)[:, None]
        averages = average + (1 - average_sum) * shift - influence[:, None] * misses
        cut_off = self.reach[self.rows[self.scored]] == 1
        return HeldOut(self.truth - misses, self.other_means, averages, cut_off)
