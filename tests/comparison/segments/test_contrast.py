"""The statistic, and the slices' totals, against their definitions."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from kernelmean.comparison.segments.contrast import Contrast, Rows
from kernelmean.comparison.segments.scores import ranks_within, scores_of
from kernelmean.comparison.segments.slices import grids_of
from kernelmean.data.table.frame import Column, Frame


def rows_of(labels, strata, units=None, paired=False):
    positions = np.arange(len(labels))
    units = positions if units is None else units
    return Rows(positions, np.array(labels), np.ones(len(labels)), np.array(strata), units, paired)


def location(values, rows):
    return Contrast.of(rows, scores_of(Column("number", values), rows.labels)["location"])


def test_ranks_are_midranks_within_each_stratum(rng):
    codes, strata = rng.integers(-1, 6, 200), rng.integers(0, 4, 200)
    expected = np.full(200, np.nan)
    for stratum in range(4):
        own = (strata == stratum) & (codes >= 0)
        expected[own] = (2 * stats.rankdata(codes[own]) - 1) / own.sum() - 1
    np.testing.assert_allclose(ranks_within(codes, strata), expected, atol=1e-12)


def test_the_permutation_variance_is_that_of_all_the_relabellings(rng):
    values, strata = rng.integers(0, 5, 9).astype(float), [0] * 4 + [1] * 5
    totals = []
    for first, second in product(combinations(range(4), 1), combinations(range(4, 9), 2)):
        contrast = location(values, rows_of(1 * np.isin(range(9), first + second), strata))
        totals.append(contrast.terms.sum())
    assert np.mean(totals) == pytest.approx(0, abs=1e-12)
    assert contrast.permuted @ contrast.permuted == pytest.approx(np.var(totals))


def test_the_estimate_is_the_share_of_comparisons_won_less_the_share_lost(rng):
    x, y = rng.normal(size=30), rng.normal(1, size=20)
    total, mass, _ = location(np.append(x, y), rows_of([0] * 30 + [1] * 20, [0] * 50)).totals
    assert total / mass == pytest.approx(np.sign(y[:, None] - x).mean())


def test_pairs_get_the_sign_test(rng):
    x, y = rng.integers(0, 4, (2, 60)).astype(float)
    rows = rows_of([0] * 60 + [1] * 60, [*range(60)] * 2, paired=True)
    up, down = np.sum(y > x), np.sum(y < x)
    assert location(np.append(x, y), rows).z == pytest.approx((up - down) / np.sqrt(up + down))


def test_repeating_the_row_of_each_group_adds_no_evidence(rng):
    values, labels = rng.normal(size=40), np.arange(40) % 2
    repeated = rows_of(np.repeat(labels, 5), [0] * 200, np.repeat(np.arange(40), 5))
    once = location(values, rows_of(labels, [0] * 40))
    assert location(np.repeat(values, 5), repeated).z == pytest.approx(once.z)


def test_the_most_favourable_rows_are_the_extremes_of_each_sample():
    contrast = location(np.arange(10.0), rows_of([0] * 5 + [1] * 5, [0] * 10))
    assert np.flatnonzero(contrast.most_favourable((1, 2))).tolist() == [0, 8, 9]


def test_the_totals_of_the_slices_are_those_of_their_rows(rng):
    sizes = np.where(rng.random(400) < 0.2, np.nan, rng.integers(0, 5, 400))
    sites = Column.of_text(rng.choice(["a", "b", None, "rare"], 400, p=[0.4, 0.3, 0.28, 0.02]))
    labels, values = rng.integers(0, 2, 400), rng.normal(size=400)
    grids = grids_of(Frame({"size": Column("number", sizes), "site": sites}), labels, (10, 12))
    assert [len(grid.axes) for grid in grids] == [1, 1, 1, 2, 2]
    assert len(grids[0]) == 3
    for grid in grids:
        masks = np.array([np.all([*grid.masks(i).values()], axis=0) for i in range(len(grid))])
        np.testing.assert_allclose(grid.totals([values])[0], masks @ values)
        assert (masks @ (1 - labels)).min() >= 10
        assert (masks @ labels).min() >= 12
