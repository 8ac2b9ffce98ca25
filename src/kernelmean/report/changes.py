"""The figure, the notebook's display and the report of `change_points`, as in `views.py`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.monitoring.changes.result import ChangePoints
from kernelmean.report import settings
from kernelmean.report.markup import render, saved
from kernelmean.report.names import Names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHANGES_ON_FIGURE, _CHANGES_IN_NOTEBOOK = 3, 10


def figure(result: ChangePoints) -> Figure:
    from kernelmean.report import canvas
    from kernelmean.report.change_charts import pictures_of

    title = [result.summary]
    if len(result.changes) <= _CHANGES_ON_FIGURE:
        title += [f"• At {own.place}: {own.summary}" for own in result.changes]
    return canvas.sheet(title, pictures_of(result), _names(result))


def notebook_html(result: ChangePoints) -> str:
    shown, rest = result.changes[:_CHANGES_IN_NOTEBOOK], result.changes[_CHANGES_IN_NOTEBOOK:]
    more = [f"And {counted(len(rest), 'more change')}."] if rest else []
    return render(
        "notebook.html",
        _names(result),
        headline=result.summary,
        findings=[],
        facts=[(own._heading, own.summary) for own in shown],
        lines=[*more, *result.advice, *result.notes],
    )


def page(result: ChangePoints, path: str | os.PathLike[str] | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    from kernelmean.report import canvas
    from kernelmean.report.change_charts import pictures_of

    kernel = "several default kernels"
    if result.kernel is not None:
        kernel = settings.kernel_words(result.kernel)
    facts = [
        ("Rows", f"{result.size:,}"),
        ("Order of the rows", "as given" if result.time is None else f"by {result.time}"),
        ("Shortest segment", counted(result.min_length, "row")),
        ("Bad rows allowed (contamination)", phrases.percent(result.contamination)),
        ("Threshold for p-values (alpha)", phrases.number(result.alpha)),
        ("Measure of similarity", kernel),
        ("Seed", settings.seed_words(result.seed)),
    ]
    html = render(
        "changes.html",
        _names(result),
        result=result,
        headline=result.summary,
        pictures=pictures_of(result),
        facts=facts,
        data_uri=canvas.data_uri,
    )
    return saved(html, path)


def _names(result: ChangePoints) -> Names:
    differences = (own for change in result.changes for own in change.differences)
    columns = [name for own in differences for name in own.columns]
    others = [result.name, result.time, *(trace.name for trace in result._traces)]
    return Names([*filter(None, others), *columns])
