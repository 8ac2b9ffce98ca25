"""The figures in a summary, against their definitions."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kernelmean.data.table.frame import Column, Frame
from kernelmean.monitoring.summaries.curve import Curve
from kernelmean.monitoring.summaries.pairs import chosen_pairs, relations
from kernelmean.monitoring.summaries.summary import summarise


def curve_of(values):
    return Curve.of(*np.unique(values, return_counts=True))


@given(st.lists(st.integers(-20, 20), min_size=1, max_size=300))
def test_a_curve_of_few_distinct_values_is_exact(values):
    cuts = np.arange(-21, 21.5, 0.5)
    expected = [np.mean(np.array(values) <= cut) for cut in cuts]
    assert curve_of(np.array(values, dtype=float)).at_most(cuts) == pytest.approx(expected)


@pytest.mark.parametrize("draw", ["normal", "lognormal", "standard_cauchy"])
def test_a_curve_is_within_a_hundredth_of_the_distribution_function(draw, rng):
    values = getattr(rng, draw)(size=20_000)
    values[:300] = 0.5
    curve, cuts = curve_of(values), np.quantile(values, np.linspace(0, 1, 200))
    assert len(curve.values) < 60
    assert curve.at_most(cuts) == pytest.approx(stats.ecdf(values).cdf.evaluate(cuts), abs=0.01)
    assert (curve.size, curve.commonest, max(curve.counts)) == (20_000, 0.5, 300)
    levels = np.array([0.1, 0.5, 0.9])
    assert stats.ecdf(values).cdf.evaluate(curve.quantiles(levels)) == pytest.approx(
        levels, abs=0.02
    )


@pytest.mark.parametrize("share", [0.003, 0.01, 0.04, 0.3])
def test_a_curve_does_not_count_good_rows_among_far_ones(share, rng):
    values = rng.normal(size=50_000) + 1000 * (np.arange(50_000) < share * 50_000)
    assert 1 - curve_of(values).at_most(np.array([10])) == pytest.approx(share, rel=0.05)


def test_the_figures_of_a_relation_match_scipy(rng):
    x = rng.normal(size=400)
    y = x + rng.normal(size=400)
    kind = np.digitize(x + rng.normal(size=400), [-0.5, 0.7])
    table = Frame(
        {
            "x": Column("number", x),
            "y": Column("number", np.exp(y)),
            "kind": Column.of_text(map(str, kind)),
        }
    )
    (_, rho), (v, none) = relations(table, [("x", "y"), ("kind", "x")])
    counts = stats.contingency.crosstab(kind, np.argsort(np.argsort(x)) // 100).count
    phi_squared = stats.chi2_contingency(counts).statistic / 400 - 2 * 3 / 399
    assert (rho, v) == pytest.approx((stats.spearmanr(x, y)[0], np.sqrt(phi_squared / 2)), abs=6e-4)
    assert none is None


def test_a_relation_skips_gaps_and_needs_more_than_a_few_rows(rng):
    x, rare = rng.normal(size=200), np.arange(200) < 2
    gappy = np.where(rng.random(200) < 0.5, np.nan, -x)
    table = Frame.of_matrix(np.column_stack([x, gappy, rare, rare]))
    (_, rho), coincidence = relations(table, [("0", "1"), ("2", "3")])
    assert rho < -0.99
    assert coincidence == (None, None)


def test_in_a_wide_table_every_column_keeps_its_strongest_pair(rng):
    matrix = rng.normal(size=(300, 40))
    matrix[:, :30] += 2 * matrix[:, :1]  # 435 strong pairs
    matrix[:, 39] += matrix[:, 38]
    table = Frame.of_matrix(matrix)
    pairs = chosen_pairs(table)
    assert ("38", "39") in pairs
    assert 300 < len(pairs) < 340 < len(list(combinations(table.columns, 2)))


def test_float32_and_arithmetic_do_not_change_a_summary(rng):
    tenths = rng.integers(-30, 30, 500)
    forms = tenths / 10, tenths * 0.1, np.float32(tenths / 10)
    a, b, c = (summarise("", 500, Frame.of_matrix(own), {"0": "number"}, ()) for own in forms)
    assert a.columns == b.columns == c.columns
    assert a.columns["0"].tallies["whole"] == np.sum((tenths % 10 == 0) & (tenths != 0))
