"""What `compare` returns."""

import sys
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

import numpy as np

from kernelmean.comparison import wording
from kernelmean.core.display import Reportable
from kernelmean.core.errors import printable
from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.kernels.base import Kernel

Pair = tuple[float, float]  # a figure for sample a, and for sample b

_NOT_IN_JSON = {"json": False}


class Record:
    """A dataclass whose fields can also be read as in the JSON, `record["name"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass(frozen=True, eq=False)
class Histogram:
    """Each sample's share of its rows in each bin. `bins` holds the edges, or category names."""

    bins: Array | tuple[str, ...]
    shares: tuple[Array, Array]


@dataclass(frozen=True)
class CategoryChange(Record):
    """A category that grew or shrank, with its share of each sample."""

    name: str
    shares: Pair


@dataclass(frozen=True, kw_only=True)
class ColumnChange(Record):
    """How one column differs.

    Attributes:
        kind: "number", "category" or "date". Dates are in seconds since 1970.
        pvalue: Adjusted for the number of columns. It makes no allowance for bad rows.
        effect: From 0 to 1: the share of rows that would have to change for the column to match.
        changed: Whether `pvalue` is at most alpha.
        summary: What changed, in the column's own units; empty if nothing did.
        median, spread: The medians and interquartile ranges, where both samples have numbers.
        missing: The shares of missing cells.
        categories: Those that changed most.
    """

    name: str
    kind: str
    pvalue: float
    effect: float
    changed: bool
    summary: str
    median: Pair | None = None
    spread: Pair | None = None
    missing: Pair
    categories: tuple[CategoryChange, ...] = ()
    histogram: Histogram = field(repr=False, compare=False, metadata=_NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class JointChange(Record):
    """Two columns that relate differently. `correlation` is by rank, where both are numbers."""

    columns: tuple[str, str]
    pvalue: float
    correlation: Pair | None
    summary: str


@dataclass(frozen=True)
class Cell(Record):
    """A cell's value, beside the median of its column in its own sample if that has one."""

    column: str
    value: float | str | None
    usual: float | str | None = None


@dataclass(frozen=True, kw_only=True)
class Row(Record):
    """An outlying or typical row.

    Attributes:
        sample: "a" (x) or "b" (y).
        row: Its place among the data rows of its file or sample, counted from 1.
        id: Its own name, where it has one.
        score: For an outlier, its distance in robust standard deviations; otherwise its witness.
        cells: The cells that make it stand out.
    """

    sample: str
    row: int
    id: str | None
    score: float
    cells: tuple[Cell, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Reportable):
    """The outcome of `compare`. docs/compare.md describes each field."""

    verdict: Literal["different", "inconclusive", "not-detected"]
    too_small: bool
    names: tuple[str, str]
    sizes: tuple[int, ...]
    rows_used: tuple[int, ...]
    unit: str
    paired: bool
    run_length: int | None
    pvalue: float
    robust_pvalue: float
    alpha: float
    contamination: float | Pair
    tolerated_contamination: float | None
    effect: float
    mmd: float
    robust_mmd: float
    mmd_exact: bool
    trimmed: tuple[int, ...]
    columns: tuple[ColumnChange, ...]
    pairs: tuple[JointChange, ...]
    outliers: tuple[Row, ...]
    typical: tuple[Row, ...]
    notes: tuple[str, ...]
    kernel: Kernel
    seed: int | None
    outliers_x: Array = field(metadata=_NOT_IN_JSON)
    outliers_y: Array = field(metadata=_NOT_IN_JSON)
    witness_histogram: Histogram | None = field(metadata=_NOT_IN_JSON)
    ordinary_test: TwoSampleResult = field(metadata=_NOT_IN_JSON)
    robust_test: TwoSampleResult = field(metadata=_NOT_IN_JSON)

    schema = 1
    _view = "kernelmean.report.views.comparison"

    @property
    def summary(self) -> str:
        """The verdict in a plain sentence."""
        return wording.summary(self)

    @property
    def advice(self) -> tuple[str, ...]:
        """What the verdict does and does not mean, and what to try."""
        return tuple(wording.advice(self))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values that JSON can hold."""
        words = {"summary": self.summary, "advice": list(self.advice)}
        return {"schema": self.schema, "verdict": self.verdict} | words | _plain(self)

    def __repr__(self) -> str:
        return "\n".join(map(printable, wording.digest(self)))


def _plain(value: Any) -> Any:
    if isinstance(value, Kernel):
        return repr(value)
    if is_dataclass(value):
        names = (f.name for f in fields(value) if f.metadata.get("json", True))
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, float):  # JSON has no infinity
        return float(min(max(value, -sys.float_info.max), sys.float_info.max))
    return value.item() if isinstance(value, np.generic) else value
