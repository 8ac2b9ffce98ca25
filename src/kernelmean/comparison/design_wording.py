"""The sentences that say how strata, covariates, weights and counts shaped a comparison."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kernelmean.core.errors import counted, listing

if TYPE_CHECKING:
    from kernelmean.comparison.result import Comparison

_FEW_EFFECTIVE = 30  # rows, below which an asymptotic level deserves a caution


def scope(result: Comparison) -> str:
    """What follows a verb such as 'differ', as in " within strata of 'site'", or nothing."""
    clauses = []
    if result.strata:
        clauses.append("within strata" + _columns(" of ", result.strata, "strata"))
    if result.adjust:
        clauses.append("given " + (_columns("", result.adjust, "adjust") or "the covariates"))
    if result.effective_sizes:
        clauses.append("after weighting")
    return " " + " and ".join(clauses) if clauses else ""


def fewest_rows(result: Comparison) -> str:
    if result.effective_sizes:
        return counted(round(min(result.effective_sizes)), "effective row")
    return counted(min(result.rows_used), "row")


def figures(result: Comparison) -> Iterator[tuple[str, str]]:
    if (result.strata or result.weights or result.counts) and result.rows_used != result.sizes:
        yield "Rows used", " and ".join(f"{count:,}" for count in result.rows_used)
    if result.effective_sizes:
        a, b = result.effective_sizes
        yield "Effective rows", f"{a:,.0f} and {b:,.0f}, as the weights are unequal"


def advice(result: Comparison) -> Iterator[str]:
    if result.adjust:
        yield (
            "Adjusting removes only what these covariates explain. A cause that was not measured "
            "can still produce a difference, or hide one."
        )
    if not result.exact_level and min(result.effective_sizes or result.rows_used) < _FEW_EFFECTIVE:
        yield "The p-values of this design are approximate, and these samples are small."


def _columns(before: str, names: tuple[str, ...], argument: str) -> str:
    """The quoted names, unless an array was given, which is named after its argument."""
    return "" if names == (argument,) else before + listing(names, 3)
