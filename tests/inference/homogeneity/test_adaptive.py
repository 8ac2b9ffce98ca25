from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.inference.homogeneity.adaptive import column_members, kernel_members
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.sketch import Noise, Sketch
from tests.pooling import pool, relabel


def pvalue(x, y, **options):
    return km.two_sample_test(x, y, n_resamples=199, rng=0, **options).pvalue


def table(rng, rows=80):
    number = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))
    letter = rng.choice(list("abcdefgh"), rows)
    return pd.DataFrame({"number": number, "letter": letter, "other": rng.normal(size=rows)})


def test_whitened_statistic_equals_its_definition(rng):
    x, y = rng.normal(size=(12, 3)) * [5, 1, 0.2], rng.normal(size=(20, 3)) * [5, 1, 0.2]
    samples = pool(x, y, kernels.Linear())
    relabellings = relabel(samples, 9, rng)
    sketch = Sketch.of(Landmarks(samples, np.arange(10)), relabellings)
    statistic = sketch.whitened(Noise.draw(relabellings, 100, rng), 0.01)
    covariance = np.cov(samples.values.T, bias=True)
    root = np.linalg.cholesky(np.linalg.inv(covariance + 0.01 * covariance.trace() * np.eye(3)))
    expected = km.unbiased_mmd_squared(x @ root, y @ root, kernels.Linear())
    assert statistic.values[0] == pytest.approx(expected)


def test_every_member_treats_the_observed_split_like_the_others(rng):
    """Relabelling a tiny sample only reorders the enumerated values, so the level is exact."""
    z = rng.normal(size=(9, 3))
    found = []
    for rows in (z, z[::-1]):
        samples = pool(rows[:4], rows[4:], None)
        relabellings = relabel(samples, 999, rng)
        members = list(kernel_members([samples], relabellings, exact=True, rng=rng))
        members += column_members(ColumnTests(samples.measures, relabellings, rng), rng)
        found.append(np.array([np.sort(member.statistic.values) for member in members]))
    assert found[0] == pytest.approx(found[1], abs=1e-4)


def change_one_column(x, y):
    y[:, 0] += 0.7


def change_spread(x, y):
    y *= 1.12


def change_a_correlation(x, y):
    y[:, 1] = 0.6 * y[:, 0] + 0.8 * y[:, 1]


def change_small_columns(x, y):
    y[:, 1:3] += 2
    x[:, 0] *= 1e6
    y[:, 0] *= 1e6


@pytest.mark.parametrize(
    "change", [change_one_column, change_spread, change_a_correlation, change_small_columns]
)
def test_finds_changes_of_several_kinds_among_40_columns(rng, change):
    x, y = rng.normal(size=(2, 200, 40))
    change(x, y)
    assert pvalue(x, y) == 0.005


def test_finds_a_small_shift_on_a_large_sample(rng):
    x, y = rng.normal(size=(2, 20_000, 3))
    y[:, 0] += 0.07
    result = km.two_sample_test(x, y, n_resamples=199, rng=0)
    assert (result.method, result.pvalue) == ("nystrom", 0.005)


@pytest.mark.parametrize("sizes", [(3, 3), (40, 7), (500, 801)])
def test_constant_data(sizes):
    assert pvalue(np.full((sizes[0], 2), 0.1), np.full((sizes[1], 2), 0.1)) == 1


def test_units_and_threads_do_not_matter(rng):
    x, y = rng.normal(size=(2, 60, 3))
    with km.config(threads=1):
        expected = pvalue(x, y)
    assert pvalue(x, y) == pvalue(1000 * x, 1000 * y) == pvalue(x + 1e9, y + 1e9) == expected


def test_order_of_columns_and_names_of_categories_do_not_matter(rng):
    x, y = table(rng), table(rng)
    renaming = {"letter": dict(zip("abcdefgh", "zyxwvuts", strict=True))}
    expected = km.two_sample_test(x, y, rng=0)
    result = km.two_sample_test(x.replace(renaming).iloc[:, ::-1], y.replace(renaming), rng=0)
    assert result.null_distribution == pytest.approx(expected.null_distribution)
    assert result.pvalue == expected.pvalue


@pytest.mark.filterwarnings("ignore:.*Left out")
def test_an_id_column_is_no_evidence(rng):
    x, y = table(rng), table(rng)
    expected = pvalue(x, y)
    assert pvalue(x.assign(id=np.arange(80)), y.assign(id=np.arange(80, 160))) == expected


def test_a_missing_rate_is_evidence(rng):
    x, y = table(rng), table(rng)
    y.loc[:40, "number"] = np.nan
    assert pvalue(x, y) == 0.005


def test_a_slow_kernel_on_any_items_is_evaluated_once(rng):
    calls = []

    @dataclass(frozen=True, eq=False)
    class Lengths(kernels.Kernel):
        def evaluate(self, a, b):
            calls.append(None)
            return np.exp(-((len(a) - len(b)) ** 2) / 20)

    x, y = (["a" * size for size in rng.poisson(mean, 25)] for mean in (5, 12))
    samples = pool(x, y, Lengths()).remembering()
    relabellings = relabel(samples, 99, rng)
    members = list(kernel_members([samples], relabellings, exact=True, rng=rng))
    assert len(calls) <= 50**2 + 50  # the diagonal is asked for by itself
    assert members[0].statistic.values[0] == pytest.approx(
        km.unbiased_mmd_squared(x, y, Lengths()), rel=1e-5
    )
