"""The result of `compare`, and the records in it."""

import sys
from dataclasses import dataclass, field, fields
from typing import Literal

import numpy as np

from kernelmean.comparison import wording
from kernelmean.core.display import Reportable
from kernelmean.core.errors import printable
from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.kernels.base import Kernel

Pair = tuple[float, float]  # a figure for sample a, and for sample b

FindingKind = Literal["schema", "rows", "duplicates", "missing", "levels", "values", "shared"]

_NOT_IN_JSON = {"json": False}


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
        pvalue: The p-value, adjusted for the family-wise error rate. It trusts every row.
        effect: The share of rows that would have to change for the column to match, from 0 to 1.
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
    effect: float
    paired_effect: float | None = None
    changed: bool
    summary: str
    median: Pair | None = None
    spread: Pair | None = None
    missing: Pair
    categories: tuple[CategoryChange, ...] = ()
    histogram: Histogram = field(repr=False, compare=False, metadata=_NOT_IN_JSON)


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
    """

    columns: tuple[str, str]
    pvalue: float
    correlation: Pair | None
    summary: str
    effect: float = 0.0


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
            typical row, the value of the witness function.
        cells: The cells that make it stand out.
        place: Where it is in its file, such as "line 14", if it was read from a table.
    """

    sample: str
    row: int
    id: str | None
    score: float
    cells: tuple[Cell, ...]
    place: str | None = field(default=None, metadata=_NOT_IN_JSON)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Reportable):
    """The result of `compare`. A field with two values gives them for `x` and then for `y`.

    Attributes:
        verdict: "different" if the robust test rejects. "inconclusive" if only the ordinary test
            rejects, or if the samples are too small. "not-detected" otherwise.
        too_small: Whether no samples of these sizes could have been found different.
        findings: A `Finding` for each change that a person would want to be told of. They also
            cover the columns that the tests leave out.
        shared_rows: The number of rows of `y` that are exact copies of rows of `x`.
        names, sizes: The name of each sample, and its number of rows as given.
        files: The file that each sample was read from, or None.
        rows_used: The numbers of rows after dropping unusable rows and merging duplicates.
        unit: What counts as one independent observation: "row", "group" or "run".
        paired, run_length, alpha, contamination: The settings of the call.
        pvalue: The p-value of the ordinary test, which trusts every row.
        robust_pvalue: The p-value of the robust test, which allows for bad rows.
        tolerated_contamination: The largest share of bad rows at which the robust test would
            still reject, or None if there is none.
        effect: The largest effect size, from 0 (no difference) to 1 (no overlap).
        paired_effect: The largest `paired_effect` of a column, or None unless rows are paired.
        mmd, kernel: The maximum mean discrepancy, and the fitted kernel that defines it.
        robust_mmd, trimmed: The MMD without gross outliers, and their number in each sample.
        mmd_exact: False if the two MMDs are approximate, as they are on large samples.
        columns: A `ColumnChange` for each column, largest effect first.
        pairs: A `JointChange` for each pair of columns whose dependence changed.
        outliers: A `Row` for each row that stands apart from its own sample, highest score first.
        tail_rows: The number of other far rows, which merely belong to a heavy tail.
        outliers_x, outliers_y: The positions of the outliers in each sample, counted from 0.
        typical: A `Row` for the five rows of each sample that are least like the other sample.
        witness_histogram: The distribution of the witness function in each sample, for plots.
        ordinary_test, robust_test: The full results of the two tests.
        notes: The warnings that the comparison issued.
        seed: The value of `rng`, if that was an integer.

    Examples:
        >>> x, y = np.random.default_rng(0).normal(size=(2, 200))
        >>> y[7] = 99
        >>> result = km.compare(x, y + 1, rng=0)
        >>> result.verdict, result.outliers_y.tolist()
        ('different', [7])
    """

    verdict: Literal["different", "inconclusive", "not-detected"]
    too_small: bool
    findings: tuple[Finding, ...] = ()
    shared_rows: int = 0
    names: tuple[str, str]
    files: tuple[str | None, str | None] = (None, None)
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
    paired_effect: float | None = None
    mmd: float
    robust_mmd: float
    mmd_exact: bool
    trimmed: tuple[int, ...]
    columns: tuple[ColumnChange, ...]
    pairs: tuple[JointChange, ...]
    outliers: tuple[Row, ...]
    tail_rows: int = 0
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

    @property
    def summary(self) -> str:
        """The verdict in a plain sentence."""
        return wording.summary(self)

    @property
    def advice(self) -> tuple[str, ...]:
        """What the verdict does and does not mean, and what to try."""
        return tuple(wording.advice(self))

    def to_dict(self) -> dict[str, object]:
        """Return the result as plain values that JSON can hold, as `--json` prints it."""
        words = {"summary": self.summary, "advice": list(self.advice)}
        shape = {"type": "comparison", "schema": self.schema}
        return shape | {"verdict": self.verdict} | words | _plain_fields(self)

    def __repr__(self) -> str:
        facts = wording.figures(self) + wording.findings(self, most=5)
        lines = [
            self.summary,
            *(f"  [{kind}] {message}" for kind, message in wording.first_findings(self, most=10)),
            *(f"  {label}: {value}" for label, value in facts),
        ]
        return "\n".join(map(printable, lines))


def _plain_fields(record: Record | Comparison) -> dict[str, object]:
    names = (own.name for own in fields(record) if own.metadata.get("json", True))
    return {name: _plain(getattr(record, name)) for name in names}


def _plain(value: object) -> object:
    if isinstance(value, Kernel):
        return repr(value)
    if isinstance(value, Record):
        return _plain_fields(value)
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, float):  # JSON has no infinity
        return float(min(max(value, -sys.float_info.max), sys.float_info.max))
    return value.item() if isinstance(value, np.generic) else value
