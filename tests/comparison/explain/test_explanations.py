import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.explain.histograms import number_histogram
from kernelmean.comparison.explain.outliers import table_outliers
from kernelmean.core import phrases
from kernelmean.data.table.frame import Frame


def tables(rng, rows, width):
    names = [f"c{j}" for j in range(width)]
    return [pd.DataFrame(rng.normal(size=(rows, width)), columns=names) for _ in "xy"]


def changed(result):
    return {column.name: column for column in result.columns if column.changed}


def test_one_shifted_column_of_25_is_named_alone(rng):
    x, y = tables(rng, 500, 25)
    y["c7"] += 0.6
    result = km.compare(x, y, rng=0)
    assert (result.verdict, list(changed(result)), result.pairs) == ("different", ["c7"], ())
    top = result.columns[0]
    assert top.median == pytest.approx((x["c7"].median(), y["c7"].median()))
    assert top.summary.startswith("median")
    assert result.effect == top.effect == pytest.approx(0.236, abs=0.06)  # 2Φ(0.3) − 1


def test_a_changed_correlation_names_the_pair(rng):
    x, y = tables(rng, 600, 6)
    y["c4"] = 0.8 * y["c1"] + 0.6 * y["c4"]
    result = km.compare(x, y, rng=0)
    assert (result.verdict, changed(result)) == ("different", {})
    assert [set(pair.columns) for pair in result.pairs] == [{"c1", "c4"}]
    assert result.effect >= result.tolerated_contamination
    expected = [table["c1"].corr(table["c4"], method="spearman") for table in (x, y)]
    assert result.pairs[0].correlation == pytest.approx(expected)


def test_each_kind_of_change_is_found_and_told(rng):
    def table(moved):
        return pd.DataFrame(
            {
                "large": rng.normal(0, 1e6, 800),
                "small": rng.normal(2 * moved, 1, 800),
                "wide": rng.normal(0, 1 + moved, 800),
                "constant": 1.0,
                "sparse": (rng.random(800) < 0.05 + 0.1 * moved) * 1.0,
                "gaps": np.where(rng.random(800) < 0.2 * moved, np.nan, rng.normal(size=800)),
                "colour": rng.choice(["red", "blue"], 800, p=[0.5 + moved / 4, 0.5 - moved / 4]),
            }
        )

    result = km.compare(table(0), table(1), rng=0)
    found = changed(result)
    assert set(found) == {"small", "wide", "sparse", "gaps", "colour"}
    assert result.columns[0]["name"] == "small"
    assert found["wide"].summary.startswith("spread")
    assert found["sparse"].summary.startswith("the value")
    assert found["gaps"].summary.startswith("missing 0% → ")
    assert {c.name: c.shares[1] > c.shares[0] for c in found["colour"].categories} == {
        "red": True,
        "blue": False,
    }
    assert result.outliers == ()
    ends = {row.sample: row.cells[0].value for row in result.typical}
    assert ends["a"] < 1 < ends["b"]


def test_a_change_from_a_constant_is_found(rng):
    x, y = (
        table.assign(level=level) for table, level in zip(tables(rng, 100, 2), [1, 2], strict=True)
    )
    result = km.compare(x, y, rng=0)
    assert (result.verdict, result.columns[0].name, result.effect) == ("different", "level", 1)


def test_numbers_and_categories_share_one_scale(rng):
    x, y = (pd.DataFrame({"number": 1 * (rng.random(900) < share)}) for share in (0.2, 0.6))
    x, y = (table.assign(category=table["number"].map({0: "no", 1: "yes"})) for table in (x, y))
    effects = [column.effect for column in km.compare(x, y, rng=0).columns]
    assert effects == pytest.approx([y["number"].mean() - x["number"].mean()] * 2, abs=0.005)


def test_many_categories_alone_make_no_effect(rng):
    a, b = rng.integers(200, size=(2, 500))
    assert Counts.of_codes(a, b, 200).effect() < 0.15  # their raw distance is about 0.35


@given(st.integers(0, 999))
def test_the_distance_is_the_widest_gap_over_intervals(seed):
    rng = np.random.default_rng(seed)
    a, b = (np.sort(rng.choice([0, 1, 2, 3, 4, np.nan], size)) for size in (20, 30))
    gaps = [
        abs(np.subtract(*(np.mean((v >= low) & (v <= high) | (np.isnan(v) & gap)) for v in (a, b))))
        for low, high, gap in itertools.product(range(5), range(-1, 5), [False, True])
    ]
    counts = Counts.of_numbers(a, b)
    assert counts.distance(np.subtract(*counts.shares)) == pytest.approx(max(gaps))
    counts = Counts.of_numbers(a[~np.isnan(a)], b[~np.isnan(b)])
    shares = counts.widest_gap()[2:]
    assert abs(shares[0] - shares[1]) == pytest.approx(counts.distance(np.subtract(*counts.shares)))


@given(st.integers(0, 99), st.sampled_from([0, 1, 9]), st.sampled_from([0, 1e-9, 1, 1e200]))
def test_a_histogram_holds_every_row(seed, decimals, scale):
    a, b = np.random.default_rng(seed).standard_cauchy((2, 50)).round(decimals) * scale
    histogram = number_histogram(a, b)
    assert [shares.sum() for shares in histogram.shares] == pytest.approx([1, 1])
    assert len(histogram.bins) < 100


def test_a_histogram_counts_infinities_as_off_its_scale():
    histogram = number_histogram(np.arange(200.0), np.full(200, np.inf))
    assert histogram.below is None
    assert (histogram.above.low, histogram.above.shares) == (np.inf, (0, 1))


def test_the_order_and_names_of_columns_and_categories_do_not_matter(rng):
    x, y = (t.assign(kind=rng.choice(list("abc"), 200)) for t in tables(rng, 200, 3))
    y["c0"] += 0.4
    plain = km.compare(x, y, rng=0)
    other = km.compare(*(t[t.columns[::-1]].replace("a", "z") for t in (x, y)), rng=0)
    for name in ("pvalue", "robust_pvalue", "mmd", "effect"):
        assert getattr(other, name) == pytest.approx(getattr(plain, name))


def test_columns_and_ignore_choose_what_is_compared(rng):
    x, y = rng.normal(size=(2, 150, 3))
    y[:, 2] += 2
    assert km.compare(x, y, ignore=[2], rng=0).mmd == pytest.approx(km.mmd(x[:, :2], y[:, :2]))
    assert [c.name for c in km.compare(x, y, columns=[0, 2], rng=0).columns] == ["2", "0"]


@pytest.mark.parametrize(("rows", "width"), [(10, 2), (100, 5), (1000, 50), (50_000, 10)])
def test_normal_data_shows_few_outliers(rows, width, rng):
    mixing = rng.normal(size=(width, width))
    samples = (Frame.of_matrix(rng.normal(size=(rows, width)) @ mixing) for _ in range(10))
    assert sum(len(table_outliers(sample)[0]) for sample in samples) <= 1


def test_one_row_is_found_with_its_cell(rng):
    x, y = tables(rng, 2000, 10)
    y.loc[123, "c3"] = 9.0
    (row,) = km.compare(x, y, rng=0).outliers
    assert (row.sample, row.row, [cell.column for cell in row.cells]) == ("b", 124, ["c3"])
    assert row.score == pytest.approx(9, rel=0.1)


def test_a_row_that_only_breaks_a_correlation_is_found(rng):
    z = rng.normal(size=(2000, 3))
    z[:, 1] = z[:, 0] + 0.1 * z[:, 1]
    z[5], z[6] = [2.5, -2.5, 0], [3, np.nan, 0]
    ((position, _, cells),) = table_outliers(Frame.of_matrix(z))[0]
    assert (position, {cell.column for cell in cells}) == (5, {"0", "1"})


def test_numbers_are_worded_without_misleading():
    assert phrases.told_apart(0.99672, 0.99374) == ("0.99672", "0.99374")
    assert phrases.told_apart(1.7e9, 1.7e9 + 1) == ("1,700,000,000", "1,700,000,001")
    assert [phrases.percent(p) for p in (0, 1e-5, 0.999, 1)] == ["0%", "0.001%", ">99%", "100%"]
    assert phrases.percent(0.4199, down=True) == "41%"
    assert [phrases.number(value) for value in (1994, 19940)] == ["1994", "19,940"]


@pytest.mark.parametrize(
    ("usual", "others", "found"),
    [(0, [1e6], 1), (5, [9999] * 3, 3), (0, [1, -1e6], 1), (0, [1], 0), (2007, [2008], 0)],
)
def test_a_wild_value_in_a_constant_column_is_found_and_a_rare_flag_is_not(usual, others, found):
    assert len(table_outliers(Frame.of_matrix(np.array([usual] * 200 + others)))[0]) == found


def summary(a, b, paired=False):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", km.KernelMeanWarning)  # sorted values look like a series
        return km.compare(a, b, paired=paired, rng=0).columns[0].summary


def test_flags_sparse_columns_and_pairs_are_told_in_their_own_terms(rng):
    assert summary([0] * 60 + [1] * 40, [0] * 100) == "the value 1: 40% → 0% of rows"
    amounts = np.arange(100) / 10
    assert summary(amounts * (amounts > 5.95), 0 * amounts) == "the value 0: 60% → 100% of rows"
    before = rng.normal(0, 10, 100)
    assert summary(before, before - 0.25, True) == "down in 100% of pairs (median change -0.25)"


def test_medians_count_the_duplicates_that_the_tests_merge(rng):
    x, y = (np.repeat(v, 1 + 2 * (v > 1)) for v in rng.normal(size=(2, 300)))
    with pytest.warns(km.KernelMeanWarning, match="Merged"):
        result = km.compare(x, y, rng=0)
    assert result.columns[0].median == pytest.approx((np.median(x), np.median(y)))


def test_a_wild_series_is_found_under_a_bounded_kernel(rng):
    x, y = rng.normal(size=(2, 30, 12, 1))
    x[3] = 20 * x[3] + 50
    result = km.compare(x, y, rng=0)
    assert (result.outliers[0].sample, result.outliers[0].row, result.columns) == ("a", 4, ())
