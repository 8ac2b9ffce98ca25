"""What each domain draws for a comparison, and the parts that the domains share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from kernelmean.comparison.overview.records import Excerpt
from kernelmean.comparison.records import Row
from kernelmean.comparison.result import Comparison
from kernelmean.comparison.wording import sample_of
from kernelmean.core import phrases
from kernelmean.report import words
from kernelmean.report.charts import BLUE, VERMILION, Picture
from kernelmean.report.names import isolated
from kernelmean.report.text import labels

COLOURS = {"a": BLUE, "b": VERMILION}
TINTS = {"a": "#cfe6f4", "b": "#fbdcc3"}  # behind a feature that is commoner in that sample
SHADE = "#fdf5d5"  # behind a place that changed
NO_LEGEND = 0.1  # inches above a picture that has none
_CLUSTERS = 2  # on a figure

Own = TypeVar("Own", bound=Excerpt)


@dataclass(frozen=True)
class Gallery:
    """The pictures of one domain, and the sentences that tell a reader how to read them.

    Attributes:
        samples: The pictures of the samples as wholes, for a page.
        typical: The pictures of typical items, for a page.
        on_figure: The pictures for `.plot()`, which has less room and no tables.
        marked: Whether features are marked in the typical items.
        style: The CSS class of their table.
    """

    samples: list[Picture] = field(default_factory=list)
    about_samples: str = ""
    typical: list[Picture] = field(default_factory=list)
    about_typical: str = ""
    on_figure: list[Picture] = field(default_factory=list)
    marked: bool = False
    style: str = ""


def typical_items(result: Comparison, kind: type[Own], most: int) -> list[tuple[Row, Own]]:
    """The `most` typical rows of the first sample and then of the second, with their excerpts."""
    found = ((row, result._overview.excerpt(row)) for row in words.typical_rows(result, most))
    return [(row, excerpt) for row, excerpt in found if isinstance(excerpt, kind)]


def listed_groups(result: Comparison, most: int) -> list[tuple[str, Sequence[Row]]]:
    """The rows of the leading clusters and the `most` typical of each sample, under titles."""
    typical = words.typical_rows(result, most)
    clusters = words.leading_clusters(result)[:_CLUSTERS]
    return [
        *((f"A cluster of {phrases.shares(own.values)} of rows", own.typical) for own in clusters),
        *(
            (f"Typical of {name}", [row for row in typical if row.sample == side])
            for side, name in zip("ab", result.names, strict=True)
        ),
    ]


def row_title(result: Comparison, row: Row) -> str:
    return f"Typical of {sample_of(result, row)}: {row.id or f'row {row.row}'}"


def short_names(result: Comparison, most: int) -> list[str]:
    """The names of the samples, for use within a label."""
    short = labels(result.names, most)
    return [isolated(short[name]) for name in result.names]
