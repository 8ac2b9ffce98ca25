"""A witness function for each pair of samples, learned on one part and tested on the other.

What is learned is computed once for each sample, and serves every pair. It cannot affect the level,
provided that the second part comes in an order that ignores its labels.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import solve

from kernelmean.core.types import Array
from kernelmean.design.units import Units
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.many.counts import RankTests
from kernelmean.inference.homogeneity.many.tails import mann_whitney_tail
from kernelmean.inference.homogeneity.witness.kernel_features import landmark_values
from kernelmean.inference.homogeneity.witness.unsplit import centred_ranks

_BANDWIDTHS = (1.0, 0.3)  # multiples of the default
_LANDMARKS, _LANDMARKS_EACH = (128, 384), 8  # the fewest and the most, and for each sample
_RIDGE = 1.0  # times the features' total variance, over the units of a sample
_JITTER = 1e-6  # the size of the noise that breaks ties between scores

# For samples a and b, the sorted values of a score that favours a, at each one's held-out units.
Witness = Callable[[int, int], tuple[Array, Array]]


def bandwidths(family: Family) -> Iterator[Samples]:
    """The rows under each kernel and, if the test is adaptive, under a narrower one too."""
    for member in family.members:
        for factor in _BANDWIDTHS if family.adaptive else [1.0]:
            if (samples := member.rescaled(factor)) is not None:
                yield samples


def kernel_witness(
    family: Family, first: Units, second: Units, rng: np.random.Generator
) -> Witness:
    """The difference of two samples' fits, when their indicators are regressed on features."""
    count = len(family.samples.names)
    fits = np.zeros((count, len(second)))
    for samples in bandwidths(family) if len(first) else ():
        fits += _fit(samples, first, second, count)
    fits += _JITTER * (fits.std() or 1.0) * rng.random(fits.shape)
    each = [fits[:, second.populations == label] for label in range(count)]

    def values(a: int, b: int) -> tuple[Array, Array]:
        return np.sort(each[a][a] - each[a][b]), np.sort(each[b][a] - each[b][b])

    return values


def product_witness(
    columns: list[Array], first: Units, second: Units, count: int, rng: np.random.Generator
) -> Witness:
    """The product of the ranks of the two columns whose covariance differs most in a pair."""
    rows = np.append(first.rows, second.rows)
    ranks = np.nan_to_num(centred_ranks(np.array([values[rows] for values in columns])))
    ranks /= ranks.std(axis=1, keepdims=True).clip(1e-9)
    learning, testing = np.split(ranks, [len(first.rows)], axis=1)
    learned_from, tested_on = (np.repeat(own.populations, own.lengths) for own in (first, second))
    left, right = np.triu_indices(len(columns), 1)
    covariances, held_out = np.zeros((count, len(left))), []
    for label in range(count):
        if (own := learning[:, learned_from == label]).size:
            covariances[label] = np.cov(own, bias=True)[left, right]
        units = second.take(np.flatnonzero(second.populations == label))
        held_out.append((units, testing[:, tested_on == label], _JITTER * rng.random(len(units))))

    def values(a: int, b: int) -> tuple[Array, Array]:
        change = covariances[a] - covariances[b]
        best = np.abs(change).argmax()
        x, y = (
            np.sort(
                units.reduce(np.sign(change[best]) * own[left[best]] * own[right[best]]) + jitter
            )
            for units, own, jitter in (held_out[a], held_out[b])
        )
        return x, y

    return values


def witness_pvalues(witness: Witness, sizes: Array, tests: RankTests) -> Array:
    """Mann–Whitney's one-sided test for each allowance and pair, given the held-out `sizes`."""
    kept = np.maximum(sizes - tests.bad, 0)
    counts = np.empty((len(kept), len(tests.first)), dtype=int)
    for pair, (a, b) in enumerate(zip(tests.first.tolist(), tests.second.tolist(), strict=True)):
        x, y = witness(a, b)
        at_least = len(y) - y.searchsorted(x)
        counts[:, pair] = [np.minimum(at_least[: own[a]], own[b]).sum() for own in kept]
    return mann_whitney_tail(counts, kept[:, tests.first], kept[:, tests.second])


def _fit(samples: Samples, first: Units, second: Units, count: int) -> Array:
    """Each sample's regularised Fisher witness against the pooled units, on the second part."""
    leading = first.shortened(1).rows
    values, landmarks = landmark_values(
        samples, leading, np.clip(_LANDMARKS_EACH * count, *_LANDMARKS)
    )
    basis = orthonormal_basis(values(landmarks))
    features = first.reduce(values(first.rows)) @ basis
    features -= features.mean(axis=0)
    covariance = features.T @ features / len(features)
    if (variance := covariance.trace()) < 1e-12:
        return np.zeros((count, len(second)))
    members = first.populations == np.arange(count)[:, None]
    means = members @ features / np.maximum(members.sum(axis=1, keepdims=True), 1)
    covariance += _RIDGE * variance * count / len(first) * np.eye(len(covariance))
    weights = basis @ solve(covariance, means.T, assume_a="pos")
    return second.reduce(values(second.rows) @ weights).T
