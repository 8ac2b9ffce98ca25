"""Permutations within strata, and random subsets. Every permutation test draws from here."""

import math
from itertools import combinations, product

import numpy as np
from scipy.special import gammaln

from kernelmean.core.types import Array


def permutations(
    labels: Array, strata: Array | None, count: int, rng: np.random.Generator
) -> tuple[Array, bool]:
    """Permute the labels within each stratum.

    Returns:
        A matrix with one arrangement in each row, and whether it lists them all. The first row is
        `labels` itself. It is followed by `count` random arrangements or, if there are no more
        than `count` different ones, by all the others.
    """
    strata = np.zeros(len(labels), dtype=int) if strata is None else strata
    labels = labels.astype(np.min_scalar_type(labels.max()))
    order, sizes = np.lexsort([labels, strata]), np.bincount(strata)
    starts = np.cumsum(sizes) - sizes
    repeats = np.unique(strata * len(labels) + labels, return_counts=True)[1]
    if gammaln(sizes + 1).sum() - gammaln(repeats + 1).sum() <= math.log(count + 0.5):
        each = [_all_arrangements(own) for own in np.split(labels[order], starts[1:])]
        found = np.array([np.concatenate(choice) for choice in product(*each)])
        return found[:, np.argsort(order)], True
    found = np.tile(labels, (count + 1, 1))
    for size in np.unique(sizes[sizes > 1]):  # strata of one size are permuted in one call
        members = order[starts[sizes == size, None] + np.arange(size)]
        found[1:, members] = rng.permuted(found[1:, members], axis=-1)
    return found, False


def sign_flips(size: int, count: int, rng: np.random.Generator) -> Array:
    """A row of `size` ones, followed by `count` rows of random signs."""
    return np.vstack([np.ones(size), rng.choice([-1.0, 1.0], (count, size))])


def subset(values: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` of the sorted values, chosen at random and kept in order."""
    return values if len(values) <= count else np.sort(rng.choice(values, count, replace=False))


def _all_arrangements(ordered: Array) -> list[Array]:
    """Every different order of some sorted labels, starting with the sorted one."""
    rest = ordered[ordered != ordered[:1]]
    if not len(rest):
        return [ordered]
    found, inner = [], _all_arrangements(rest)
    for chosen in combinations(range(len(ordered)), len(ordered) - len(rest)):
        for others in inner:
            arrangement = np.full_like(ordered, ordered[0])
            arrangement[np.delete(np.arange(len(ordered)), chosen)] = others
            found.append(arrangement)
    return found
