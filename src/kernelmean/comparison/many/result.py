"""The result of `compare_many`."""

from dataclasses import dataclass
from typing import Literal

from kernelmean.comparison.many import wording
from kernelmean.comparison.records import Interval, Record, plain_fields
from kernelmean.core.display import Reportable
from kernelmean.core.errors import printable
from kernelmean.core.types import Array
from kernelmean.kernels.base import Kernel

Word = Literal["different", "inconclusive", "not-detected"]


@dataclass(frozen=True, kw_only=True)
class Contrast(Record):
    """How two of the samples differ.

    Attributes:
        names: The two samples. A control comes first.
        verdict: "different", "inconclusive" or "not-detected", as in `compare`.
        too_small: Whether the samples are too small to be found different among this many pairs.
        obstacle: Why the samples could not be compared at all, or None if they were.
        pvalue: The p-value that trusts every row, adjusted for the number of contrasts.
        robust_pvalue: The p-value that allows for bad rows, adjusted likewise.
        effect: The largest effect size, from 0 (no difference) to 1 (no overlap).
        effect_interval: A confidence interval for it, which is not adjusted for other contrasts.
        column: The column that changed most, or None if no single column did.
        summary: That change in the column's own units or, without a column, what changed
            instead. Only the 100 leading contrasts have one.
    """

    names: tuple[str, str]
    verdict: Word
    too_small: bool
    obstacle: str | None = None
    pvalue: float
    robust_pvalue: float
    effect: float
    effect_interval: Interval
    column: str | None
    summary: str = ""


@dataclass(frozen=True, kw_only=True)
class ColumnSpread(Record):
    """How one column differs among the samples.

    Attributes:
        name: The column's name or, in an array, its position.
        kind: "number", "category" or "date".
        pvalue: The p-value, adjusted for the number of columns. It trusts every row.
        raw_pvalue: The p-value before that adjustment.
        changed: Whether `pvalue` is at most `alpha`.
        effect: Its largest effect in any contrast.
        effect_interval: A confidence interval for that largest effect.
        between: The two samples of that contrast, if the column changed and a test of that
            contrast rejects. Otherwise None.
        summary: The change between them in the column's own units, or "" if there are none.
        stand_out: The samples that differ from the control in this column or, without a control,
            those that differ from the most others.
    """

    name: str
    kind: str
    pvalue: float
    raw_pvalue: float
    changed: bool
    effect: float
    effect_interval: Interval
    between: tuple[str, str] | None
    summary: str
    stand_out: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ManyComparison(Reportable):
    """The result of `compare_many`.

    Attributes:
        verdict: "different" if any contrast is. Otherwise "inconclusive" if any contrast is, or if
            the ordinary test rejects. Otherwise "not-detected".
        too_small: Whether the verdict is "inconclusive" and some contrast is too small to tell.
        names, sizes: The name of each sample, and its number of rows as given.
        effective_sizes: With sampling weights, the number of equally weighted rows that would be
            as precise as each sample. Otherwise None.
        files: The file that each sample was read from, or None.
        by: The column on which the command split one file into the samples, or None.
        untested: The samples that were left out because they have only one row.
        uncompared: The columns that were left out because some sample lacks them, or because
            their type differs between the samples.
        control: The name of the sample that each of the others was compared with, or None.
        pvalue: The p-value of the ordinary test that all the samples are alike.
        robust_pvalue: The least `robust_pvalue` of any contrast.
        effect: The largest effect of the contrasts that are different or, if none is, of a column.
        effect_interval: The confidence interval of that contrast or column.
        stand_out: The samples that are different from the control or, without a control, from the
            most others.
        contrasts: A `Contrast` for each pair of samples, or for each sample with the control. The
            different ones come first, and then the largest effects.
        columns: A `ColumnSpread` for each column, the changed ones and largest effects first.
        distances, kernel: The MMD between every two samples, as a matrix in the order of `names`,
            and the fitted kernel that defines it. They ignore any strata and covariates.
        distances_exact: False if they are approximate, as they are on large samples.
        unit: What counts as one independent observation: "row", "group" or "run".
        strata, adjust, weights, counts: The names of the columns that were given these roles.
        exact_level: Whether the level of the verdicts holds at every sample size. Otherwise it is
            asymptotic.
        alpha, contamination, correction: The settings of the call.
        notes: The warnings that the comparison issued.
        seed: The value of `rng`, if that was an integer.

    Examples:
        >>> x, y, z = np.random.default_rng(0).normal(size=(3, 100))
        >>> result = km.compare_many({"x": x, "y": y, "z": z + 2}, rng=0)
        >>> result.verdict, result.stand_out, result.distances.shape
        ('different', ('z',), (3, 3))
    """

    verdict: Word
    too_small: bool
    names: tuple[str, ...]
    sizes: tuple[int, ...]
    effective_sizes: tuple[float, ...] | None = None
    files: tuple[str | None, ...] = ()
    by: str | None = None
    untested: tuple[str, ...] = ()
    uncompared: tuple[str, ...] = ()
    control: str | None
    pvalue: float
    robust_pvalue: float
    effect: float
    effect_interval: Interval
    stand_out: tuple[str, ...]
    contrasts: tuple[Contrast, ...]
    columns: tuple[ColumnSpread, ...]
    distances: Array
    distances_exact: bool
    kernel: Kernel
    unit: str
    strata: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()
    weights: str | None = None
    counts: str | None = None
    exact_level: bool
    alpha: float
    contamination: float
    correction: str
    notes: tuple[str, ...]
    seed: int | None

    schema = 1
    _views = "kernelmean.report.many"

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
        shape = {"type": "many-comparison", "schema": self.schema, "verdict": self.verdict}
        return shape | {"summary": self.summary, "advice": list(self.advice)} | plain_fields(self)

    def __repr__(self) -> str:
        facts = wording.figures(self) + wording.leading(self, most=5)
        lines = [self.summary, *(f"  {label}: {value}" for label, value in facts)]
        return "\n".join(map(printable, lines))
