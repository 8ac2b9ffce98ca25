"""Identifies a multiset by the sum of its members' scrambled keys, so that nothing is sorted."""

import numpy as np

from kernelmean.core.types import Array


def multiset_keys(members: Array, pointers: Array) -> Array:
    """A 64-bit key for each multiset `members[pointers[i] : pointers[i + 1]]` of integers."""
    sums = np.zeros(len(members) + 1, np.uint64)
    np.cumsum(scramble(members.astype(np.uint64)), out=sums[1:])
    return np.diff(sums[pointers])


def scramble(keys: Array) -> Array:
    """The output function of the SplitMix64 generator: a bijection whose values look random."""
    keys = keys + 0x9E3779B97F4A7C15
    keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
    keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
    return keys ^ (keys >> 31)
