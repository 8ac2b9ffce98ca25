"""The compiled loops of the subsequence kernel.

Both weight an occurrence by λ to the power of the number of letters that it skips. The factor for
the letters that it matches is the same for every occurrence, so the caller applies it.
"""

import numpy as np

from kernelmean.core.compiled.jit import jit, stopped
from kernelmean.core.compiled.lanes import LANES, interleave, load, splat, store, where_equal
from kernelmean.core.types import Array
from kernelmean.engine.items import RaggedArrays


@jit
def subsequence_features(
    letters: Array,
    starts: Array,
    lengths: Array,
    alphabet: int,
    length: int,
    decay: float,
    stop: int,
) -> Array:
    """For each string, compute the weight of each of the alphabet^length words."""
    # Shorter words wait to be completed, all those of one length after those of the one before.
    offsets = np.zeros(length + 1, np.int64)
    for size in range(length):
        offsets[size + 1] = offsets[size] * alphabet + 1
    out = np.zeros((len(starts), (offsets[length] - offsets[length - 1]) * alphabet))
    for row in range(len(starts)):
        waiting = np.zeros(offsets[length])
        for letter in letters[starts[row] : starts[row] + lengths[row]]:
            if stopped(stop):
                return out
            waiting[0] = 1.0
            longer = out[row]
            for size in range(length - 1, -1, -1):
                words = waiting[offsets[size] : offsets[size + 1]]
                extended = longer[letter * len(words) :]
                for k in range(len(words)):
                    extended[k] += words[k]
                    words[k] = decay * words[k] if words[k] > 1e-290 else 0.0  # no slow subnormals
                longer = words
    return out


@jit
def subsequence_pairs(
    a: RaggedArrays, b: RaggedArrays, length: int, decay: float, stop: int
) -> Array:
    """Compute the kernel for each pair of strings by dynamic programming."""
    out = np.empty((len(a[1]) // LANES + 1, LANES))
    for first in range(0, len(a[1]), LANES):
        last = first + LANES
        s = interleave(a[0], a[1][first:last], a[2][first:last], -1.0)
        t = interleave(b[0], b[1][first:last], b[2][first:last], -2.0)
        # With p + 1 letters matched: the weight of the pairs of occurrences that end before both
        # letters i and j, and of those that end at i and before j (Lodhi's K′ and K″).
        before, at = np.zeros((len(t) * (length - 1), LANES)), np.empty((length - 1, LANES))
        total, factor = splat(0.0), splat(decay)
        for i in range(len(s)):
            if stopped(stop):
                return out.ravel()
            letter = load(s, i)
            for p in range(length - 1):
                store(at, p, splat(0.0))
            for j in range(len(t)):
                other = load(t, j)
                matched = where_equal(letter, other, splat(1.0))
                for p in range(length - 1):
                    cell = j * (length - 1) + p
                    earlier, run = load(before, cell), load(at, p)
                    store(before, cell, factor * earlier + run)
                    store(at, p, factor * run + matched)
                    matched = where_equal(letter, other, earlier)
                total = total + matched
        store(out, first // LANES, total)
    return out.ravel()[: len(a[1])]
