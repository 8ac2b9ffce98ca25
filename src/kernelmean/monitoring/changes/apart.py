"""Searches a table's wandering columns apart from its steady ones.

A column that wanders, such as a running balance, enters every feature of the whole rows. Searched
together with it, a clear step in a steady column would be weakened and pulled out of place.
"""

from dataclasses import replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.samples import Samples
from kernelmean.monitoring.changes.columns import Columns
from kernelmean.monitoring.changes.features import table_views
from kernelmean.monitoring.changes.search import Cut, Search
from kernelmean.monitoring.changes.timeline import Timeline

_WANDERING = 10  # the least correlation time of a wandering column, in bins
_STEADY = 0.2  # the most correlation time of a steady column, relative to the longest


def run_apart(search: Search, samples: Samples, columns: Columns) -> tuple[list[Cut], Array]:
    """As `search.run`. If there are columns of both sorts, each sort gets half of the level."""
    memories, whole = columns.memories(), search.timeline
    longest = max(memories.values())
    steady = [name for name, memory in memories.items() if memory <= _STEADY * longest]
    if longest < _WANDERING or not steady:
        return search.run()

    def run_on(names: list[str]) -> tuple[list[Cut], Array]:
        views = table_views(samples, columns.table.select(names), search.rng)
        timeline = Timeline.of(views, whole.steps, whole.shortest)
        return replace(search, timeline=timeline, alpha=search.alpha / 2).run()

    cuts, doubtful = run_on(steady)
    others, more_doubtful = run_on([name for name in memories if name not in steady])

    def is_new(other: Cut) -> bool:
        """A change in both sorts is placed better by the steady columns."""
        return all(
            abs(other.window[1] - cut.window[1]) > longest
            and abs(other.row - cut.row) >= whole.shortest
            for cut in cuts
        )

    cuts = sorted([*cuts, *filter(is_new, others)])
    ends = [0, *(cut.window[1] for cut in cuts), len(whole)]
    joined = [
        Cut(cut.row, 2 * cut.pvalue, (ends[i], ends[i + 1], ends[i + 2]))
        for i, cut in enumerate(cuts)
    ]
    return joined, np.setdiff1d(np.union1d(doubtful, more_doubtful), [cut.row for cut in cuts])
