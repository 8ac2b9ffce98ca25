from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import kernelmean as km
from kernelmean import kernels
from kernelmean.inference.dependence.robust import RobustTest, Tables
from kernelmean.inference.dependence.scores import Variable
from tests.level import simulate_level


def worst_fisher(cells, bad):
    """The largest one-sided p-value over every way to delete `bad` pairs from a table."""
    pvalues = []
    for gone in product(range(bad + 1), repeat=3):
        a, b, c, d = left = cells - [*gone, bad - sum(gone)]
        if sum(gone) <= bad and left.min() >= 0:
            pvalues.append((a - 1, a + b + c + d, a + b, a + c))
    return stats.hypergeom.sf(*np.transpose(pvalues)).max()


def test_a_table_gets_the_pvalue_of_its_worst_deletion(rng):
    for cells in [[20, 3, 4, 25], [2, 0, 0, 30], [0, 0, 5, 5], *rng.integers(1, 15, (10, 4))]:
        a, b, c, _ = cells = np.array(cells)
        table = Tables(np.array([a]), np.array([a + b]), np.array([a + c]), cells.sum())
        expected = [worst_fisher(cells, bad) for bad in (0, 1, 3)]
        assert table.pvalues(np.array([0, 1, 3])) == pytest.approx(expected, rel=1e-3)


def test_many_bad_pairs_are_divided_conservatively():
    table = Tables(np.array([300]), np.array([400]), np.array([450]), 1000)
    high = np.arange(101)
    exact = stats.hypergeom.sf(299 - high, 900, 400 - high, 450 - high).max()
    assert exact <= table.pvalues(100)[0] <= table.pvalues(108)[0]


def test_each_member_holds_its_level(rng):
    """The samples are sorted or spoilt so as to favour dependence."""
    kernel = kernels.Gaussian(1.0)

    def pvalues():
        x, y = rng.normal(size=(2, 40))
        x = np.sort(x).round()
        if bad := rng.choice([0, 4]):
            x[:4] = y[:4] = rng.choice([1.0, 50.0]) * np.array([1, 1, -1, -1])
        test = RobustTest.of(*(Variable.of(v, kernel, False, rng) for v in (x, y)), bad, rng)
        shares = test._shares(bad)
        return shares[:-1].min() / 2, shares[-1] / 2

    assert np.all(np.mean(simulate_level(pvalues) <= 0.25, axis=0) > 0.01)


@pytest.mark.parametrize("kernel", [None, kernels.Polynomial()])
def test_shared_outliers_are_allowed_for_and_dependence_is_found(rng, kernel):
    x, noise = rng.normal(size=(2, 300))
    for y, dependent in (noise, False), (x**2 + noise, True):
        x[:9] = y[:9] = 1e100
        x[0] = np.nan
        result = km.independence_test(x, y, kernel, kernel, contamination=0.03, rng=0)
        assert (result.pvalue < 0.01) == dependent
        assert (result.method, result.contamination) == ("witness", 0.03)
        assert [0.03, result.pvalue] in result.robustness.tolist()


def test_strings_classes_and_tables(rng):
    classes = rng.choice(["a", "b", "c"], 90)
    letters = {"a": list("AAACGT"), "b": list("ACCCGT"), "c": list("ACGGGT")}
    reads = ["".join(rng.choice(letters[name], 40)) for name in classes]
    table = pl.DataFrame({"class": classes, "noise": [None, *rng.normal(size=89)]})
    for y in classes, table:
        assert km.independence_test(reads, y, contamination=0.03, rng=0).pvalue < 0.01
        assert km.independence_test(reads[::-1], y, contamination=0.03, rng=0).pvalue > 0.05


def test_nothing_depends_on_a_constant(rng):
    result = km.independence_test(np.ones(50), rng.normal(size=50), contamination=0.02, rng=0)
    assert (result.pvalue, result.statistic) == (1, 0)


def test_the_result_is_drawn(rng):
    x = rng.normal(size=60)
    result = km.independence_test(x, x, contamination=0.05, rng=0)
    assert "share of pairs that may be bad" in [axes.get_xlabel() for axes in result.plot().axes]
    assert "Bad pairs allowed" in result._repr_html_()


def test_bad_input_is_named():
    with pytest.raises(km.InputError, match="write 5% as"):
        km.independence_test([1, 2], [1, 2], contamination=5)
    with pytest.raises(km.InputError, match="3 rows but y has 2"):
        km.independence_test([1, 2, 3], [1, 2], contamination=0.1)
    with pytest.raises(km.InputError, match="in 2 of 4 rows, first at row 1"):
        km.independence_test([1, np.inf, 3, 4], ["a", "b", None, "a"], contamination=0.1)
    with pytest.warns(km.KernelMeanWarning, match="almost no power"):
        assert km.independence_test([1, 2], [1, 2], contamination=0.1).pvalue == 1
