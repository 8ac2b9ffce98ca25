"""The figure, the notebook's display and the report of `compare_many`, as in `views.py`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kernelmean.comparison.many import wording
from kernelmean.comparison.many.result import ManyComparison
from kernelmean.core import phrases
from kernelmean.report import settings
from kernelmean.report.markup import render, saved
from kernelmean.report.names import Names
from kernelmean.report.text import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES_IN_NOTEBOOK = 10


def figure(result: ManyComparison) -> Figure:
    from kernelmean.report import canvas, distance_charts

    names = _names(result)
    title = names.plain(shortened(names.abridged(result.summary), 400))
    with canvas.for_screen():
        drawn = distance_charts.distance_figure(result, title)
        drawn.draw_without_rendering()  # create the ticks while these settings apply
    return drawn


def notebook_html(result: ManyComparison) -> str:
    return render(
        "notebook.html",
        _names(result),
        headline=result.summary,
        findings=[],
        facts=wording.figures(result) + wording.leading(result, _LINES_IN_NOTEBOOK),
        lines=[*result.advice, *result.notes[:_LINES_IN_NOTEBOOK]],
    )


def page(result: ManyComparison, path: str | os.PathLike[str] | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    from kernelmean.report import canvas, distance_charts

    with canvas.for_page():
        drawn = distance_charts.distance_figure(result)
        picture = canvas.svg_uri(drawn)
    html = render(
        "many.html",
        _names(result),
        result=result,
        headline=result.summary,
        many=wording,
        picture=picture,
        inches=drawn.get_figwidth(),
        caption=distance_charts.caption(result),
        facts=_settings(result),
    )
    return saved(html, path)


def _names(result: ManyComparison) -> Names:
    origins = filter(None, [*result.files, result.by])
    columns = (column.name for column in result.columns)
    return Names([*result.names, *origins, *result.untested, *result.uncompared, *columns])


def _settings(result: ManyComparison) -> settings.Facts:
    rate = "false discovery rate" if result.correction == "fdr" else "chance of any false alarm"
    approximate = "" if result.distances_exact else ", approximated"
    return [
        (f"Bad {result.unit}s allowed (contamination)", wording.allowance(result)),
        ("Threshold for p-values (alpha)", phrases.number(result.alpha)),
        ("Independent units", f"{result.unit}s"),
        ("The columns' p-values control the", rate),
        ("Measure of similarity", settings.kernel_words(result.kernel) + approximate),
        ("Seed", settings.seed_words(result.seed)),
    ]
