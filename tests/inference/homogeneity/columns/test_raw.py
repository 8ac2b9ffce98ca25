import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kernelmean.inference.resampling import benjamini_hochberg
from tests.inference.homogeneity.columns.test_evidence import column_tests


def raw(x, y, n_resamples=999, **design):
    tests = column_tests(x, y, n_resamples, **design)[1]
    found, family_wise = tests.raw_pvalues(), tests.pvalues()
    assert all(0 < found[name] <= family_wise[name] for name in family_wise)
    return np.array(list(found.values()))


@pytest.mark.parametrize(
    ("n", "m", "design"),
    [
        (10, 80, {}),
        (30, 30, {"paired": True}),
        (45, 60, {"groups": (np.arange(45) // 3, 99 + np.arange(60) // 3)}),
    ],
)
def test_the_level_holds_beyond_the_relabellings(rng, n, m, design):
    """With 9 relabellings, every p-value below 0.1 comes from the tail."""
    values = rng.normal(size=(n + m, 500))
    values[:, :150] = np.maximum(values[:, :150], 0.7)
    values[:, 150:300] = values[:, 150:300].round()
    pvalues = raw(values[:n], values[n:], 9, **design)
    for level in 0.01, 0.05, 0.25:
        assert np.sum(pvalues <= level) <= stats.binom.ppf(0.995, 500, level)


def test_shifts_are_ordered_without_ties_and_about_as_by_a_rank_test(rng):
    x, y = rng.normal(size=(2, 100, 60))
    y += np.linspace(0, 1.5, 60)
    found, ranks = raw(x, y), stats.mannwhitneyu(x, y).pvalue
    assert len(set(found)) == 60
    assert found.min() < 1e-15
    assert stats.spearmanr(found, ranks).statistic > 0.95


def test_other_changes_than_shifts_have_a_tail(rng):
    def draw(changed):
        normal, uniform = rng.normal(size=(2, 300)), rng.random(300)
        return pd.DataFrame(
            {
                "spread": normal[0] * (1 + changed),
                "missing": np.where(uniform < 0.05 + 0.3 * changed, np.nan, normal[1]),
                "levels": rng.choice(list("abcdef" + "abc" * 3 * changed), 300),
                "constant": 1.0,
            }
        )

    *changed, constant = raw(draw(0), draw(1))
    assert max(changed) < 1e-7
    assert constant == 1


@pytest.mark.parametrize("n", [3, 7, 8, 12])
def test_complete_separation_is_near_the_least_that_the_design_allows(rng, n):
    x, y = rng.normal(size=(2, n, 200))
    y[:, 0] += 100
    least = 2 / math.comb(2 * n, n)
    pvalues = raw(x, y)
    assert least * (1 - 1e-9) <= pvalues.min() <= pvalues[0] <= 2.01 * least


def test_as_many_genes_are_found_as_by_a_rank_test(data):
    genes = pd.read_csv(data / "tables" / "tissue_genes.csv.gz")
    tissue = genes.pop("tissue")
    x, y = (genes[tissue == name].to_numpy() for name in ("cerebellum", "hippocampus"))
    ours, theirs = map(benjamini_hochberg, (raw(x, y), stats.mannwhitneyu(x, y).pvalue))
    assert np.sum(ours <= 0.05) >= 0.9 * np.sum(theirs <= 0.05)
