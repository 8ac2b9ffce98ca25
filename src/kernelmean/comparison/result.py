"""The result of `compare`."""

import math
from dataclasses import dataclass, field
from typing import Literal

from kernelmean.comparison import wording
from kernelmean.comparison.explain.balance import Balance
from kernelmean.comparison.intervals.equivalence import Equivalence
from kernelmean.comparison.overview.records import Overview
from kernelmean.comparison.records import (
    NOT_IN_JSON,
    ColumnChange,
    FeatureChange,
    Finding,
    Histogram,
    Interval,
    JointChange,
    Pair,
    Row,
    plain_fields,
)
from kernelmean.comparison.segments.record import Segment
from kernelmean.core.display import Reportable
from kernelmean.core.errors import printable
from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.kernels.base import Kernel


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
        names, sizes: The name of each sample, and its number of rows as given. With `counts`,
            that is their sum.
        files: The file that each sample was read from, or None.
        rows_used: The numbers of rows after dropping unusable rows and merging duplicates.
        unit: What counts as one independent observation: "row", "group" or "run".
        paired, run_length, alpha, contamination, correction: The settings of the call.
        strata, adjust, weights, counts: The names of the columns in each of those roles.
        effective_sizes: With sampling weights, the number of equally weighted rows that would be
            as precise as each sample. Otherwise None.
        exact_level: Whether the level of the verdict holds at every sample size. Otherwise it
            is asymptotic.
        pvalue: The p-value of the ordinary test, which trusts every row.
        robust_pvalue: The p-value of the robust test, which allows for bad rows.
        tolerated_contamination: The largest share of bad rows at which the robust test would
            still reject, or None if there is none.
        effect: The largest effect size, from 0 (no difference) to 1 (no overlap).
        effect_interval, mmd_interval: Confidence intervals at the level 1 − `alpha`.
        margin: The effect that was said to be too small to matter, or None.
        equivalent: Whether the effects are shown to be below `margin`, or None without one.
        equivalence: The details of that test, such as the `smallest_margin` and a `summary`.
        paired_effect: The largest `paired_effect` of a column, or None unless rows are paired.
        mmd, kernel: The maximum mean discrepancy, and the fitted kernel that defines it.
        robust_mmd, trimmed: The MMD without gross outliers, and their number in each sample.
        mmd_exact: False if the two MMDs are approximate, as they are on large samples.
        columns: A `ColumnChange` for each column, largest effect first.
        pairs: A `JointChange` for each pair of columns whose dependence changed.
        features: For strings, series, graphs and other items without columns, a `FeatureChange`
            for each named feature that changed, the most significant first.
        balance: With `adjust`, a `Balance` for each covariate, before and after weighting.
        segments: A `Segment` for each slice in which a column changed, if `segments` was given.
        segment_columns: The names of the columns that defined the slices.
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
    strata: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()
    weights: str | None = None
    counts: str | None = None
    effective_sizes: tuple[float, ...] | None = None
    exact_level: bool = True
    pvalue: float
    robust_pvalue: float
    alpha: float
    correction: str = "fwer"
    contamination: float | Pair
    tolerated_contamination: float | None
    effect: float
    effect_interval: Interval = (0.0, 1.0)
    margin: float | None = None
    equivalent: bool | None = None
    equivalence: Equivalence | None = None
    paired_effect: float | None = None
    mmd: float
    mmd_interval: Interval = (0.0, math.inf)
    robust_mmd: float
    mmd_exact: bool
    trimmed: tuple[int, ...]
    columns: tuple[ColumnChange, ...]
    pairs: tuple[JointChange, ...]
    features: tuple[FeatureChange, ...] = ()
    balance: tuple[Balance, ...] = ()
    segments: tuple[Segment, ...] = ()
    segment_columns: tuple[str, ...] = ()
    outliers: tuple[Row, ...]
    tail_rows: int = 0
    typical: tuple[Row, ...]
    notes: tuple[str, ...]
    kernel: Kernel
    seed: int | None
    outliers_x: Array = field(metadata=NOT_IN_JSON)
    outliers_y: Array = field(metadata=NOT_IN_JSON)
    witness_histogram: Histogram | None = field(metadata=NOT_IN_JSON)
    ordinary_test: TwoSampleResult = field(metadata=NOT_IN_JSON)
    robust_test: TwoSampleResult = field(metadata=NOT_IN_JSON)
    _overview: Overview = field(default_factory=Overview, metadata=NOT_IN_JSON)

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
        return shape | {"verdict": self.verdict} | words | plain_fields(self)

    def __repr__(self) -> str:
        facts = wording.figures(self) + wording.findings(self, most=5)
        lines = [
            self.summary,
            *([self.equivalence.summary] if self.equivalence else []),
            *(f"  [{kind}] {message}" for kind, message in wording.first_findings(self, most=10)),
            *(f"  {label}: {value}" for label, value in facts),
        ]
        return "\n".join(map(printable, lines))
