"""Conformal prediction sets: the classes whose probability reaches one threshold."""

from collections.abc import Hashable

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import array_of
from kernelmean.embedding.distributions import Distributions
from kernelmean.propagation.selection.outer_folds import OuterFolds


def threshold(outer: OuterFolds, coverage: float) -> float:
    """The largest threshold that covers the hidden labels, allowing for their number n.

    A share `coverage`·(n + 1)/n of them must be covered. If that is over 1, the threshold is 0.
    """
    assert outer.cells is not None
    shares = outer.hiding.shares()
    wanted = coverage * (1 + (shares.sum(axis=0) ** 2).sum())
    scores, weights = outer.conformity.ravel(), (shares[:, outer.cells.row] * outer.cells.data)
    order = np.argsort(-scores)
    reached = np.cumsum(weights.ravel()[order]).searchsorted(wanted - 1e-9)
    return float(scores[order[reached]]) if reached < len(order) else 0.0


def sets_above(distributions: Distributions, least: float, labelled: Array) -> list[set[Hashable]]:
    """Each node's likeliest outcome, and the others that have a probability of `least` or more.

    A labelled node's set holds no outcome that has the probability 0.
    """
    support, found = array_of(distributions.support).tolist(), []
    outcomes = [tuple(own) if isinstance(own, list) else own for own in support]
    for rows, columns, part in distributions._rows.probabilities():
        kept = part >= np.minimum(least - 1e-12, part.max(axis=1, keepdims=True))
        kept &= (part > 0) | ~labelled[rows, None]
        chosen = iter(np.broadcast_to(columns, part.shape)[kept].tolist())
        found += [{outcomes[next(chosen)] for _ in range(n)} for n in kept.sum(axis=1).tolist()]
    return found
