"""Reduces two samples to independent units: groups, runs, pairs, or rows without their copies."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array
from kernelmean.design.design import Units
from kernelmean.design.duplicates import hidden_copies
from kernelmean.embedding.samples import Pooled


@dataclass(frozen=True, eq=False)
class Design:
    """The rows to test and their units. `origin` maps `pooled.rows` to x-then-y as given."""

    pooled: Pooled
    units: Units
    origin: Array


def design_of(pooled: Pooled, groups: Any, paired: bool, run_length: int | None) -> Design:
    everything = np.arange(sum(pooled.sizes))
    if run_length is not None:
        if groups is not None or paired:
            raise InputError("Give only one of groups, paired and run_length.")
        return Design(
            pooled, _runs(pooled.sizes, checks.whole(run_length, "run_length")), everything
        )
    units = Units.of(pooled.sizes, groups, paired)
    firsts = hidden_copies(pooled) if units.kind == "row" else None
    if firsts is None:
        return Design(pooled, units, everything)
    copies = pooled.rows[~firsts]
    warn(
        f"Merged {counted(len(copies), 'duplicate row')} into the first of each: rows repeat "
        "within the samples far more than across them, so copies are not independent evidence."
    )
    # As if the copies had never been given, so that they do not count as bad rows.
    origin, merged = np.delete(everything, copies), pooled.take(firsts)
    n = int(np.searchsorted(origin, pooled.sizes[0]))
    merged = replace(merged, rows=np.searchsorted(origin, merged.rows), sizes=(n, len(origin) - n))
    return Design(merged, Units.of(merged.sizes), origin)


def _runs(sizes: tuple[int, int], length: int) -> Units:
    """Runs of `length` rows. The last of each sample takes what is left over."""
    x, y = (np.minimum(np.arange(size) // length, max(size // length - 1, 0)) for size in sizes)
    return Units("group", np.concatenate([x, y + x[-1] + 1]))
