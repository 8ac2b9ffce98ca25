"""The joint distribution of independent inputs, as weighted combinations of their points."""

import math
from collections.abc import Sequence

import numpy as np

from kernelmean.core.types import Array

Combinations = tuple[list[Array], Array]  # for each input, its point in each one; and the weights

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def every_combination(weights: Sequence[Array]) -> Combinations:
    """All the combinations of one point from each input, with the products of their weights."""
    picks: list[Array] = []
    products = np.ones(1)
    for own in weights:
        picks = [np.repeat(earlier, len(own)) for earlier in picks]
        picks.append(np.tile(np.arange(len(own)), len(products)))
        products = np.outer(products, own).ravel()
    return picks, products


def drawn_combinations(
    weights: Sequence[Array], count: int, rng: np.random.Generator
) -> Combinations:
    """Random combinations whose weighted sums are unbiased for those of `every_combination`.

    Each input's points are drawn in proportion to the sizes of their weights, by a scrambled Sobol
    sequence. That is far more even than independent draws if the points are sorted. `count` is
    rounded down to a power of 2.
    """
    from scipy.stats import qmc

    levels = qmc.Sobol(len(weights), seed=rng).random_base2(int(math.log2(count)))
    picks, products = [], np.full(len(levels), 1 / len(levels))
    for own, column in zip(weights, levels.T, strict=True):
        order = np.argsort(own < 0, kind="stable")  # so that each sign gets its due share of draws
        picks.append(order[at_levels(own[order], column)])
        products *= np.sign(own[picks[-1]]) * np.abs(own).sum()
    return picks, products


def at_levels(weights: Array, levels: Array) -> Array:
    """The points at which the cumulative share of |weights| passes these levels from 0 to 1."""
    totals = np.cumsum(np.abs(weights))
    return np.searchsorted(totals[:-1], levels * totals[-1], side="right")


def spread_over(weights: Array, count: int) -> Array:
    """`count` points, with repeats: one from each equal slice of the cumulative |weights|.

    The place within a slice moves by the golden ratio, since a fixed stride could fall in step with
    points that form a grid.
    """
    slices = np.arange(count)
    return at_levels(weights, (slices + (0.5 + _GOLDEN_RATIO * slices) % 1) / count)
