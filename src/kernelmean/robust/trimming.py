"""Trimming: leave out the rows that move the mean further than so few good rows could."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import warn
from kernelmean.core.types import Array, Seed
from kernelmean.data.sample import Sample
from kernelmean.data.scaling import robust_scale
from kernelmean.embedding.discrepancy import pooled_mmd
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.samples import Pooled, pool
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel
from kernelmean.robust.centre import centre_distances, usable_rows

_THRESHOLD = 6.0


@dataclass(frozen=True, eq=False, kw_only=True)
class RobustMMD:
    """The outcome of `robust_mmd`.

    Attributes:
        value: The MMD without the flagged rows.
        untrimmed: The MMD of all the finite rows, under the same kernel; ∞ if it overflows.
        witness: The function of unit norm whose means differ by `value`, higher on x.
        outliers_x, outliers_y: The positions of the flagged rows, from 0.
        flagged_share: The share of all the rows that was flagged.
        kernel: Fitted on the rows that were kept.
    """

    value: float
    untrimmed: float
    witness: Embedding = field(repr=False)
    outliers_x: Array
    outliers_y: Array
    flagged_share: float
    kernel: Kernel


def robust_mmd(x: Any, y: Any, kernel: Kernel | None = None, *, rng: Seed = None) -> RobustMMD:
    """The MMD without the rows that are not finite or stand grossly far from their own sample.

    It withstands up to a fifth of each sample being bad. A very heavy tail or a real, far
    minority is trimmed too, so read `flagged_share` and `untrimmed` beside the value.
    """
    rng = checks.generator(rng)
    pooled = pool(x, y, kernel, drop_nonfinite=True)
    flagged = trimmed_rows(pooled, rng)
    unfitted = resolve_kernel(kernel, pooled.sample)
    if flagged.any() and not unfitted.fitted:
        pooled = pooled.with_kernel(unfitted.choose(pooled.sample[np.flatnonzero(~flagged)]))
    kept = pooled.take(~flagged)
    value = untrimmed = pooled_mmd(kept)
    if flagged.any():
        square = pooled.sums(Blocks.column(pooled.contrast())).item()
        untrimmed = math.sqrt(max(square, 0.0)) if math.isfinite(square) else math.inf
    outliers_x, outliers_y = kept.absent()
    return RobustMMD(
        value=value,
        untrimmed=untrimmed,
        witness=kept.embedding(kept.contrast() / (value or math.inf)),
        outliers_x=outliers_x,
        outliers_y=outliers_y,
        flagged_share=(len(outliers_x) + len(outliers_y)) / sum(pooled.sizes),
        kernel=pooled.kernel,
    )


def trimmed_rows(pooled: Pooled, rng: np.random.Generator) -> Array:
    """A mask of the pooled rows that the rule flags, each sample being judged by itself."""
    own = zip(_halves(pooled.sample, pooled.n), own_items(pooled), strict=True)
    return np.concatenate([flagged_rows(pooled.kernel, *sample, rng) for sample in own])


def row_distances(pooled: Pooled, rng: np.random.Generator) -> Array:
    """Each row's distance in feature space from a robust centre of its sample; ∞ on overflow."""
    return np.concatenate([centre_distances(pooled.kernel, own, rng) for own in own_items(pooled)])


def own_items(pooled: Pooled) -> list[Items]:
    """The items of x, and of y, for distances within each.

    Under an unbounded kernel each sample is centred on itself, as the two may lie far apart.
    """
    if pooled.kernel.bounds:
        return _halves(pooled.items, pooled.n)
    return [pooled.kernel.prepare_centred(own) for own in _halves(pooled.sample, pooled.n)]


def flagged_rows(kernel: Kernel, sample: Sample, items: Items, rng: np.random.Generator) -> Array:
    """A mask of the rows of one sample that the rule flags."""
    if kernel.bounds is None:
        return _far_in_feature_space(kernel, items, rng)
    # A bounded kernel caps the distances in feature space, where the rule could never fire.
    distances = np.full(len(sample), np.inf)
    usable = usable_rows(kernel_diagonal(kernel, items), kernel)
    columns = kernel.coordinates(sample)
    distances[usable] = 0.0 if columns is None else _scaled_distances(columns)[usable]
    return far_rows(distances)


def _far_in_feature_space(kernel: Kernel, items: Items, rng: np.random.Generator) -> Array:
    distances = centre_distances(kernel, items, rng)
    finite = distances[distances < np.inf]
    if finite.any() and _mostly_coincide(finite):
        warn(
            "At least 80% of a sample's rows coincide under this kernel, so the rest cannot be "
            "told from bad rows, and the estimate may not be robust. A bounded kernel is safe."
        )
    return far_rows(distances)


def far_rows(distances: Array) -> Array:
    """A mask of the rows that lie too far from the centre to be good.

    With D sorted downward, the first l rows go if (D₁ + … + D_l) / (σ√(lN)), at its largest
    over l ≤ N/5, exceeds 6. This repeats on the rest, and keeps at least half of the rows.
    """
    rest = np.sort(distances[distances < np.inf])
    while not _mostly_coincide(rest):
        most = min(len(rest) // 5, len(rest) - len(distances) // 2 - 1)
        if most < 1:
            break
        pulls = np.cumsum(rest[::-1][:most]) / np.sqrt(np.arange(1, most + 1) * len(rest))
        if pulls.max() <= _THRESHOLD * _spread(rest):
            break
        rest = rest[: -1 - pulls.argmax()]
    return distances > rest[-1]


def _mostly_coincide(distances: Array) -> bool:
    return bool(np.count_nonzero(distances) <= len(distances) // 5)


def _spread(ordered: Array) -> float:
    """σ: the root mean square of the lowest 80% of the distances.

    Where many rows sit on the centre, as in counts that are mostly zero, that would make all the
    others look far. So σ is at least what it would be if they all lay at their median distance.
    """
    lowest = ordered[: len(ordered) - len(ordered) // 5]
    away = ordered[ordered > 0]
    floor = away[(len(away) - 1) // 2] * math.sqrt(len(away) / len(ordered))
    return max(lowest[-1] * math.sqrt(np.mean((lowest / lowest[-1]) ** 2)), floor)


def _scaled_distances(columns: Array) -> Array:
    """The distances from the columns' medians, in robust standard deviations. Missing adds 0."""
    squares = np.zeros(len(columns))
    for strided in columns.T:
        column = np.ascontiguousarray(strided)
        centre, scale = robust_scale(column)
        with np.errstate(over="ignore"):
            squares += np.fmax(((column - centre) / scale) ** 2, 0.0)
    return np.sqrt(np.minimum(squares, np.finfo(float).max))


def _halves(rows: Any, n: int) -> list[Any]:
    return [rows[:n], rows[n:]]
