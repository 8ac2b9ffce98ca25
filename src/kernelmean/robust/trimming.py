"""Trimming: leave out the rows that move the mean further than so few good rows could."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.embedding.discrepancy import samples_mmd
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.samples import Samples
from kernelmean.engine.items import Items
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import resolve_kernel
from kernelmean.robust.centre import centre_distances, robust_distances, usable_rows

_THRESHOLD = 6.0


@dataclass(frozen=True, eq=False, kw_only=True)
class RobustMMD:
    """The outcome of `robust_mmd`.

    Attributes:
        value: The MMD without the flagged rows.
        untrimmed: The MMD of all the finite rows, under the same kernel; ∞ if it overflows.
        witness: The function of unit norm whose means differ by `value`, higher on x.
        outliers_x: The positions of the flagged rows of x, counted from 0.
        outliers_y: The same for y.
        flagged_share: The share of all the rows that was flagged.
        kernel: The kernel, fitted on the rows that were kept.

    Examples:
        >>> km.robust_mmd([1, 2, 3, 4], [1, 2, 3, np.nan], rng=0).flagged_share
        0.125
    """

    value: float
    untrimmed: float
    witness: Embedding = field(repr=False)
    outliers_x: Array
    outliers_y: Array
    flagged_share: float
    kernel: Kernel


def robust_mmd(x: Data, y: Data, kernel: Kernel | None = None, *, rng: Seed = None) -> RobustMMD:
    """Estimate the MMD after leaving out the rows that lie grossly far from their own sample.

    Rows that are not finite are left out too. Up to a fifth of each sample may be bad. A very
    heavy tail or a real, distant minority is also trimmed, so read `flagged_share` and
    `untrimmed` beside the value.

    Args:
        x: The first sample.
        y: The second sample, of the same type.
        kernel: The kernel. By default it is chosen from the type of the data.
        rng: A seed or a NumPy Generator.

    Returns:
        The trimmed and untrimmed MMDs, and the rows that were left out.

    Examples:
        >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 3))
        >>> y[:2] = 1000
        >>> km.robust_mmd(x, y, rng=0).outliers_y.tolist()
        [0, 1]
    """
    rng = checks.generator(rng)
    samples = Samples.of({"x": x, "y": y}, kernel, drop_nonfinite=True)
    flagged = trimmed_rows(samples, rng)
    unfitted = resolve_kernel(kernel, samples.values)
    if flagged.any() and not unfitted.fitted:
        samples = samples.with_kernel(unfitted.choose(samples.values[np.flatnonzero(~flagged)]))
    kept = samples.take(~flagged)
    value = untrimmed = samples_mmd(kept)
    if flagged.any():
        square = samples.sums(Blocks.column(samples.contrast())).item()
        untrimmed = math.sqrt(max(square, 0.0)) if math.isfinite(square) else math.inf
    outliers_x, outliers_y = samples.positions(np.union1d(samples.unusable, samples.rows[flagged]))
    return RobustMMD(
        value=value,
        untrimmed=untrimmed,
        witness=kept.embedding(kept.contrast() / (value or math.inf)),
        outliers_x=outliers_x,
        outliers_y=outliers_y,
        flagged_share=(len(outliers_x) + len(outliers_y)) / sum(samples.given_sizes),
        kernel=samples.kernel,
    )


def trimmed_rows(samples: Samples, rng: np.random.Generator) -> Array:
    """A mask of the rows that the rule flags. Each sample is judged by itself."""
    return np.concatenate([flagged_rows(recentred(sample), rng) for sample in samples.each])


def recentred(sample: Samples) -> Samples:
    """One of the samples, prepared for distances between its own rows.

    Under an unbounded kernel it is centred on itself, because the samples may lie far apart.
    """
    if sample.kernel.bounds or type(sample.kernel).prepare_centred is Kernel.prepare_centred:
        return sample
    return replace(sample, items=sample.kernel.prepare_centred(sample.values))


def flagged_rows(sample: Samples, rng: np.random.Generator) -> Array:
    """A mask of the rows of one sample that the rule flags."""
    if sample.kernel.bounds is None:
        return _far_in_feature_space(sample.kernel, sample.items, rng)
    # A bounded kernel caps the distances in feature space, so the rule could never fire there.
    distances, frame = np.full(len(sample), np.inf), sample.measures
    usable = usable_rows(sample.diagonal(), sample.kernel)
    distances[usable] = robust_distances(frame)[usable] if frame else 0.0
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
