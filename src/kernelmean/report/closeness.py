"""The figure, the notebook's display and the report of `closer`, as in `views.py`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.comparison.closer.result import Closeness, figures
from kernelmean.comparison.wording import confidence
from kernelmean.core import phrases
from kernelmean.report import settings
from kernelmean.report.markup import render, saved
from kernelmean.report.names import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from kernelmean.report.charts import Legend, Picture


def figure(result: Closeness) -> Figure:
    from kernelmean.report import canvas

    return canvas.sheet([result.summary], _pictures(result), Names(result.names))


def notebook_html(result: Closeness) -> str:
    return render(
        "notebook.html",
        Names(result.names),
        headline=result.summary,
        findings=[],
        facts=figures(result),
        lines=[*result.advice, *result.notes],
    )


def page(result: Closeness, path: str | os.PathLike[str] | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    from kernelmean.report import canvas

    some_pairs = "" if result.mmd_exact else ", on some of the pairs of rows"
    facts = [
        ("Bad rows allowed (contamination)", phrases.percent(result.contamination)),
        ("Threshold for p-values (alpha)", phrases.number(result.alpha)),
        ("Test", "a two-sided test of relative similarity, whose level is approximate"),
        ("Measure of similarity", settings.kernel_words(result.kernel) + some_pairs),
        ("Seed", settings.seed_words(result.seed)),
    ]
    html = render(
        "closeness.html",
        Names(result.names),
        result=result,
        headline=result.summary,
        figures=figures(result),
        pictures=_pictures(result),
        facts=facts,
        data_uri=canvas.data_uri,
    )
    return saved(html, path)


def _pictures(result: Closeness) -> list[Picture]:
    from kernelmean.report.charts import bars

    reference, *names = result.names
    distances = bars(
        "How far is each sample?",
        names,
        [np.array(result.mmd)],
        [f"distance from {reference}"],
        "distance (MMD)",
        phrases.number,
    )
    return [distances, _interval_picture(result)]


def _interval_picture(result: Closeness) -> Picture:
    """The difference and its confidence interval, beside a line at equal distances."""
    from kernelmean.report.charts import BLUE, GREY, Picture
    from kernelmean.report.text import labels
    from kernelmean.report.ticks import number_ticks

    (low, high), (_, x, y) = result.difference_interval, result.names
    reach, short = 1.15 * max(-low, high, 1e-9), labels([x, y], 19)
    level = confidence(result.alpha)

    def draw(axes: Axes) -> Legend:
        equal = axes.axvline(0, color=GREY, linewidth=1, linestyle="--")
        [interval] = axes.plot([low, high], [0, 0], color=BLUE, linewidth=2.5)
        axes.plot(result.difference, 0, "o", color=BLUE)
        for place, side, name in (0.01, "left", x), (0.99, "right", y):
            text = f"{short[name]}\nis closer"
            axes.text(place, 0.95, text, transform=axes.transAxes, ha=side, va="top", color=GREY)
        axes.set_xticks(*number_ticks(-reach, reach))
        axes.set(xlim=(-reach, reach), ylim=(-1, 2), yticks=[], xlabel="difference of squared MMDs")
        axes.spines["left"].set_visible(False)
        return [(interval, level), (equal, "equally close")]

    alt = (
        f"The difference of the squared distances is {phrases.number(result.difference)}, with a "
        f"{level} from {phrases.number(low)} to {phrases.number(high)}. Below 0, {x} is closer."
    )
    return Picture("Could it be chance?", alt, draw, height=0.9, margin=0.2)
