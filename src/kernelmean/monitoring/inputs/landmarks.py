"""Turns items without columns, such as strings or graphs, into a table that can be monitored.

A few of the reference's items are kept as landmarks. The table holds each item's size, the landmark
that it is most like, and its Nyström features along the principal axes of the landmarks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sized
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array
from kernelmean.data.items.graphs import is_graph, node_labels
from kernelmean.data.items.trees import Tree, preorder
from kernelmean.data.sample import Sample, array_of, nonfinite_rows
from kernelmean.data.table.frame import Column, Frame
from kernelmean.embedding.nystrom import centre
from kernelmean.embedding.outcomes import distinct
from kernelmean.kernels.adapting import adapted
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.default import default_kernel, other_defaults
from kernelmean.monitoring.summaries.summary import Role

SIZE, NEAREST, FAMILIARITY = "item size", "nearest landmark", "familiarity"
_MOST, _MOST_SHARE = 64, 0.25  # landmarks, and their share of the items that they are drawn from
_AXES = 5  # for each kernel
_FLAT = 1e-6  # an axis with this share of the largest eigenvalue is rounding error
_DECIMALS = 9  # so that equal items get equal features on every machine
_SHOWN = 50  # characters of an item in a message


@dataclass(frozen=True)
class Axis:
    """A principal axis: an item's coordinate is its kernel values times the `weights`."""

    kernel: int  # its position among the kernels
    weights: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The landmark `items`, the fitted `kernels` with the main one first, and the `axes`."""

    items: Array
    kernels: tuple[Kernel, ...]
    axes: tuple[Axis, ...]

    @classmethod
    def of(
        cls, pooled: Sample, kernel: Kernel | None, rng: np.random.Generator
    ) -> tuple[Landmarks, Array]:
        """Draw landmarks from the items, and also return the positions that were drawn."""
        usable = np.flatnonzero(~nonfinite_rows(pooled))
        if len(usable) < 8:
            raise InputError("The batches hold fewer than 8 usable items. Give more of them.")
        drawn = rng.choice(usable, min(_MOST, int(_MOST_SHARE * len(usable))), replace=False)
        sample = pooled[usable]
        unfitted = [kernel] if kernel else [default_kernel(sample), *other_defaults(sample)]
        kernels = tuple(own.fit(sample) for own in unfitted)
        items = array_of(distinct(pooled[drawn])[0])
        axes = (Axis(k, own) for k, fitted in enumerate(kernels) for own in _axes(fitted(items)))
        return cls(items, kernels, tuple(axes)), drawn

    @property
    def roles(self) -> dict[str, Role]:
        likenesses = dict.fromkeys([FAMILIARITY, *self._axes], "likeness")
        return {SIZE: "number", NEAREST: "nearest", **likenesses}  # type: ignore[dict-item]

    def table(self, sample: Sample, name: str) -> Frame:
        """The columns of a batch. An item that holds a NaN is missing from all of them."""
        if isinstance(sample, Frame):
            raise InputError(
                f"{name} is a table, but the monitor learned from items without columns."
            )
        sample = array_of(adapted({name: sample}, self.kernels[0], infinities=False)[name])
        self.kernels[0].validate({"the reference": self.items, name: sample})
        usable = np.flatnonzero(~nonfinite_rows(sample))
        numbers = {title: np.full(len(sample), np.nan) for title in self.roles if title != NEAREST}
        nearest = np.full(len(sample), -1, np.int32)
        if len(usable):
            values = [kernel(sample[usable], self.items) for kernel in self.kernels]
            distances = self.kernels[0].diagonal(self.items) - 2 * values[0]
            distances += self.kernels[0].diagonal(sample[usable])[:, None]
            nearest[usable] = distances.round(_DECIMALS).argmin(axis=1)
            numbers[FAMILIARITY][usable] = -distances.min(axis=1)
            numbers[SIZE][usable] = list(map(_size, sample[usable]))
            for title, axis in self._axes.items():
                numbers[title][usable] = values[axis.kernel] @ axis.weights
        columns = {title: Column("number", own.round(_DECIMALS)) for title, own in numbers.items()}
        levels = tuple(map(str, range(len(self.items))))
        return Frame({NEAREST: Column("category", nearest, levels), **columns})

    def caption(self, position: int) -> str:
        """A landmark as messages quote it."""
        item = self.items[position]
        if isinstance(item, np.ndarray) and not is_graph(item):
            text = np.array2string(item.squeeze(), precision=2, threshold=6, max_line_width=10**6)
        elif is_graph(item):
            text = f"a graph of {len(node_labels(item))} nodes"
        else:
            text = str(item)
        text = " ".join(text.split())
        shown = text if len(text) <= _SHOWN else f"{text[: _SHOWN - 3]}..."
        return listing([shown]) if isinstance(item, str) else f"landmark {position + 1} ({shown})"

    def ends(self, title: str) -> tuple[str, str]:
        """The landmarks at the low and the high end of an axis."""
        weights = self._axes[title].weights
        return self.caption(int(np.argmin(weights))), self.caption(int(np.argmax(weights)))

    @cached_property
    def _axes(self) -> dict[str, Axis]:
        return {f"likeness {number}": axis for number, axis in enumerate(self.axes, 1)}


def _axes(gram: Array) -> Iterator[tuple[float, ...]]:
    """The weights of the leading axes of kernel principal component analysis."""
    largest = np.abs(gram).max()
    values, vectors = np.linalg.eigh(centre(gram))
    for value, vector in zip(values[::-1][:_AXES], vectors.T[::-1], strict=False):
        if value > _FLAT * largest:
            yield tuple((vector / np.sqrt(value)).tolist())


def _size(item: object) -> float:
    """The number of letters, steps, nodes or members of an item, or 1 if it has none."""
    if is_graph(item):
        return len(node_labels(item))
    if isinstance(item, Tree):
        return len(preorder(item)[0])
    return len(item) if isinstance(item, Sized) else 1
