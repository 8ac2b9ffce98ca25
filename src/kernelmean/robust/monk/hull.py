"""The point of a convex hull that is nearest to the origin, from inner products alone.

Block means can differ in length by hundreds of orders of magnitude, so the hull is given by the
`cosines` C between its points d and by their `norms`. With b ∝ 1/norms, the nearest point is a
multiple of Σ aᵢ dᵢ/‖dᵢ‖ for the a ≥ 0 that minimises aᵀCa + (1 − bᵀa)². That is a non-negative
least-squares problem, solved here by the active-set method of Lawson and Hanson.
"""

import numpy as np

from kernelmean.core.compiled.jit import jit_reduction
from kernelmean.core.types import Array

UNFINISHED = -1.0
_TOLERANCE = 1e-14
RESOLUTION = 1e-6  # a distance below this share of its terms is only rounding, and counts as 0
# Lengths are capped at this multiple of the shortest. That changes the distance by a share of
# about 1/_LONGEST, and keeps the direction's product with a long point above its rounding error.
_LONGEST = 1e8
_WORK = 2e9  # multiplications after which a call returns, so that Ctrl-C works


def nearest_point(cosines: Array, norms: Array, members: Array, mix: Array, floor: float) -> float:
    """Call `hull_distance` until it finishes, and return the distance."""
    for _ in range(len(norms)):
        if (distance := hull_distance(cosines, norms, members, mix, floor)) != UNFINISHED:
            break
    return float(max(distance, 0.0))


@jit_reduction
def hull_distance(cosines: Array, norms: Array, members: Array, mix: Array, floor: float) -> float:
    """The distance from 0 to the hull of the points in the mask `members`. No norm may be 0.

    On entry `mix` holds a first guess at a, or zeros. On return it holds the a of the unit vector
    towards the nearest point. The result is 0 as soon as the distance is known to be at most
    `floor`, and UNFINISHED if the call should be repeated.
    """
    count, shortest = len(norms), np.inf
    for q in range(count):
        if members[q]:
            shortest = min(shortest, norms[q])
    b, gains, target = np.empty(count), np.empty(count), np.empty(count)
    support, factor = np.empty(count, np.int64), np.empty((count, count))
    size = np.intp(0)  # with a literal 0, Numba would compile the helpers twice
    for q in range(count):
        b[q] = max(shortest / norms[q], 1 / _LONGEST)
        if members[q] and mix[q] > 0:
            support[size] = q
            _append(factor, support, size, cosines, b)
            size += 1
        else:
            mix[q] = 0.0
    work, entering, square, mass = 0.0, -1, 0.0, 0.0
    for _ in range(10 * count):
        size = _descend(factor, support, size, b, mix, target)
        square, mass, total = 0.0, 0.0, 0.0
        for q in range(count):
            gains[q] = 0.0
        for i in range(size):
            row, weight = cosines[support[i]], mix[support[i]]
            mass += weight * b[support[i]]
            total += weight
            for q in range(count):
                gains[q] -= weight * row[q]
        for i in range(size):
            square -= mix[support[i]] * gains[support[i]]
        if size and square <= max(RESOLUTION * total, floor / shortest * mass) ** 2:
            return 0.0
        if entering >= 0 and mix[entering] == 0:  # its gain was only rounding
            break
        entering, best = -1, _TOLERANCE * total
        for q in range(count):
            gain = gains[q] + b[q] * (1 - mass)
            if members[q] and mix[q] == 0 and gain > best:
                entering, best = q, gain
        if entering < 0:
            break
        work += size * (count + size)
        if work > _WORK:
            return UNFINISHED
        support[size] = entering
        _append(factor, support, size, cosines, b)
        size += 1
    for q in range(count):
        mix[q] /= np.sqrt(square)
    return shortest * np.sqrt(square) / mass


@jit_reduction
def _append(factor: Array, support: Array, size: np.intp, cosines: Array, b: Array) -> None:
    """Add row `size` to the Cholesky factor of C + bbᵀ on the support."""
    q, row = support[size], factor[size]
    for i in range(size + 1):
        value, other = cosines[q, support[i]] + b[q] * b[support[i]], factor[i]
        for j in range(i):
            value -= row[j] * other[j]
        # A point that depends on the others gets a tiny pivot, and so pushes one of them out.
        row[i] = value / other[i] if i < size else np.sqrt(max(value, _TOLERANCE / 10))


@jit_reduction
def _descend(
    factor: Array, support: Array, size: np.intp, b: Array, mix: Array, target: Array
) -> np.intp:
    """Move `mix` to the optimum on its support, dropping points whose weight reaches 0."""
    while True:
        for i in range(size):
            value, row = b[support[i]], factor[i]
            for j in range(i):
                value -= row[j] * target[j]
            target[i] = value / row[i]
        for i in range(size - 1, -1, -1):
            row = factor[i]
            value = target[i] = target[i] / row[i]
            for j in range(i):
                target[j] -= value * row[j]
        step, leaving = 1.0, -1
        for i in range(size):
            if target[i] <= 0:
                reach = mix[support[i]] / (mix[support[i]] - target[i] + 1e-300)
                if reach <= step:
                    step, leaving = reach, i
        for i in range(size):
            mix[support[i]] = max((1 - step) * mix[support[i]] + step * target[i], 1e-300)
        if leaving < 0:
            return size
        mix[support[leaving]] = 0.0
        size -= 1
        for i in range(leaving, size):
            support[i] = support[i + 1]
            for j in range(i + 2):
                factor[i, j] = factor[i + 1, j]
        for i in range(leaving, size):  # Givens rotations make the factor triangular again
            length = np.sqrt(factor[i, i] ** 2 + factor[i, i + 1] ** 2)
            cos, sin = factor[i, i] / length, factor[i, i + 1] / length
            for k in range(i, size):
                left, right = factor[k, i], factor[k, i + 1]
                factor[k, i], factor[k, i + 1] = cos * left + sin * right, cos * right - sin * left
