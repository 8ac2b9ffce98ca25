"""The figure, the notebook's display and the report of `Monitor.scan`, as in `views.py`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.monitoring.results import Check, Scan
from kernelmean.report.markup import render, saved
from kernelmean.report.monitoring import wording
from kernelmean.report.monitoring.overview import Overview
from kernelmean.report.names import Names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FINDINGS_OF_ALARM, _FINDINGS_ON_PAGE, _LINES_IN_NOTEBOOK = 20, 1100, 10


def figure(result: Scan) -> Figure:
    from kernelmean.report import canvas
    from kernelmean.report.monitoring.timeline import WIDE, Timeline

    title = canvas.title_lines([result.summary, _by_chance(result)], Names(), WIDE.inches)
    with canvas.for_screen():
        drawn = Timeline(Overview.of(result), WIDE).figure(title)
        drawn.draw_without_rendering()  # create the ticks while these settings apply
    return drawn


def notebook_html(result: Scan) -> str:
    alarms = result.alarms[:_LINES_IN_NOTEBOOK]
    lines = [_by_chance(result), *result.notes[:_LINES_IN_NOTEBOOK]]
    if rest := len(result.alarms) - len(alarms):
        lines.insert(0, f"And {counted(rest, 'later alarm')}.")
    return render(
        "notebook.html",
        Names(_names_in(alarms, 1)),
        headline=result.summary,
        findings=[],
        facts=[(own.name, " ".join(wording.first_messages(own.findings, 1))) for own in alarms],
        lines=lines,
    )


def page(result: Scan, path: str | os.PathLike[str] | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    from kernelmean.report import canvas
    from kernelmean.report.monitoring.timeline import NARROW, WIDE, Timeline

    overview = Overview.of(result)
    wide, narrow = Timeline(overview, WIDE), Timeline(overview, NARROW)
    with canvas.for_page():
        pictures = canvas.svg_uri(wide.figure()), canvas.svg_uri(narrow.figure())
    listed = {place: result.checks[place] for place in overview.listed_alarms()}
    most_findings = min(_FINDINGS_OF_ALARM, _FINDINGS_ON_PAGE // max(1, len(listed)))
    highest = int(overview.scores.argmax())
    quoted = [*listed.values(), *(result.checks[place] for place in (0, highest, -1))]
    names = Names([*_names_in(quoted, most_findings), *(own.name for own in overview.columns)])
    html = render(
        "monitor_scan.html",
        names,
        result=result,
        headline=result.summary,
        monitoring=wording,
        overview=overview,
        by_chance=_by_chance(result),
        highest=highest,
        pictures=pictures,
        links=wide.links(),
        shared_marks=len(result.checks) > NARROW.marks,
        listed=listed,
        most_findings=most_findings,
        facts=wording.settings_of(result.checks[0]),
    )
    return saved(html, path)


def _by_chance(result: Scan) -> str:
    """How many alarms would be no surprise."""
    level, count = result.checks[0].level, len(result.checks)
    sentence = f"By chance, up to about {phrases.percent(level)} of ordinary batches raise an alarm"
    expected = round(level * count)
    return f"{sentence}, or {expected:,} in {count:,}." if expected else f"{sentence}."


def _names_in(checks: Iterable[Check], most_findings: int) -> list[str]:
    return [
        name
        for check in checks
        for name in (check.name, *wording.columns_of(check.findings[:most_findings]))
    ]
