"""The kernel Stein discrepancy, tested by the wild bootstrap.

Let s = ∇ log p, and let h be a weight that vanishes wherever p has an edge. Integration by parts
shows that (hs + ∂h) g + h ∂g has mean zero under p, in each coordinate and for every smooth g.
Taking g = k(x, ·) gives each row a feature vector, and their inner product is the Stein kernel.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.scaling import robust_scale
from kernelmean.design.permutations import sign_flips
from kernelmean.embedding.nystrom import Features, nystrom
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.goodness.discrepancy import Embedded, Evidence, kernel_test
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.kernels import Gaussian, Radial

_EXACT_ROWS = 1500
_LANDMARKS = 250
_BINS = 128  # the rows of a bin share their sign in the bootstrap
_HELD_CELLS = 2**25  # larger feature matrices are computed again whenever they are read
_REACH = 4.0  # the weight falls to 1/√2 where the mean square of a row's coordinates is this
_WILD = 3.0  # a feature this many times as large as the usual largest is shrunk
_FAR = 1e50  # standardised values and scores are clipped here, so that their squares are finite


@dataclass(frozen=True, eq=False)
class SteinKernel(Kernel[Array, Array]):
    """The Stein kernel of a Gaussian or inverse multiquadric kernel, on `stein_items`."""

    base: Radial

    def tile(self, a: Array, b: Array) -> Array:
        (x, h, u), (y, g, v) = np.hsplit(a, 3), np.hsplit(b, 3)
        value, slope, curvature = self._derivatives(cdist(x, y, "sqeuclidean"))
        # Σ (hv − ug)(x − y) − hg and Σ hg (x − y)², over the coordinates, as matrix products.
        first = np.hstack([h * x, h, u * x, u]) @ np.hstack([v, -v * y - g, -g, g * y]).T
        second = np.hstack([h * x * x, h * x, h]) @ np.hstack([g, -2 * g * y, g * y * y]).T
        return value * (u @ v.T) + 2 * slope * first - 4 * curvature * second

    def _derivatives(self, squares: Array) -> tuple[Array, Array, Array]:
        """The base kernel, and its first two derivatives with respect to the squared distance."""
        rate = (self.base.bandwidth or 1.0) ** -2
        if isinstance(self.base, Gaussian):
            value = np.exp(-rate / 2 * squares)
            return value, -rate / 2 * value, rate**2 / 4 * value
        inverse = 1 / (1 + rate * squares)
        value = np.sqrt(inverse)
        slope = -rate / 2 * value * inverse
        return value, slope, -1.5 * rate * slope * inverse


def stein_items(x: Array, scores: Array, taper: Array | float, slope: Array | float) -> Array:
    """The columns x, h and hs + ∂h side by side, for standardised rows x.

    The weight h is `taper`, whose derivative is `slope`, times Liu and Briol's factor
    (1 + ‖x‖²/c)^−½. That factor keeps far rows from dominating the bootstrap.
    """
    squares = _REACH * x.shape[1] + np.sum(x * x, axis=1, keepdims=True)
    factor = np.broadcast_to(np.sqrt(_REACH * x.shape[1] / squares), x.shape)
    weight = factor * taper
    return np.hstack([x, weight, weight * (scores - x / squares) + factor * slope])


def items_within_range(x: Array, scores: Array, bad: int) -> Array:
    """`stein_items` for a density whose support is an unknown box.

    In each column the weight tapers to zero at the lowest and highest values that bad rows cannot
    explain. Those lie within the support, so an edge of the density does no harm.
    """
    centre, scale = np.array([robust_scale(column) for column in x.T]).T
    ordered = np.sort(x, axis=0)
    low, high = ordered[bad], ordered[-bad - 1]
    inside = (low < x) & (x < high)
    if not inside.any(axis=0).all():
        raise InputError(
            f"Column {inside.any(axis=0).argmin()} of x (counted from 0) has too few different "
            "values to be tested against a score function, which describes a density. For "
            "discrete data, pass a scipy.stats distribution."
        )
    with np.errstate(over="ignore"):
        rising, falling = np.tanh((x - low) / scale), np.tanh((high - x) / scale)
        standard = np.clip((x - centre) / scale, -_FAR, _FAR)
        scores = np.clip(scores * scale, -_FAR, _FAR)
    inside &= (np.abs(standard) < _FAR).all(axis=1, keepdims=True)
    slope = (1 - rising**2) * falling - rising * (1 - falling**2)
    items = stein_items(standard, scores, inside * rising * falling, inside * slope)
    return _tamed(items, bad)


def _tamed(items: Array, bad: int) -> Array:
    """Shrink the features that are far larger than all but `bad` of the others.

    A score that grows faster than x outruns the weight. A few bad rows would then swell the
    bootstrap so much that nothing could be rejected. Good rows are seldom so large.
    """
    x, factors = np.hsplit(items, [items.shape[1] // 3])
    sizes = np.linalg.norm(factors, axis=1, keepdims=True)
    limit = _WILD * np.sort(sizes, axis=0)[-bad - 1]
    return np.hstack([x, factors / np.maximum(sizes / limit, 1)]) if limit else items


def stein_test(
    items: Array, kernel: Radial | None, bad: int, resamples: int, rng: np.random.Generator
) -> Evidence:
    """Test whether the Stein features of all but `bad` of the items have mean zero.

    The bootstrap reads every row. Bad rows only add to its variance, so it stays valid.
    """
    landmarks = items = items[rng.permutation(len(items))]
    if len(items) > _EXACT_ROWS:  # a landmark is not tested, as its own feature has no zero mean
        landmarks, items = items[:_LANDMARKS], items[_LANDMARKS:]
    size, bins = len(items), min(len(items), _BINS)
    members = sparse.csc_array((np.ones(size), (np.arange(size) % bins, np.arange(size))))
    signs = sign_flips(bins, resamples, rng)

    def embed(base: Radial) -> Embedded:
        mapping = nystrom(SteinKernel(base), landmarks, len(landmarks), rng, anchored=False)
        features: Array | Features = mapping(items)
        if bad and size * features.shape[1] <= _HELD_CELLS:
            features = features[:]
        sums = np.zeros((bins, features.shape[1]))
        for run in runs(size, features.shape[1]):
            sums += members[:, run] @ features[run]
        return Embedded(features, np.ones(size), sums, signs)

    return kernel_test(embed, kernel, items.shape[1] // 3, bad)
