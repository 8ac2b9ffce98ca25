"""The figure, the notebook's display and the report of `Monitor.check`, as in `views.py`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kernelmean.core import phrases
from kernelmean.monitoring.results import Check, TracedFinding
from kernelmean.report.markup import render, saved
from kernelmean.report.monitoring import wording
from kernelmean.report.names import Names
from kernelmean.report.text import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FINDINGS_ON_FIGURE, _COLUMNS_ON_FIGURE, _LONGEST_FINDING = 5, 10, 200
_FINDINGS_ON_PAGE, _TRACES_ON_PAGE, _COLUMNS_ON_PAGE = 100, 24, 20
_LINES_IN_NOTEBOOK = 10


def figure(result: Check) -> Figure:
    from kernelmean.report import canvas
    from kernelmean.report.monitoring.check_charts import ranking_picture, trace_picture

    names = _names(result)
    title, pictures = [result.summary], [ranking_picture(result, _COLUMNS_ON_FIGURE)]
    for number, finding in enumerate(result.findings[:_FINDINGS_ON_FIGURE], 1):
        title.append(f"{number}. {shortened(names.abridged(finding.message), _LONGEST_FINDING)}")
        if isinstance(finding, TracedFinding):
            pictures.append(trace_picture(finding, number))
    title += wording.first_messages(result.findings[_FINDINGS_ON_FIGURE:], 0)
    return canvas.sheet(title, pictures, names)


def notebook_html(result: Check) -> str:
    messages = wording.first_messages(result.findings, _LINES_IN_NOTEBOOK)
    score = f"{phrases.score(result.score)}; an alarm needs more than 1"
    return render(
        "notebook.html",
        _names(result),
        headline=result.summary,
        findings=list(enumerate(messages)),
        facts=[("Score", score), ("Rows", f"{result.rows:,}"), *wording.settings_of(result)],
        lines=result.notes[:_LINES_IN_NOTEBOOK],
    )


def page(result: Check, path: str | os.PathLike[str] | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    from kernelmean.report import canvas
    from kernelmean.report.monitoring.check_charts import ranking_picture, trace_picture

    listed = result.findings[:_FINDINGS_ON_PAGE]
    traced = [(own, n) for n, own in enumerate(listed, 1) if isinstance(own, TracedFinding)]
    html = render(
        "monitor_check.html",
        _names(result),
        result=result,
        headline=result.summary,
        monitoring=wording,
        computed=wording.are_computed([column.name for column in result.columns]),
        listed=listed,
        traces=[(own, trace_picture(own, number)) for own, number in traced[:_TRACES_ON_PAGE]],
        undrawn=len(traced[_TRACES_ON_PAGE:]),
        ranking=ranking_picture(result, _COLUMNS_ON_PAGE),
        facts=wording.settings_of(result),
        data_uri=canvas.data_uri,
    )
    return saved(html, path)


def _names(result: Check) -> Names:
    ranked = (column.name for column in result.columns[:_COLUMNS_ON_PAGE])
    return Names([result.name, *ranked, *wording.columns_of(result.findings[:_FINDINGS_ON_PAGE])])
