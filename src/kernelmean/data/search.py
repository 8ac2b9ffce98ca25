"""A compiled binary search for long columns, which is several times as fast as NumPy's."""

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array


@jit
def count_below(edges: Array, values: Array, out: Array) -> None:
    """Set `out` to `np.searchsorted(edges, values)`, for edges that hold no NaN.

    All the values of a run take each step together, so the processor has no branch to guess.
    """
    places = np.empty(256, np.uint64)
    for start in range(0, len(values), len(places)):
        run, length = values[start : start + len(places)], len(edges) + 1
        places[:] = 0
        while length > 1:
            half = np.uint64(length // 2)
            rest = edges[length // 2 - 1 :]
            for i in range(len(run)):
                places[i] += half * np.uint64(not run[i] <= rest[places[i]])
            length -= length // 2
        for i in range(len(run)):
            out[start + i] = places[i]
