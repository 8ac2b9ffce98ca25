"""Summarises one batch. A summary does not depend on the other batches.

These classes are also the stored format, which `stored/file.py` writes. A change to a field is a
change to that format.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data import digits
from kernelmean.data.equality import counts_of_sorted
from kernelmean.data.sample import Sample
from kernelmean.data.table.frame import Column, Frame
from kernelmean.data.table.identifiers import placeholder_dates
from kernelmean.design.duplicates import row_keys
from kernelmean.monitoring.summaries.curve import Curve
from kernelmean.monitoring.summaries.pairs import Names, Relation, relations

# "distance" and "nearest" are columns that are computed from items, such as strings or graphs.
Role = Literal["number", "category", "date", "text", "id", "empty", "distance", "nearest"]
Embeddings = tuple[tuple[float, ...], ...]

GRIDS = {"tens": 1, "whole": 0, "tenths": -1, "hundredths": -2}  # the place of the last digit
_MOST_LEVELS = 200  # of a column in one batch; the others each hold under 0.5% of its rows
LARGEST = 1e150  # larger numbers count as this one, so that their squares can be added
_DIGITS = 14  # the later digits of a float are the noise of arithmetic


@dataclass(frozen=True)
class ColumnSummary:
    """One column of one batch.

    Attributes:
        role: What it holds.
        known, missing: The numbers of cells with and without a value.
        alone: The number of rows in which it is the only missing cell.
        curve: The distribution of its numbers, or of the lengths of its texts or ids.
        levels: The numbers of rows of its commonest categories.
        tallies: The numbers of cells that are finite and "nonzero", that are so and are on each of
            the `GRIDS`, that repeat the "commonest" value, that are "repeated" ids, or that are
            "placeholder" dates.
        stored, unit: As in `Column`.
    """

    role: Role
    known: int
    missing: int
    alone: int
    curve: Curve | None = None
    levels: dict[str, int] = field(default_factory=dict)
    tallies: dict[str, int] = field(default_factory=dict)
    stored: str | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        counts = [self.known, sum(self.levels.values()), *self.levels.values()]
        if not all(0 <= count <= self.known for count in (*counts, *self.tallies.values())):
            raise ValueError("A column's counts do not add up")
        if not 0 <= self.alone <= self.missing or (self.known == 0) != (self.role == "empty"):
            raise ValueError("A column's counts do not fit its role")
        if (self.curve is None) == (self.role in ("number", "distance", "text", "id")):
            raise ValueError("A column's curve does not fit its role")


@dataclass(frozen=True)
class Summary:
    """One batch.

    Attributes:
        name: Its file or period.
        rows: Its number of rows.
        repeated: The share of rows that equal an earlier row in everything but their ids.
        columns: Its columns by name.
        relations: The relation within each of the monitor's pairs of columns.
        embeddings: For items, their mean features under each of the monitor's kernels.
        accepted: Whether the user declared it normal although it raised an alarm.
    """

    name: str
    rows: int
    repeated: float = 0.0
    columns: dict[str, ColumnSummary] = field(default_factory=dict)
    relations: tuple[Relation, ...] = ()
    embeddings: Embeddings = ()
    accepted: bool = False

    def __post_init__(self) -> None:
        if self.rows < 0 or not 0 <= self.repeated <= 1:
            raise ValueError("A batch's counts are out of range")

    def with_lone_gaps_only_in(self, changed: Collection[str]) -> Summary:
        """Other columns' gaps may look alone only because they usually go with a `changed` one."""
        others = {n: replace(own, alone=0) for n, own in self.columns.items() if n not in changed}
        return replace(self, columns=self.columns | others)


def summarise(
    name: str,
    rows: int,
    table: Frame,
    roles: Mapping[str, Role],
    pairs: Sequence[Names],
    unused: Collection[str] = (),
) -> Summary:
    """Summarise a typed table, given the role of each of its columns.

    The `unused` columns have always been empty, so their cells do not count as a row's gaps.
    """
    gaps = [own.missing & (title not in unused) for title, own in table.columns.items()]
    has_one_gap = np.sum(gaps, axis=0) == 1
    columns = {
        title: _column(own, roles[title], has_one_gap & (title not in unused))
        for title, own in table.columns.items()
    }
    contents = table.select(title for title in columns if roles[title] != "id")
    repeated = repeated_share(contents) if contents.columns else 0.0
    paired = {title for pair in pairs for title in pair}
    related = table.select(t for t in columns if t in paired and roles[t] in ("number", "category"))
    return Summary(name, rows, repeated, columns, relations(related, pairs))


def repeated_share(sample: Sample) -> float:
    """The share of rows that equal an earlier one, or 0 if rows cannot be matched."""
    if (keys := row_keys(sample)) is None:
        return 0.0
    return round(1 - len(counts_of_sorted(np.sort(keys))[0]) / len(keys), 6)


def _column(column: Column, role: Role, lone_gaps: Array) -> ColumnSummary:
    gaps = column.missing
    values = column.values[~gaps]
    known, missing, alone = len(values), int(gaps.sum()), int(np.sum(gaps & lone_gaps))
    if not known:
        return ColumnSummary("empty", 0, missing, alone)
    curve, levels, tallies = None, {}, {}
    distinct, counts = counts_of_sorted(np.sort(values))
    if role in ("number", "distance"):
        distinct, counts = _merged(_without_noise(distinct), counts)
        curve = Curve.of(distinct, counts)
        places = digits.digits_and_places(distinct)[1]
        nonzero = counts * ((distinct != 0) & (np.abs(distinct) < LARGEST))
        tallies = {grid: int(nonzero[places >= place].sum()) for grid, place in GRIDS.items()}
        tallies["nonzero"] = int(nonzero.sum())
    elif role in ("category", "nearest"):
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        levels = {column.levels[distinct[i]]: int(counts[i]) for i in commonest}
    elif role == "date":
        tallies["placeholder"] = int(placeholder_dates(column).sum())
    else:
        lengths = np.array([len(column.levels[code]) for code in distinct], dtype=float)
        curve = Curve.of(*_merged(lengths, counts))
        tallies["repeated"] = known - len(distinct)
    tallies["commonest"] = int(counts.max()) - 1
    return ColumnSummary(
        role, known, missing, alone, curve, levels, tallies, column.stored, column.unit
    )


def _without_noise(values: Array) -> Array:
    """Make 0.1 one number, whether it was stored as a float32 or came from arithmetic."""
    values = np.clip(values, -LARGEST, LARGEST)
    if np.array_equal(digits.nearest_float32(values), values):
        values = digits.to_float32(values)
    whole = values == np.rint(values)
    return np.where(whole, values, digits.to_digits(values, _DIGITS)) + 0.0  # −0 becomes 0


def _merged(values: Array, counts: Array) -> tuple[Array, Array]:
    """The sorted distinct values, with the counts of equal ones added."""
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, np.bincount(codes, counts).astype(int)
