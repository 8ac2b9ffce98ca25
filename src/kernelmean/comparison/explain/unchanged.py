"""Describes the ordinary columns of numbers that did not change, a block at a time.

In a wide table they are nearly all the columns, and they need figures but no words. The records are
the same as those of `measured_change`.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kernelmean.comparison.explain.differences import Difference, unit_of
from kernelmean.comparison.explain.effects import unchanged_effects
from kernelmean.comparison.explain.histograms import number_histograms
from kernelmean.comparison.explain.plain_shifts import plain_shifts
from kernelmean.comparison.explain.sides import rows_and_layout
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import ColumnChange
from kernelmean.core.types import Array
from kernelmean.data.blocks import SortedBlock, map_columns


def unchanged_numbers(
    study: Study, names: Sequence[str], record: Callable[..., ColumnChange], alpha: float
) -> list[ColumnChange]:
    """The records of those of these unchanged columns that need no special treatment.

    `record` takes a column's name and figures, and adds its p-values.
    """
    cells, (rows, layout) = study.cells, rows_and_layout(study)
    if cells is None or not layout.is_plain:
        return []
    special = study.roundings.keys() | study.item_kinds.keys()

    def described(names: Sequence[str]) -> Iterator[ColumnChange]:
        a, b = (cells.sorted_block(names, own) for own in rows)
        if not (kept := np.flatnonzero(_have_shifts(a, b)).tolist()):
            return
        if len(kept) < len(names):
            a, b = (SortedBlock(own.values[kept]) for own in (a, b))
            names = [names[j] for j in kept]
        quartiles = np.dstack([own.quantiles([0.25, 0.5, 0.75]) for own in (a, b)])
        with np.errstate(over="ignore"):
            medians, spreads = (
                quartiles[:, 1].tolist(),
                (quartiles[:, 2] - quartiles[:, 0]).tolist(),
            )
        missing = np.hstack([(own.size - own.known) / own.size for own in (a, b)]).tolist()
        effects, histograms = unchanged_effects(a, b), number_histograms(a, b)
        for j, (shift, interval) in enumerate(plain_shifts(a, b, alpha)):
            yield record(
                names[j],
                kind="number",
                effect=effects[j],
                difference=shift,
                difference_interval=interval,
                difference_text=Difference(shift, interval, *unit_of(cells[names[j]])).text(alpha),
                changed=False,
                summary="",
                median=tuple(medians[j]),
                spread=tuple(spreads[j]),
                missing=tuple(missing[j]),
                histogram=histograms[j],
            )

    ordinary = [name for name in names if cells[name].kind == "number" and name not in special]
    return map_columns(described, ordinary, len(rows[0]) + len(rows[1]))


def _have_shifts(a: SortedBlock, b: SortedBlock) -> Array:
    """Whether both samples have values, and not exactly two between them, which make a share."""
    low = np.minimum(a.values[:, :1], b.values[:, :1])
    high = np.maximum(a.at(a.known - 1), b.at(b.known - 1))
    between = sum(own.count(high, "below") - own.count(low, "up to") for own in (a, b))
    return (a.known > 0) & (b.known > 0) & ((between > 0) | (low == high))
