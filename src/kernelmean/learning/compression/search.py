"""Chooses rows whose equally weighted mean embedding is close to a target embedding."""

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.embedding.samples import Samples

MOST_CANDIDATES = 4000  # their Gram matrix is held, and takes 128 MB
MOST_CHOSEN = MOST_CANDIDATES // 2  # from a sample that has more rows than that
_FEWEST_CANDIDATES, _FEWEST_FOR_EACH = 200, 4  # under a costly kernel
_MOST_STARTS, _STARTS_TIMES_COUNT = 8, 512  # the local minima of a large set differ little
_MOST_ROUNDS = 50
_ROUNDING = 1e-12


def candidate_count(samples: Samples, count: int) -> int:
    """How many candidates to choose `count` rows from. A costly kernel gets fewer."""
    affordable = samples.affordable_rows(MOST_CANDIDATES)
    return min(max(affordable, _FEWEST_CANDIDATES, _FEWEST_FOR_EACH * count), MOST_CANDIDATES)


def require_few(count: int, name: str, rows: int) -> None:
    """Refuse to choose so many of the rows that the candidates would leave no real choice."""
    if count > MOST_CHOSEN and rows > MOST_CANDIDATES:
        raise InputError(
            f"{name} is {count:,}, but at most {MOST_CHOSEN:,} of {rows:,} points can be chosen. "
            "Ask for fewer, or take a random sample."
        )


def closest_subset(gram: Array, target: Array, count: int, allowed: Array | bool = True) -> Array:
    """Choose `count` different candidates whose mean embedding is close to a target μ.

    `gram` is the Gram matrix K of the candidates, `target` holds the value of μ at each of them,
    and `allowed` is a mask of those that may be chosen. The search ends in a local minimum of the
    MMD, so it is run from several first members, and the best result is kept.
    """
    norms = np.where(allowed, gram.diagonal(), np.inf)
    nearest = np.argsort(norms - 2 * target, kind="stable")[: np.isfinite(norms).sum()]
    starts = min(max(_STARTS_TIMES_COUNT // count, 1), _MOST_STARTS, len(nearest))
    firsts = nearest[np.arange(starts) * len(nearest) // starts]
    found = (_local_minimum(gram, target, count, norms, first) for first in firsts)
    return min(found, key=lambda rows: gram[np.ix_(rows, rows)].mean() - 2 * target[rows].mean())


def _local_minimum(gram: Array, target: Array, count: int, norms: Array, first: int) -> Array:
    """Add candidates greedily to the first, and then swap members while that lowers the MMD.

    If candidate i joins a set S, which then has m members, their m²·MMD² is Kᵢᵢ + 2 Σₛ Kₛᵢ − 2m μᵢ
    plus terms that are the same for every i. `norms` holds Kᵢᵢ, or ∞ where i may not be chosen.
    """
    own = norms.copy()  # ∞ for the members too
    overlap = np.zeros(len(gram))  # Σₛ Kₛᵢ
    chosen = np.empty(count, dtype=np.intp)

    def costs(members: int) -> Array:
        return own + 2 * (overlap - members * target)

    def add(slot: int, row: int) -> None:
        chosen[slot], own[row] = row, np.inf
        overlap[:] += gram[row]

    def remove(row: int) -> None:
        own[row] = norms[row]
        overlap[:] -= gram[row]

    add(0, first)
    for slot in range(1, count):
        add(slot, int(costs(slot + 1).argmin()))
    least_gain = _ROUNDING * count * np.abs(norms[chosen]).max()
    for _ in range(_MOST_ROUNDS):
        before = chosen.copy()
        for slot, row in enumerate(before.tolist()):
            remove(row)
            cost = costs(count)
            best = int(cost.argmin())
            add(slot, best if cost[best] < cost[row] - least_gain else row)
        if np.array_equal(before, chosen):
            break
    return chosen
