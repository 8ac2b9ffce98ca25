"""Robust embeddings that are weighted means: the trimmed mean, and kernel M-estimators."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.scaling import robust_scale
from kernelmean.embedding.embedding import Embedding, embed
from kernelmean.embedding.samples import Samples
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.kernels import Gaussian, Linear
from kernelmean.robust.centre import centre_distances, distances_between, usable_rows
from kernelmean.robust.trimming import flagged_rows

_METHODS = ("trim", "huber", "hampel", "median")
_HELD_ROWS = 2000  # up to here the Gram matrix is computed once, and kept
_MOST_STEPS = 1000
_TOLERANCE = 1e-7  # the length of the last step, relative to the median distance

Weighting = Callable[[Array], Array]


def robust_embed(
    x: Data, kernel: Kernel | None = None, *, method: str = "trim", rng: Seed = None
) -> Embedding:
    """Estimate a mean embedding that outliers cannot move far.

    Args:
        x: The sample. Rows that are not finite, or that overflow the kernel, are left out.
        kernel: By default the kernel for x's type.
        method: "trim" gives the mean of the rows that `robust_mmd` would keep. The others are the
            M-estimators of Kim and Scott (2012), which minimise Σᵢ ρ(‖φ(xᵢ) − f‖) for the "huber",
            the "hampel" or the absolute ("median") loss ρ.
        rng: A seed or a NumPy generator, for the rows that give the first centre.

    Returns:
        An embedding whose weights are positive and sum to 1.

    Examples:
        >>> km.robust_embed([1, 2, 3] * 9 + [1e6], kernels.Linear(), rng=0)([1.0]).round(6)
        array([2.])
    """
    method = checks.one_of(method, "method", _METHODS)
    rng = checks.generator(rng)
    rows = Samples.of({"x": x}, kernel, drop_nonfinite=True)
    if method == "trim":
        flagged = flagged_rows(rows, rng)
        return embed(rows.values[np.flatnonzero(~flagged)], kernel)
    rows = rows.take(usable_rows(rows.diagonal(), rows.kernel))
    return rows.embedding(_m_estimate(rows, method, rng))


def robust_density(
    x: Data, *, bandwidth: float | None = None, method: str = "hampel", rng: Seed = None
) -> Embedding:
    """Estimate a density with Kim and Scott's robust Gaussian kernel density estimator.

    Args:
        x: Rows of numbers. The columns should be on one scale.
        bandwidth: By default it follows Silverman's rule, with a robust standard deviation.
        method: As for `robust_embed`.
        rng: A seed or a NumPy generator.

    Returns:
        An embedding that gives the density when it is called. Its integral is 1.

    Examples:
        >>> x = np.append(np.random.default_rng(0).normal(size=500), [99] * 25)
        >>> km.robust_density(x, method="trim", rng=0)([0, 99]).round(1)
        array([0.4, 0. ])
    """
    sample = Samples.of({"x": x}, Linear(), drop_nonfinite=True).local
    columns = Linear().coordinates(sample)
    count, width = columns.shape
    if bandwidth is None:
        scale = math.exp(np.mean([math.log(robust_scale(column)[1]) for column in columns.T]))
        bandwidth = scale * (4 / ((width + 2) * count)) ** (1 / (width + 4))
    kernel = Gaussian(bandwidth)
    log_integral = width * math.log(math.sqrt(2 * math.pi) * bandwidth)
    if abs(log_integral) > 600:
        raise InputError(
            f"A density in {width:,} dimensions at bandwidth {bandwidth:g} is out of the range of "
            "floating point. Rescale x, or use robust_embed, which is proportional to it."
        )
    return robust_embed(sample, kernel, method=method, rng=rng) / math.exp(log_integral)


def huber_weights(distances: Array, bend: float) -> Array:
    """The weights ψ(r)/r of Huber's loss, whose derivative is ψ(r) = min(r, bend)."""
    return bend / np.maximum(distances, bend)


def hampel_weights(distances: Array, bends: tuple[float, float, float]) -> Array:
    """The weights ψ(r)/r of Hampel's loss. ψ rises, is flat between two bends, then falls to 0."""
    return huber_weights(distances, bends[0]) * np.interp(distances, bends[1:], [1.0, 0.0])


def reweighted_means(
    product: Callable[[Array], Array], diagonal: Array, distances: Array, weighting: Weighting
) -> Iterator[tuple[Array, Array, float]]:
    """Iteratively reweighted least squares, which never raises the loss. `product(w)` is Kw.

    Yields the weights of each new mean, the rows' distances from it, and the length of the step.
    """
    last = None
    while True:
        weights = weighting(distances)
        weights = weights / weights.sum()
        values = product(weights)
        distances = distances_between(diagonal, values, weights @ values)
        square = (weights - last[0]) @ (values - last[1]) if last else math.inf
        last = weights, values
        yield weights, distances, math.sqrt(max(square, 0.0))


def _m_estimate(rows: Samples, method: str, rng: np.random.Generator) -> Array:
    kernel, items = rows.kernel, rows.items
    distances = centre_distances(kernel, items, rng)
    scale = float(np.quantile(distances, 0.5, method="higher"))
    if scale == 0:  # most rows coincide, and their point minimises each of the losses
        return (distances == 0) / np.sum(distances == 0)
    gram = kernel_sums(kernel, items) if len(items) <= _HELD_ROWS else None
    diagonal = kernel_diagonal(kernel, items)

    def product(weights: Array) -> Array:
        if gram is not None:
            return gram @ weights
        return kernel_sums(kernel, items, items, left=Blocks.column(weights))[0]

    def settle(start: Array, weighting: Weighting) -> tuple[Array, Array]:
        means = reweighted_means(product, diagonal, start, weighting)
        for _ in range(_MOST_STEPS):
            weights, distances, step = next(means)
            if step <= _TOLERANCE * scale:
                return weights, distances
        if step > 1000 * _TOLERANCE * scale:
            warn(f"robust_embed had not settled after {_MOST_STEPS:,} steps. Try method='trim'.")
        return weights, distances

    # The absolute loss is Huber's with a tiny bend, which keeps a row at distance 0 finite.
    weights, distances = settle(distances, partial(huber_weights, bend=1e-5 * scale))
    if method == "median":
        return weights
    # Equal distances must not all fall at the last bend, where the weight is 0.
    a, b, c = np.quantile(distances, [0.5, 0.75, 0.85]) + 1e-6 * scale * np.arange(1, 4)
    if method == "huber":
        return settle(distances, partial(huber_weights, bend=a))[0]
    return settle(distances, partial(hampel_weights, bends=(a, b, c)))[0]
