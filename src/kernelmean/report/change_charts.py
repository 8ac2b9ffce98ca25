"""Charts of a column along a sequence, with the change points and the level of each segment."""

import numpy as np
from matplotlib.axes import Axes

from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.monitoring.changes.result import ChangePoints, Trace
from kernelmean.report import ticks
from kernelmean.report.charts import BLUE, GREY, INK, VERMILION, Legend, Picture, share_axis
from kernelmean.report.names import isolated
from kernelmean.report.text import label, shortened

_LEVELS_SPOKEN = 8
_FAR = 3  # times the range of the central 98% of the points; those beyond are drawn at the edge


def pictures_of(result: ChangePoints) -> list[Picture]:
    return [_picture(result, trace) for trace in result._traces]


def _picture(result: ChangePoints, trace: Trace) -> Picture:
    title = "The rows as wholes" if trace.name is None else trace.name
    title = f"Column {title}" if title.isdigit() else title
    measure = trace.measure
    if trace.kind == "share":
        measure = f"share {isolated(label(measure, 16))}"
    ends, values = result._axis.ends, _within_reach(trace)

    def draw(axes: Axes) -> Legend:
        axes.plot(trace.places, values, color=BLUE, linewidth=0.6, marker=".", markersize=1.5)
        legend: Legend = [
            (
                axes.stairs(trace.levels, ends, baseline=None, color=INK, zorder=3),
                "level of each segment",
            )
        ]
        frame = axes.get_xaxis_transform()
        if result.changes:
            lines = axes.vlines(ends[1:-1], 0, 1, VERMILION, "--", transform=frame, linewidth=1)
            legend.append((lines, "change"))
        elif result.doubtful:
            lines = axes.vlines(result._axis.doubtful, 0, 1, GREY, ":", transform=frame)
            legend.append((lines, "change that bad rows could explain"))
        _label_axes(axes, result, trace, measure)
        return legend

    levels = ", ".join(_level_text(trace, own) for own in trace.levels[:_LEVELS_SPOKEN])
    more = " and so on" * (len(trace.levels) > _LEVELS_SPOKEN)
    alt = f"{shortened(title, 60)} along the sequence. The segments are at {levels}{more}."
    remarks: tuple[str, ...] = ()
    if not np.array_equal(values, trace.values, equal_nan=True):
        remarks = ("Values that are far off the scale are drawn at its edge.",)
    return Picture(title, alt, draw, margin=0.9 if trace.kind == "date" else 0.7, remarks=remarks)


def _within_reach(trace: Trace) -> Array:
    """The values, with those that would flatten the rest of the chart pulled in."""
    known = trace.values[np.isfinite(trace.values)]
    if trace.kind == "share" or not len(known):
        return trace.values
    low, high = np.quantile(known, 0.01, method="higher"), np.quantile(known, 0.99, method="lower")
    low, high = np.nanmin([low, *trace.levels]), np.nanmax([high, *trace.levels])
    reach = _FAR * (high - low) or np.inf
    return trace.values.clip(low - reach, high + reach)


def _label_axes(axes: Axes, result: ChangePoints, trace: Trace, measure: str) -> None:
    first, last = result._axis.ends[[0, -1]]
    axes.set_xticks(*(ticks.date_ticks if result._axis.dates else ticks.number_ticks)(first, last))
    axes.set_xlabel("row" if result.time is None else isolated(label(result.time, 30)))
    axes.margins(x=0.01)
    if trace.kind == "share":
        share_axis(axes, measure)
        return
    scale = ticks.date_ticks if trace.kind == "date" else ticks.number_ticks
    axes.set_yticks(*scale(*axes.get_ylim(), 60))
    axes.set_ylabel(measure)


def _level_text(trace: Trace, level: float) -> str:
    if np.isnan(level):
        return "no value"
    if trace.kind == "share":
        return phrases.percent(level)
    return phrases.date(level) if trace.kind == "date" else phrases.number(level)
