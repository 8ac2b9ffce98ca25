"""Prints a comparison, and writes its outliers to a file."""

from collections.abc import Sequence
from pathlib import Path

from kernelmean.cli.console import say, show_table
from kernelmean.comparison import wording
from kernelmean.comparison.explain.balance import Balance
from kernelmean.comparison.records import Row
from kernelmean.comparison.result import Comparison
from kernelmean.core import phrases
from kernelmean.core.errors import counted, listing
from kernelmean.io.writing import write_csv

_COLUMNS_SHOWN, _OUTLIERS_SHOWN, _TYPICAL_SHOWN, _FINDINGS_SHOWN = 15, 5, 2, 12


def show_comparison(result: Comparison) -> None:
    say(result.summary)
    if result.equivalence:
        say(result.equivalence.summary)
    if result.findings:
        _heading("Findings:")
        show_table(None, wording.first_findings(result, _FINDINGS_SHOWN))
    say()
    for label, value in wording.figures(result):
        say(f"  {label:<18}{value}")
    _show_columns(result)
    if result.pairs:
        _heading("Columns that changed together:")
        rows = [
            (
                " with ".join(pair.columns),
                wording.effect(pair.effect, pair.effect_interval),
                phrases.pvalue(pair.pvalue),
                pair.summary,
            )
            for pair in result.pairs
        ]
        show_table(("columns", _effect_title(result), "p", "what changed"), rows, right=[1, 2])
    if result.features:
        _show_features(result)
    if result.balance:
        show_balance(result.balance)
    if result.segment_columns:
        _show_segments(result)
    if result.typical:
        _heading("Rows most typical of the difference:")
        sides = [[row for row in result.typical if row.sample == side] for side in "ab"]
        typical = [row for side in sides for row in side[:_TYPICAL_SHOWN]]
        _show_rows(result, typical, "witness score")
    if result.outliers:
        more = "; --outliers FILE.csv writes them all" * (len(result.outliers) > _OUTLIERS_SHOWN)
        _heading(f"{counted(len(result.outliers), 'outlying row')}{more}:")
        _show_rows(result, result.outliers[:_OUTLIERS_SHOWN], "distance")
    if result.tail_rows:
        far = counted(result.tail_rows, "other far row" if result.outliers else "far row")
        _heading(f"Not listed: {far} in the heavy tails of the data.")
    _heading(" ".join(result.advice))


def write_outliers(path: Path, result: Comparison) -> None:
    rows = (
        (row.sample, wording.sample_of(result, row), row.row, row.id, row.score, wording.cells(row))
        for row in result.outliers
    )
    write_csv(path, ("sample", "source", "row", "id", "score", "cells"), rows)


def _show_columns(result: Comparison) -> None:
    changed = [column for column in result.columns if column.changed]
    total = counted(len(result.columns), "column")
    if not changed:
        if result.columns:
            _heading(f"No single column shows a change ({total} compared).")
        if len(result.columns) == 1 and (difference := result.columns[0].difference_text):
            say(f"Its difference ({' → '.join(result.names)}) is {difference}.")
        return
    rate = f" at a false discovery rate of {result.alpha:g}" * (result.correction == "fdr")
    _heading(f"{len(changed):,} of {total} changed{rate} ({' → '.join(result.names)}):")
    rows = [
        (c.name, wording.effect_of(c), phrases.pvalue(c.pvalue), wording.change_of(c))
        for c in changed
    ]
    _show_first(("column", _effect_title(result), "p", "what changed"), rows, right=[1, 2])


def _show_features(result: Comparison) -> None:
    _heading(f"Features that changed, the clearest first ({' → '.join(result.names)}):")
    rows = [
        (own.title, own.kind, wording.effect_of(own), phrases.pvalue(own.pvalue), own.summary)
        for own in result.features
    ]
    _show_first(("feature", "kind", _effect_title(result), "p", "what changed"), rows, right=[2, 3])


def show_balance(balance: Sequence[Balance]) -> None:
    _heading("Balance of the covariates (before → after weighting):")
    rows = [
        (
            own.name,
            f"{own.smd_before:.2f} → {own.smd_after:.2f}",
            f"{own.effect_before:.2f} → {own.effect_after:.2f}",
            "" if own.balanced else "unbalanced",
        )
        for own in sorted(balance, key=lambda own: own.balanced)
    ]
    header = "covariate", "standardised difference", "effect", ""
    _show_first(header, rows, right=[1, 2])


def _show_segments(result: Comparison) -> None:
    if not result.segments:
        _heading(f"No segment of {listing(result.segment_columns)} changed more than the rest.")
        return
    _heading("Segments that changed more than the other rows:")
    rows = [
        (
            f"{own.column}, where {own.place} ({counted(own.rows, 'row')})",
            wording.effect(own.effect, own.effect_interval),
            phrases.pvalue(own.pvalue),
            own.change,
        )
        for own in result.segments
    ]
    _show_first(("segment", _effect_title(result), "p", "what changed"), rows, right=[1, 2])


def _effect_title(result: Comparison) -> str:
    return f"effect ({wording.confidence(result.alpha)})"


def _show_first(titles: Sequence[str], rows: Sequence[Sequence[str]], right: list[int]) -> None:
    show_table(titles, rows[:_COLUMNS_SHOWN], right=right)
    if len(rows) > _COLUMNS_SHOWN:
        say(f"  and {len(rows) - _COLUMNS_SHOWN:,} more; --json lists them all")


def _show_rows(result: Comparison, rows: Sequence[Row], score: str) -> None:
    table = {
        "sample": [wording.sample_of(result, row) for row in rows],
        "place": [row.place or f"row {row.row}" for row in rows],
        score: [phrases.number(row.score) for row in rows],
        "id": [row.id or "" for row in rows],
        "item": [result._overview.quote(row) for row in rows],
        "cells": [wording.cells(row) for row in rows],
    }
    table = {title: cells for title, cells in table.items() if any(cells)}
    show_table(list(table), zip(*table.values(), strict=True), right=[1, 2])


def _heading(text: str) -> None:
    say()
    say(text)
