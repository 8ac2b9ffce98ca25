"""The results of a monitor: the check of one batch, and the scan of many."""

from dataclasses import dataclass, field

from kernelmean.comparison.records import NOT_IN_JSON, Finding, Record, plain_fields
from kernelmean.core.display import Reportable
from kernelmean.core.errors import counted, printable
from kernelmean.core.types import Array

HIGHEST_SCORE = 100.0  # also that of a finding that is certain, such as an absent column


@dataclass(frozen=True, eq=False)
class Trace:
    """The figure that a finding quotes, for drawing.

    Attributes:
        what: "share", "correlation", "rows", "median" or "distance".
        value: The figure in the checked batch.
        low, high: Its usual range.
        history: The figure in each reference batch with rows, oldest first, or NaN.
    """

    what: str
    value: float
    low: float
    high: float
    history: Array


@dataclass(frozen=True)
class TracedFinding(Finding):
    """A finding that comes from a figure, and not from the schema."""

    trace: Trace = field(kw_only=True, repr=False, compare=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class ColumnCheck(Record):
    """One column of a checked batch.

    Attributes:
        name: The column's name or, in an array, its position.
        score: How unusual it is, from 0 to 100. The threshold for an alarm is 1.
        unusual: Whether it has a finding.
        summary: What is unusual about it, beside the usual range, or "".
    """

    name: str
    score: float
    unusual: bool
    summary: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Check(Record, Reportable):
    """The result of `Monitor.check`.

    Attributes:
        name: The batch's file or period.
        rows: Its number of rows or items.
        alarm: Whether it is unusual, given how the reference batches vary.
        score: How unusual it is, from 0 to 100. The threshold for an alarm is 1.
        findings: What is unusual. Each has a `kind`, `columns`, a `message` and an `effect`.
        columns: Every column, the most unusual first. Each has a `name`, a `score`, a `summary`
            and whether it is `unusual`.
        reference: The number of reference batches that it was checked against.
        level: The share of ordinary batches that may raise an alarm. It is `alpha`, or more if
            there are too few reference batches to promise that.
        notes: The warnings that the check issued.

    Examples:
        >>> *batches, today = np.random.default_rng(0).normal(size=(31, 200, 3))
        >>> today[:50, 1] = np.nan
        >>> print(km.Monitor.learn(batches).check(today).findings[0].message)
        Column 1 is missing in 25% of rows; usually 0%.
    """

    name: str
    rows: int
    alarm: bool
    score: float
    findings: tuple[Finding, ...]
    columns: tuple[ColumnCheck, ...]
    reference: int = 0
    level: float = 1.0
    notes: tuple[str, ...] = ()

    _views = "kernelmean.report.monitoring.check"

    @property
    def summary(self) -> str:
        """The answer in a plain sentence."""
        beside = f"the {self.reference:,} reference batches"
        if self.alarm:
            return f"Alarm: {self.name} is unusual beside {beside}."
        return f"No alarm: {self.name} is within the usual variation of {beside}."

    def to_dict(self) -> dict[str, object]:
        """Convert the result to values that JSON can hold.

        Returns:
            The fields, with `"type": "check"` and the version of the JSON as `"schema"`.
        """
        return {"type": "check", "schema": 1, **plain_fields(self)}

    def __repr__(self) -> str:
        lines = [self.summary, *(f"  {finding.message}" for finding in self.findings)]
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scan(Reportable):
    """The result of `Monitor.scan`.

    Attributes:
        checks: The `Check` of each batch, in order.
        notes: The warnings that the scan issued.

    Examples:
        >>> batches = np.random.default_rng(0).normal(size=(40, 200, 3))
        >>> batches[35, :, 2] += 1
        >>> scan = km.Monitor.learn(batches[:30]).scan(batches[30:])
        >>> [check.name for check in scan.alarms]
        ['batch 6']
    """

    checks: tuple[Check, ...]
    notes: tuple[str, ...]

    _views = "kernelmean.report.monitoring.scan"

    @property
    def alarms(self) -> tuple[Check, ...]:
        """The checks that raised an alarm."""
        return tuple(check for check in self.checks if check.alarm)

    @property
    def summary(self) -> str:
        """The answer in a plain sentence."""
        count = len(self.checks)
        alarms = counted(len(self.alarms), "alarm") if self.alarms else "No alarm"
        return f"{alarms} in {count:,} batch{'' if count == 1 else 'es'}."

    def to_dict(self) -> dict[str, object]:
        """Convert the result to values that JSON can hold.

        Returns:
            The fields, with `"type": "scan"`, the `"schema"` and the number of `"alarms"`.
        """
        return {"type": "scan", "schema": 1, "alarms": len(self.alarms), **plain_fields(self)}

    def __repr__(self) -> str:
        lines = [self.summary]
        for check in self.alarms:
            lines += [f"{check.name}:", *(f"  {finding.message}" for finding in check.findings)]
        return "\n".join(map(printable, lines))
