"""Cutting one table into batches by its time column."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean.data.sample import as_sample
from kernelmean.monitoring.inputs.periods import periods

TIMES = [datetime(2024, 1, 31, 23), datetime(2024, 1, 28, 5), datetime(2024, 1, 31, 0)]


def cut(times, every=None):
    found = periods(as_sample(pl.DataFrame({"t": times}), "x"), every, "x")
    return {name: rows.tolist() for name, rows in found}


@pytest.mark.parametrize(
    ("times", "every", "expected"),
    [
        (
            TIMES,
            None,
            {"2024-01-28": [1], "2024-01-29": [], "2024-01-30": [], "2024-01-31": [0, 2]},
        ),
        (TIMES, "1 W", {"2024-01-22": [1], "2024-01-29": [0, 2]}),
        ([*TIMES, datetime(2024, 2, 1)], "mo", {"2024-01-01": [0, 1, 2], "2024-02-01": [3]}),
        (TIMES[::2], "12h", {"2024-01-31": [1], "2024-01-31 12:00:00": [0]}),
        (["31 Jan 2024", "30 Jan 2024"], "1d", {"2024-01-30": [1], "2024-01-31": [0]}),
        ([20240131, 20240201], "1d", {"2024-01-31": [0], "2024-02-01": [1]}),
        ([7, 3, 7], None, {"t 3": [1], "t 7": [0, 2]}),
        ([0.3, 0.1, 0.35], 0.1, {"t 0.1": [1], "t 0.2": [], "t 0.3": [0, 2]}),
        (["run 9", "run 10", "run 9"], None, {"run 9": [0, 2], "run 10": [1]}),
    ],
)
def test_periods(times, every, expected):
    assert list(cut(times, every).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("times", "every", "message"),
    [
        (TIMES, "1M", "must be a duration"),
        (TIMES, "0d", "must be a duration"),
        (TIMES, 7, "needs a unit, as in 7d"),
        (TIMES, "1s", "the limit is 100,000"),
        (["a", "b"], "1d", "does not hold dates"),
        ([np.nan], None, "empty in every row"),
    ],
)
def test_bad_periods_are_refused(times, every, message):
    with pytest.raises(km.InputError, match=message):
        cut(times, every)


def test_rows_without_a_time_are_left_out_with_a_note():
    with pytest.warns(km.KernelMeanWarning, match="Left out 1 row of x with no 't'"):
        assert cut([2, None, 2]) == {"t 2": [0, 2]}


def readings(days, rng):
    times = [datetime(2024, 1, 1) + timedelta(day, hours=i / 3) for day in days for i in range(60)]
    return pl.DataFrame({"at": times, "value": rng.normal(size=len(times))})


def test_a_scan_cuts_a_table_as_the_reference_was_and_finds_a_lost_day(rng):
    monitor = km.Monitor.learn(readings(range(20), rng), time="at", every="1d")
    scan = monitor.scan(readings([20, 21, 23], rng))
    assert len(scan.checks) == 4
    assert repr(scan) == "1 alarm in 4 batches.\n2024-01-23:\n  The batch is empty."
    assert not monitor.check(readings([30], rng).drop("at")).alarm


def test_empty_days_are_normal_if_the_reference_has_many(rng):
    weekdays = [day for day in range(42) if day % 7 < 5]
    with pytest.warns(km.KernelMeanWarning, match="have no rows: '2024-01-06'"):
        monitor = km.Monitor.learn(readings(weekdays[:20], rng), time="at")
    assert monitor.scan(readings(weekdays[20:], rng)).alarms == ()
    assert monitor.check(readings([50], rng)[:10]).alarm
