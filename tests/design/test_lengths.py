import numpy as np
import pytest

import kernelmean as km
from kernelmean.design.lengths import group_weights


def kept(x, y, rng):
    """How many rows each group keeps, having checked that they share a weight of 1 equally."""
    group = rng.permutation(np.repeat(np.arange(len(x) + len(y)), [*x, *y]))
    weights = group_weights(group, np.repeat([0, 1], [len(x), len(y)]), rng)
    counts = np.bincount(group, weights > 0)
    assert weights[weights > 0] == pytest.approx(1 / counts[group][weights > 0])
    return counts[: len(x)].tolist(), counts[len(x) :].tolist()


def test_groups_of_like_lengths_keep_every_row(rng):
    assert kept([1, 5, 9, 3], [8, 2, 4], rng) == ([1, 5, 9, 3], [8, 2, 4])


def test_unlike_lengths_are_matched_by_quantile(rng):
    assert kept([3, 1, 2], [20, 21, 40, 41, 30, 31], rng) == ([3, 1, 2], [1, 1, 3, 3, 2, 2])


def test_longer_groups_are_no_difference_but_a_shift_is(rng):
    groups = np.repeat(np.arange(20), 2), np.repeat(np.arange(20, 40), 8)

    def rejects(shift):
        effects = 0.5 * rng.normal(size=(40, 2))
        x, y = (effects[own] + rng.normal(size=(len(own), 2)) for own in groups)
        return km.two_sample_test(x, y + shift, groups=groups, n_resamples=39, rng=rng).reject

    assert sum(rejects(0) for _ in range(20)) <= 4
    assert rejects(2)
