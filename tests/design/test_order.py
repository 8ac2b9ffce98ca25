import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import kernelmean as km
from kernelmean import kernels
from kernelmean.design.arguments import design_for
from kernelmean.design.order import in_canonical_order
from tests.level import simulate_level
from tests.pooling import pool


class Point:
    def __init__(self, value):
        self.value, self.itself = value, self


def each(make):
    return lambda rng, n: [make(rng) for _ in range(n)]


def table(rng, n):
    size = np.where(rng.random(n) < 0.1, np.nan, rng.integers(4, size=n))
    return pd.DataFrame({"colour": rng.choice(["red", "blue", None], n), "size": size})


def graph(rng):
    return nx.gnp_random_graph(7, 0.4, seed=int(rng.integers(1e9)))


def word(rng):
    return "".join(rng.choice(list("abcd"), 8))


DOMAINS = {
    "vectors": (lambda rng, n: rng.normal(size=(n, 3)), None),
    "counts": (lambda rng, n: rng.integers(3, size=(n, 2)), None),
    "table": (table, None),
    "two kernels": (table, [kernels.Table(columns="size"), 2 * kernels.Table(columns="colour")]),
    "strings": (each(word), None),
    "sets": (each(lambda rng: set(word(rng))), None),
    "series": (each(lambda rng: rng.normal(size=rng.integers(5, 9))), kernels.GlobalAlignment()),
    "graphs": (each(graph), None),
    "sparse": (each(lambda rng: sparse.csr_array(nx.to_numpy_array(graph(rng)))), None),
    "trees": (each(lambda rng: kernels.Tree("S", [tuple(word(rng)[:3]), word(rng)[0]])), None),
    "rankings": (each(lambda rng: kernels.Ranking(rng.permutation(list("abcd")))), None),
    "objects": (
        each(lambda rng: Point(rng.normal())),
        kernels.Function(lambda a, b: np.exp(-((a.value - b.value) ** 2))),
    ),
}


def at(sample, rows):
    if isinstance(sample, pd.DataFrame):
        return sample.iloc[rows]
    return sample[rows] if isinstance(sample, np.ndarray) else [sample[row] for row in rows]


def assert_same(first, second):
    assert first.pvalue == second.pvalue
    assert first.statistic == pytest.approx(second.statistic, rel=1e-9)


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("contamination", [0, 0.01])
def test_shuffled_rows_give_the_same_result(domain, contamination, rng):
    make, kernel = DOMAINS[domain]
    x, y, options = make(rng, 30), make(rng, 40), {"contamination": contamination, "rng": 0}
    shuffled = at(x, rng.permutation(30)), at(y, rng.permutation(40))
    assert_same(*(km.two_sample_test(*data, kernel, **options) for data in ((x, y), shuffled)))


@pytest.mark.parametrize("method", ["auto", "nystrom", "witness", "dc"])
def test_nor_does_the_order_of_groups_or_pairs_matter(method, rng):
    x, y = rng.poisson(2.0, size=(2, 600, 2)).astype(float)
    if method in ("witness", "dc"):
        x[3] = np.nan
    groups, (i, j) = rng.integers(60, size=600), (rng.permutation(600), rng.permutation(600))
    options = {"method": method, "contamination": 0.02 * np.isnan(x).any(), "rng": 0}
    assert_same(
        km.two_sample_test(x, y, groups=(groups, groups + 60), **options),
        km.two_sample_test(x[i], y[j], groups=(-1 - groups[i], groups[j]), **options),
    )
    assert_same(
        km.two_sample_test(x, y, paired=True, **options),
        km.two_sample_test(x[i], y[i], paired=True, **options),
    )


@pytest.mark.filterwarnings("ignore:Left out")
def test_row_numbers_and_units_of_measurement_do_not_matter(rng):
    x, y = table(rng, 1500), table(rng, 1500)
    moved = (own.sample(frac=1, random_state=0).eval("size = 4 * size") for own in (x, y))
    first, second = ([own.assign(id=range(1500)) for own in data] for data in ((x, y), moved))
    assert_same(km.two_sample_test(*first, rng=0), km.two_sample_test(*second, rng=0))


def test_compare_names_the_same_rows_wherever_they_are(rng):
    x, y = (table(rng, 200).assign(weight=rng.normal(centre, size=200)) for centre in (0, 1))
    y.loc[7, "weight"], order = 50, rng.permutation(200)
    first, second = km.compare(x, y, rng=0), km.compare(x.iloc[order], y.iloc[order], rng=0)
    for name in "pvalue", "robust_pvalue", "effect", "mmd", "columns":
        assert getattr(first, name) == getattr(second, name)
    assert first.outliers_y.tolist() == order[second.outliers_y].tolist() == [7]
    assert [row.cells for row in first.typical] == [row.cells for row in second.typical]


def test_pairs_stay_aligned_and_runs_keep_their_order(rng):
    x, y = rng.integers(3, size=(2, 50))
    given = pool(x, y)
    samples, _ = in_canonical_order(given, design_for(given, paired=True))
    assert np.array_equal(samples.values, np.append(x, y)[samples.rows])
    assert np.array_equal(samples.rows[:50] + 50, samples.rows[50:])
    assert in_canonical_order(given, design_for(given, run_length=5))[0] is given


def test_one_seed_keeps_the_level_over_data_sets_with_ties(rng):
    def pvalue():
        x, y = rng.poisson(size=(2, 40))
        return km.two_sample_test(x, y, kernels.Gaussian(1.0), method="witness", rng=0).pvalue

    simulate_level(pvalue)


def test_digests_are_the_same_in_every_process():
    code = (
        "from kernelmean.data.digests import digests\n"
        "from kernelmean.data.items.rankings import Ranking\n"
        "print(digests([set('abcdef'), Ranking([set('abcd'), 'e']), object(), lambda: 0]))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(outputs) == 1
