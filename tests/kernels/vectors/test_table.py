import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.data.scaling import robust_scale


def table(rng, rows=40):
    return pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(50, 9, rows)),
            "count": rng.poisson(3, rows),
            "colour": rng.choice(["red", "green", None], rows),
            "flag": rng.random(rows) < 0.3,
        }
    )


def test_equals_its_definition(rng):
    data, squares = table(rng), 0
    for name in ("size", "count"):
        centre, scale = robust_scale(data[name].to_numpy())
        z, missing = ((data[name] - centre) / scale).fillna(0).values, data[name].isna().values
        squares = squares + (z[:, None] - z) ** 2 + 2 * (missing[:, None] != missing)
    for name in ("colour", "flag"):
        codes = pd.factorize(data[name])[0]
        squares = squares + 2 * (codes[:, None] != codes)
    kernel = kernels.Table().fit(data)
    assert kernel.bandwidth == pytest.approx(np.median(np.sqrt(squares[squares > 0])))
    np.testing.assert_allclose(kernel(data), np.exp(-squares / (2 * kernel.bandwidth**2)))
    kernels.check_kernel(kernels.Table(), data)


def test_the_scale_is_sigma_and_shrugs_off_wild_values(rng):
    values = rng.normal(3, 2, 100_000)
    assert robust_scale(values) == pytest.approx((3, 2), rel=0.02)
    values[:5000] = 1e300
    assert robust_scale(values) == pytest.approx((3, 2), rel=0.12)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        pd.DataFrame.convert_dtypes,
        lambda data: data.astype(object),
        lambda data: data.astype({"colour": "category"}),
        lambda data: data[data.columns[::-1]],
        lambda data: data.sample(frac=1, random_state=0),
    ],
)
def test_the_same_table_in_another_form_gives_the_same_answer(convert, rng):
    x, y = table(rng, 700), table(rng, 600)
    assert km.mmd(x, convert(y)) == pytest.approx(km.mmd(x, y), rel=1e-9)


def test_names_of_columns_and_categories_do_not_matter(rng):
    x, y = table(rng, 700), table(rng, 600)
    renamed = (t.replace({"red": "amber"}).rename(columns={"size": "area"}) for t in (x, y))
    assert km.mmd(*renamed) == pytest.approx(km.mmd(x, y), rel=1e-9)


def test_categories_share_one_coding():
    x, y = pd.DataFrame({"c": ["a", "b"]}), pd.DataFrame({"c": ["b", "c"]})
    far = np.exp(-1)
    np.testing.assert_allclose(kernels.Table(1.0).fit(x)(x, y), [[far, far], [1, far]])


def test_a_column_that_is_all_missing_takes_the_other_tables_type():
    x, y = pd.DataFrame({"c": ["a", None]}), pd.DataFrame({"c": [np.nan]})
    np.testing.assert_allclose(kernels.Table(1.0).fit(x)(x, y), [[np.exp(-1)], [1]])


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("n", lambda start: np.arange(start, start + 40)),
        ("n", lambda start: np.arange(40)),
        ("patientId", lambda start: 1000 * np.arange(start, start + 40)),
        ("name", lambda start: [f"s{i}" for i in range(start, start + 40)]),
        ("day", lambda start: pd.date_range("2020-01-01", periods=80)[start:][:40]),
    ],
)
def test_ids_and_dates_are_left_out_unless_asked_for(name, make, rng):
    x, y = table(rng), table(rng)
    marked = x.assign(**{name: make(0)}), y.assign(**{name: make(40)})
    with pytest.warns(km.KernelMeanWarning, match=f"Left out '{name}'"):
        assert km.mmd(*marked) == km.mmd(x, y)
    assert km.mmd(*marked, kernels.Table(columns=[*x, name])) != km.mmd(x, y)


def test_measurements_are_not_taken_for_ids(rng):
    for rows in (20, 60, 500):
        data = pd.DataFrame(
            {
                "age": rng.integers(18, 90, rows),
                "salary": rng.integers(20_000, 90_000, rows),
                "acid": rng.integers(0, 300, rows),
                "store_id": rng.integers(0, 5, rows),
            }
        )
        assert set(kernels.Table().fit(data).columns) == set(data)


def test_a_column_in_one_table_only_is_named(rng):
    x, y = table(rng), table(rng)
    with pytest.warns(km.KernelMeanWarning, match="'extra': found only in y"):
        assert km.mmd(x, y.assign(extra=1)) == km.mmd(x, y)


def test_one_word_among_numbers_is_named(rng):
    values = rng.normal(size=300)
    spoiled = pd.DataFrame({"v": [*map(str, values), "oops"]})
    clean = pd.DataFrame({"v": [*values, np.nan]})
    with pytest.warns(km.KernelMeanWarning, match="'oops', at position 300"):
        assert km.mmd(spoiled, clean) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (pd.DataFrame({"w": [1.0]}), "share no column"),
        (pd.DataFrame({"v": ["a"]}), "'v' is a number in x but a category in y"),
        (pd.DataFrame({"v": [1, np.inf]}), "y has an infinity at row 1, column 'v'"),
        (pd.DataFrame([[1, 2]], columns=["v", "v"]), "several columns named 'v'"),
        (pl.DataFrame({"v": [[1]]}), "lists"),
        (pl.LazyFrame({"v": [1]}), "collect"),
        (np.ones((2, 1)), "y is not one"),
    ],
)
def test_bad_input_is_named(other, message):
    with pytest.raises(km.InputError, match=message):
        km.mmd(pd.DataFrame({"v": [1.0, 2.0]}), other)
