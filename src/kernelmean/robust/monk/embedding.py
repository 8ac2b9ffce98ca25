"""The MONK mean embedding: the point that is nearest to the hull of every majority of blocks."""

import math
from collections.abc import Sized
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from kernelmean.core import checks
from kernelmean.core.types import Array, Data, Seed
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.simplex import nearest_mixture
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel
from kernelmean.robust.centre import medoid, spatial_median
from kernelmean.robust.monk.blocks import (
    block_count,
    coarsen,
    deal,
    finest_count,
    given_labels,
    lepski_count,
    require_majority,
    spoiled_blocks,
)
from kernelmean.robust.monk.solvers import majority, maximise_median, sound_blocks

_MOST_BLOCKS = 1000
_MOST_EXACT = 15
_FURTHEST = 1e6  # radii from the medoid: a block beyond is pulled in along its direction


@dataclass(frozen=True, eq=False, repr=False)
class MonkEmbedding(Embedding):
    """An embedding that also has its number of `blocks`, and whether it is the `exact` minimum."""

    blocks: int
    exact: bool

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, blocks={self.blocks}, exact={self.exact})"


def monk_embed(
    x: Data, kernel: Kernel | None = None, *, blocks: int | Data = "auto", rng: Seed = None
) -> MonkEmbedding:
    """argmin_f sup_g of the median over blocks of ‖f − m_q‖² − ‖g − m_q‖², m_q a block's mean.

    It withstands bad rows in fewer than half of the blocks. The minimum is exact up to 15 blocks,
    and approximate beyond: the result's `blocks` and `exact` say which. With an even number the
    median is the lower of the middle two.

    Args:
        x: The sample. Rows that are not finite are left out.
        kernel: By default the one for x's type.
        blocks: "auto" for Lepski's rule, a count up to 1,000, or an integer array that gives each
            row's block.
        rng: A seed or a Generator, for the shuffle.
    """
    rng = checks.generator(rng)
    rows = Samples.of({"x": x}, kernel, drop_nonfinite=True)
    size, automatic = len(rows), isinstance(blocks, str)
    if automatic:
        checks.one_of(blocks, "blocks, if not a count or an array,", ["auto"])
    if isinstance(blocks, Sized) and not automatic:
        given = given_labels(blocks, "x", rows.given_sizes[0])[rows.rows]
        names, labels = np.unique(given, return_inverse=True)
        count = block_count(len(names), {}, _MOST_BLOCKS)
    else:
        count = finest_count(size) if automatic else block_count(blocks, {"x": size}, _MOST_BLOCKS)
        labels = deal([size], count, rng)
    means = Blocks.means(labels, count)
    gram = rows.sums(means)
    require_majority(sound_blocks(gram), rows.kernel)
    if automatic:
        spoiled = spoiled_blocks(rows, means.labels, "robust_embed", rng)
        count = _lepski_count(gram, spoiled)
    weights = central_weights(coarsen(gram, count))[means.labels % count] * means.weights
    found = rows.embedding(weights / weights.sum())
    return MonkEmbedding(found.points, found.weights, found.kernel, count, count <= _MOST_EXACT)


def central_weights(gram: Array) -> Array:
    """The convex weights on the blocks of argmin_f max_S dist(f, conv{m_q : q ∈ S}).

    S runs over the majorities. Blocks that have overflowed are in none of them.
    """
    sound, count = np.flatnonzero(sound_blocks(gram)), len(gram)
    gram = gram[np.ix_(sound, sound)]
    origin, radius = medoid(gram, majority(count))
    weights = np.zeros(count)
    if radius:  # otherwise a majority coincides, and that point is in every hull
        gram = gram - gram[origin] - gram[:, [origin]] + gram[origin, origin]
        shrink = 1 / np.maximum(np.sqrt(np.abs(np.diag(gram))) / (_FURTHEST * radius), 1.0)
        points = _coordinates(gram * (shrink / radius)[:, None] * (shrink / radius))
        weights[sound] = nearest_mixture(points - _minimax(points, count)) * shrink
    weights[sound[origin]] += max(1 - weights.sum(), 0.0)
    return weights


def _lepski_count(gram: Array, spoiled: Array) -> int:
    """The rule, with each level's spatial median standing in for its MONK embedding."""

    def estimate(level: Array) -> Array:
        sound, weights = sound_blocks(level), np.zeros(len(level))
        weights[sound] = spatial_median(level[np.ix_(sound, sound)])
        return np.resize(weights, len(gram)) * (len(level) / len(gram))

    def distance(a: Array, b: Array) -> float:
        used = np.flatnonzero(a - b)
        return math.sqrt(abs((a - b)[used] @ gram[np.ix_(used, used)] @ (a - b)[used]))

    return lepski_count(gram, spoiled, estimate, distance)


def _coordinates(gram: Array) -> Array:
    """Rows with these inner products, as accurate for the short ones as for the long."""
    norms = np.sqrt(np.maximum(np.diag(gram), 1.0))
    values, vectors = np.linalg.eigh(gram / norms[:, None] / norms)
    kept = values > 1e-13 * values[-1]
    return norms[:, None] * vectors[:, kept] * np.sqrt(values[kept])


def _minimax(points: Array, count: int) -> Array:
    """Minimise r(f) = sup over ‖u‖ ≤ 1 of med ⟨u, m_q − f⟩, which is convex, by a level method.

    The MMD solver gives r(f) and its u, and so a cut: r(g) ≥ med ⟨u, m_q⟩ − ⟨u, g⟩ for every g.
    Each step goes to the nearest point at which all the cuts are at most a level between the best
    r and a lower bound. Where there is no such point, that level is the new lower bound.
    """
    exact, needed = count <= _MOST_EXACT, majority(count)
    steps, gap = (1000, 1e-9) if exact else (60, 1e-3)
    trial = spatial_median(points @ points.T) @ points
    trials, directions, offsets = [], [], []
    lower, gram = 0.0, np.full((count, count), np.nan)
    for _ in range(steps):
        away = points - trial
        gram[: len(points), : len(points)] = away @ away.T
        solution = maximise_median(gram, "exact" if exact else "rough")
        direction = solution.weights[: len(points)] @ away
        trials.append(trial)
        directions.append(direction)
        offsets.append(np.sort(points @ direction)[-needed])
        # The rough solver can miss a direction that an earlier or a later trial found.
        cuts = np.array(offsets) - np.array(trials) @ np.array(directions).T
        best = int(cuts.max(axis=1).argmin())
        upper, step = cuts[best].max(), None
        while upper - lower > gap and step is None:
            level = (lower + upper) / 2
            step = _shortest_step(np.array(directions), cuts[best] - level)
            lower = level if step is None else lower
        if step is None:
            break
        trial = trials[best] + step
    return trials[best]


def _shortest_step(directions: Array, gains: Array) -> Array | None:
    """The shortest s with directions·s ≥ gains, or None if no s of a sensible length has it."""
    unit = gains.max()
    system = np.vstack([directions.T, gains / unit])
    target = np.eye(len(system))[-1]
    residual = system @ nnls(system, target, maxiter=100 * len(gains))[0] - target
    if -residual[-1] <= max(unit**2 / 100, 1e-13):  # this is 1/(1 + ‖s/unit‖²)
        return None
    return -unit * residual[:-1] / residual[-1]
