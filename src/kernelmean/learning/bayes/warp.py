"""Makes each column of a matrix about standard normal, by an increasing piecewise linear map."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import ndtr

from kernelmean.core.types import Array

_SCORES = np.linspace(-3, 3, 13)  # the knots are the quantiles that have these normal scores


@dataclass(frozen=True, eq=False)
class Warp:
    """Parameters and summary statistics seldom share a unit, and often span orders of magnitude.

    One bandwidth then suits only a part of their range. An increasing map changes no posterior.

    Attributes:
        knots: For each column, some of its quantiles and their normal scores.
    """

    knots: list[tuple[Array, Array]]

    @classmethod
    def of(cls, values: Array) -> Warp:
        knots = []
        for column in values.reshape(len(values), -1).T.astype(float):
            exact = np.quantile(column, ndtr(_SCORES), method="nearest")
            quantiles, codes = np.unique(exact, return_inverse=True)
            if len(quantiles) > 1:
                knots.append((quantiles, np.bincount(codes, _SCORES) / np.bincount(codes)))
            else:
                ends = quantiles + np.array([0, np.ptp(column) or abs(quantiles[0]) or 1])
                knots.append((ends, np.array([0.0, 1.0])))
        return cls(knots)

    def __call__(self, values: Array) -> Array:
        """A matrix with the warped columns. The outer pieces continue beyond the knots."""
        columns = np.reshape(np.asarray(values, dtype=float), (len(values), -1)).T
        pairs = zip(self.knots, columns, strict=True)
        return np.column_stack([make_interp_spline(*own, k=1)(column) for own, column in pairs])
