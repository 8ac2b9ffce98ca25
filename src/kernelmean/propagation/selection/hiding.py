"""Which labels are held out together, and how much each counts. `planning.py` decides that."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks

_WHOLE = 32  # labels that are sampled from one block before any more are


@dataclass(frozen=True, eq=False)
class Hiding:
    """How to hide the labels.

    Attributes:
        blocks: A number for each label. Labels that share one are hidden together.
        weights: How many of the reachable unlabelled nodes each label stands for, in proportion.
        unreachable_share: The share of the unlabelled nodes that can only get the labelled mean.
        bias: "optimistic" if hidden nodes still have more company, and "pessimistic" if less.
    """

    blocks: Array
    weights: Array
    unreachable_share: float = 0.0
    bias: str | None = None

    @classmethod
    def singly(cls, count: int) -> Hiding:
        return cls(np.arange(count), np.ones(count))

    @property
    def has_blocks(self) -> bool:
        return bool(self.blocks.max() + 1 < len(self.blocks))

    @property
    def has_weights(self) -> bool:
        return bool(np.ptp(self.weights[self.weights > 0]) > 0)

    def of(self, labels: Array) -> Hiding:
        """The plan for the labels at these positions."""
        return replace(self, blocks=dense_ranks(self.blocks[labels]), weights=self.weights[labels])

    def shares(self) -> Array:
        """The share of the unlabelled nodes that each label stands for, in two rows.

        The first is for the label's prediction, and the second for the labelled mean in its place.
        """
        predicted = (1 - self.unreachable_share) * self.weights / self.weights.sum()
        return np.stack(
            [predicted, np.full(len(predicted), self.unreachable_share / len(predicted))]
        )

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """The positions of random labels. Small blocks come whole, so that few are hidden."""
        order = rng.permutation(len(self.blocks))
        order = order[np.argsort(self.blocks[order], kind="stable")]
        places = np.arange(len(order)) - self.blocks[order].searchsorted(self.blocks[order])
        turns = rng.permutation(len(order))[self.blocks[order]]
        return order[np.lexsort([turns, places // _WHOLE])[:count]]

    def folds(self, labels: Array, count: int, rng: np.random.Generator) -> list[Array]:
        """Deal the blocks of these labels into at most `count` folds of about equal size."""
        order, sizes = rng.permutation(np.unique(self.blocks[labels])), np.bincount(self.blocks)
        middles = np.cumsum(sizes[order]) - sizes[order] / 2
        fold_of = np.full(len(sizes), -1)
        fold_of[order] = middles * count // sizes[order].sum()
        return [np.flatnonzero(fold_of[self.blocks] == k) for k in np.unique(fold_of[order])]
