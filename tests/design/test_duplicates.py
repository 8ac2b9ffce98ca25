import numpy as np
import pandas as pd
import pytest

from kernelmean import kernels
from kernelmean.design.duplicates import hidden_copies
from tests.pooling import pool


def copies(x, y, kernel=None):
    return hidden_copies(pool(x, y, kernel))


def with_copies(rng, records, repeated):
    rows = rng.normal(size=(records, 3))
    return np.vstack([rows, rows[:repeated]])


def test_the_first_of_each_record_is_kept_in_each_sample(rng):
    x, y = with_copies(rng, 100, 30), with_copies(rng, 80, 20)
    y[-1] = x[0]
    expected = np.repeat([True, False, True, False, True], [100, 30, 80, 19, 1])
    assert np.array_equal(copies(x, y), expected)


def test_a_few_ties_are_chance(rng):
    assert copies(with_copies(rng, 100, 2), with_copies(rng, 100, 1)) is None


def test_ties_that_rounding_leaves_in_one_sample_are_not_copies(rng):
    x, y = rng.normal(50, 10, size=(2, 2000))
    assert copies(x, y.round(1)) is None
    x, y = rng.normal(50, 10, size=(2, 200, 3))
    assert copies(x, np.tile(y.round(1), (2, 1))).sum() == 400


def test_identical_bad_rows_are_not_copies(rng):
    x, y = rng.normal(size=(2, 300, 3))
    x[:15], y[:15] = -999, 1000
    assert copies(x, y) is None


def test_many_records_are_merged_even_if_most_rows_are_copies(rng):
    x, y = np.repeat(rng.normal(size=(2, 200, 3)), 3, axis=1)
    assert copies(x, y).sum() == 400


@pytest.mark.parametrize(("n", "m"), [(200, 200), (1000, 30)])
@pytest.mark.parametrize("values", [2, 30, 1000, 10_000])
def test_independent_discrete_rows_are_left_alone(n, m, values, rng):
    draws = rng.integers(values, size=(30, n + m))
    assert all(copies(row[:n], row[n:], kernels.Delta()) is None for row in draws)


def test_discrete_samples_that_share_no_value_are_left_alone(rng):
    assert copies(rng.integers(20, size=200), 50 + rng.integers(20, size=200)) is None


def test_a_common_value_is_a_difference_and_not_a_record(rng):
    x, y = rng.normal(size=(2, 300, 3))
    y[:90] = 0
    assert copies(x, y) is None
    x[200:] = x[100:200]
    assert np.array_equal(np.flatnonzero(~copies(x, y)), np.arange(200, 300))


def test_copies_are_found_when_some_have_crossed_over(rng):
    x, y = with_copies(rng, 300, 100), with_copies(rng, 300, 100)
    x[-20:], y[-20:] = y[-20:].copy(), x[-20:].copy()
    assert copies(x, y).sum() == 640


def test_table_rows_match_on_the_columns_in_use(rng):
    x, y = (pd.DataFrame(with_copies(rng, 50, 15)).assign(id=range(65), c="a") for _ in "xy")
    x.iloc[[0, 50], 0] = np.nan, -np.nan
    x.iloc[[1, 51], 0] = 0.0, -0.0
    assert copies(x, y, kernels.Table(columns=["0", "1", "2", "c"])).sum() == 100


def test_strings_are_matched_and_unhashable_items_are_distinct():
    x, y = ([f"{side}{i % 30}" for i in range(40)] for side in "xy")
    kernel = kernels.Function(lambda a, b: float(a == b))
    assert copies(x, y, kernel).sum() == 60

    class Unhashable:
        __hash__ = None

    assert copies([Unhashable()] * 20, [Unhashable()] * 20, kernel) is None


def test_white_wine_by_records_and_by_rows(data, rng):
    wine = np.loadtxt(data / "tables/winequality-white.csv", delimiter=";", skiprows=1)
    records = np.unique(wine, axis=0, return_inverse=True)[1].ravel()
    by_record = (rng.random(len(wine)) < 0.5)[records]
    by_row = rng.random(len(wine)) < 0.5
    assert copies(wine[by_record], wine[~by_record]).sum() == records.max() + 1
    assert copies(wine[by_row], wine[~by_row]) is None


@pytest.mark.parametrize(("records", "times"), [(20, 2), (50, 4), (200, 12)])
def test_measurements_are_records_however_often_each_occurs(records, times, rng):
    x, y = np.repeat(rng.normal(size=(2, records, 3)), times, axis=1)
    assert copies(x, y).sum() == 2 * records
    assert copies(pd.DataFrame(x), pd.DataFrame(y)).sum() == 2 * records
    assert copies(np.round(1000 * x), np.round(1000 * y)) is None


def test_independent_draws_from_a_few_measured_points_are_left_alone(rng):
    points = rng.normal(size=(40, 3))
    assert copies(*points[rng.integers(40, size=(2, 200))]) is None


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(
    "combine", [lambda k: 1.0 * k, lambda k: k + k, lambda k: k * k, kernels.Normalized]
)
def test_copies_with_new_ids_are_found_under_a_kernel_built_from_tables(combine, rng):
    x, y = (pd.DataFrame(with_copies(rng, 100, 30), columns=list("abc")) for _ in range(2))
    x, y = x.assign(id=range(130)), y.assign(id=range(130, 260))
    assert copies(x, y, combine(kernels.Table())).sum() == 200
