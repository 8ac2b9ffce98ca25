"""The MONK mean embedding, whose largest distance from the hull of any majority is least."""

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
from kernelmean.robust.monk import blocks as blocking
from kernelmean.robust.monk.solvers import majority, maximise_median, sound_blocks

_MOST_BLOCKS = 1000
_MOST_EXACT = 15
_FURTHEST = 1e6  # a block more radii than this from the medoid is pulled in, to keep precision


@dataclass(frozen=True, eq=False, repr=False)
class MonkEmbedding(Embedding):
    """An embedding that also records its number of `blocks`, and whether it is `exact`."""

    blocks: int
    exact: bool

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, blocks={self.blocks}, exact={self.exact})"


def monk_embed(
    x: Data, kernel: Kernel | None = None, *, blocks: int | Data = "auto", rng: Seed = None
) -> MonkEmbedding:
    """Estimate a mean embedding by a median of means, which withstands bad rows.

    The sample is split into blocks with the mean embeddings m_q. The estimate is the f that
    minimises the supremum over g of the median of ‖f − m_q‖² − ‖g − m_q‖². Fewer than half of the
    blocks may hold bad rows. For an even number, the median is the lower of the middle two.

    Args:
        x: The sample. Rows that are not finite are left out.
        kernel: By default the kernel for x's type.
        blocks: "auto" for Lepski's rule, a count up to 1,000, or an integer array that gives each
            row's block.
        rng: A seed or a NumPy generator, for the shuffle.

    Returns:
        An `Embedding` with two more attributes. `blocks` is the number of blocks, and `exact` says
        whether the minimum is exact, as it is up to 15 blocks.

    Examples:
        >>> x = np.append(np.full(99, 2.0), 1e6)
        >>> km.monk_embed(x, kernels.Linear(), blocks=5, rng=0)([1.0]).round(6)
        array([2.])
    """
    rng = checks.generator(rng)
    rows = Samples.of({"x": x}, kernel, drop_nonfinite=True)
    if isinstance(blocks, Sized) and not isinstance(blocks, str):
        given = blocking.given_labels(blocks, "x", rows.given_sizes[0])[rows.rows]
        names, labels = np.unique(given, return_inverse=True)
        count = blocking.block_count(len(names), {}, _MOST_BLOCKS)
    else:
        labels, count = blocking.random_labels(rows, blocks, rng, _MOST_BLOCKS)
    means = Blocks.means(labels, count)
    gram = rows.sums(means)
    blocking.require_majority(sound_blocks(gram), rows.kernel)
    if isinstance(blocks, str):
        count = _lepski_count(gram, blocking.spoiled_blocks(rows, labels, "robust_embed", rng))
    weights = central_weights(blocking.coarsen(gram, count))[labels % count] * means.weights
    found = rows.embedding(weights / weights.sum())
    return MonkEmbedding(found.points, found.weights, found.kernel, count, count <= _MOST_EXACT)


def central_weights(gram: Array) -> Array:
    """The weights on the blocks of the point f that minimises max_S dist(f, hull of S).

    S runs over the majorities of the blocks. A block that has overflowed is in none of them.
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
    """Apply Lepski's rule, with the cheaper spatial median in place of the MONK embedding."""

    def estimate(level: Array) -> Array:
        sound, weights = sound_blocks(level), np.zeros(len(level))
        weights[sound] = spatial_median(level[np.ix_(sound, sound)])
        return np.resize(weights, len(gram)) * (len(level) / len(gram))

    def distance(a: Array, b: Array) -> float:
        used = np.flatnonzero(a - b)
        return math.sqrt(abs((a - b)[used] @ gram[np.ix_(used, used)] @ (a - b)[used]))

    return blocking.lepski_count(gram, spoiled, estimate, distance)


def _coordinates(gram: Array) -> Array:
    """Points with this Gram matrix. Short ones are as accurate, for their length, as long ones."""
    norms = np.sqrt(np.maximum(np.diag(gram), 1.0))
    values, vectors = np.linalg.eigh(gram / norms[:, None] / norms)
    kept = values > 1e-13 * values[-1]
    return norms[:, None] * vectors[:, kept] * np.sqrt(values[kept])


def _minimax(points: Array, count: int) -> Array:
    """Minimise the convex function r(f) = sup over ‖u‖ ≤ 1 of med ⟨u, m_q − f⟩ by a level method.

    The MMD solver gives r(f) and its u, and so a cutting plane: r(g) ≥ med ⟨u, m_q⟩ − ⟨u, g⟩ for
    every g. Each step goes to the nearest point at which no plane exceeds a level, which is midway
    between the best r and a lower bound. If there is no such point, the level is the new bound.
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
    """The shortest step s with directions · s ≥ gains, or None if any such step is too long."""
    unit = gains.max()
    system = np.vstack([directions.T, gains / unit])
    target = np.eye(len(system))[-1]
    residual = system @ nnls(system, target, maxiter=100 * len(gains))[0] - target
    if -residual[-1] <= max(unit**2 / 100, 1e-13):  # this is 1/(1 + ‖s/unit‖²)
        return None
    return -unit * residual[:-1] / residual[-1]
