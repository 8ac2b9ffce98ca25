"""A dataframe gives the answer that the file it came from would."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kernelmean as km
from kernelmean.comparison.inputs.columns import select
from kernelmean.data.sample import as_sample
from kernelmean.io.contents import Wanted

DAYS = pd.date_range("2024-01-01", periods=4).repeat(10)


def selected(x, y, columns=None):
    """The column c of both tables as compared, or None where it is left out."""
    tables = (pd.DataFrame({"c": cells, "v": np.arange(len(cells)) / 7}) for cells in (x, y))
    samples = {name: as_sample(table, name) for name, table in zip("xy", tables, strict=True)}
    values = select(samples, None, Wanted(columns=columns)).values
    return [frame.columns.get("c") for frame in (values[: len(x)], values[len(x) :])]


@pytest.mark.filterwarnings("ignore:.*the day or the month first")
@pytest.mark.parametrize(
    "cells",
    [
        *(DAYS.strftime(f) for f in ("%F", "%FT%TZ", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y-%m")),
        DAYS.date,
        DAYS.to_period("D"),
        pd.Categorical(DAYS.strftime("%d.%m.%Y")),
    ],
)
def test_dates_are_left_out_however_they_are_stored(cells):
    with pytest.warns(km.KernelMeanWarning, match=r"'c' \(dates\)"):
        assert selected(cells, cells) == [None, None]


@pytest.mark.parametrize(
    ("name", "start", "kept"),
    [
        ("timestamp", 1.7e9, False),
        ("createdAt", 1.7e12, False),
        ("order_date", 20240101, False),
        ("revenue", 1.7e9, True),
        ("time", 12.5, True),
    ],
)
def test_numbers_are_dates_only_by_both_name_and_size(name, start, kept, recwarn):
    table = as_sample(pd.DataFrame({name: start + np.arange(40) % 9, "v": 0.5}), "x")
    assert (name in select({"x": table, "y": table}, None, Wanted()).values.columns) == kept
    assert bool(recwarn) != kept


@pytest.mark.parametrize("cells", [["1.2.3", "1.10.2"], ["10-20", "20-30"], ["02134", "10001"]])
def test_versions_ranges_and_codes_stay_categories(cells):
    assert selected(cells * 20, cells * 20)[0].kind == "category"


def test_objects_keep_their_kind():
    prices = [decimal.Decimal(i) / 4 for i in range(40)]
    assert selected(prices, prices)[0].values == pytest.approx(np.arange(40) / 4)
    sparse = pd.arrays.SparseArray([0, 2.5] * 20)
    assert selected(sparse, sparse)[0].kind == "number"
    days = [datetime.date(1970, 1, 2)] * 40
    assert selected(days, DAYS, columns=["c"])[0].values[0] == 86400
    with pytest.raises(km.InputError, match="lists or records"):
        selected([[1], [2]], [[1], [2]])
    views = pa.table({"c": pa.array(["a", None], pa.string_view())})
    assert list(as_sample(views, "x")["c"].texts()) == ["a", None]


def test_measurements_in_text_are_numbers_with_or_without_a_word():
    clean = [f"{i / 8}" for i in range(40)]
    with pytest.warns(km.KernelMeanWarning) as notes:
        x, y = selected(["oops", *clean[1:]], clean)
    assert x.values[1:] == pytest.approx(y.values[1:])
    assert "'oops', at position 0" in str(notes[0].message)
    assert "of y is not stored as numbers" in str(notes[1].message)


@pytest.mark.parametrize(
    ("kind", "note"),
    [
        (bool, "read as true and false"),
        (str, "of x is not stored as numbers"),
        ("category", "of x is not stored as numbers"),
    ],
)
def test_a_column_takes_the_type_of_the_other_table_s_numbers(kind, note):
    flags = pd.Series([0, 1, 1] * 10)
    with pytest.warns(km.KernelMeanWarning, match=note):
        x, y = selected(flags.astype(kind), flags)
    assert list(x.values) == list(y.values)
    with pytest.raises(km.InputError, match="a category in x but a number in y"):
        selected(["low", "high"] * 15, flags, columns=["c"])
