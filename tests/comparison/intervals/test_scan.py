from itertools import combinations, pairwise, product

import numpy as np
import pytest

from kernelmean.comparison.intervals import scan


def allowed_sets(values, ordered):
    """A mask of the rows for every set of categories, or interval with or without the missing."""
    levels = np.unique(values[~np.isnan(values)])
    if ordered:
        known = [levels[i:j] for i, j in combinations(range(len(levels) + 1), 2)] + [[]]
    else:
        known = [levels[list(used)] for used in product([False, True], repeat=len(levels))]
    return np.array(
        [
            np.isin(values, own) | (np.isnan(values) & also)
            for own in known
            for also in (False, True)
        ]
    )


@pytest.fixture
def column(rng):
    starts = np.array([0, 30, 42, 60])
    values = np.where(rng.random(60) < 0.2, np.nan, rng.integers(6, size=60))
    values = np.concatenate([np.sort(part) for part in np.split(values, starts[1:-1])])
    return values, rng.normal(size=60), starts


@pytest.mark.parametrize("ordered", [False, True])
def test_the_distance_is_the_sum_over_strata_of_the_largest_gap(column, ordered):
    values, weights, starts = column
    expected = sum(
        np.abs(allowed_sets(values[i:j], ordered) @ weights[i:j]).max() for i, j in pairwise(starts)
    )
    assert scan.distance(*column, ordered, 0.0) == pytest.approx(expected)


@pytest.mark.parametrize("ordered", [False, True])
def test_the_errors_equal_their_definition(column, rng, ordered):
    values, weights, starts = column
    bins, inflation = rng.integers(9, size=60).astype(np.int16), 1 + rng.random((3, 2))
    multipliers, expected = rng.standard_normal((9, 20), dtype=np.float32), 0
    for stratum, (i, j) in enumerate(pairwise(starts)):
        sets, error = allowed_sets(values[i:j], ordered), 0
        for label, own in enumerate([weights[i:j].clip(min=0), weights[i:j].clip(max=0)]):
            deviations = sets - (sets @ own / own.sum())[:, None]
            error += inflation[stratum, label] * (deviations * own) @ multipliers[bins[i:j]]
        expected += np.abs(error).max(axis=0)
    found = scan.errors(*column, ordered, 0.0, bins, multipliers, inflation)
    assert found == pytest.approx(expected, rel=1e-4)


def test_cells_merge_rare_values_but_not_common_or_missing_ones():
    values, starts = np.array([1, 2, 3, 3, 3, 3, 3, 4, np.nan]), np.array([0, 9])
    weights = np.array([1.0, -1, 1, 1, 1, 1, 1, -1, 1])
    assert scan.distance(values, weights, starts, True, 0.3) == 6
    assert scan.distance(values[:2], weights[:2], np.array([0, 2]), True, 1.0) == 0


def test_an_unseen_value_counts_for_at_most_one_unit():
    values, weights = np.array([0.0, 0, 1, 2, 3]), np.array([0.7, -0.1, 0.3, -0.85, -0.05])
    found = scan.unseen_share(values, weights, np.array([0, 5]), np.array([[0.5, 0.2]]))
    assert found == pytest.approx(0.2 + 0.5 + 0.05)
