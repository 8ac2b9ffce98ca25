"""The differences y − x between all values of two samples, which are never listed.

With both samples sorted, one linear pass finds the weight of the differences up to a given value.
A root finder then reaches any quantile of them exactly, in about ten passes.
"""

from typing import NamedTuple

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array

_PATIENCE = 10  # steps of interpolation, after which every other step is a bisection


class Sorted(NamedTuple):
    """One sample's values and weights, sorted within blocks. Block i ends before `ends[i]`."""

    values: Array
    weights: Array
    ends: Array


@jit
def smallest_with(x: Sorted, y: Sorted, masses: Array) -> Array:
    """For each mass, the smallest difference such that those up to it weigh at least that much.

    A difference is taken within a block, and weighs the product of its two values' weights.
    Each mass must be positive, and at most the total weight.
    """
    found = np.empty(len(masses))
    # Earlier passes give later masses a narrow bracket to start from.
    passes = [_pass(x, y, -np.inf), _pass(x, y, np.inf)]
    for position, mass in enumerate(masses):
        low, high, lacking, excess = -np.inf, np.inf, 0.0, 0.0
        for weight, below, above in passes:
            if weight < mass and above >= low:
                low, lacking = above, mass - weight
            if weight >= mass and below <= high:
                high, excess = below, weight - mass
        # Regula falsi, with the Illinois rule: an end that stays twice has its residual halved.
        moved, step = 0, 0
        while low < high:
            share = lacking / (lacking + excess)
            guess, step = (1 - share) * low + share * high, step + 1
            if not low <= guess < high or (step > _PATIENCE and step % 2):
                guess = _middle(low, high)
            passes.append(_pass(x, y, guess))
            weight, below, above = passes[-1]
            if weight < mass:
                low, lacking, excess, moved = above, mass - weight, excess / (1 + (moved < 0)), -1
            else:
                high, excess, lacking, moved = below, weight - mass, lacking / (1 + (moved > 0)), 1
        found[position] = low
    return found


@jit
def _middle(low: float, high: float) -> float:
    """The geometric mean, which bisects values that span many orders of magnitude too."""
    if low < 0 < high:
        return 0.0
    middle = np.sign(low + high) * np.sqrt(abs(low) + 5e-324) * np.sqrt(abs(high) + 5e-324)
    return middle if low <= middle < high else low


@jit
def _pass(x: Sorted, y: Sorted, limit: float) -> tuple[float, float, float]:
    """The weight of the differences up to `limit`, the largest of them, and the next difference."""
    total, below, above, first_x, first_y = 0.0, -np.inf, np.inf, 0, 0
    for block in range(len(x.ends)):
        j, end, weight = first_y, y.ends[block], 0.0
        for i in range(first_x, x.ends[block]):
            while j < end and y.values[j] - x.values[i] <= limit:
                weight += y.weights[j]
                j += 1
            total += x.weights[i] * weight
            if j > first_y:
                below = max(below, y.values[j - 1] - x.values[i])
            if j < end:
                above = min(above, y.values[j] - x.values[i])
        first_x, first_y = x.ends[block], end
    return total, below, above


@jit
def placements(x: Sorted, y: Sorted, shift: float) -> Array:
    """For each x, the weight of the y in its block with y − x below `shift`. Ties count half."""
    found = np.empty(len(x.values))
    first_x, first_y = 0, 0
    for block in range(len(x.ends)):
        j, k, end, below, up_to = first_y, first_y, y.ends[block], 0.0, 0.0
        for i in range(first_x, x.ends[block]):
            while j < end and y.values[j] - x.values[i] < shift:
                below += y.weights[j]
                j += 1
            while k < end and y.values[k] - x.values[i] <= shift:
                up_to += y.weights[k]
                k += 1
            found[i] = (below + up_to) / 2
        first_x, first_y = x.ends[block], end
    return found
