"""The named features of items without columns, as a table for the tests of single columns."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame
from kernelmean.embedding.samples import Samples
from kernelmean.kernels.shared.dictionary import Dictionary, Feature


class Features:
    """The dictionary of some pooled items, which is built when it is first needed.

    It is that of the samples' kernel, unless there is a function to `build` another.
    """

    def __init__(self, samples: Samples, build: Callable[[], Dictionary] | None = None) -> None:
        self._samples = samples
        self._build = build or partial(samples.kernel._dictionary, samples.values)

    @cached_property
    def dictionary(self) -> Dictionary:
        return self._build() or Dictionary([])

    @cached_property
    def by_key(self) -> dict[str, Feature]:
        """The features that vary. Their names can repeat, so their columns are numbered."""
        varying = (own for own in self.dictionary.features if np.any(own.values != own.values[0]))
        return {f"{position:05}": own for position, own in enumerate(varying)}

    def frame(self, rows: Array) -> Frame | None:
        """A column for each feature, at these given rows. None if there are no features."""
        if not self.by_key:
            return None
        positions = self._positions[rows]
        return Frame({key: own.column(positions) for key, own in self.by_key.items()})

    def column(self, feature: Feature) -> Column:
        """A feature at every given row. Rows that are not in use get an arbitrary value."""
        return feature.column(self._positions)

    def typical_rows(self, feature: Feature) -> dict[int, float]:
        """The feature's `typical` items, by their given rows."""
        return {int(self._samples.rows[at]): far for at, far in feature.typical.items()}

    @cached_property
    def _positions(self) -> Array:
        positions = np.zeros(sum(self._samples.given_sizes), dtype=int)
        positions[self._samples.rows] = np.arange(len(self._samples))
        return positions
