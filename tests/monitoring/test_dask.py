"""Monitors on Dask dataframes, which come to the client one batch at a time."""

import gc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kernelmean as km
from kernelmean.monitoring.inputs import batches, dask_input, keeping
from tests.lazy import LOADS, anywhere, brought, lazy  # noqa: F401 (fixtures)
from tests.monitoring.orders import orders

dask = pytest.importorskip("dask")
psutil = pytest.importorskip("psutil")  # which Dask needs
pytestmark = [
    pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning"),
    pytest.mark.filterwarnings("error:.*gathered"),
]


@pytest.fixture(scope="module")
def table():
    """Eight days, of which the fourth is absent. Some text can be read only in its company."""
    table = pl.concat(orders(day, 60) for day in (0, 1, 2, 4, 5, 6, 7)).to_pandas()
    table.loc[:59, "shop"] = "west"
    table["fee"] = [f"{row % 9 + 1},250" for row in range(400)] + ["0,5"] * 20
    table["coupon"] = [None] * 360 + ["u", "v"] * 30
    table["zone"] = np.arange(420) % 3
    return table


def stored(monitor):
    return monitor._state.watch.layout, monitor._state.batches


@pytest.mark.usefixtures("anywhere")
def test_a_table_is_computed_once_and_read_by_period(table, brought, monkeypatch):  # noqa: F811
    monkeypatch.setattr("kernelmean.data.partitioned._EXCERPT_ROWS", 50)
    options = {"time": "day", "types": {"zone": "category", "fee": "number"}}
    found = km.Monitor.learn(lazy(table, 3), **options)
    assert stored(found) == stored(km.Monitor.learn(table, **options))
    assert list(LOADS.values()) == [1, 1, 1]
    assert max(rows for rows, columns in brought if columns > 1) == 60


def test_rows_in_any_order_are_scanned_as_in_memory(table):
    monitor = km.Monitor.learn(table, time="day", columns=["price", "shop"])
    later = table.assign(price=table["price"] * np.repeat([1, 9], [360, 60]))
    later = later.sample(frac=1, random_state=0)
    found = monitor.scan(lazy(later))
    assert found.to_dict() == monitor.scan(later).to_dict()
    assert found.checks[-1].alarm


def test_each_batch_of_a_list_is_computed_twice(table, brought):  # noqa: F811
    days = [own[["price", "shop", "count"]] for _, own in table.groupby("day")]
    found = km.Monitor.learn([lazy(own, 2) for own in days[:5]], columns=["price", "shop"])
    expected = km.Monitor.learn(days[:5], columns=["price", "shop"])
    assert stored(found.update(lazy(days[5]))) == stored(expected.update(days[5]))
    assert found.check(lazy(days[6])).to_dict() == expected.check(days[6]).to_dict()
    assert set(LOADS.values()) == {2}
    assert set(brought) == {(60, 2)}
    assert found.check(lazy(days[6][:0], 1)).findings[0].message == "The batch is empty."


def test_kept_partitions_lie_in_files_until_they_are_released(table, tmp_path):
    table = pd.concat([table] * 50)
    with dask.config.set(temporary_directory=str(tmp_path)):
        partitions = keeping.kept(lazy(table, 2))
    assert len(list(tmp_path.glob("*/*"))) == 2
    whole = partitions.whole()
    pd.testing.assert_frame_equal(whole, table, check_dtype=False)
    assert not any(str(tmp_path) in own.path for own in psutil.Process().open_files())
    assert len(keeping._save(table, tmp_path / "whole").outline) < len(table)
    del partitions
    gc.collect()
    assert not list(tmp_path.glob("*/*"))


def test_too_many_rows_are_refused_before_they_are_brought(table, brought, monkeypatch):  # noqa: F811
    monkeypatch.setattr(batches, "_TABLES", batches._TABLES._replace(rows=100))
    with pytest.raises(km.InputError, match="batch 1 has 420 rows, and the limit for a monitor"):
        km.Monitor.learn([lazy(table)] * 5)
    monkeypatch.setattr(dask_input, "MOST_TIMES", 400)
    with pytest.raises(km.InputError, match="420 rows, and the limit for cutting"):
        km.Monitor.learn(lazy(table), time="day")
    with pytest.raises(km.InputError, match="no column 'date'"):
        km.Monitor.learn(lazy(table), time="date")
    assert not brought
