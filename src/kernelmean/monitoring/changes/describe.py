"""Makes the record of a change: where it is and what changed, in the user's terms."""

from collections.abc import Sequence
from datetime import datetime
from typing import cast

import numpy as np

from kernelmean.core.errors import listing, warn
from kernelmean.monitoring.changes.columns import Columns
from kernelmean.monitoring.changes.inputs import OrderedRows
from kernelmean.monitoring.changes.location import Witness
from kernelmean.monitoring.changes.result import Change
from kernelmean.monitoring.changes.search import Cut
from kernelmean.monitoring.changes.timeline import Timeline

_IN_SUMMARY = 3  # differences
_QUOTED = 40  # letters of a string
_MANY_RUNS = 15
_AS_WHOLES = "the rows differ as wholes, but no column or pair of columns stands out"


def change_at(
    cut: Cut, start: int, stop: int, rows: OrderedRows, timeline: Timeline, columns: Columns | None
) -> Change:
    """Describe a change, given the rows in use at which the segments beside it start and stop."""
    sides, typical = (slice(start, cut.row), slice(cut.row, stop)), None
    changed = columns.changed(cut.window) if columns else ()
    differences = columns.differences(changed, cut.window, *sides) if columns else ()
    summary = ". ".join(map(str, differences[:_IN_SUMMARY])) or _AS_WHOLES
    if columns is None and (witness := Witness.best(timeline, *cut.window)):
        before, after = (witness.row_scores(own.start, own.stop) for own in sides)
        first, second = start + int(before.argmin()), cut.row + int(after.argmax())
        typical = rows.position(first), rows.position(second)
        summary = f"from items like {_item(rows, first)} to items like {_item(rows, second)}"
    given = int(rows.samples.rows[cut.row])
    return Change(
        position=rows.position(cut.row),
        row=given + 1,
        time=cast("float | datetime | None", rows.times and rows.times.column.cell(given)),
        place=rows.place(cut.row),
        pvalue=cut.pvalue,
        summary=summary,
        columns=changed,
        differences=differences,
        typical=typical,
    )


def warn_of_held_columns(rows: OrderedRows, changes: Sequence[Change]) -> None:
    """Warn of a changed column that keeps each value for a while, as the state of a machine does.

    No data can say whether its many switches are changes, or are how the column always behaves.
    """
    table = rows.samples.columns
    for name in dict.fromkeys(name for change in changes for name in change.columns):
        assert table is not None
        values = np.nan_to_num(table[name].values[rows.steps[:-1]], nan=np.inf)
        runs = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
        # In independent rows, about half of the runs or more have only one.
        if len(runs) >= _MANY_RUNS and np.mean(runs == 1) < 0.4:
            warn(
                f"Column {name!r} keeps a value for a while and then switches, {len(runs) - 1:,} "
                "times in all. Such switches are reported as changes. If they are normal, leave "
                "it out with ignore= (--ignore), or give a coarser time= (--time)."
            )


def _item(rows: OrderedRows, row: int) -> str:
    """Name an item, and quote its start if it is text and has no id."""
    item = rows.samples.local[row]
    if not isinstance(item, str) or rows.source.ids is not None:
        return rows.item(row)
    return f"{rows.item(row)} ({listing([item[:_QUOTED] + '…' * (len(item) > _QUOTED)])})"
