"""Named features of items that have no columns, such as motifs, words and spans of time.

Each domain builds a `Dictionary` in its own `features.py`, and its kernels return that from
`_dictionary`. The tests then treat the features as the columns of a table. A dictionary is made
from the pooled items without their labels, so choosing it does not affect the level of any test.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.data.digits import to_digits
from kernelmean.data.table.frame import Column
from kernelmean.kernels.shared.counts import count_matrix

FEWEST_ITEMS = 5  # that must have a term; fewer could hardly show a difference
_FEATURES = (100, 2000)  # the limit on a dictionary's size, for the most and the fewest items
_CELLS = 10**8  # features times items
_SATURATED = 2  # occurrences in the average item, from which nearly every item has a term

PRESENCE = ("absent from", "present in")  # the levels of a feature that an item has or lacks


@dataclass(frozen=True, eq=False)
class Feature:
    """Something that is measured on each item.

    Attributes:
        name: What a specialist would call it, such as "TGACGTCA" or "A > B".
        kind: The sort of thing that it is, such as "motif" or "preference".
        values: For each item, a boolean that says whether it has the feature, or a number.
        parts: What it is made of, such as the words of a phrase.
        remark: What a reader needs to understand the values, such as "per 100 letters".
        typical: For a cluster, the positions of the few items that are nearest to its centre, the
            nearest first, each with its distance.
        owner: The column that holds the items, if they are part of a table.
    """

    name: str
    kind: str
    values: Array
    parts: Sequence[Hashable] = ()
    remark: str = ""
    typical: Mapping[int, float] = field(default_factory=dict)
    owner: str | None = None

    def overlaps(self, other: Feature) -> bool:
        """Whether the two could be one difference under two names."""
        return not set(self.parts).isdisjoint(other.parts)

    def column(self, rows: Array) -> Column:
        """The values of the items at these positions."""
        if self.values.dtype == bool:
            return Column("category", self.values[rows].view(np.int8), PRESENCE)
        return Column("number", self.values[rows].astype(float))


# A feature to report, and the tested features that it stands for.
Joined = tuple[Feature, list[Feature]]


def each_alone(features: Iterable[Feature]) -> list[Joined]:
    return [(feature, [feature]) for feature in features]


@dataclass(frozen=True, eq=False)
class Dictionary:
    """The features of some items.

    Attributes:
        features: The features to test.
        join: Given features that all changed in one direction, the clearest first, merges those
            that are pieces of one change, such as neighbouring steps of a series.
    """

    features: list[Feature]
    join: Callable[[list[Feature]], list[Joined]] = each_alone


def most_features(items: int) -> int:
    """About how many features a dictionary of this many items may have."""
    return int(np.clip(_CELLS // max(items, 1), *_FEATURES))


def frequent_terms(
    bags: Iterable[Iterable[Hashable]], most: int
) -> Iterator[tuple[Hashable, Array]]:
    """The terms that the most bags hold, each with its count in every bag."""
    codes: dict[Hashable, int] = {}
    coded = [np.array([codes.setdefault(t, len(codes)) for t in bag], np.int32) for bag in bags]
    lengths = np.array([len(own) for own in coded])
    counts = sparse.csc_array(count_matrix(np.concatenate(coded), len(codes), lengths))
    terms, holders = list(codes), np.diff(counts.indptr)
    common = np.flatnonzero(holders >= FEWEST_ITEMS).tolist()
    # Ties go by the term's text, so that the choice does not depend on the order of the bags.
    for j in sorted(common, key=lambda j: (-holders[j], repr(terms[j])))[:most]:
        yield terms[j], counts[:, [j]].toarray().ravel()


def occurrence(counts: Array, sizes: Array, unit: str) -> tuple[Array, str]:
    """The `values` and `remark` of a term that occurs `counts` times in items of these sizes.

    The values say whether an item has the term. If nearly all have it, they give its rate.
    """
    if counts.mean() < _SATURATED:
        return counts > 0, ""
    return per_hundred(counts, sizes), f"per 100 {unit}"


def per_hundred(counts: Array, sizes: Array) -> Array:
    """Rates, with few enough digits for a summary to quote one."""
    return to_digits(100 * counts / np.maximum(sizes, 1), 4)
