"""The weighted rows that an interval describes, and how much independent evidence they hold."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from kernelmean.core.types import Array
from kernelmean.design.bootstrap import Bootstrap
from kernelmean.design.design import Design
from kernelmean.design.sampling import standardised


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """The rows that have any weight, stratum by stratum.

    Attributes:
        rows: Their given rows.
        weights: Their shares of sample a, or minus their shares of sample b.
        strata: Their strata, numbered from 0 without gaps. Pairs do not count as strata.
        starts: Where each stratum starts, and where the last one ends.
        sizes: The effective number of units (Kish's), by stratum and sample.
        unit_weights: The share of its sample that a typical unit holds, by stratum and sample.
        largest_error: The largest standard error that a difference between two shares can have.
        heaviest: The largest share that a unit has, or the two shares of a pair together.
    """

    rows: Array
    weights: Array
    strata: Array
    starts: Array
    sizes: Array
    unit_weights: Array
    largest_error: float
    heaviest: float

    @classmethod
    def of(
        cls, rows: Array, labels: Array, weights: Array | None, design: Design
    ) -> WeightedRows | None:
        """Take these given rows, with `weights` by given row. None if no stratum has both samples.

        The weights are standardised again, since the rows may be only some of the study's.
        """
        own = np.ones(len(rows)) if weights is None else weights[rows]
        strata = design.strata[rows] * design.stratified
        held = np.bincount(2 * strata + labels, own, 2 * strata.max() + 2) > 0
        shared = held[::2] & held[1::2]
        if not shared.any():
            return None
        kept = np.flatnonzero(shared[strata] & (own > 0))
        kept = kept[np.argsort(strata[kept], kind="stable")]
        rows, labels, strata = rows[kept], labels[kept], (np.cumsum(shared) - 1)[strata[kept]]
        shares = standardised(own[kept], labels, strata) / np.bincount(labels)[labels]

        units, cells = design.units[rows], 2 * strata + labels
        totals = np.bincount(cells, shares).reshape(-1, 2)
        squares = np.bincount(cells, shares * np.bincount(units, shares)[units]).reshape(-1, 2)
        # A unit or a pair adds a term that lies in a range as long as its weight.
        ranges = np.bincount(design.owners[rows], shares)
        return cls(
            rows=rows,
            weights=np.where(labels == 0, shares, -shares),
            strata=strata,
            starts=np.cumsum([0, *np.bincount(strata)]),
            sizes=totals**2 / squares,
            unit_weights=squares / totals,
            largest_error=math.sqrt(ranges @ ranges) / 2,
            heaviest=float(ranges.max()),
        )

    def inflation(self, bootstrap: Bootstrap, alpha: float) -> Array:
        """By stratum and sample, the factor that turns a normal interval into Student's."""
        count = np.minimum(self.sizes, np.bincount(bootstrap.labels)).clip(min=2)
        return np.sqrt(count / (count - 1)) * stdtrit(count - 1, alpha / 2) / ndtri(alpha / 2)

    def widened(self, error: float, alpha: float, scale: float = 1.0) -> float:
        """Widen a bootstrap bound on an error, for the kinds of unit that were never drawn.

        Among n units, a share of log(1/α)/n goes unseen with probability α. That is the result if
        the bootstrap sees no error at all, and with few events the result is close to the exact
        Poisson bound. Each further stratum may hide one unit's weight. `scale` is the most that
        the estimate changes for each share of a sample that is replaced.
        """
        largest, others = self._heaviest_units
        half = math.log(1 / alpha) * scale * largest / 2
        return half + math.hypot(half, error) + scale * others

    def shortfall(self, alpha: float) -> float:
        """A bound at the level 1 − alpha on how far any distance falls below its true value.

        The true distance is the difference in the shares of one fixed set of values, and the
        observed distance is at least the observed difference for that set. So a one-sided normal
        bound for one difference is enough. It has a continuity correction.
        """
        return float(-ndtri(alpha) * self.largest_error + self._heaviest_units[0] / 2)

    @cached_property
    def _heaviest_units(self) -> tuple[float, float]:
        """The largest of the `unit_weights`, and the sum of the largest in every other stratum."""
        each = self.unit_weights.max(axis=1)
        return float(each.max()), float(each.sum() - each.max())
