"""The Love plot: the imbalance of each covariate before and after weighting."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from kernelmean.comparison.explain.balance import BALANCED, Balance
from kernelmean.core.errors import counted
from kernelmean.report.charts import BLUE, GREY, INK, LETTER_INCHES, VERMILION, Legend, Picture
from kernelmean.report.text import labels, readable, width

_DRAWN, _LABEL_WIDTH = 30, 19
_ROW_INCHES = 0.2


def love_plot(balance: Sequence[Balance]) -> Picture:
    """A row for each covariate. If there are too many, those still unbalanced are kept first."""
    kept = {own.name for own in sorted(balance, key=lambda own: own.balanced)[:_DRAWN]}
    drawn = [own for own in balance if own.name in kept]
    names = [own.name for own in drawn]
    short, spoken = labels(names, _LABEL_WIDTH), labels(names, 60)
    before, after = np.array([(own.smd_before, own.smd_after) for own in drawn]).T

    def draw(axes: Axes) -> Legend:
        rows, end = np.arange(len(drawn)), max(*before, *after, 2 * BALANCED)
        axes.axvspan(0, BALANCED, color="#e9edf2", linewidth=0, zorder=0)
        axes.hlines(rows, before, after, color=GREY, linewidth=0.6)
        (first,) = axes.plot(before, rows, "o", color=VERMILION, markerfacecolor="white")
        (second,) = axes.plot(after, rows, "D", color=BLUE, markersize=4)
        axes.set_yticks(rows, [short[name] for name in names])
        axes.set(xlim=(-0.04 * end, 1.06 * end), ylim=(len(drawn) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("standardised mean difference", loc="right")
        axes.tick_params("y", length=0, labelcolor=INK)
        axes.spines["left"].set_visible(False)
        return [(first, "before weighting"), (second, "after weighting")]

    told = (f"{spoken[own.name]} {own.smd_before:.2f} and {own.smd_after:.2f}" for own in drawn)
    remarks = [f"The shaded band ends at {BALANCED}, the usual limit for good balance."]
    if hidden := len(balance) - len(drawn):
        remarks.append(f"Not drawn: {counted(hidden, 'more covariate')}.")
    return Picture(
        "Balance of the covariates",
        f"Plot of standardised mean differences, before and after weighting: {'; '.join(told)}.",
        draw,
        height=max(0.5, _ROW_INCHES * len(drawn)),
        margin=0.2 + LETTER_INCHES * max(map(width, short.values())),
        remarks=tuple(remarks),
        cut_names=tuple(name for name in names if short[name] != readable(name)),
    )
