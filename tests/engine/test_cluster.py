"""The Dask back end, on real worker processes at the loopback address."""

import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.data.partitioned import Partitioned
from kernelmean.data.sample import as_sample
from kernelmean.engine.sums import kernel_sums
from tests.engine.plain import KINDS, gaussian_gram, weights_of

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("dask.distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def samples(rng):
    return rng.normal(size=(1500, 3)), rng.normal(0.1, size=(1200, 3))


@pytest.fixture
def gathered(monkeypatch):
    """The sizes of the gatherings of rows on the client."""
    sizes, gather = [0], Partitioned.gather
    monkeypatch.setattr(Partitioned, "gather", lambda self: sizes.append(len(self)) or gather(self))
    return sizes


def answers(x, y, kernel):
    test = km.two_sample_test(x, y, kernel, method="permutation", rng=0)
    monk = km.monk_mmd(x, y, kernel, blocks=5, rng=0)
    unbiased = km.unbiased_mmd_squared(x, y, kernel)
    return km.mmd(x, y, kernel), unbiased, monk.value, test.statistic, test.pvalue


def test_both_workers_get_a_bounded_number_of_tasks(client, rng):
    x, y = rng.normal(size=(2, 8000, 2))
    with km.config(client=client), distributed.get_task_stream(client) as stream:
        found = km.mmd(x, y)
    assert found == pytest.approx(km.mmd(x, y), rel=1e-10)
    tiles = [task for task in stream.data if "tiles" in str(task["key"])]
    assert len({task["worker"] for task in tiles}) == 2
    assert len(tiles) <= 256
    assert len(stream.data) == len(tiles) + 1  # the data, sent once


@pytest.mark.parametrize("kernel", [kernels.Laplace(), kernels.Polynomial()], ids=repr)
def test_estimators_equal_the_local_ones(kernel, client, samples):
    with km.config(client=client):
        found = answers(*samples, kernel)
    assert found == pytest.approx(answers(*samples, kernel), rel=1e-5)


def test_other_domains_and_local_functions_travel(client, rng):
    x, y = (["".join(rng.choice(list("abcdefgh"), 9)) for _ in range(40)] for _ in range(2))
    for kernel in (kernels.Subsequence(5), kernels.Function(lambda a, b: float(a[0] == b[0]))):
        with km.config(client=client):
            found = km.mmd(x, y, kernel)
        assert found == pytest.approx(km.mmd(x, y, kernel))


def test_arrays_are_summed_where_they_lie(client, samples, gathered):
    x, y = da.from_array(samples[0], chunks=(700, 2)), da.from_array(samples[1], chunks=600)
    with km.config(client=client):
        found = answers(x, y, kernels.Gaussian())
    assert found == pytest.approx(answers(*samples, kernels.Gaussian()), rel=1e-5)
    assert max(gathered) <= 1000  # the rows that the bandwidth is chosen from


def test_parquet_is_summed_where_it_lies(client, samples, gathered, tmp_path):
    tables = [pd.DataFrame({"a": z[:, 0], "b": np.where(z[:, 1] > 0, "u", "v")}) for z in samples]
    tables[0].loc[:600, "b"] = "w"  # so that the partitions have different categories
    for name, table in zip("xy", tables, strict=True):
        dd.from_pandas(table, npartitions=2).to_parquet(tmp_path / name)
    kernel = kernels.Table().fit(pd.concat(tables))
    with km.config(client=client):
        found = km.mmd(dd.read_parquet(tmp_path / "x"), dd.read_parquet(tmp_path / "y"), kernel)
    assert found == pytest.approx(km.mmd(*tables, kernel))
    assert max(gathered) <= 100


@pytest.mark.parametrize("left_kind", KINDS[:3])
@pytest.mark.parametrize("right_kind", KINDS[:3])
def test_partitioned_sums_equal_the_definition(left_kind, right_kind, rng, monkeypatch):
    monkeypatch.setattr("kernelmean.engine.partitions.task_budget", lambda: (1, 9))
    z, order, kernel = rng.normal(size=(50, 2)), rng.permutation(50), kernels.Gaussian(1.0)
    items = as_sample(da.from_array(z, chunks=7), "z", partitioned=True)[order]
    (left, a), (right, b) = weights_of(left_kind, 30, rng), weights_of(right_kind, 20, rng)
    gram = gaussian_gram(z[order])
    found = kernel_sums(kernel, items[:30], items[30:], left=left, right=right)
    np.testing.assert_allclose(found, a.T @ gram[:30, 30:] @ b, atol=1e-11)
    found = kernel_sums(kernel, items[:30], left=left)
    np.testing.assert_allclose(found, a.T @ gram[:30, :30] @ a, atol=1e-11)


def test_partitions_share_one_centre_and_mix_with_local_rows(rng):
    x = rng.normal(size=100) + 1e9
    assert km.mmd(da.from_array(x, chunks=30), x + 1, kernels.Linear()) == pytest.approx(1)


def test_the_witness_of_partitions_is_a_function(rng):
    x, y = rng.normal(size=(2, 90))
    found = km.monk_mmd(da.from_array(x, chunks=40), y + 2, blocks=3, rng=0).witness
    expected = km.monk_mmd(x, y + 2, blocks=3, rng=0).witness
    np.testing.assert_allclose(found([0.0, 2.0]), expected([0.0, 2.0]))


def test_a_bad_value_in_a_partition_is_named(rng):
    x = rng.normal(size=(300, 2))
    x[250, 1] = np.nan
    with pytest.raises(km.InputError, match="x has a NaN at row 250, column 1"):
        km.mmd(da.from_array(x, chunks=100), x[:50])


def test_other_methods_gather_and_say_so(rng):
    x, y = rng.normal(size=(2, 90))
    with pytest.warns(km.KernelMeanWarning, match="gathered"):
        found = km.robust_mmd(da.from_array(x, chunks=40), y, rng=0)
    assert found.value == km.robust_mmd(x, y, rng=0).value


def test_the_answer_survives_a_worker_that_stops_mid_run(client, samples, tmp_path):
    marker, here = tmp_path / "stopped", os.getpid()

    class StopsOnce(kernels.Gaussian):
        def tile(self, a, b):
            time.sleep(0.01)
            if os.getpid() != here and not marker.exists():
                marker.touch()
                os._exit(1)
            return super().tile(a, b)

    with km.config(client=client):
        found = km.mmd(*samples, StopsOnce(1.0))
    assert marker.exists()
    assert found == pytest.approx(km.mmd(*samples, kernels.Gaussian(1.0)), rel=1e-10)
    client.wait_for_workers(2)


def test_a_closed_client_is_refused(client):
    closed = distributed.Client(client.scheduler.address, set_as_default=False)
    closed.close()
    with pytest.raises(km.InputError, match="is closed"), km.config(client=closed):
        pass


def in_partitions(table, count):
    ends = np.linspace(0, len(table), count + 1).astype(int)
    return dd.from_map(lambda a, b: table[a:b], ends[:-1], ends[1:], meta=table[:0])


@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
@pytest.mark.parametrize(
    "cells",
    [
        [f"{i / 7:.2f}" for i in range(30)] + ["BDL"] * 10,
        ["1.5", "2.5"] * 5 + list("abcdefghij") * 3,
        [f"{i},250" for i in range(1, 31)] + ["0,5"] * 10,
        [f"{day:02}/01/2020" for day in [*range(1, 11), *range(1, 31)]],
        ["Red", "blue"] * 10 + ["red", "Blue"] * 10,
        [None] * 30 + ["u", "v"] * 5,
        [1, 2] * 5 + ["u", 1] * 15,
    ],
    ids=["words", "codes", "commas", "dates", "case", "empty", "objects"],
)
def test_partitions_are_typed_as_the_whole_table_is(cells):
    x = pd.DataFrame({"a": pd.Series(cells, dtype=object), "b": np.arange(40.0) % 7})
    y, kernel = x[5:][::-1], kernels.Table(columns=["a", "b"])
    expected = km.mmd(x, y, kernel)
    with dask.config.set({"dataframe.convert-string": False}):
        assert km.mmd(in_partitions(x, 4), in_partitions(y, 2), kernel) == pytest.approx(expected)
        assert km.mmd(y, in_partitions(x, 4), kernel) == pytest.approx(expected)


@pytest.mark.parametrize("on_cluster", [True, False])
def test_each_partition_is_computed_once(on_cluster, client, tmp_path):
    def load(number):
        with open(tmp_path / "loads", "a") as log:
            log.write(f"{number}\n")
        values = np.random.default_rng(number).normal(size=30)
        return pd.DataFrame({"a": values, "b": np.where(values > 0, "u", "v")})

    x, y = (dd.from_map(load, part, meta={"a": float, "b": object}) for part in ([0, 1], [2, 3]))
    with km.config(client=client if on_cluster else None):
        found = km.monk_mmd(x, y, blocks=3, rng=0)
    assert sorted((tmp_path / "loads").read_text().split()) == list("0123")
    assert np.isfinite(found.witness(load(4))).all()  # also without the cluster


def test_a_scheduler_without_kernelmean_is_named():
    code = """if True:
        import asyncio, sys, distributed
        sys.modules["kernelmean"] = None
        async def main():
            options = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}
            async with distributed.Scheduler(**options) as own:
                print(own.address, flush=True)
                await own.finished()
        asyncio.run(main())
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as bare:
        try:
            with (
                distributed.Client(bare.stdout.readline().strip(), set_as_default=False) as client,
                pytest.raises(km.InputError, match="not installed on 'the scheduler'"),
            ):
                km.config(client=client).__enter__()
        finally:
            bare.kill()
