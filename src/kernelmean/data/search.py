"""A compiled binary search, for long columns and for many short ones."""

import numpy as np

from kernelmean.core.compiled.jit import inline, jit
from kernelmean.core.types import Array


@jit
def search_rows(ordered: Array, marks: Array, right: bool, out: Array) -> None:
    """Set each row of `out` to `np.searchsorted` of the same row of `marks` in that of `ordered`.

    All the marks of a run take each step together, so the processor has no branch to guess.
    """
    places = np.empty(256, np.uint64)
    for row in range(len(marks)):
        for start in range(0, marks.shape[1], len(places)):
            run, length = marks[row, start : start + len(places)], ordered.shape[1] + 1
            for i in range(len(run)):
                places[i] = 0
            while length > 1:
                half, rest = np.uint64(length // 2), ordered[row, length // 2 - 1 :]
                for i in range(len(run)):
                    value, mark = rest[places[i]], run[i]
                    passed = not _is_below(mark, value) if right else _is_below(value, mark)
                    places[i] += half * np.uint64(passed)
                length -= length // 2
            for i in range(len(run)):
                out[row, start + i] = places[i]


@inline
def _is_below(a: float, b: float) -> bool:
    """a < b, in NumPy's order, where NaN is above every number."""
    return (not a >= b) & (a == a)
