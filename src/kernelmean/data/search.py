"""A compiled binary search, for long columns and for many short ones."""

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array


@jit
def search_rows(ordered: Array, marks: Array, right: bool, out: Array) -> None:
    """Set each row of `out` to `np.searchsorted` of the same row of `marks` in that of `ordered`.

    All the marks of a run take each step together, so the processor has no branch to guess.
    """
    places = np.empty(256, np.uint64)
    for row in range(len(marks)):
        known = ordered.shape[1]
        while known and np.isnan(ordered[row, known - 1]):
            known -= 1
        for start in range(0, marks.shape[1], len(places)):
            run, length = marks[row, start : start + len(places)], known + 1
            for i in range(len(run)):
                places[i] = 0
            while length > 1:
                half, rest = np.uint64(length // 2), ordered[row, length // 2 - 1 :]
                if right:
                    for i in range(len(run)):
                        places[i] += half * np.uint64(rest[places[i]] <= run[i])
                else:
                    for i in range(len(run)):
                        places[i] += half * np.uint64(rest[places[i]] < run[i])
                length -= length // 2
            of_nan = np.uint64(ordered.shape[1] if right else known)
            for i in range(len(run)):
                out[row, start + i] = of_nan if np.isnan(run[i]) else places[i]
