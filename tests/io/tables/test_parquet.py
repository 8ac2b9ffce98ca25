import os
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kernelmean as km
from kernelmean.core.errors import InputError
from tests.io.saving import read

NEW_YEAR = 1_704_067_200  # 2024, in seconds


def read_column(folder, cells, **options):
    """Save the cells as y, beside a plain column, and return y as it is read and the notes."""
    path = folder / "t.parquet"
    pq.write_table(pa.table({"x": [1.5] * len(cells), "y": cells}), path, **options)
    table, notes = read(path)
    assert table.pop("x") == [1.5] * len(cells)
    return next(iter(table.values()), None), notes


def test_parquet_types(tmp_path):
    path = tmp_path / "t[1].parquet"
    pl.DataFrame(
        {
            "^single.*$": pl.Series([0.1], dtype=pl.Float32),
            "money": [Decimal("1.50")],
            "span": [timedelta(minutes=1)],
            "at": pl.Series([datetime(2024, 1, 1, 1)]).dt.replace_time_zone("Europe/Paris"),
            "long": [2**60 + 1],
            "zip": ["007"],
            "record": [{"a": 1}],
            "list": [[1]],
        }
    ).write_parquet(path)
    table, notes = read(path)
    assert table == {
        "^single.*$": [0.1],
        "money": [1.5],
        "span": [60],
        "at": [datetime(2024, 1, 1)],
        "long": [str(2**60 + 1)],
        "zip": ["007"],
        "record.a": [1],
    }
    assert "Left out 'list'" in notes


def test_a_folder_of_parts_is_one_table(tmp_path):
    for year, x in ((2023, 1), (2024, 2.5)):
        (tmp_path / f"year={year}").mkdir()
        pl.DataFrame({"x": [x]}).write_parquet(tmp_path / f"year={year}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path) == ({"x": [1, 2.5], "year": [2023, 2024]}, "")


def test_partitions_keep_their_zeros_and_start_at_the_folder(tmp_path):
    (part := tmp_path / "year=2024" / "zip=02134").mkdir(parents=True)
    pl.DataFrame({"x": [1]}).write_parquet(part / "part.parquet")
    assert read(part.parent) == ({"x": [1], "zip": ["02134"]}, "")


@pytest.mark.parametrize(
    ("marker", "lake"),
    [
        ("_delta_log/00000.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_with_a_log_of_changes_is_refused(tmp_path, marker, lake):
    part = tmp_path / "table" / ("data" if lake == "Iceberg" else "") / "year=2024" / "0.parquet"
    pl.DataFrame({"x": [1]}).write_parquet(part, mkdir=True)
    (tmp_path / "table" / marker).parent.mkdir()
    (tmp_path / "table" / marker).touch()
    for folder in (tmp_path, tmp_path / "table", part.parent):
        with pytest.raises(InputError, match=f"{lake} format.*deleted.*Export"):
            read(folder)
    assert read(part) == ({"x": [1]}, "")


def test_a_pandas_index_is_read_only_when_asked_for(tmp_path):
    a, b = tmp_path / "a.parquet", tmp_path / "b.parquet"
    table = pd.DataFrame({"x": [1.5, 2.5], "site": ["p", "q"]}, index=[[7, 3], ["u", "v"]])
    table.set_index("site", append=True).to_parquet(a)
    found, notes = read(a)
    assert found == read(tmp_path)[0] == {"x": [1.5, 2.5]}
    assert "pandas index, 'Unnamed: 0', 'Unnamed: 1', 'site'" in notes
    assert list(read(a, text=["site"])[0]) == list(read(a, only=["x", "Site"])[0]) == ["x", "site"]
    with pytest.warns(km.KernelMeanWarning, match="pandas index"):
        assert km.read(a).columns == ["x", "site"]
    table.reset_index(drop=True).to_parquet(b)
    assert read(a, b)[:2] == ({"x": [1.5, 2.5], "site": ["p", "q"]},) * 2


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "2M", "W", "D", "h", "min", "s"])
def test_a_period_is_the_date_on_which_it_starts(tmp_path, frequency):
    periods = pd.PeriodIndex(["1961-05-17 03:04:05", "2024-11-30", None], freq=frequency)
    expected = [*periods[:2].start_time.to_pydatetime(), None]
    assert read_column(tmp_path, pa.array(periods.array)) == (expected, "")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pa.array(['{"a": 1}', None], pa.json_()), ['{"a": 1}', None]),
        (pa.array([2, 0, None], pa.bool8()), ["true", "false", None]),
        (pa.array(pd.interval_range(3, 5).array), [3, 4]),
        (pa.StructArray.from_arrays([pa.array(["{}"], pa.json_())], ["j"]), ["{}"]),
    ],
)
def test_extension_types_are_read(tmp_path, cells, expected):
    assert read_column(tmp_path, cells) == (expected, "")


@pytest.mark.parametrize(
    "cells",
    [
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 2))),
        pa.array([bytes(16)], pa.uuid()),
        pa.array([Decimal("1.5")], pa.decimal256(76, 38)),
        pa.array(pd.period_range("2024-01", periods=2, freq="Q-MAR").array),
        pa.array([[0]], pa.list_(pa.timestamp("us", "+05:30"))),
    ],
)
def test_a_column_that_cannot_be_compared_is_left_out(tmp_path, cells):
    column, notes = read_column(tmp_path, cells)
    assert column is None
    assert "Left out 'y'" in notes


@pytest.mark.parametrize("zone", ["+05:30", "-08:00", "Z", "Asia/Kolkata"])
@pytest.mark.parametrize(("unit", "per_second"), [("ms", 10**3), ("ns", 10**9)])
def test_any_time_zone_is_read(tmp_path, capfd, zone, unit, per_second):
    cells = pa.array([NEW_YEAR * per_second], pa.timestamp(unit, zone))
    assert read_column(tmp_path, cells) == ([datetime(2024, 1, 1)], "")
    assert capfd.readouterr().err == ""
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


@pytest.mark.parametrize("nested", [False, True])
def test_int96_times_cover_every_year(tmp_path, nested):
    times = [datetime(1, 1, 1), datetime(2024, 1, 2, 3, 4, 5), datetime(9999, 12, 31)]
    cells = pa.array([{"t": time} for time in times] if nested else times)
    as_spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    assert read_column(tmp_path, cells, **as_spark) == (times, "")


def test_infinite_dates_are_the_ends_of_the_calendar(tmp_path):
    days, _ = read_column(tmp_path, pa.array([1 - 2**31, 2**31 - 1], pa.date32()))
    assert days == [datetime(1, 1, 1), datetime(9999, 12, 31)]
    times, _ = read_column(tmp_path, pa.array([2**63 - 1], pa.timestamp("us")))
    assert times == [datetime(9999, 12, 31, 23, 59, 59)]


def test_parts_may_differ_in_their_zones_and_units(tmp_path):
    for unit, per_second, zone in (("ms", 10**3, "+05:30"), ("ns", 10**9, "UTC")):
        cells = pa.array([NEW_YEAR * per_second], pa.timestamp(unit, zone))
        pq.write_table(pa.table({"t": cells}), tmp_path / f"{unit}.parquet")
    assert read(tmp_path) == ({"t": [datetime(2024, 1, 1)] * 2}, "")


def test_a_file_without_columns_is_refused(tmp_path):
    pd.DataFrame().to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="no rows"):
        read(tmp_path / "t.parquet")
