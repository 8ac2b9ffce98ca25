import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kernelmean import kernels
from kernelmean.data.table.frame import Frame
from kernelmean.design.design import Units
from kernelmean.design.relabellings import Splits
from kernelmean.embedding.samples import pool
from kernelmean.inference.homogeneity.columns.evidence import column_pvalues, pair_pvalues


def run(function, x, y, n_resamples=999, **units):
    pooled = pool(x, y, kernels.Delta())
    frame = pooled.sample if isinstance(x, pd.DataFrame) else Frame.of_matrix(pooled.sample)
    units, rng = Units.of(pooled.sizes, **units), np.random.default_rng(0)
    return function(frame, pooled, units, n_resamples=n_resamples, rng=rng)


def named(pvalues):
    return {name for name, pvalue in pvalues.items() if pvalue <= 0.05}


@pytest.mark.parametrize("paired", [False, True])
def test_scores_are_standardised_over_the_splits(rng, paired):
    pooled = pool(np.zeros(5), np.zeros(5), kernels.Delta())
    splits = Splits.of(pooled, Units.of((5, 5), paired=paired), 999, rng)
    scores = splits.scores(rng.exponential(size=(12, 3)))
    assert scores.mean(axis=0) == pytest.approx(0)
    assert scores.std(axis=0) == pytest.approx(1)


def test_a_rare_value_in_a_small_sample_has_a_modest_score(rng):
    pooled = pool(np.zeros(20), np.zeros(980), kernels.Delta())
    splits = Splits.of(pooled, Units.of(pooled.sizes), 9, rng)
    rare = np.eye(1002, 1)
    assert splits.scores(rare)[0, 0] == pytest.approx(stats.norm.isf(20 / 1000), abs=0.5)


@pytest.mark.parametrize("width", [25, 500])
def test_only_the_shifted_column_is_named(rng, width):
    x, y = rng.normal(size=(2, 100, width))
    y[:, 7] += 1.2
    pvalues = run(column_pvalues, x, y)
    assert named(pvalues) == {"7"}
    assert pvalues["7"] == 0.001


def test_changes_of_every_kind_are_named(rng):
    def draw(changed):
        rows = 600
        normal, uniform = rng.normal(size=(6, rows)), rng.random((4, rows))
        return pd.DataFrame(
            {
                "spread": normal[0] * (1.4 if changed else 1),
                "shape": np.sign(normal[1]) * 0.9 + 0.43 * normal[2] if changed else normal[1],
                "mostly zero": np.where(uniform[0] < 0.05, normal[3] + 4 * changed, 0),
                "missing": np.where(uniform[1] < (0.2 if changed else 0.05), np.nan, normal[4]),
                "filled in": np.where(uniform[2] < 0.06 * changed, 0.25, normal[5]),
                "date": pd.to_datetime(1e9 + 1e7 * (uniform[3] + 0.2 * changed), unit="s"),
                "category": rng.choice(list("bc" if changed else "ab"), rows),
                "many levels": rng.integers(200 * changed, 300, rows).astype(str),
                "same": rng.choice(["a", "b", None], rows),
                "constant": 3.0,
                "empty": np.nan,
            }
        )

    pvalues = run(column_pvalues, draw(False), draw(True))
    assert set(pvalues) - named(pvalues) == {"same", "constant", "empty"}
    assert pvalues["constant"] == pvalues["empty"] == 1


@pytest.mark.parametrize("kind", ["rows", "groups", "pairs"])
def test_family_error_rates(rng, kind):
    group = np.repeat(np.arange(10), 4)
    options = {"rows": {}, "groups": {"groups": (group, group + 10)}, "pairs": {"paired": True}}
    smallest = []
    for _ in range(60):
        x, y = rng.exponential(size=(2, 40, 4)).round(1)
        if kind == "groups":
            x, y = x[group], y[group]
        if kind == "rows":
            x = x[:8]
        columns = run(column_pvalues, x, y, 19, **options[kind])
        pairs = run(pair_pvalues, x, y, 19, **options[kind])
        smallest.append([min(columns.values()), pairs[0][2]])
    assert np.all(np.mean(np.array(smallest) <= 0.05, axis=0) <= 0.14)
    assert np.mean(smallest, axis=0) == pytest.approx(0.525, abs=0.12)


@pytest.mark.parametrize(("before", "after"), [(0, 0.5), (-0.3, 0.3), (0.99, 0.95)])
def test_the_pair_whose_correlation_changed_is_named(rng, before, after):
    x, y = rng.normal(size=(2, 400, 12))
    for sample, rho in ((x, before), (y, after)):
        sample[:, 5] = rho * sample[:, 2] + np.sqrt(1 - rho**2) * sample[:, 5]
    pairs = run(pair_pvalues, x, y)
    assert pairs[0] == ("2", "5", 0.001)
    assert pairs[1][2] > 0.05


def test_a_category_that_lost_its_link_to_a_number_is_named(rng):
    def draw(linked):
        level, noise = rng.integers(3, size=300), rng.normal(size=(2, 300))
        source = level if linked else rng.permutation(level)
        return pd.DataFrame({"kind": level.astype(str), "size": source + noise[0], "z": noise[1]})

    assert run(pair_pvalues, draw(True), draw(False))[0] == ("kind", "size", 0.001)


def test_copied_and_constant_columns_make_no_pair(rng):
    x, y = rng.normal(size=(2, 100, 1))
    assert run(pair_pvalues, x * [1, 0], y * [1, 0]) == []
    assert run(pair_pvalues, x * [1, 2], 2 * y * [1, 2]) == [("0", "1", 1.0)]
