"""Compiled passes over one sorted column: its distance, and bootstrap replicates of the error.

The rows come stratum by stratum, and `starts` says where each stratum starts and the last one ends.
Within a stratum they are sorted by value, with NaN last. Weights are positive in sample a and
negative in sample b, so the weights of a cell add up to the difference in its share.

The distance in a stratum is the largest absolute total of any allowed set of cells. For categories
every set is allowed. For numbers, a set is a run of cells, with or without the missing values, and
Kadane's algorithm finds the best run in one pass. The distances of the strata are added.
"""

from typing import cast

import numpy as np

from kernelmean.core.compiled.jit import inline, jit
from kernelmean.core.types import Array

_ZERO = cast(float, np.float32(0))  # keeps the replicates in single precision, which is faster


@jit
def distance(values: Array, weights: Array, starts: Array, ordered: bool, share: float) -> float:
    """The distance between the samples, in cells that hold about `share` of a stratum.

    With a `share` of 0, each distinct value has a cell and the distance is exact.
    """
    total = 0.0
    for stratum in range(len(starts) - 1):
        start, stop = starts[stratum], starts[stratum + 1]
        most = share * np.abs(weights[start:stop]).sum()
        up = down = rise = fall = 0.0
        while start < stop:
            end = _cell_end(values, weights, start, stop, most)
            in_run = ordered and not np.isnan(values[start])
            gap = 0.0
            for row in range(start, end):
                gap += weights[row]
            up, rise = _extended(up, rise, gap, in_run)
            down, fall = _extended(down, fall, -gap, in_run)
            start = end
        total += max(rise, fall)
    return total


@jit
def errors(
    values: Array,
    weights: Array,
    starts: Array,
    ordered: bool,
    share: float,
    bins: Array,
    multipliers: Array,
    inflation: Array,
) -> Array:
    """Each replicate of the norm of (P̂ − P) − (Q̂ − Q), on the same cells as `distance`.

    The errors are scaled by `inflation`, which has a row for each stratum and a column for each
    sample.
    """
    count = multipliers.shape[1]
    total, by_bin = np.zeros(count), np.zeros((2, len(multipliers)))
    whole, cell = np.empty((2, count), np.float32), np.empty((2, count), np.float32)
    state = np.empty((4, count), np.float32)
    up, down, rise, fall = state[0], state[1], state[2], state[3]
    for stratum in range(len(starts) - 1):
        start, stop = starts[stratum], starts[stratum + 1]
        size_a, size_b = _multiplied(whole, weights, bins, start, stop, multipliers, by_bin)
        scale_a, scale_b = np.float32(inflation[stratum, 0]), np.float32(inflation[stratum, 1])
        most = share * np.abs(weights[start:stop]).sum()
        state[:] = 0
        while start < stop:
            end = _cell_end(values, weights, start, stop, most)
            in_run = ordered and not np.isnan(values[start])
            a, b = _multiplied(cell, weights, bins, start, end, multipliers, by_bin)
            share_a, share_b = np.float32(a / size_a), np.float32(b / size_b)
            for r in range(count):
                error = scale_a * (cell[0, r] - share_a * whole[0, r])
                error += scale_b * (cell[1, r] - share_b * whole[1, r])
                up[r], rise[r] = _extended(up[r], rise[r], error, in_run)
                down[r], fall[r] = _extended(down[r], fall[r], -error, in_run)
            start = end
        for r in range(count):
            total[r] += max(rise[r], fall[r])
    return total


@jit
def unseen_share(values: Array, weights: Array, starts: Array, unit_weights: Array) -> float:
    """The share that one sample may have in the values that only the other sample shows.

    For each such value, that is its share in the other sample, but at most the weight of one unit.
    """
    total = 0.0
    for stratum in range(len(starts) - 1):
        start, stop = starts[stratum], starts[stratum + 1]
        while start < stop:
            end, a, b = _tie_end(values, start, stop), 0.0, 0.0
            for row in range(start, end):
                a, b = a + max(weights[row], 0.0), b + max(-weights[row], 0.0)
            if a == 0 or b == 0:
                total += min(a + b, unit_weights[stratum, 0 if a == 0 else 1])
            start = end
    return total


@inline
def _extended(run: float, best: float, gap: float, in_run: bool) -> tuple[float, float]:
    """After one more cell, the best total of a run that ends there, and the best total so far."""
    run = max(run + gap, _ZERO)
    return run, max(best, run) if in_run else best + max(gap, _ZERO)


@inline
def _tie_end(values: Array, start: int, stop: int) -> int:
    """Where the rows that have the same value as row `start` end."""
    if np.isnan(values[start]):
        return stop
    end = start + 1
    while end < stop and values[end] == values[start]:
        end += 1
    return end


@inline
def _cell_end(values: Array, weights: Array, start: int, stop: int, most: float) -> int:
    """Where a cell ends that holds one value, and more for as long as it weighs at most `most`."""
    end, weight = start, 0.0
    while end < stop and weight <= most:
        further = _tie_end(values, end, stop)
        for row in range(end, further):
            weight += abs(weights[row])
        if end > start and (weight > most or np.isnan(values[end])):
            break
        end = further
    return end


@jit
def _multiplied(
    out: Array,
    weights: Array,
    bins: Array,
    start: int,
    stop: int,
    multipliers: Array,
    by_bin: Array,
) -> tuple[float, float]:
    """Set `out` to each sample's sum of weights times multipliers, and return the plain sums.

    The rows of a bin are added up first, in `by_bin`, which is all zeros before and after.
    """
    out[:] = 0
    a = b = 0.0
    for row in range(start, stop):
        by_bin[1 if weights[row] < 0 else 0, bins[row]] += weights[row]
        a, b = a + max(weights[row], 0.0), b + min(weights[row], 0.0)
    for row in range(start, stop):
        side, own = 1 if weights[row] < 0 else 0, bins[row]
        weight = np.float32(by_bin[side, own])
        if weight != 0:
            for r in range(out.shape[1]):
                out[side, r] += weight * multipliers[own, r]
        by_bin[side, own] = 0
    return a, b
