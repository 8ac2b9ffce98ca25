"""Compares a column within each stratum, so that opposite changes in two strata do not cancel.

All the strata are handled at once, in arrays as long as the rows, since there may be thousands.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelmean.comparison.explain.effects import PERMUTATIONS, Both, noise_corrected
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.data.table.frame import Column

_CLEAR, _CLEAR_IF_HIDDEN = 4, 2.5  # standard deviations of the distance under permutation
_MOST_STORED, _FEWEST_PERMUTATIONS = 10_000_000, 10  # the first counts rows times permutations
_AT_ONCE = 2**18  # rows times permutations
_ROUNDING = 1e-6  # of sums in single precision


def is_hidden_by_pooling(pooled: float, within: float) -> bool:
    """Whether the effect on the pooled rows is under half of the effect within strata."""
    return 2 * pooled < within


@dataclass(frozen=True, eq=False)
class Strata:
    """The rows of a and then of b, in strata that each hold rows of both.

    Attributes:
        numbers: The study's number for each stratum that occurs.
        codes: The stratum of each row, as a position in `numbers`.
        labels: The sample of each row.
        weights: The weight of each row.
        units: The unit of each row, from 0.
    """

    numbers: Array
    codes: Array
    labels: Array
    weights: Array
    units: Array

    @classmethod
    def of(cls, strata: Both, weights: Both, units: Both | None) -> Strata:
        numbers, codes = np.unique(np.concatenate(strata), return_inverse=True)
        labels = np.repeat([0, 1], [*map(len, strata)])
        owners = np.arange(len(codes)) if units is None else dense_ranks(np.concatenate(units))
        return cls(numbers, codes, labels, np.concatenate(weights), owners)

    @cached_property
    def shares(self) -> Array:
        """Each stratum's share of the pooled weight."""
        return np.bincount(self.codes, self.weights) / self.weights.sum()

    @cached_property
    def contrast(self) -> Array:
        """Each row's share of its sample in its stratum, with a minus sign for the rows of a."""
        return self._contrast(self.labels, self.weights)

    def effect(self, a: Column, b: Column, changed: bool, pooled: float) -> float:
        """The size-weighted mean of the strata's distances, corrected as `Counts.effect` is.

        In small strata nearly all of that mean is noise, and the correction magnifies whatever is
        left. So the effect is 0 unless the mean is clearly above its values under permutation.
        Less is asked if a test found that the column `changed`, and the `pooled` effect hides that.
        """
        means = self.mean_distances(a, b)
        raw, permuted = means[0], means[1:]
        effect = noise_corrected(raw, np.quantile(permuted, 0.5 if changed else 0.9))
        clear = _CLEAR_IF_HIDDEN if changed and is_hidden_by_pooling(pooled, effect) else _CLEAR
        return effect if raw > permuted.mean() + clear * permuted.std(ddof=1) + _ROUNDING else 0.0

    def mean_distances(self, a: Column, b: Column) -> Array:
        """The size-weighted mean distance as observed, and then under each permutation."""
        ties, step = self._ties(a, b), _AT_ONCE // len(self.codes) + 1
        measure = ties.total_variation if a.kind == "category" else ties.kuiper
        chunks = (self._contrasts[i : i + step] for i in range(0, len(self._contrasts), step))
        return np.concatenate([measure(ties.sums(chunk)) @ self.shares for chunk in chunks])

    def ranks(self, a: Column, b: Column) -> Array:
        """Each number's mid-rank in its stratum, from 0 to 1. A missing one gets the middle."""
        ties = self._ties(a, b)
        sizes = np.diff(ties.starts, append=len(self.codes))
        counted = sizes * ~ties.missing
        totals = np.bincount(ties.strata, counted)
        below = np.cumsum(counted) - counted / 2 - (np.cumsum(totals) - totals)[ties.strata]
        shares = np.where(ties.missing, 0.5, below / np.maximum(totals, 1)[ties.strata])
        ranks = np.empty(len(self.codes))
        ranks[ties.order] = np.repeat(shares, sizes)
        return ranks

    def z_scores(self, values: Array) -> Array:
        """For each stratum, the mean of b's values minus that of a's, in standard errors."""
        sizes = np.bincount(self.codes)
        means = np.bincount(self.codes, values) / sizes
        terms = self.contrast * (values - means[self.codes])
        variances = np.bincount(self._of_units(self.codes), np.bincount(self.units, terms) ** 2)
        # One sample may have no spread of its own, so the pooled spread gives a floor.
        spreads = np.bincount(self.codes, (values - means[self.codes]) ** 2) / sizes
        errors = np.sqrt(np.maximum(variances, spreads * np.bincount(self.codes, self.contrast**2)))
        return np.bincount(self.codes, terms) / np.maximum(errors, _ROUNDING)

    @cached_property
    def _contrasts(self) -> Array:
        """The `contrast`, and then that of each permutation of the units within their strata.

        A unit takes over the mean weight of the one whose label it gets, so that each sample keeps
        its effective size. A fixed seed keeps the effects independent of `rng`.
        """
        count = np.clip(_MOST_STORED // len(self.codes), _FEWEST_PERMUTATIONS, PERMUTATIONS)
        strata, labels = self._of_units(self.codes), self._of_units(self.labels)
        means = np.bincount(self.units, self.weights) / np.bincount(self.units)
        relative, rng = self.weights / means[self.units], np.random.default_rng(0)
        places = np.argsort(np.argsort(strata, kind="stable"))[self.units]
        contrasts = np.empty((count + 1, len(self.codes)), dtype=np.float32)
        contrasts[0] = self.contrast
        for permuted in contrasts[1:]:
            donors = np.argsort(strata + rng.random(len(strata)) / 2)[places]
            permuted[:] = self._contrast(labels[donors], relative * means[donors])
        return contrasts

    def _contrast(self, labels: Array, weights: Array) -> Array:
        cells = 2 * self.codes + labels
        return (2 * labels - 1) * weights / np.bincount(cells, weights)[cells]

    def _of_units(self, values: Array) -> Array:
        """The value that the rows of each unit share."""
        shared = np.empty(self.units.max() + 1, dtype=int)
        shared[self.units] = values
        return shared

    def _ties(self, a: Column, b: Column) -> _Ties:
        ranks = dense_ranks(np.concatenate([a.values, b.values]))  # all NaNs share the last
        keys = self.codes * (ranks.max() + 1) + ranks
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        missing = np.concatenate([a.missing, b.missing])
        return _Ties(order, starts, self.codes[order[starts]], missing[order[starts]])


@dataclass(frozen=True, eq=False)
class _Ties:
    """The rows in `order` of stratum and then of value, cut into runs of one value.

    For each run, the other fields hold its start, its stratum and whether its value is missing.
    The methods work along the last axis, so that they can take several permutations at once.
    """

    order: Array
    starts: Array
    strata: Array
    missing: Array

    @cached_property
    def firsts(self) -> Array:
        """The first run of each stratum."""
        return np.flatnonzero(np.diff(self.strata, prepend=-1))

    def sums(self, contrasts: Array) -> Array:
        """The difference between the samples in the share of each run."""
        return np.add.reduceat(contrasts[:, self.order], self.starts, axis=1, dtype=float)

    def total_variation(self, differences: Array) -> Array:
        return np.add.reduceat(np.abs(differences), self.firsts, axis=1) / 2

    def kuiper(self, differences: Array) -> Array:
        """Each stratum's distance as `Counts` defines it for numbers."""
        missing = np.add.reduceat(differences * self.missing, self.firsts, axis=1)
        steps, largest = differences * ~self.missing, []
        sums = np.cumsum(steps, axis=1)
        for sign in 1, -1:
            # Lowering each stratum below all the earlier ones restarts the running minimum.
            lowered = sign * sums - 4 * self.strata
            lowest = np.minimum.accumulate(lowered - sign * steps, axis=1)
            rise = np.maximum.reduceat(lowered - lowest, self.firsts, axis=1)
            largest.append(np.maximum(rise, 0) + np.maximum(sign * missing, 0))
        return np.maximum(*largest)
