"""The pictures of a comparison."""

from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.result import ColumnChange, Comparison
from kernelmean.report.charts import Picture, bars, shares_chart
from kernelmean.report.evidence import null_picture, robustness_picture
from kernelmean.report.text import width

_UNCHANGED_DRAWN = 3


@dataclass(frozen=True)
class Differences:
    """The pictures by section. If no column changed, those with the least p-values are drawn."""

    columns: list[tuple[ColumnChange, Picture]]
    pairs: list[Picture]
    witness: Picture | None
    chance: Picture | None
    robustness: Picture | None

    @classmethod
    def of(cls, result: Comparison, most_columns: int) -> "Differences":
        columns = [column for column in result.columns if column.changed][:most_columns]
        if not columns and not result.pairs:
            columns = sorted(result.columns, key=lambda column: column.pvalue)[:_UNCHANGED_DRAWN]
        ordinary, robust = result.ordinary_test, result.robust_test
        allowed = None if isinstance(result.contamination, tuple) else result.contamination
        null = ordinary.null_distribution
        return cls(
            [(column, _column(column, result.names)) for column in columns],
            _pairs(result),
            _witness(result),
            None if null is None else null_picture(null, ordinary.statistic),
            None if robust.robustness is None else robustness_picture(robust, allowed, result.unit),
        )

    def all(self) -> list[Picture]:
        columns = [picture for _, picture in self.columns]
        return [*columns, *self.pairs, *filter(None, (self.witness, self.chance, self.robustness))]


def _column(column: ColumnChange, names: tuple[str, str]) -> Picture:
    return shares_chart(
        column.name,
        column.histogram,
        names,
        axis=column.name,
        dates=column.kind == "date",
        missing=column.missing,
    )


def _pairs(result: Comparison) -> list[Picture]:
    return [
        bars(
            " with ".join(pair.columns),
            [""],
            list(np.array(pair.correlation)[:, None]),
            result.names,
            "rank correlation, from −1 to +1",
            show=lambda value: f"{value:+.2f}",
            limits=(-1.3, 1.3),
        )
        for pair in result.pairs
        if pair.correlation
    ]


def _witness(result: Comparison) -> Picture | None:
    if result.witness_histogram is None:
        return None
    first, second = result.names
    axis = f"← like {second} | like {first} →" if width(first + second) <= 22 else "score"
    return shares_chart(
        "Each row's score (the witness)", result.witness_histogram, result.names, axis=axis
    )
