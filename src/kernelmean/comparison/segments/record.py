"""`Segment`, the record of a slice in which a column changed."""

from dataclasses import dataclass, field

from kernelmean.comparison.records import NOT_IN_JSON, Interval, Record

Value = float | str | None
Condition = Value | tuple[Value, Value]


@dataclass(frozen=True, kw_only=True)
class Segment(Record):
    """A slice of the rows in which a column changed clearly more than in the other rows.

    Attributes:
        where: The condition on each of the one or two columns that define the slice. It is a value,
            None for a missing cell, or a range (low, high) that includes its ends. An open end is
            None. Dates and times of day are text, such as "2024-03-01".
        column: The name of the column that changed.
        rows: The number of rows in the slice, in both samples together.
        sizes: The number of rows in the slice in each sample.
        effect: The column's effect within the slice, from 0 to 1.
        effect_interval: A confidence interval for the effect, which ignores that the slice was
            chosen by a search.
        pvalue: The p-value, adjusted for all the slices and columns that were searched. It allows
            for some bad rows.
        summary: The slice and the change in words, in the column's own units.
        place, change: The two parts of the summary.
    """

    where: dict[str, Condition]
    column: str
    rows: int
    sizes: tuple[int, int]
    effect: float
    effect_interval: Interval
    pvalue: float
    summary: str
    place: str = field(repr=False, metadata=NOT_IN_JSON)
    change: str = field(repr=False, metadata=NOT_IN_JSON)
