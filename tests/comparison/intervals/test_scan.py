from itertools import combinations, pairwise, product

import numpy as np
import pytest

from kernelmean.comparison.intervals import scan
from kernelmean.comparison.intervals.scan import CELLS, Scanner
from kernelmean.core.config import small_job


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


def scanner(weights, strata, rng, unit_weights=None):
    count = strata.max() + 1
    bins = (rng.integers(5, size=len(weights)) + 5 * (weights < 0)).astype(np.int16)
    multipliers = rng.standard_normal((10, 20), dtype=np.float32)
    units = np.zeros((count, 2)) if unit_weights is None else unit_weights
    inflation = 1 + rng.random((count, 2))
    return Scanner(np.arange(len(weights)), weights, strata, bins, multipliers, inflation, units)


STARTS = [0, 30, 42, 60]


@pytest.fixture
def block(rng):
    """Columns with different shares of missing values, and a scanner for three strata."""
    values = rng.integers(6, size=(4, 60)).astype(float)
    values[rng.random((4, 60)) < [[0], [0.2], [0.7], [1]]] = np.nan
    strata, sides = np.repeat(np.arange(3), np.diff(STARTS)), np.arange(60) % 3 == 0
    weights = 0.5 + rng.random(60)
    weights *= (1 - 2 * sides) / np.bincount(2 * strata + sides, weights)[2 * strata + sides]
    return values, scanner(weights / 3, strata, rng)


@pytest.mark.parametrize("ordered", [False, True])
def test_the_distance_is_the_sum_over_strata_of_the_largest_gap(block, ordered):
    values, own = block
    expected = [
        sum(
            np.abs(allowed_sets(column[i:j], ordered) @ own.weights[i:j]).max()
            for i, j in pairwise(STARTS)
        )
        for column in values
    ]
    assert own.scan(values, ordered=ordered).distance == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("is_small", [False, True])
def test_the_errors_equal_their_definition(block, ordered, is_small):
    values, own = block
    with small_job(is_small):
        errors = own.scan(values, ordered=ordered).errors
    for column, found in zip(values, errors, strict=True):
        expected = 0
        for stratum, (i, j) in enumerate(pairwise(STARTS)):
            sets, error = allowed_sets(column[i:j], ordered), 0
            weights, draws = own.weights[i:j], own.multipliers[own.bins[i:j]]
            for label, side in enumerate([weights.clip(min=0), weights.clip(max=0)]):
                deviations = sets - (sets @ side / side.sum())[:, None]
                error += own.inflation[stratum, label] * (deviations * side) @ draws
            expected += np.abs(error).max(axis=0)
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_cells_merge_rare_values_but_not_common_or_missing_ones(rng):
    count = 8 * CELLS
    weights = np.tile([1.0, -1.0], count // 2) * 2 / count
    values = np.tile(np.arange(count, dtype=float), (3, 1))
    values[1, 0:40:2], values[2, 0:4:2] = 100.5, np.nan
    found = scanner(weights, np.zeros(count, int), rng).scan(values, ordered=True)
    assert found.distance[0] == pytest.approx(2 / count)
    assert found.coarse[0] == pytest.approx(0, abs=1e-12)
    assert np.all(found.coarse[1:] >= np.array([20, 2]) * 2 / count - 1e-12)
    assert np.all(found.coarse <= found.distance + 1e-12)


def test_an_unseen_value_counts_for_at_most_one_unit(rng):
    values, weights = np.array([[0.0, 0, 1, 2, 3]]), np.array([0.7, -0.1, 0.3, -0.85, -0.05])
    own = scanner(weights, np.zeros(5, int), rng, np.array([[0.5, 0.2]]))
    found = own.scan(values, ordered=False)
    assert 2 * (found.distance - found.coarse) == pytest.approx([0.2 + 0.5 + 0.05])


def test_a_long_column_is_scanned_alike_without_sorting(rng, monkeypatch):
    weights = np.repeat([1 / 12_000, -1 / 8000], [12_000, 8000])
    values = rng.normal(size=(3, 20_000)) + 0.1 * (weights < 0)
    values[1], values[2, :3000] = values[1].round(), np.nan
    own = scanner(weights, np.zeros(20_000, int), rng)
    exact = own.scan(values, ordered=True)
    monkeypatch.setattr(scan, "_LONG", 0)
    found = own.scan(values, ordered=True)
    assert found.distance == pytest.approx(exact.distance, abs=5e-4)
    assert found.coarse == pytest.approx(exact.coarse, abs=3e-3)
    assert found.errors == pytest.approx(exact.errors, rel=0.1)
    assert found.errors[1] == pytest.approx(exact.errors[1], rel=1e-4)
