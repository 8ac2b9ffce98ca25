"""The charts of the leading features, which are drawn as columns are."""

import numpy as np

from kernelmean.comparison.explain.histograms import NumberHistogram
from kernelmean.comparison.records import FeatureChange
from kernelmean.comparison.result import Comparison
from kernelmean.report.charts import Picture, bars, shares_chart
from kernelmean.report.text import label

_CHARTS, _BARS = 6, 6


def feature_charts(result: Comparison) -> list[tuple[FeatureChange | None, Picture]]:
    """A histogram of each number. The features that an item has or lacks share a bar chart.

    The charts are in the order of their clearest features, and each histogram comes with its own.
    """
    held = [own for own in result.features if not isinstance(own.histogram, NumberHistogram)]
    charts: list[tuple[FeatureChange | None, Picture]] = []
    for own, unit in zip(result.features, result._overview.units, strict=True):
        if isinstance(own.histogram, NumberHistogram):
            axis = label(unit, 40) or ("mean over the span" if own.kind == "span" else "value")
            charts.append((own, shares_chart(own.name, own.histogram, result.names, axis=axis)))
        elif own is held[0]:
            charts.append((None, _shares(held[:_BARS], result.names)))
        if len(charts) == _CHARTS:
            break
    return charts


def _shares(features: list[FeatureChange], names: tuple[str, str]) -> Picture:
    shares = np.transpose([own.values for own in features])
    rows = [own.name for own in features]
    return bars("Rows with each feature", rows, list(shares), names, "share of rows", lines=2)
