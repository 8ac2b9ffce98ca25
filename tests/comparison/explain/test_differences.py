"""Differences in a column's own units, against their definitions and published intervals."""

import numpy as np
import pytest
from scipy import stats

from kernelmean.comparison.explain import plain_shifts
from kernelmean.comparison.explain.differences import difference_of
from kernelmean.comparison.explain.pairwise import Sorted, smallest_with
from kernelmean.comparison.explain.sides import Layout, Sides
from kernelmean.data.blocks import SortedBlock
from kernelmean.data.scaling import LARGEST
from kernelmean.data.table.frame import Column, Notation
from kernelmean.design.sampling import standardised
from tests.level import simulate_level

DRAWS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "tied": lambda rng, size: 1.0 * rng.poisson(0.7, size),
    "wild": lambda rng, size: rng.choice([-1, 1], size) * 10 ** rng.uniform(-300, 300, size),
}


def difference(x, y, alpha=0.05, kind="number", **layout):
    a, b = (Column(kind, np.array(own, dtype=float)) for own in (x, y))
    return difference_of(Sides(a, b, Layout(**layout)), alpha)


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_every_rank_of_the_differences_is_found_exactly(draw):
    rng = np.random.default_rng(0)
    x, y = (np.sort(draw(rng, size)) for size in (70, 130))
    ranks = np.array([1, 9100, *rng.integers(1, 9100, 30)])
    first, second = (Sorted(own, np.ones(len(own)), np.array([len(own)])) for own in (x, y))
    expected = np.sort(np.subtract.outer(y, x), axis=None)[ranks - 1]
    assert np.array_equal(smallest_with(first, second, 1.0 * ranks), expected)
    assert difference(x, y).value == np.median(np.subtract.outer(y, x))


@pytest.mark.parametrize(("n", "m", "paired"), [(4, 4, False), (7, 30, False), (18, 18, True)])
def test_small_intervals_hold_what_the_exact_rank_test_does_not_reject(n, m, paired):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=n), rng.normal(size=m)
    low, high = difference(x, y, paired=paired).interval
    test = stats.wilcoxon if paired else stats.mannwhitneyu
    for end, inwards in (low, 1e-9), (high, -1e-9):
        inside, outside = (test(x, y - end - step, method="exact") for step in (inwards, -inwards))
        assert outside.pvalue <= 0.05 < inside.pvalue


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_the_paired_shift_is_the_median_of_the_walsh_averages(draw):
    x, y = draw(np.random.default_rng(0), (2, 120))
    x[0] = np.nan
    steps = (y - x)[1:]
    averages = np.add.outer(steps, steps)[np.triu_indices(119)] / 2
    assert difference(x, y, paired=True).value == pytest.approx(np.median(averages))


def test_the_shift_is_the_weighted_median_of_the_differences_within_strata():
    rng = np.random.default_rng(0)
    labels, strata = np.repeat([0, 1], [60, 90]), np.append(np.arange(60) % 4, np.arange(90) // 25)
    values = 100 * strata + rng.normal(size=150) + labels
    weights = standardised(rng.lognormal(size=150), labels, strata)
    (x, y), (u, v), (s, t) = (np.split(own, [60]) for own in (values, weights, strata))
    masses = np.outer(v / np.bincount(t, v)[t], u) * np.equal.outer(t, s)
    expected = np.quantile(np.subtract.outer(y, x), 0.5, weights=masses, method="inverted_cdf")
    assert difference(x, y, weights=(u, v), strata=(s, t)).value == expected


def test_too_few_rows_give_infinite_ends():
    assert difference([1, 2, 3], [4, 5, 7]).interval == (-np.inf, np.inf)
    assert difference([1, 2, 3], [4, 5, 7], alpha=0.1).interval == (1, 6)
    assert difference(range(5), range(1, 6), paired=True).interval == (-np.inf, np.inf)
    one_group = np.zeros(50, int), 1 + np.arange(50) % 5
    assert difference(range(50), range(50), units=one_group).interval == (-np.inf, np.inf)
    assert difference([0, 1] * 25, [0, 1] * 25, units=one_group).interval == (-1, 1)


def test_infinities_are_the_largest_values():
    x = [*range(20), LARGEST, -LARGEST]
    assert difference(x, [*range(3, 23), LARGEST, -LARGEST]).value == 3
    assert difference(x, [LARGEST] * 30).interval == (np.inf, np.inf)
    assert difference([0, LARGEST] * 9, [0, LARGEST] * 9, paired=True).value == 0


def test_flags_get_the_intervals_of_newcombe():
    x, y = np.arange(80) < 48, np.arange(70) < 56
    wilson = [stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson") for own in (x, y)]
    low = 0.2 - np.hypot(wilson[0].high - 0.6, 0.8 - wilson[1].low)
    high = 0.2 + np.hypot(0.6 - wilson[0].low, wilson[1].high - 0.8)
    assert difference(x, y).interval == pytest.approx((low, high))
    assert difference(2 + 3 * x, 2 + 3 * y).interval == pytest.approx((3 * low, 3 * high))
    # Paired flags that always agree leave some doubt, but far less than unpaired ones.
    assert 0 < difference(x, x, paired=True).interval[1] < difference(x, x).interval[1] / 3


def test_a_rare_third_value_makes_a_column_no_flag():
    x = np.append(np.arange(5000) % 2, 0.5)
    assert difference(x, x).suffix == ""


def test_other_categories_and_empty_columns_have_no_difference():
    three = Column.of_text("abc")
    assert difference_of(Sides(three, three), 0.05) is None
    assert difference([np.nan, np.nan], [1, 2, 3]) is None


@pytest.mark.parametrize("design", ["groups", "weights", "strata"])
def test_intervals_cover_a_difference_of_zero(design):
    rng = np.random.default_rng(0)
    rows, labels = np.arange(300), np.repeat([0, 1], [100, 200])

    def misses():
        values, layout = rng.normal(size=300), {}
        if design == "groups":
            values, layout = values + rng.normal(size=60)[rows // 5], {"units": rows // 5}
        elif design == "weights":
            values[100:] += 0.5
            layout = {"weights": np.exp(-0.5 * values * labels)}
        else:
            strata = 1 * (rows % 4 > 2 * labels)
            values += strata
            layout = {"strata": strata, "weights": standardised(np.ones(300), labels, strata)}
        layout = {name: tuple(np.split(own, [100])) for name, own in layout.items()}
        found = (difference(*np.split(own, [100]), **layout) for own in (values, values > 0.5))
        return [0.0 if own.interval[0] * own.interval[1] > 0 else 1.0 for own in found]

    assert 0.01 < np.mean(simulate_level(misses) == 0) < 0.07


def test_differences_are_worded_in_the_units_of_the_column():
    x, day = np.arange(4.0), 86400
    assert difference(x, x + 1e5).text(0.05) == "+100,000 (95% CI +99,997 to +100,003)"
    assert difference(x * day, (x - 2) * day, kind="date").text(0.05) == "-2 days (95% CI -5 to +1)"
    a, b = (Column("number", 60 * own, notation=Notation(clock=True)) for own in (x, x + 5))
    assert difference_of(Sides(a, b), 0.1).text(0.1) == "+5 minutes (90% CI +3 to +7)"
    flags = Column.of_text(["no", "yes"] * 50 + ["no"] * 25 + ["yes"] * 75)
    found = difference_of(Sides(flags.take(slice(100)), flags.take(slice(100, None))), 0.05)
    assert found.text(0.05).startswith("+25 percentage points of 'yes' (95% CI +11.")


def test_quantiles_stand_in_for_a_large_sample(monkeypatch):
    rng = np.random.default_rng(0)
    x, y = (SortedBlock.of(rng.lognormal(size=(1, size))) for size in (15_000, 80_000))
    [(thinned, ends)] = plain_shifts.plain_shifts(x, y, 0.05)
    monkeypatch.setattr(plain_shifts, "_QUANTILES", 10**6)
    [(exact, (low, high))] = plain_shifts.plain_shifts(x, y, 0.05)
    assert thinned != exact
    assert [thinned, *ends] == pytest.approx([exact, low, high], abs=(high - low) / 100)
