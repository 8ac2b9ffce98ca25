"""Describes items without columns, such as strings or graphs, by their likeness to landmarks.

The landmarks are a few of the reference's items. A batch gets a mean embedding in Nyström features
for each kernel, and a table with each item's size, its nearest landmark and its distance from that.
"""

from __future__ import annotations

from collections.abc import Sequence, Set, Sized
from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array
from kernelmean.data.digits import to_digits
from kernelmean.data.items.graphs import is_graph, node_labels
from kernelmean.data.items.rankings import Ranking
from kernelmean.data.items.trees import Tree, preorder
from kernelmean.data.sample import Sample, array_of, nonfinite_rows, objects
from kernelmean.data.table.frame import Column, Frame
from kernelmean.embedding.outcomes import distinct
from kernelmean.io.items.sequences import is_dna
from kernelmean.kernels.adapting import adapted
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import default_kernel, other_defaults
from kernelmean.monitoring.summaries.summary import Embeddings, Role

SIZE, NEAREST, DISTANCE = "item size", "nearest landmark", "landmark distance"
EMBEDDING = "mean embedding"  # which results list as one more column
ROLES: dict[str, Role] = {SIZE: "number", NEAREST: "nearest", DISTANCE: "distance"}
LONGEST = 2  # times the typical length of a feature vector; longer ones are shortened to that

_MOST, _MOST_SHARE = 128, 0.25  # landmarks, and their share of the items that they are drawn from
_FITTED_ON, _FEWEST = 2_000, 16  # items
_MOST_AXES, _ITEMS_EACH = 48, 8  # for one kernel; and the items that it takes to estimate an axis
_FLAT = 1e-8  # an axis with this share of the largest kernel value's square is rounding error
_DECIMALS = 9  # so that equal items get equal figures on every machine
_CHUNK = 2**14  # items whose kernel values are held at once
_SHOWN = 60  # characters of an item in a message


@dataclass(frozen=True)
class Whitening:
    """Turns kernel values at the landmarks into uncorrelated features with a variance of 1.

    Attributes:
        centre: The mean kernel value at each landmark.
        axes: For each feature, its weight for each landmark.
    """

    centre: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, values: Array) -> Whitening:
        """Keep the leading principal axes of these items' kernel values."""
        centre = values.mean(axis=0)
        variances, axes = np.linalg.eigh((values - centre).T @ (values - centre) / len(values))
        count = int(np.sum(variances > _FLAT * np.abs(values).max() ** 2))
        kept = len(variances) - 1 - np.arange(min(count, _MOST_AXES, len(values) // _ITEMS_EACH))
        weights = to_digits((axes[:, kept] / np.sqrt(variances[kept])).T, 7)
        return cls(tuple(centre.tolist()), tuple(map(tuple, weights.tolist())))

    def features(self, values: Array) -> Array:
        """The features, with a bound on their length so that a bad row cannot move a mean far."""
        features = (values - self.centre) @ np.reshape(self.axes, (-1, len(self.centre))).T
        longest = LONGEST * np.sqrt(max(len(self.axes), 1))
        return features * longest / np.linalg.norm(features, axis=1, keepdims=True).clip(longest)


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The landmark `items`, and the fitted `kernels` with the main one first.

    Attributes:
        origins: Where each landmark came from, in words.
        unique: Whether no other item was found to equal it. Its own batch would then look more
            familiar than any later one can, so one copy of it is left out of every batch.
    """

    items: Array
    origins: tuple[str, ...]
    unique: tuple[bool, ...]
    kernels: tuple[Kernel, ...]
    whitenings: tuple[Whitening, ...]

    @classmethod
    def of(
        cls, pooled: Sample, origins: Sequence[str], kernel: Kernel | None, rng: np.random.Generator
    ) -> Landmarks:
        """Draw landmarks from the items, and fit the kernels and the features on the others."""
        usable = rng.permutation(np.flatnonzero(~nonfinite_rows(pooled)))
        if len(usable) < _FEWEST:
            raise InputError(f"The batches hold fewer than {_FEWEST} usable items. Give more.")
        count = min(_MOST, int(_MOST_SHARE * len(usable)))
        codes = distinct(pooled[usable[: count + _FITTED_ON]])[1]
        firsts = np.unique(codes[:count], return_index=True)[1]
        items, others = array_of(pooled[usable[firsts]]), pooled[usable[count : len(codes)]]
        unfitted = [kernel] if kernel else [default_kernel(others), *other_defaults(others)]
        kernels = tuple(own.fit(others) for own in unfitted)
        return cls(
            items,
            tuple(origins[position] for position in usable[firsts]),
            tuple((np.bincount(codes)[codes[firsts]] == 1).tolist()),
            kernels,
            tuple(Whitening.of(own(others, items)) for own in kernels),
        )

    def in_same_case(self, sample: Sample) -> Sample:
        """Write DNA in the landmarks' letter case. Files give it in capitals, and lists may not."""
        if isinstance(sample, Frame) or not all(isinstance(s, str) for s in (*self.items, *sample)):
            return sample
        letters = "".join(self.items)
        if not is_dna([letters]) or not (letters.islower() or letters.isupper()):
            return sample
        return objects([own.lower() if letters.islower() else own.upper() for own in sample])

    def described(self, sample: Sample, name: str) -> tuple[Frame, Embeddings]:
        """A batch's table and mean embeddings. An item that holds a NaN is missing from both."""
        if isinstance(sample, Frame):
            raise InputError(f"{name} is a table, but the monitor learned from other items.")
        main = self.kernels[0]
        sample = array_of(adapted({name: sample}, main, infinities=False)[name])
        main.validate({"the reference": self.items, name: sample})
        usable = np.flatnonzero(~nonfinite_rows(sample))
        sizes, distances = np.full((2, len(sample)), np.nan)
        nearest, kept = np.full(len(sample), -1, np.int32), np.ones(len(sample), bool)
        sums, spare = [np.zeros(len(own.axes)) for own in self.whitenings], np.array(self.unique)
        for rows in (usable[start : start + _CHUNK] for start in range(0, len(usable), _CHUNK)):
            values = [kernel(sample[rows], self.items) for kernel in self.kernels]
            squares = main.diagonal(sample[rows])[:, None] + main.diagonal(self.items)
            squares = (squares - 2 * values[0]).round(_DECIMALS)
            nearest[rows], distances[rows] = squares.argmin(axis=1), squares.min(axis=1)
            sizes[rows] = list(map(_size, sample[rows]))
            copies = rows[(distances[rows] == 0) & spare[nearest[rows]]]
            found, firsts = np.unique(nearest[copies], return_index=True)
            kept[copies[firsts]] = spare[found] = False
            for total, whitening, own in zip(sums, self.whitenings, values, strict=True):
                total += whitening.features(own[kept[rows]]).sum(axis=0)
        columns = {
            SIZE: Column("number", sizes),
            NEAREST: Column("category", nearest, tuple(map(str, range(len(self.items))))),
            DISTANCE: Column("number", distances),
        }
        means = ((total / max(kept[usable].sum(), 1)).round(4).tolist() for total in sums)
        return Frame(columns)[kept], tuple(map(tuple, means))

    def ends(self, kernel: int, direction: Array) -> tuple[str, str]:
        """The landmarks that lie most and least in a direction of one kernel's features."""
        features = self.whitenings[kernel].features(self.kernels[kernel](self.items))
        witness = features @ direction
        return self.caption(int(witness.argmax())), self.caption(int(witness.argmin()))

    def caption(self, position: int) -> str:
        """A landmark as messages name it: a string by its text, and another item by its origin."""
        item = self.items[position]
        if isinstance(item, list | tuple) and all(isinstance(part, str) for part in item):
            item = " ".join(item)
        text = " ".join(_written(item).split())
        text = text if len(text) <= _SHOWN else f"{text[: _SHOWN - 3]}..."
        if isinstance(item, str):
            return listing([text])
        is_legible = isinstance(item, Set | Tree | Ranking)
        return f"{text} ({self.origins[position]})" if is_legible else self.origins[position]


def _written(item: object) -> str:
    """A set as in {a, b}, a ranking as in c > {a, b}, and anything else as Python prints it."""
    if isinstance(item, Ranking):
        places = filter(None, (*item.order, item.alternatives.difference(*item.order)))
        return " > ".join(_written(own) if len(own) > 1 else str(*own) for own in places)
    return "{" + ", ".join(sorted(map(str, item))) + "}" if isinstance(item, Set) else str(item)


def _size(item: object) -> float:
    """The number of letters, steps, nodes or members of an item, or 1 if it has none."""
    if is_graph(item):
        return len(node_labels(item))
    if isinstance(item, Tree):
        return len(preorder(item)[0])
    return len(item) if isinstance(item, Sized) else 1
