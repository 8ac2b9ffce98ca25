"""The pictures of a check: its columns beside the threshold, and the figure behind a finding."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from kernelmean.core import phrases
from kernelmean.monitoring.results import Check, ColumnCheck, Trace, TracedFinding
from kernelmean.monitoring.scoring.measure import subject
from kernelmean.report.charts import (
    BLUE,
    HATCHED,
    LETTER_INCHES,
    SOLID,
    VERMILION,
    Legend,
    Picture,
    bars,
)
from kernelmean.report.monitoring import wording
from kernelmean.report.monitoring.scale import SYMLOG, THRESHOLD, score_ticks
from kernelmean.report.ticks import Ticks, number_ticks

_MOST_DOTS = 120  # a longer history is drawn as a line, which keeps the page small
_LARGEST = 1e300  # Matplotlib overflows on an axis that reaches much further
_THIS_BATCH = 1.3  # its place on an axis where the reference runs from 0 to 1
_BAND = "#c9e1f0"


def ranking_picture(check: Check, most: int) -> Picture:
    """The `most` highest scores of columns. A batch without rows has only its own score."""
    whole = ColumnCheck(wording.WHOLE_BATCH, check.score, check.alarm, "")
    columns: Sequence[ColumnCheck] = check.columns[:most] or [whole]
    scores = np.array([column.score for column in columns])
    title = "Scores"
    if len(check.columns) > most:
        title = f"The {most} highest of {len(check.columns):,} scores"
    rows = [subject(column.name) for column in columns]
    plain = bars(title, rows, [scores], ["score"], "score", phrases.score)

    def draw(axes: Axes) -> Legend:
        plain.draw(axes)
        for row, (column, bar) in enumerate(zip(columns, axes.patches, strict=True)):
            bar.set(y=row - 0.3, height=0.6, **(HATCHED if column.unusual else SOLID))
        for text in axes.texts:  # so that the threshold does not strike through a score
            text.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 1})
        ticks = score_ticks(scores.max())
        axes.set_xscale("symlog", **SYMLOG)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)
        axes.set_xlim(0, max(ticks[-1], 2.5 * scores.max()))  # leaves room for the longest's label
        entries: Legend = [(axes.axvline(1, **THRESHOLD), "threshold for an alarm")]
        if any(column.unusual for column in columns):
            entries.append((Patch(**HATCHED), "has a finding"))
        return entries

    alt = f"{plain.alt} The threshold for an alarm is 1."
    return replace(plain, alt=alt, draw=draw, height=max(0.5, 0.22 * len(columns)))


def trace_picture(finding: TracedFinding, number: int) -> Picture:
    """A finding's figure in each reference batch and in this one, over its usual range."""
    trace = finding.trace
    value, low, high = np.clip([trace.value, trace.low, trace.high], -_LARGEST, _LARGEST)
    known = ~np.isnan(trace.history)
    places = np.linspace(0, 1, len(known))[known]
    history = np.clip(trace.history[known], -_LARGEST, _LARGEST)
    bottom, top = np.nanmin([value, low, *history]), np.nanmax([value, high, *history])
    padding = 0.1 * (top - bottom or abs(top) or 1)
    limits = bottom - padding, top + padding
    ticks, texts = _figure_ticks(trace, *limits)

    def draw(axes: Axes) -> Legend:
        # The edge keeps a range in sight when it is a single value.
        band = axes.axhspan(low, high, facecolor=_BAND, edgecolor=_BAND, linewidth=2)
        style = "." if len(history) <= _MOST_DOTS else "-"
        [dots] = axes.plot(places, history, style, color=BLUE, markersize=4, linewidth=0.9)
        axes.plot(_THIS_BATCH, value, "D", color=VERMILION, markersize=7)
        axes.set_xticks([0, 1, _THIS_BATCH], ["oldest", "latest", "this\nbatch"])
        axes.set_yticks(ticks, texts)
        axes.set(xlim=(-0.06, _THIS_BATCH + 0.1), ylim=limits, ylabel=_figure_name(finding))
        return [(dots, "reference batches"), (band, "usual range")]

    alt = (
        f"Chart of the {_figure_name(finding)} in {len(history):,} reference batches and in this "
        f"batch. {finding.message}"
    )
    margin = 0.4 + LETTER_INCHES * max(map(len, texts))
    return Picture(f"{number}. {_topic(finding)}", alt, draw, height=1.25, margin=margin)


def _figure_ticks(trace: Trace, low: float, high: float) -> Ticks:
    room = 1000  # the labels lie across the axis, so their length does not matter
    if trace.what != "share":
        return number_ticks(max(low, 0) if trace.what == "rows" else low, high, room)
    places, texts = number_ticks(100 * max(low, 0), 100 * min(high, 1), room)
    return [place / 100 for place in places], [f"{text}%" for text in texts]


def _figure_name(finding: TracedFinding) -> str:
    what = finding.trace.what
    return "association" if what == "correlation" else what  # it may be Cramér's V


def _topic(finding: TracedFinding) -> str:
    if finding.columns:
        return " and ".join(map(subject, finding.columns))
    return "Duplicates" if finding.kind == "duplicates" else "Size of the batch"
