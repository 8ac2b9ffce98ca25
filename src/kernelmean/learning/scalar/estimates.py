"""Two estimates of a conditional distribution, as weights on the sorted distinct outputs.

Each can also predict a training row without using it, so that the estimates can be scored.
"""

from typing import Literal

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.learning.ridge import KernelRidge
from kernelmean.learning.scalar.location_scale import LocationScale

_BINS = 200
_NEAR = 6  # the neighbours of a query, in square roots of the number of rows

Part = Literal["residuals", "outputs"]


class BinnedEmbedding:
    """The plain embedding as a probability distribution over bins of neighbouring outputs.

    If the distinct outputs are few, each has its own bin.

    Attributes:
        members: The indicator of each distinct output's bin, with a row for each output.
        contents: The training distribution of the outputs in each bin, with a row for each bin.
        signed_weights: The map from inputs to the bins' weights, before they are `rearranged`.
    """

    def __init__(self, solver: KernelRidge, penalty: float, codes: Array) -> None:
        counts = np.bincount(codes)
        bins = np.arange(len(counts)) * min(_BINS, len(counts)) // len(counts)
        self.members = sparse.eye_array(bins[-1] + 1, format="csr")[bins]
        shares = counts / np.bincount(bins, counts)[bins]
        self.contents = sparse.csr_array((shares, (bins, np.arange(len(bins)))))
        self._solver, self._penalty, self._targets = solver, penalty, self.members[codes]
        self.signed_weights = solver.regression(self._targets, penalty)

    def held_out(self, rows: Array) -> Array:
        residuals, _ = self._solver.left_out(self._targets, self._penalty, rows)
        return rearranged(self._targets[rows].toarray() - residuals)


class Neighbours:
    """Distributions made from the training rows whose predicted locations are nearest to a query's.

    The "residuals" part moves each neighbour's standardised residual to the query's location and
    scale. The "outputs" part takes the neighbours' outputs as they are, which suits outputs that
    are discrete or that gather around fixed values.
    """

    def __init__(self, model: LocationScale, y: Array, codes: Array) -> None:
        self.model, self._codes = model, codes
        self.support = y[np.unique(codes, return_index=True)[1]]
        locations, scales = model.held_out()
        self._residuals = (y - locations) / scales
        self._order = np.argsort(model.keys)
        self._keys = model.keys[self._order]

    def predict(
        self, part: Part, locations: Array, scales: Array, without: Array | None = None
    ) -> sparse.csr_array:
        """The weights for each location and scale. Row i does not use training row `without[i]`."""
        total = len(self._keys)
        count = min(total, int(_NEAR * total**0.5))
        starts = np.clip(self._keys.searchsorted(locations) - count // 2, 0, total - count)
        rows = self._order[starts[:, None] + np.arange(count)]
        used = np.ones(rows.shape) if without is None else rows != without[:, None]
        places = self._codes[rows]
        if part == "residuals":
            values = locations[:, None] + scales[:, None] * self._residuals[rows]
            places = np.interp(values, self.support, np.arange(len(self.support)))
        return _split(places, used / used.sum(axis=1, keepdims=True), len(self.support))

    def held_out(self, part: Part, rows: Array) -> sparse.csr_array:
        locations, scales = self.model.held_out()
        return self.predict(part, locations[rows], scales[rows], without=rows)


def rearranged(weights: Array) -> Array:
    """Probabilities from signed weights, whose cumulative sums are cut to [0, 1] and sorted."""
    below = np.sort(np.clip(np.cumsum(weights[:, :-1], axis=1), 0, 1), axis=1)
    return np.diff(below, axis=1, prepend=0, append=1)


def _split(places: Array, masses: Array, width: int) -> sparse.csr_array:
    """Share each mass between the two columns around its fractional place."""
    lower = np.minimum(places.astype(np.intp), width - 2)
    upper_masses = masses * (places - lower)
    data, columns = np.hstack([masses - upper_masses, upper_masses]), np.hstack([lower, lower + 1])
    starts = np.arange(len(data) + 1) * data.shape[1]
    return sparse.csr_array((data.ravel(), columns.ravel(), starts), shape=(len(data), width))
