"""Pictures of a test: its null distribution, and its p-value as more rows may be bad."""

import numpy as np
from matplotlib.axes import Axes

from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.inference.dependence.hsic import IndependenceResult
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.report.charts import BLUE, INK, SOLID, VERMILION, Legend, Picture, share_axis
from kernelmean.report.ticks import number_ticks

_DECADES = 3  # of p-values drawn below alpha
_USUAL_ALPHA = 0.05  # drawn for the test of independence, which takes no level


def picture_of_test(test: TwoSampleResult | IndependenceResult) -> Picture:
    if isinstance(test, IndependenceResult):
        if test.robustness is not None:
            finding = "the p-value of independence"
            return _curve_picture(
                test.robustness, _USUAL_ALPHA, finding, test.contamination, "pair"
            )
        return null_picture(test.null_distribution, test.statistic, "dependence")
    null = test.null_distribution
    return robustness_picture(test) if null is None else null_picture(null, test.statistic)


def null_picture(null: Array, statistic: float, subject: str = "difference") -> Picture:
    """A histogram of the null distribution, with a line at the observed statistic."""
    values = null[np.isfinite(null)]
    bulk = values if len(values) else np.zeros(1)
    place = float(statistic if np.isfinite(statistic) else bulk.max())
    span = max(bulk.max(), place) - min(bulk.min(), place)
    span = span if span > 1e-9 * abs(place) else abs(place) or 1.0
    width = max(np.ptp(bulk) / 24, span / 80)
    edges = bulk.min() + width * (np.arange(np.ptp(bulk) // width + 3) - 0.5)
    shares = np.histogram(values, edges)[0] / max(1, len(values))

    def draw(axes: Axes) -> Legend:
        chance = axes.stairs(shares, edges, fill=True, **SOLID)
        found = axes.axvline(place, color=VERMILION, linewidth=2)
        low, high = min(edges[0], place) - span / 20, max(edges[-1], place) + span / 20
        axes.set_xticks(*number_ticks(low, high))
        axes.set_xlim(low, high)
        axes.set_xlabel(f"size of the {subject} (test statistic)")
        share_axis(axes, "share of shuffles")
        return [(chance, f"by chance, in {len(null):,} shuffles"), (found, "in the real data")]

    alt = (
        f"Histogram of the {subject} in {len(null):,} shuffles, from {phrases.number(bulk.min())} "
        f"to {phrases.number(bulk.max())}. A line marks the real data, at "
        f"{phrases.number(statistic)}."
    )
    return Picture("Could it be chance?", alt, draw)


def robustness_picture(
    test: TwoSampleResult, allowed: float | None = None, unit: str = "row"
) -> Picture:
    """How many bad units it would take to explain the difference between two samples."""
    assert test.robustness is not None
    if (tolerated := test.tolerated_contamination) is None:
        finding = "no difference shown at any share"
    else:
        finding = f"different with up to {phrases.percent(tolerated, down=True)} bad"
    return _curve_picture(test.robustness, test.alpha, finding, allowed, unit)


def _curve_picture(
    curve: Array, alpha: float, finding: str, allowed: float | None, unit: str
) -> Picture:
    """The robust p-value against the share of bad units allowed, on a logarithmic scale."""
    shares, pvalues = curve.T
    level = np.log10(alpha)
    floor = np.ceil(level) - _DECADES

    def draw(axes: Axes) -> Legend:
        heights = np.log10(np.maximum(pvalues, 10**floor))
        legend: Legend = [(axes.plot(shares, heights, color=BLUE, linewidth=2)[0], finding)]
        axes.axhspan(floor - 1, level, color="#e9edf2", linewidth=0, zorder=0)
        axes.axhline(level, color=INK, linewidth=0.6)
        early = pvalues[len(pvalues) // 2] > alpha
        axes.text(
            shares[-1] * (0.98 if early else 0.08),
            level - 0.2,
            "threshold",
            ha="right" if early else "left",
            va="top",
        )
        if allowed is not None:
            line = axes.axvline(allowed, color=VERMILION, linestyle="--", clip_on=False)
            legend.append((line, f"the share allowed here, {phrases.percent(allowed)}"))
        axes.set_yticks([0, level, floor], ["1", f"{alpha:.2g}", f"≤{10**floor:g}"])
        ticks = number_ticks(0, shares[-1])[0]
        axes.set_xticks(ticks, list(map(phrases.percent, ticks)))
        axes.set(xlim=(0, shares[-1]), ylim=(floor - 0.25, 0.25))
        axes.set_ylabel("p-value", labelpad=-10)
        axes.set_xlabel(f"share of {unit}s that may be bad")
        return legend

    alt = (
        f"Line chart of the robust p-value as more {unit}s may be bad, from 0% to "
        f"{phrases.percent(shares[-1])}, with the threshold at {alpha:g}: {finding}."
    )
    return Picture(f"Could it be bad {unit}s?", alt, draw, margin=0.72)
