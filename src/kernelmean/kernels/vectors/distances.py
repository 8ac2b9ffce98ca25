"""Tiles of functions of Euclidean distance, and the median heuristic.

Points with few columns ("narrow") are subtracted directly, which is exact. For "wide" points a
matrix product is quicker, and the few entries that lose precision in it are recomputed directly.
"""

import math

import numpy as np

from kernelmean.core.config import settings
from kernelmean.core.types import Array
from kernelmean.data.scaling import LARGEST
from kernelmean.engine.items import Bundle
from kernelmean.kernels.base import positive_median
from kernelmean.kernels.vectors.profiles import MISMATCH, Profile, Shape

_WIDE = 32  # columns from which the matrix product is quicker
_FIT_ROWS = 1000


def points(numbers: Array, codes: Array | None = None) -> Bundle:
    """Prepare rows of numbers, and a table's category codes, as items for `radial_tile`."""
    numbers = np.require(numbers, float, ["C", "W"])
    codes = np.empty((len(numbers), 0), np.int32) if codes is None else codes
    if numbers.shape[1] < _WIDE:
        return Bundle(numbers, codes)
    with np.errstate(all="ignore"):
        centred = numbers - np.median(numbers[:: len(numbers) // 100 + 1], axis=0)
        return Bundle(numbers, codes, centred, np.einsum("ij,ij->i", centred, centred))


def radial_tile(a: Bundle, b: Bundle, profile: Profile, bandwidth: float) -> Array:
    """Apply the profile to ‖a − b‖²/bandwidth² for each pair of points."""
    shape = _shape(profile, bandwidth)
    if settings().small_job and is_narrow(a) and profile in (Profile.GAUSSIAN, Profile.DISTANCE):
        return _uncompiled_tile(a, b, shape)
    from kernelmean.kernels.vectors import loops

    if not is_narrow(a):
        return loops.wide_tile(a.parts[2] @ b.parts[2].T, a.parts, b.parts, shape)
    rows, columns = loops.panels(a.parts, b.parts, shape[0])
    flat = loops.narrow_tile(rows, columns, a.parts[0].shape[1], len(b), shape)
    return flat[: len(a) * len(b)].reshape(len(a), len(b))


def radial_sums(
    profile: Profile, bandwidth: float, a: Bundle, b: Bundle, labels: Array, weights: Array
) -> Array:
    """Compute `sum_rows` of the `radial_tile` of narrow points, without storing the tile."""
    from kernelmean.kernels.vectors import loops

    return loops.narrow_sums(a.parts, b.parts, labels, weights, _shape(profile, bandwidth))


def _uncompiled_tile(a: Bundle, b: Bundle, shape: Shape) -> Array:
    """The tiles of the default kernels in plain NumPy, for a `small_job`."""
    (unit, scale, profile), squares = shape, np.zeros((len(a), len(b)))
    with np.errstate(all="ignore"):
        x, y = ((own.parts[0].T * unit).clip(-1e307, 1e307).copy() for own in (a, b))
        for own, others in zip(x, y, strict=True):
            gaps = np.subtract.outer(own, others)
            squares += np.square(gaps, out=gaps)
        for own, others in zip(a.parts[1].T.copy(), b.parts[1].T.copy(), strict=True):
            squares += np.not_equal.outer(own, others) * min(MISMATCH * unit * unit, LARGEST)
        squares *= scale
        return np.sqrt(squares) if profile == Profile.DISTANCE else np.exp(-0.5 * squares)


def is_narrow(items: Bundle) -> bool:
    return len(items.parts) == 2


def _shape(profile: Profile, bandwidth: float) -> Shape:
    """Return a unit for the numbers, a factor from their squares to s, and the profile's number.

    The unit is a power of two, so scaling by it is exact, and it keeps the squares in range.
    """
    mantissa, exponent = math.frexp(max(bandwidth, 1e-300))
    return math.ldexp(1.0, -exponent), mantissa**-2, int(profile)


def spread_rows(keys: Array) -> Array:
    """Select rows to fit on, evenly spaced by their sums, so that row order does not matter."""
    if len(keys) <= _FIT_ROWS:
        return np.arange(len(keys))
    return np.argsort(row_sums(keys))[np.linspace(0, len(keys) - 1, _FIT_ROWS).astype(int)]


def row_sums(matrix: Array) -> Array:
    """Sum each row, with weights very near 1 so that unequal rows rarely tie."""
    matrix = matrix.reshape(len(matrix), -1)
    with np.errstate(all="ignore"):
        return np.einsum("ij,j->i", matrix, 1 + 1e-9 * np.sin(np.arange(matrix.shape[1])))


def median_distance(items: Bundle, unit: float = 1.0) -> float:
    """The median of the non-zero distances, or 1 if none. `unit` is their rough size."""
    with np.errstate(all="ignore"):
        distances = radial_tile(items, items, Profile.DISTANCE, unit)
    return unit * positive_median(distances[np.tri(len(items), k=-1, dtype=bool)]) or 1.0
