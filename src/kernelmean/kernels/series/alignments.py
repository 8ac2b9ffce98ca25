"""The compiled loops of the global alignment kernel.

They sum over alignments with each step that a series takes weighted by w = √2 − 1. The three
moves then weigh w + w + w² = 1, so no partial sum exceeds 1 and nothing overflows. Every alignment
of two series gets the same factor, which cancels in the normalised kernel.
"""

import math

import numpy as np

from kernelmean.core.compiled.jit import decay, exp, inline, jit, stopped
from kernelmean.core.compiled.lanes import LANES, interleave, load, splat, store
from kernelmean.core.types import Array
from kernelmean.engine.items import RaggedArrays

_W = math.sqrt(2) - 1
_LOG_W = math.log(_W)
_LOG_ZERO = -1e300

# Added to every partial sum, against slow subnormal numbers. A total can be off by at most this
# much for each cell, so one above RELIABLE has all its digits.
_FLOOR = 1e-290
RELIABLE = 1e-260


@jit
def alignment_sums(
    a: RaggedArrays,
    b: RaggedArrays,
    channels: int,
    bandwidth: float,
    penalties: Array,
    in_logs: bool,
    stop: int,
) -> Array:
    """Sum over the alignments of each pair of series.

    With `in_logs` the result is the logarithm, which is slower to compute but cannot underflow.
    Steps i and j are matched only if |i − j| is a position in `penalties`, and that entry is added
    to their exponent.
    """
    out, zero = np.empty(len(a[1])), _LOG_ZERO if in_logs else 0.0
    unit = splat(math.sqrt(0.5) / bandwidth)
    for first in range(0, len(out), LANES):
        last = min(first + LANES, len(out))
        s = interleave(a[0], a[1][first:last], a[2][first:last], 0.0)
        t = interleave(b[0], b[1][first:last], b[2][first:last], 0.0)
        steps = len(t) // channels
        exponents = np.empty(steps * LANES)
        above, row = np.full((steps + 1) * LANES, zero), np.full((steps + 1) * LANES, zero)
        above[:LANES] = 0.0 if in_logs else 1.0
        for i in range(len(s) // channels):
            if stopped(stop):
                return out
            low, high = min(max(i - len(penalties) + 1, 0), steps), min(i + len(penalties), steps)
            own = load(s, i * channels)
            for j in range(low, high):
                gap = (own - load(t, j * channels)) * unit
                store(exponents, j - low, splat(penalties[np.uint64(abs(i - j))]) + gap * gap)
            for c in range(1, channels):
                own = load(s, i * channels + c)
                for j in range(low, high):
                    gap = (own - load(t, j * channels + c)) * unit
                    store(exponents, j - low, load(exponents, j - low) + gap * gap)
            store(row, low, splat(zero))
            used = exponents[: (high - low) * LANES]
            if in_logs:
                _log_row(row[low * LANES :], above[low * LANES :], used)
            else:
                _row(row, above, used, low)
            for pair in range(first, last):
                if a[2][pair] == (i + 1) * channels:
                    out[pair] = row[b[2][pair] // channels * LANES + pair - first]
            above, row = row, above
    return out


@inline
def _row(row: Array, above: Array, exponents: Array, low: int) -> None:
    decay(exponents, 1.0)
    w, two, floor = splat(_W), splat(2.0), splat(_FLOOR)
    cell = splat(0.0)
    for j in range(low, low + len(exponents) // LANES):
        e = load(exponents, j - low)
        local = w * e / (two - e)
        cell = local * cell + (local * (load(above, j + 1) + w * load(above, j)) + floor)
        store(row, j + 1, cell)


@jit
def _log_row(row: Array, above: Array, exponents: Array) -> None:
    for k in range(len(exponents)):
        x = min(exponents[k], 1e280)
        left, up, corner = row[k], above[k + LANES], above[k] + _LOG_W
        low, high = min(up, corner), max(up, corner)
        middle, top = min(high, left), max(high, left)
        ratio = (1 + exp(low - top) + exp(middle - top)) / (2 - exp(-x))
        row[k + LANES] = top + (_log(ratio) + (_LOG_W - x))


@inline
def _log(x: float) -> float:
    """Compute log x for x from ½ to 3 by the series of artanh, which can be vectorised."""
    root = np.sqrt(x)
    z = (root - 1) / (root + 1)
    series = 0.0
    for k in range(13):
        series = series * (z * z) + 1 / (25 - 2 * k)
    return 4 * z * series
