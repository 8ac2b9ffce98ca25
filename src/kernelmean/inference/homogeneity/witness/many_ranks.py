"""Two-sided rank tests of many scores at once, with the most favourable units deleted.

Arrays have a row for each score and a column for each unit, with NaN where a unit has no score.
Ties count against rejection. A score with many ties is cut in two instead, which loses less.
"""

from collections.abc import Callable

import numpy as np

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.witness import ranks
from kernelmean.inference.homogeneity.witness.tails import RankLaw, rank_law

# The least of some p-values, each divided by its weight, given the bad units of x and of y.
Bonferroni = Callable[[int, int], float]

_TIE_COST = 0.5  # the most that ties may take off a rank test's z-score; a cut loses about as much


def unpaired(scores: Array, weights: Array, in_x: Array) -> Bonferroni:
    """Mann–Whitney's test of each score, or Fisher's at its median if it has many ties."""
    present, below = ~np.isnan(scores), count_below(scores)
    tied = _both_ways(_has_many_ties(below, present, in_x.mean()))
    # The ½ decides between two equally good cuts, which the order of the units must not do.
    off_centre = np.abs(2 * below - present.sum(axis=1, keepdims=True) + 0.5)
    middle = np.where(present, off_centre, np.inf).argmin(axis=1, keepdims=True)
    high = below >= np.take_along_axis(below, middle, axis=1)
    heights, high = np.vstack([below, -below]), np.vstack([high, ~high])
    x, y, weights = map(_both_ways, (present & in_x, present & ~in_x, weights / 2))
    law = rank_law(int(in_x.sum()), int((~in_x).sum()))
    ranked = _rank_tests(heights[~tied], x[~tied], y[~tied], weights[~tied], law)
    if not tied.any():
        return ranked
    high_x, high_y, n, m = (own[tied].sum(axis=1) for own in (high & x, high & y, x, y))
    fisher = ranks.fisher(high_x, high_y, n, m)

    def pvalue(kx: int, ky: int) -> float:
        each = fisher(np.minimum(kx, n), np.minimum(ky, m))
        return float(np.min(each / weights[tied], initial=ranked(kx, ky)))

    return pvalue


def paired(differences: Array, weights: Array) -> Bonferroni:
    """The signed-rank test of each score's differences, or the sign test if they have many ties."""
    up, down = differences > 0, differences < 0
    below = count_below(np.where(up | down, np.abs(differences), np.nan))
    tied = _both_ways(_has_many_ties(below, up | down, 0.5))
    up, down, weights = np.vstack([up, down]), np.vstack([down, up]), _both_ways(weights / 2)
    law = rank_law(differences.shape[1], None)
    ranked = _rank_tests(_both_ways(below)[~tied], up[~tied], down[~tied], weights[~tied], law)
    signs = ranks.sign(down[tied].sum(axis=1), (up | down)[tied].sum(axis=1))

    def pvalue(kx: int, ky: int) -> float:
        each = signs(np.array(kx + ky), np.array(0))
        return float(np.min(each / weights[tied], initial=ranked(kx + ky, 0)))

    return pvalue


def count_below(scores: Array) -> Array:
    """For each unit that has a score, the number of units with a lower one."""
    order = np.argsort(scores, axis=1)
    ordered, places = np.take_along_axis(scores, order, axis=1), np.arange(scores.shape[1])
    starts = np.where(ordered != np.roll(ordered, 1, axis=1), places, 0)
    below = np.empty(scores.shape, np.int32)
    np.put_along_axis(below, order, np.maximum.accumulate(starts, axis=1), axis=1)
    return below


def _has_many_ties(below: Array, present: Array, share_of_x: float) -> Array:
    """Whether ties are expected to cost a rank test too much. This does not read the labels."""
    size = present.sum(axis=1)
    return ties_cost_much(
        size * (size - 1) / 2 - below.sum(axis=1, where=present), size, share_of_x
    )


def ties_cost_much(tied_pairs: Array, size: Array, share_of_x: Array | float) -> Array:
    """The same, from the number of tied pairs among `size` units."""
    balance = share_of_x * (1 - share_of_x)
    return balance * tied_pairs > _TIE_COST * np.sqrt(balance * size**3 / 12)


def _rank_tests(heights: Array, x: Array, y: Array, weights: Array, law: RankLaw) -> Bonferroni:
    """Test whether the units in the mask `x` lie higher than those in `y`. In a tie, y is higher.

    For pairs, `x` marks the positive differences and `y` the negative ones. The sum of the ranks
    of m negative differences is Mann–Whitney's count plus m(m + 1)/2.
    """
    descending = np.argsort(x - 2 * heights, axis=1)
    x, y = (np.take_along_axis(own, descending, axis=1) for own in (x, y))
    # For each x from the top, the number of y above it. There is a column for each test.
    tests, places = np.nonzero(x)[0], np.cumsum(x, axis=1, dtype=np.int32)[x] - 1
    above = np.zeros((places.max(initial=0) + 1, len(x)), np.int32)
    above[places, tests] = np.cumsum(y, axis=1, dtype=np.int32)[x]
    # Among tests with equal sizes and weight, only the lowest count needs its tail probability.
    kinds = np.column_stack([x.sum(axis=1), y.sum(axis=1), weights])
    kinds, kind = np.unique(kinds, axis=0, return_inverse=True)
    sizes, kind = kinds[:, :2].astype(int), kind.ravel()

    def pvalue(kx: int, ky: int) -> float:
        n, m = np.maximum(sizes - [kx, ky], 0).T
        lowest = n * m
        np.minimum.at(lowest, kind, np.minimum(above[kx:], m[kind].astype(np.int32)).sum(axis=0))
        if law.paired:
            lowest, n, m = lowest + m * (m + 1) // 2, n + m, 0 * m
        return float(np.min(law.tail(lowest, n, m) / kinds[:, 2], initial=np.inf))

    return pvalue


def _both_ways(values: Array) -> Array:
    """One copy for each direction of the test."""
    return np.concatenate([values, values])
