"""The records that results are made of, and their conversion to JSON."""

import sys
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Literal

import numpy as np

from kernelmean.core.types import Array
from kernelmean.kernels.base import Kernel

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Pair = tuple[float, float]  # a figure for sample a, and for sample b
Interval = tuple[float, float]  # the ends of a confidence interval at the level 1 − alpha

FindingKind = Literal["schema", "rows", "duplicates", "missing", "levels", "values", "shared"]

NOT_IN_JSON = {"json": False}


@dataclass(frozen=True)
class Record:
    """A part of a result, whose fields can also be read as in the JSON: `record["name"]`."""

    def __getitem__(self, name: str) -> object:
        return vars(self)[name]


@dataclass(frozen=True)
class Finding(Record):
    """Something that changed between the samples, and that a person would want to be told.

    Attributes:
        kind: "schema", "rows", "duplicates", "missing", "levels", "values" or "shared".
        columns: The columns that it concerns, if any.
        message: The finding in a sentence.
        effect: Its size from 0 to 1, or None if it has none.
        pvalue: Its p-value, which is adjusted for all the other findings and allows for bad rows,
            or None if it rests on no test.
    """

    kind: FindingKind
    columns: tuple[str, ...]
    message: str
    effect: float | None = None
    pvalue: float | None = None


@dataclass(frozen=True, eq=False)
class Histogram:
    """Each sample's share of its rows in each bin. `bins` holds the edges, or category names."""

    bins: Array | tuple[str, ...]
    shares: tuple[Array, Array]


@dataclass(frozen=True)
class CategoryChange(Record):
    """A category that grew or shrank: its `name`, and its `shares` of the two samples."""

    name: str
    shares: Pair


@dataclass(frozen=True, kw_only=True)
class ColumnChange(Record):
    """How one column differs between the samples. Each pair holds a figure for a and one for b.

    Attributes:
        name: The column's name or, in an array, its position.
        kind: "number", "category" or "date". Dates are in seconds since 1970.
        pvalue: The p-value, adjusted for the number of columns. It trusts every row.
        raw_pvalue: The p-value before that adjustment.
        effect: The share of rows that would have to change for the column to match, from 0 to 1.
        effect_interval: A confidence interval for the effect.
        difference: For numbers, the shift from a to b in their own units. For a column of two
            values, the change in the share of the second. Otherwise None.
        difference_interval: A confidence interval for the difference.
        difference_text: Both in words, as in "+2.5 days (95% CI +1 to +4)", or "". Not in the JSON.
        paired_effect: For pairs, the share that moved one way minus the share that moved the other.
        changed: Whether `pvalue` is at most `alpha`.
        summary: The change in the column's own units, or "" if it did not change.
        median: The medians, or None unless both samples hold numbers.
        spread: The interquartile ranges, or None likewise.
        missing: The shares of missing cells.
        categories: The categories whose shares changed most.
    """

    name: str
    kind: str
    pvalue: float
    raw_pvalue: float = 1.0
    effect: float
    effect_interval: Interval = (0.0, 1.0)
    difference: float | None = None
    difference_interval: Interval | None = None
    difference_text: str = field(default="", metadata=NOT_IN_JSON)
    paired_effect: float | None = None
    changed: bool
    summary: str
    median: Pair | None = None
    spread: Pair | None = None
    missing: Pair
    categories: tuple[CategoryChange, ...] = ()
    histogram: Histogram = field(repr=False, compare=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class FeatureChange(Record):
    """A named feature that differs between the samples, such as a motif, a word or a span of time.

    Attributes:
        name: What it is, such as "TGACGTCA", "31:G", "steps 25–48" or "A > B".
        kind: The sort of thing that it is, such as "motif", "position", "span" or "preference".
        column: The column of text or of vectors that it is a feature of, or None without a table.
        pvalue: The p-value, adjusted for all the features that were tested. It trusts every row.
        effect: The share of rows that would have to change for the feature to match, from 0 to 1.
        effect_interval: A confidence interval for the effect.
        values: The share of each sample that has the feature or, for a number, its mean in each.
        difference: The change in that share from a to b or, for a number, its shift.
        difference_interval: A confidence interval for the difference.
        paired_effect: For pairs, the share that moved one way minus the share that moved the other.
        summary: The change in words.
        typical: For a cluster, its most typical rows in either sample. The first gives its name.
    """

    name: str
    kind: str
    column: str | None = None
    pvalue: float
    effect: float
    effect_interval: Interval = (0.0, 1.0)
    values: Pair
    difference: float | None
    difference_interval: Interval | None
    paired_effect: float | None
    summary: str
    typical: tuple["Row", ...] = ()
    histogram: Histogram = field(repr=False, compare=False, metadata=NOT_IN_JSON)

    @property
    def title(self) -> str:
        """The name, after that of the column if there is one."""
        return self.name if self.column is None else f"{self.column}: {self.name}"


@dataclass(frozen=True)
class JointChange(Record):
    """Two columns whose dependence differs between the samples.

    Attributes:
        columns: The names of the two columns.
        pvalue: The p-value, adjusted for the number of pairs.
        correlation: Spearman's correlation in each sample, or None if a column is categorical.
        summary: The change in words.
        effect: The share of rows that would have to change for the two columns to go together
            alike, beyond any change in either column alone.
        effect_interval: A confidence interval for the effect.
    """

    columns: tuple[str, str]
    pvalue: float
    correlation: Pair | None
    summary: str
    effect: float = 0.0
    effect_interval: Interval = (0.0, 1.0)


@dataclass(frozen=True)
class Cell(Record):
    """A cell's `column` and `value`. For an outlier, `usual` is the median in its sample."""

    column: str
    value: float | str | None
    usual: float | str | None = None


@dataclass(frozen=True, kw_only=True)
class Row(Record):
    """An outlier, or a row that is typical of the difference.

    Attributes:
        sample: "a" for the first sample, or "b" for the second.
        row: Its position among the data rows of its file or sample, counted from 1.
        id: Its own name, if it has one.
        score: For an outlier, its distance from the median in robust standard deviations. For a
            typical row, the value of the witness function. In a cluster, its distance from the
            cluster's centre, where 1 is the median distance of all rows from their middle.
        cells: The cells that make it stand out.
        place: Where it is in its file, such as "line 14", if it was read from a table.
    """

    sample: str
    row: int
    id: str | None
    score: float
    cells: tuple[Cell, ...]
    place: str | None = field(default=None, metadata=NOT_IN_JSON)


def plain_fields(record: "DataclassInstance") -> dict[str, object]:
    """The fields of a result or a record, as values that JSON can hold."""
    names = (own.name for own in fields(record) if own.metadata.get("json", True))
    return {name: _plain(getattr(record, name)) for name in names}


def _plain(value: object) -> object:
    if isinstance(value, Kernel):
        return repr(value)
    if isinstance(value, Record):
        return plain_fields(value)
    if isinstance(value, tuple | list | np.ndarray):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(own) for key, own in value.items()}
    if isinstance(value, float):  # JSON has no infinity
        return float(min(max(value, -sys.float_info.max), sys.float_info.max))
    return value.item() if isinstance(value, np.generic) else value
