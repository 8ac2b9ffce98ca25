"""Dask collections that count how often each of their partitions is computed."""

from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest

import kernelmean as km

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("dask.distributed")

TABLES = []  # which the workers share, since they are threads of this process
LOADS = Counter()  # by the number of the table and the first row of the partition


def _load(start, stop, number):
    LOADS[number, start] += 1
    return TABLES[number][start:stop]


def lazy(table, count=4):
    """A pandas table as a Dask dataframe with this many partitions."""
    TABLES.append(table)
    ends = np.linspace(0, len(table), count + 1).astype(int).tolist()
    return dd.from_map(_load, ends[:-1], ends[1:], args=[len(TABLES) - 1], meta=table[:0])


@contextmanager
def small_cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, **options
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["here", "on a cluster"])
def anywhere(request):
    """Run the test without a client, and then with one."""
    if request.param == "here":
        yield
        return
    with small_cluster() as client, km.config(client=client):
        yield


@pytest.fixture
def brought(monkeypatch):
    """The shape of each table or array that comes to the client. It also resets the `LOADS`."""
    from kernelmean.data.partitioned import Partitions

    shapes, joined = [], Partitions._joined

    def recorded(*arguments, **options):
        shapes.append((rows := joined(*arguments, **options)).shape)
        return rows

    LOADS.clear()
    monkeypatch.setattr(Partitions, "_joined", recorded)
    return shapes
