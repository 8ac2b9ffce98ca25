"""Maximises the median of ⟨f, d_q⟩ over ‖f‖ ≤ 1, given the Gram matrix of the vectors d_q.

The median is the value that a majority of the blocks reach, so the maximum is the largest
distance from 0 to the convex hull of any majority. A direction is held as a `mix`, which is its
coefficients on the unit vectors d_q/‖d_q‖.
"""

from typing import NamedTuple

import numpy as np

from kernelmean.core.compiled.jit import jit_reduction
from kernelmean.core.types import Array
from kernelmean.robust.centre import LARGEST
from kernelmean.robust.monk.hull import RESOLUTION, hull_distance, nearest_point

MOST_EXACT = 27
_NODES = 20_000  # the exact search returns to Python this often, so that Ctrl-C works


class Solution(NamedTuple):
    """The median, and the `weights` w for which f = Σ w_q d_q has unit norm and attains it."""

    value: float
    weights: Array


def majority(count: int) -> int:
    return count // 2 + 1


def sound_blocks(gram: Array) -> Array:
    """A mask of the blocks that have not overflowed."""
    return np.abs(np.diag(gram)) < LARGEST


def maximise_median(gram: Array, solver: str) -> Solution:
    """Maximise with the solver "exact", "local" or "rough", which is one climb from one start.

    Blocks of norm zero and blocks that have overflowed are never in the majority.
    """
    used, norms, cosines = _directions(gram)
    needed, weights = majority(len(gram)), np.zeros(len(gram))
    value = 0.0
    if len(used) >= needed:
        if solver == "exact":
            (value,), (mix,) = _search(cosines[None], norms[None], needed)
        elif solver == "local":
            value, mix = _local(cosines, norms, needed)
        else:
            value, mix = _climb(cosines, norms, needed, _starts(cosines, norms, needed, 0.3)[0])
        weights[used] = mix / norms
    if value == 0 and len(used):  # then every direction attains it
        weights[:] = 0.0
        weights[used[norms.argmin()]] = 1 / norms.min()
    return Solution(float(value), weights)


def lost_to_rounding(gram: Array, value: float) -> bool:
    """Whether huge blocks on opposite sides of 0 may hide a supremum above `value`.

    After rounding, 0 lies in their hull, although the true hull may miss 0 by more than `value`.
    That cannot happen if they span the same space as all the blocks, as in one dimension.
    """
    used, norms, cosines = _directions(gram)
    if len(used) < (needed := majority(len(gram))):
        return False
    huge = norms * RESOLUTION > max(value, 1e-3 * np.sort(norms)[-needed])
    mix = np.zeros(len(used))
    if huge.sum() < 2 or nearest_point(cosines, np.ones(len(used)), huge, mix, 0.0):
        return False
    opposed = np.flatnonzero(mix > RESOLUTION)
    own, whole = (
        np.linalg.matrix_rank(part, tol=10 * RESOLUTION**2, hermitian=True)
        for part in (cosines[np.ix_(opposed, opposed)], cosines)
    )
    has_pair = cosines[np.ix_(huge, huge)].min() < 10 * RESOLUTION**2 - 1
    return bool(whole > (1 if has_pair else own))


def _directions(gram: Array) -> tuple[Array, Array, Array]:
    """The sound blocks that are not 0, their norms, and the cosines between them."""
    used = np.flatnonzero(sound_blocks(gram) & (np.diag(gram) > 0))
    norms = np.sqrt(gram[used, used])
    return used, norms, np.clip(gram[np.ix_(used, used)] / norms[:, None] / norms, -1.0, 1.0)


def exact_values(grams: Array) -> Array:
    """The exact supremum for each of many small, finite Gram matrices."""
    norms = np.sqrt(np.maximum(np.einsum("kqq->kq", grams), 0.0))
    divisors = np.where(norms > 0, norms, 1.0)
    cosines = grams / divisors[:, :, None] / divisors[:, None, :]
    return _search(cosines, norms, majority(grams.shape[1]))[0]


def _search(cosines: Array, norms: Array, needed: int) -> tuple[Array, Array]:
    """The exact maximum and its direction, for each problem of a batch."""
    problems, count = norms.shape
    values, mixes = np.zeros(problems), np.zeros((problems, count))
    stack = np.zeros((count + 2, count), np.int8), np.zeros((count + 2, count))
    problem, depth = -1, 0
    while problem < problems:
        problem, depth = _branch(cosines, norms, needed, values, mixes, *stack, problem, depth)
    return values, mixes


@jit_reduction
def _branch(
    cosines: Array,
    norms: Array,
    needed: int,
    values: Array,
    mixes: Array,
    choices: Array,
    guesses: Array,
    problem: int,
    depth: int,
) -> tuple[int, int]:
    """Branch and bound for up to `_NODES` nodes, and return the problem and depth to resume at.

    At a node, each block is in the majority (1), out of it (−1) or undecided (0). The distance to
    the hull of those that are in is an upper bound, because a larger hull is nearer to 0. The node
    is solved if a majority reach that distance along its direction. Otherwise the search branches
    on the undecided block that falls furthest short.
    """
    count = norms.shape[1]
    members = np.empty(count, np.bool_)
    for _ in range(_NODES):
        if depth == 0:
            problem, depth = problem + 1, 1
            if problem == len(norms):
                break
            for q in range(count):
                choices[0, q], guesses[0, q] = 0, 0.0
        choice, mix, best = choices[depth - 1], guesses[depth - 1], values[problem]
        lengths, angles = norms[problem], cosines[problem]
        taken = left = 0
        for q in range(count):
            if lengths[q] <= best and choice[q] == 0:
                choice[q] = -1
            members[q] = choice[q] > 0
            taken += choice[q] > 0
            left += choice[q] >= 0
        if left == needed:
            for q in range(count):
                members[q] = choice[q] >= 0
            taken = needed
        bound = np.inf if left >= needed else 0.0
        if taken and bound:
            bound = hull_distance(angles, lengths, members, mix, best)
        worst, lowest = -1, np.inf
        for q in range(count if bound > best else 0):
            if choice[q] == 0 and not members[q]:
                reach = 0.0
                for r in range(count):
                    reach += angles[q, r] * mix[r]
                reach = reach * lengths[q] if bound < np.inf else lengths[q]
                taken += reach >= bound
                if reach < lowest:
                    worst, lowest = q, reach
        if bound <= best:
            depth -= 1
        elif taken >= needed:
            values[problem] = bound
            for q in range(count):
                mixes[problem, q] = mix[q]
            depth -= 1
        else:
            for q in range(count):
                choices[depth, q], guesses[depth, q] = choice[q], mix[q]
            choice[worst], choices[depth, worst] = 1, -1
            depth += 1
    return problem, depth


def _local(cosines: Array, norms: Array, needed: int) -> tuple[float, Array]:
    """Climb from several starting directions, and improve the best results by swapping blocks."""
    # A wide window leads every start to one region, which suits many dimensions but not few.
    starts = [*_starts(cosines, norms, needed, 0.3)[:6], *_starts(cosines, norms, needed, 0.05)[:6]]
    found = [_climb(cosines, norms, needed, start) for start in starts]
    found.sort(key=lambda result: -result[0])
    distinct = {f"{value:.9g}": (value, mix) for value, mix in found}
    polished = [_swap(cosines, norms, needed, *result) for result in list(distinct.values())[:4]]
    return max(polished, key=lambda result: result[0])


def _starts(cosines: Array, norms: Array, needed: int, window: float) -> Array:
    """Starting directions, best first, from gradient ascent on a smoothed median.

    That is a weighted mean of the values whose ranks are near the middle. `window` is the initial
    width of those weights, as a share of the blocks, and it narrows at each step.
    """
    count = len(norms)
    mixes = np.zeros((min(count, 15) + 1, count))
    mixes[np.arange(len(mixes) - 1), np.linspace(0, count - 1, len(mixes) - 1).astype(int)] = 1.0
    mixes[-1] = 1.0
    capped = np.minimum(norms / np.partition(norms, needed - 1)[needed - 1], 3.0)
    offsets = (np.arange(count) - (count - needed)) / count
    for width in np.geomspace(window, 0.02, 20):
        mixes, along = _unit(mixes, cosines)
        pulls = np.empty_like(mixes)
        bump = np.exp(-0.5 * (offsets / width) ** 2)
        np.put_along_axis(pulls, np.argsort(along * norms), bump[None], axis=1)
        mixes += 3 * width * _unit(pulls * capped, cosines)[0]
    mixes, along = _unit(np.vstack([mixes, -mixes]), cosines)
    return mixes[np.argsort(-np.partition(along * norms, -needed)[:, -needed])]


def _unit(mixes: Array, cosines: Array) -> tuple[Array, Array]:
    """Each row scaled to a unit vector, and that vector's cosine with each block."""
    along = mixes @ cosines
    lengths = np.sqrt(np.maximum(np.einsum("kq,kq->k", along, mixes), 1e-20))[:, None]
    return mixes / lengths, along / lengths


def _leaders(cosines: Array, norms: Array, needed: int, mix: Array, barred: int = -1) -> Array:
    """A mask of the majority that reaches furthest along a direction."""
    reaches = cosines @ mix * norms
    if barred >= 0:
        reaches[barred] = -np.inf
    members = np.zeros(len(norms), dtype=bool)
    members[np.argpartition(reaches, -needed)[-needed:]] = True
    return members


def _climb(cosines: Array, norms: Array, needed: int, start: Array) -> tuple[float, Array]:
    """Turn towards the hull of the leading majority, and repeat until the median stops rising."""
    value, mix, trial = 0.0, start, np.zeros(len(norms))
    while True:
        members = _leaders(cosines, norms, needed, mix)
        distance = nearest_point(cosines, norms, members, trial, value * (1 + 1e-9))
        if not distance:
            return value, mix
        value, mix = distance, trial.copy()


def _swap(
    cosines: Array, norms: Array, needed: int, value: float, mix: Array
) -> tuple[float, Array]:
    """Swap a block that limits the distance for the best one outside the majority, and repeat."""
    for _ in range(30 if value and needed > 1 else 0):
        members = _leaders(cosines, norms, needed, mix)
        for block in np.argsort(-mix)[: min(np.count_nonzero(mix), 8)]:
            trial, fewer = mix.copy(), members.copy()
            fewer[block] = False
            nearest_point(cosines, norms, fewer, trial, 0.0)
            swapped = _leaders(cosines, norms, needed, trial, block)
            if distance := nearest_point(cosines, norms, swapped, trial, value * (1 + 1e-9)):
                value, mix = distance, trial
                break
        else:
            break
    return value, mix
