"""What each domain's overview is made from, and what a result keeps of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kernelmean.comparison.explain.features import ChangedFeature
from kernelmean.comparison.records import Row
from kernelmean.core.types import Array

OUTLIERS_KEPT, CLUSTERS_KEPT = 15, 4

RowKey = tuple[str, int]  # the `sample` and the `row` of a `Row`


@dataclass(frozen=True, eq=False)
class Pool:
    """The items of a study, and what was found in them.

    Attributes:
        items: The usable items of both samples.
        rows: The given row of each item, at which a feature's `column` has its value.
        sides: For each sample, the positions in `items` of the rows that it is described by.
        weights: The weights of those rows, which add up to 1 in each sample.
        features: The changed features, the most significant first.
        listed: The position in `items` of each row that the result lists.
    """

    items: Array
    rows: Array
    sides: tuple[Array, Array]
    weights: tuple[Array, Array]
    features: Sequence[ChangedFeature]
    listed: Mapping[RowKey, int]

    def of_kind(self, *kinds: str) -> list[ChangedFeature]:
        return [own for own in self.features if own.feature.kind in kinds]

    def each_side(self) -> list[tuple[Array, Array]]:
        """The positions and the weights of each sample."""
        return list(zip(self.sides, self.weights, strict=True))

    def listed_items(self) -> list[tuple[RowKey, Any]]:
        return [(key, self.items[position]) for key, position in self.listed.items()]


@dataclass(frozen=True, eq=False)
class Excerpt:
    """As much of one item as can be shown. `quote` gives or describes it in one line."""

    quote: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Overview:
    """What a result keeps of its items. A domain's subclass adds its summaries of the samples.

    Attributes:
        excerpts: Those of the typical rows, of the first outliers, and of the rows of clusters.
        examples: For some of the changed features, by their position, an item that has it.
        units: What the values of each changed feature are in, such as "per 100 letters", or "".
        item_columns: The columns of a table that were compared as text or as vectors.
    """

    excerpts: Mapping[RowKey, Excerpt] = field(default_factory=dict)
    examples: Mapping[int, Excerpt] = field(default_factory=dict)
    units: tuple[str, ...] = ()
    item_columns: tuple[str, ...] = ()

    def excerpt(self, row: Row) -> Excerpt | None:
        """The excerpt of a listed row. An unusable row has none."""
        return self.excerpts.get((row.sample, row.row))

    def quote(self, row: Row) -> str:
        excerpt = self.excerpt(row)
        return excerpt.quote if excerpt else ""


def commoner_in(feature: ChangedFeature) -> str:
    """The sample in which a feature is commoner or larger: "a" or "b"."""
    first, second = feature.change.values
    return "a" if first > second else "b"


def cut(text: str, most: int) -> str:
    """The start of a text, in at most `most` characters."""
    return text if len(text) <= most else f"{text[: most - 1]}…"
