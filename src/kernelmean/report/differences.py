"""The pictures of a comparison."""

from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.records import ColumnChange, FeatureChange, JointChange
from kernelmean.comparison.result import Comparison
from kernelmean.report.balance import love_plot
from kernelmean.report.charts import Picture, bars, shares_chart
from kernelmean.report.evidence import null_picture, robustness_picture
from kernelmean.report.items.api import gallery_of
from kernelmean.report.items.features import column_chart, feature_charts
from kernelmean.report.items.gallery import Gallery
from kernelmean.report.names import isolated
from kernelmean.report.text import labels, readable, width

_UNCHANGED_DRAWN, _PAIRS_DRAWN, _FEATURES_ON_FIGURE = 3, 6, 3


@dataclass(frozen=True)
class Differences:
    """The pictures by section. If no column changed, those with the least p-values are drawn."""

    columns: list[tuple[ColumnChange, Picture]]
    pairs: list[Picture]
    features: list[tuple[FeatureChange | None, Picture]]
    items: Gallery
    balance: Picture | None
    witness: Picture | None
    chance: Picture | None
    robustness: Picture | None

    @classmethod
    def of(cls, result: Comparison, most_columns: int) -> "Differences":
        columns = [column for column in result.columns if column.changed][:most_columns]
        if not columns and not result.pairs:
            plain = (own for own in result.columns if own.name not in result._overview.item_columns)
            columns = sorted(plain, key=lambda column: column.pvalue)[:_UNCHANGED_DRAWN]
        ordinary, robust = result.ordinary_test, result.robust_test
        allowed = None if isinstance(result.contamination, tuple) else result.contamination
        null = ordinary.null_distribution
        short = labels((column.name for column in result.columns), 40)
        pairs = [pair for pair in result.pairs if pair.correlation][:_PAIRS_DRAWN]
        return cls(
            [
                (own, column_chart(result, own.name) or _column(own, short[own.name], result.names))
                for own in columns
            ],
            [_pair(pair, result.names) for pair in pairs],
            feature_charts(result),
            gallery_of(result),
            love_plot(result.balance) if result.balance else None,
            _witness(result),
            None if null is None else null_picture(null, ordinary.statistic),
            None if robust.robustness is None else robustness_picture(robust, allowed, result.unit),
        )

    def all(self) -> list[Picture]:
        """The pictures of a page."""
        return self._between([*self.items.samples, *self.items.typical], len(self.features))

    def on_figure(self) -> list[Picture]:
        return self._between(self.items.on_figure, _FEATURES_ON_FIGURE)

    def _between(self, items: list[Picture], most_features: int) -> list[Picture]:
        columns = [picture for _, picture in self.columns]
        features = [picture for _, picture in self.features[:most_features]]
        others = self.balance, self.witness, self.chance, self.robustness
        return [*items, *columns, *self.pairs, *features, *filter(None, others)]


def _column(column: ColumnChange, label: str, names: tuple[str, str]) -> Picture:
    return shares_chart(
        column.name,
        column.histogram,
        names,
        axis=label,
        dates=column.kind == "date",
        missing=column.missing,
    )


def _pair(pair: JointChange, names: tuple[str, str]) -> Picture:
    return bars(
        " with ".join(pair.columns),
        [""],
        list(np.array(pair.correlation)[:, None]),
        names,
        "rank correlation, from −1 to +1",
        show=lambda value: f"{value:+.2f}",
        limits=(-1.4, 1.4),
    )


def _witness(result: Comparison) -> Picture | None:
    if result.witness_histogram is None:
        return None
    first, second = map(readable, result.names)
    axis = f"← like {isolated(second)} | like {isolated(first)} →"
    return shares_chart(
        "Each row's score",
        result.witness_histogram,
        result.names,
        axis=axis if width(first + second) <= 22 else "score",
    )
