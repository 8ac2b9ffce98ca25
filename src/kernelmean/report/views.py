"""Turns a result into a figure, a notebook's display or a report. `core.display` calls these.

Matplotlib is slow to import and a notebook's display does not need it, so it is imported late.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kernelmean.comparison import wording
from kernelmean.comparison.result import Comparison
from kernelmean.core.errors import counted
from kernelmean.propagation.result import Propagation
from kernelmean.report import words
from kernelmean.report.markup import render, saved, script
from kernelmean.report.names import Names
from kernelmean.report.text import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS_ON_FIGURE, _COLUMNS_ON_PAGE, _LINES_IN_NOTEBOOK = 9, 12, 10
_QUOTED_IN_NOTEBOOK = 2  # typical items of each sample
_FINDINGS_ON_FIGURE, _SEGMENTS_ON_FIGURE, _LONGEST_FINDING = 3, 3, 200


def figure(result: words.Result) -> Figure:
    from kernelmean.report import canvas, differences, evidence, predictions

    title, names = [words.headline(result)], Names(words.names_in(result))
    if isinstance(result, Propagation):
        return canvas.sheet(title, predictions.Predictions.of(result).all(), names)
    if not isinstance(result, Comparison):
        return canvas.sheet(title, [evidence.picture_of_test(result)], names)
    if result.equivalence:
        title.append(result.equivalence.summary)
    points = [message for _, message in wording.first_findings(result, _FINDINGS_ON_FIGURE)]
    points += [
        f"{own.column}, where {own.place}: {own.change}"
        for own in result.segments[:_SEGMENTS_ON_FIGURE]
    ]
    if rest := len(result.segments[_SEGMENTS_ON_FIGURE:]):
        points.append(f"{counted(rest, 'other segment')}.")
    title += [f"• {shortened(names.abridged(point), _LONGEST_FINDING)}" for point in points]
    if (changed := sum(column.changed for column in result.columns)) > _COLUMNS_ON_FIGURE:
        title.append(f"Of {changed:,} changed columns, the top {_COLUMNS_ON_FIGURE} are drawn.")
    pictures = differences.Differences.of(result, _COLUMNS_ON_FIGURE).on_figure()
    return canvas.sheet(title, pictures, names)


def notebook_html(result: words.Result) -> str:
    findings, quoted = [], []
    if isinstance(result, Comparison):
        findings = wording.first_findings(result, _LINES_IN_NOTEBOOK)
        facts = wording.figures(result) + wording.findings(result, _LINES_IN_NOTEBOOK)
        quoted = words.quoted_rows(result, _QUOTED_IN_NOTEBOOK)
        verdicts = [result.equivalence.summary] if result.equivalence else []
        lines = [*verdicts, *result.advice, *result.notes[:_LINES_IN_NOTEBOOK]]
    elif isinstance(result, Propagation):
        facts, lines = [], [*result.summary(), *result.notes[:_LINES_IN_NOTEBOOK]]
    else:
        facts, lines = words.facts_of_test(result), []
    names, headline = Names(words.names_in(result)), words.headline(result)
    parts = {"findings": findings, "facts": facts, "quoted": quoted, "lines": lines}
    return render("notebook.html", names, headline=headline, **parts)


def page(result: Comparison | Propagation, path: str | os.PathLike[str] | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    from kernelmean.report import canvas, differences, lookup, predictions

    pictures: differences.Differences | predictions.Predictions
    known, parts = list(words.names_in(result)), {}
    if isinstance(result, Comparison):
        template, pictures = "comparison.html", differences.Differences.of(result, _COLUMNS_ON_PAGE)
    else:
        template, pictures = "propagation.html", predictions.Predictions.of(result)
        known += [str(node) for node, _ in pictures.examples]
        if result._fit is not None:
            parts = {
                "lookup": lookup.lookup_data(result, pictures.axes),
                "script": script("lookup.js"),
            }
    names = Names(known + [name for picture in pictures.all() for name in picture.cut_names])
    html = render(
        template, names, result=result, pictures=pictures, data_uri=canvas.data_uri, **parts
    )
    return saved(html, path)
