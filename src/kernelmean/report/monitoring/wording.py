"""The sentences and labels that the views of a check and of a scan share."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from kernelmean.comparison.records import Finding
from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.monitoring.inputs.landmarks import DISTANCE, EMBEDDING, NEAREST, SIZE
from kernelmean.monitoring.results import Check
from kernelmean.report.settings import Facts

WHOLE_BATCH = "(whole batch)"  # the label of the findings that concern no column

# What each of the columns that are computed from items holds.
COMPUTED = {
    SIZE: "The number of letters, steps, nodes or members of an item.",
    NEAREST: "The landmark that an item is most like.",
    DISTANCE: "How far an item is from that landmark.",
    EMBEDDING: "How much the items resemble each landmark, on average over the batch.",
}


def are_computed(columns: Collection[str]) -> bool:
    """Whether these are the columns that a monitor computes from items such as strings."""
    return SIZE in columns and NEAREST in columns


def settings_of(check: Check) -> Facts:
    return [
        ("Reference batches", f"{check.reference:,}"),
        ("Ordinary batches that may raise an alarm (level)", phrases.percent(check.level)),
    ]


def first_messages(findings: Sequence[Finding], most: int) -> list[str]:
    """The messages of the first findings, and then a count of any others."""
    messages = [finding.message for finding in findings[:most]]
    if rest := len(findings[most:]):
        messages.append(f"And {counted(rest, 'more finding')}.")
    return messages


def columns_of(findings: Iterable[Finding]) -> Iterator[str]:
    return (name for finding in findings for name in finding.columns)
