"""What changes in a comparison when its samples are random subsets of larger ones."""

import math
from collections.abc import Sequence
from dataclasses import replace

from kernelmean.comparison.inputs.sources import Source
from kernelmean.comparison.records import Finding
from kernelmean.comparison.result import Comparison
from kernelmean.core import phrases
from kernelmean.core.errors import InputError, warn
from kernelmean.inference.homogeneity.options import Shares

_NAMED = 3  # samples in the note


def covering_subsets(sources: Sequence[Source], shares: Sequence[float]) -> tuple[float, ...]:
    """Say which samples are subsets, and return the shares of their rows that may be bad."""
    if not (drawn := {own.name: own.subset for own in sources if own.subset}):
        return tuple(shares)
    raised = tuple(
        own.subset.share_within(share) if own.subset else share
        for own, share in zip(sources, shares, strict=True)
    )
    if max(raised) >= 0.5:
        raise InputError(
            "Half of the rows that were drawn from the Dask collections could be bad. Lower "
            "contamination, or compare fewer columns so that more rows are drawn."
        )
    parts = [f"{len(own.rows):,} of the {own.size:,} rows of {n}" for n, own in drawn.items()]
    others = f", and likewise from {len(parts) - _NAMED:,} more" * (len(parts) > _NAMED)
    note = (
        f"Drew {' and '.join(parts[:_NAMED])} at random{others}. Only those rows are tested, "
        "described, and searched for outliers, repeats and copies."
    )
    if max(raised):
        share = phrases.number(100 * max(raised))
        note += f" A subset can hold more than its share of bad rows, so up to {share}% may be bad."
    warn(note)
    return raised


def whole_sizes(sources: Sequence[Source], sizes: Sequence[int]) -> tuple[int, ...]:
    """The given `sizes`, with that of the whole sample in place of a subset's."""
    each = zip(sources, sizes, strict=True)
    return tuple(own.subset.size if own.subset else size for own, size in each)


def for_whole_samples(result: Comparison, sources: Sequence[Source], shares: Shares) -> Comparison:
    """Restate the sizes, positions and shares of a result. `shares` are those of whole samples."""
    x, y = (source.subset for source in sources)
    if x is None and y is None:
        return result
    findings, tolerated = tuple(map(_among_drawn, result.findings)), result.tolerated_contamination
    rounding = 2 / min(own.drawn_units for own in (x, y) if own)
    if not math.isclose(
        *(own.drawn_units / own.units if own else 1 for own in (x, y)), rel_tol=rounding
    ):
        findings = tuple(own for own in findings if own.kind != "duplicates")
        warn("Repeated rows are not compared, as different shares of the two samples were drawn.")
    if tolerated:
        tolerated = min(own.share_of_whole(tolerated) if own else tolerated for own in (x, y))
        # The two conversions round differently, and the figure must agree with the verdict.
        tolerated = max(tolerated, min(shares)) if result.verdict == "different" else tolerated
    return replace(
        result,
        sizes=whole_sizes(sources, result.sizes),
        findings=findings,
        contamination=shares[0] if shares[0] == shares[1] else shares,
        tolerated_contamination=tolerated,
        outliers_x=x.rows[result.outliers_x] if x else result.outliers_x,
        outliers_y=y.rows[result.outliers_y] if y else result.outliers_y,
    )


def _among_drawn(finding: Finding) -> Finding:
    """A copy shows only if its original was drawn too, so these findings understate the shares."""
    if finding.kind not in ("duplicates", "shared"):
        return finding
    caveat = "Only the rows that were drawn are counted, so the whole samples may have far more."
    return replace(finding, message=f"{finding.message} {caveat}")
