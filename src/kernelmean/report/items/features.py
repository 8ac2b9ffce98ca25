"""The charts of the leading features, which are drawn as columns are."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from kernelmean.comparison.explain.histograms import NumberHistogram
from kernelmean.comparison.records import FeatureChange
from kernelmean.comparison.result import Comparison
from kernelmean.report.charts import Picture, bars, shares_chart
from kernelmean.report.names import isolated
from kernelmean.report.text import label

_CHARTS, _BARS = 6, 6
_AXES = {"span": "mean over the span", "rank": "rank (1 is first)"}

Chart = tuple[FeatureChange | None, Picture]  # a histogram comes with its feature


def feature_charts(result: Comparison) -> list[Chart]:
    """The leading charts, except those that stand for the columns of a table."""
    columns = dict.fromkeys(own.column for own in result.features)
    charts = (
        chart
        for column in columns
        for chart in islice(_charts(result, column), 0 if column is None else 1, None)
    )
    return list(islice(charts, _CHARTS))


def column_chart(result: Comparison, column: str) -> Picture | None:
    """The chart of the clearest features of a column of text or of vectors, if any changed."""
    return next((replace(chart, title=column) for _, chart in _charts(result, column)), None)


def _charts(result: Comparison, column: str | None) -> Iterator[Chart]:
    """A histogram of each number. The features that an item has or lacks share a bar chart."""
    every = zip(result.features, result._overview.units, strict=True)
    features = [(own, unit) for own, unit in every if own.column == column]
    held = [own for own, _ in features if not isinstance(own.histogram, NumberHistogram)]
    for own, unit in features:
        if isinstance(own.histogram, NumberHistogram):
            axis = _AXES.get(own.kind, f"{own.name}, {unit}" if unit else own.name)
            axis = isolated(label(unit if unit and len(axis) > 40 else axis, 40))
            yield own, shares_chart(own.title, own.histogram, result.names, axis=axis)
        elif own is held[0]:
            yield None, _shares(held[:_BARS], result.names)


def _shares(features: list[FeatureChange], names: tuple[str, str]) -> Picture:
    shares, rows = np.transpose([own.values for own in features]), [own.name for own in features]
    owner = "" if features[0].column is None else f" of {features[0].column}"
    title = f"Rows with each feature{owner}"
    return bars(title, rows, list(shares), names, "share of rows", lines=2)
