import numpy as np
import pandas as pd
import pytest

from kernelmean import kernels
from kernelmean.data.table.frame import Frame
from kernelmean.design.arguments import design_for
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.columns.pairs import PairTests
from kernelmean.inference.homogeneity.options import Options
from tests.level import simulate_level
from tests.pooling import pool, relabel


def column_tests(x, y, n_resamples, **design):
    samples, rng = pool(x, y, kernels.Delta()), np.random.default_rng(0)
    frame = samples.values if isinstance(x, pd.DataFrame) else Frame.of_matrix(samples.values)
    return samples, ColumnTests(frame, relabel(samples, n_resamples, rng, **design), rng)


def by_column(x, y, n_resamples=999, **design):
    return column_tests(x, y, n_resamples, **design)[1].pvalues()


def by_pair(x, y, n_resamples=999, **design):
    samples, tests = column_tests(x, y, n_resamples, **design)
    rng = np.random.default_rng(0)
    options = Options(alpha=0.05, n_resamples=n_resamples, contamination=(0, 0), rng=rng)
    pairs = PairTests(tests.scores, samples, design_for(samples, **design), options)
    return [(*names, pairs.pvalue(names)) for names in list(pairs.strongest)[:10]]


def named(pvalues):
    return {name for name, pvalue in pvalues.items() if pvalue <= 0.05}


@pytest.mark.parametrize("width", [25, 500])
def test_only_the_shifted_column_is_named(rng, width):
    x, y = rng.normal(size=(2, 100, width))
    y[:, 7] += 1.2
    pvalues = by_column(x, y)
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

    pvalues = by_column(draw(False), draw(True))
    assert set(pvalues) - named(pvalues) == {"same", "constant", "empty"}
    assert pvalues["constant"] == pvalues["empty"] == 1


@pytest.mark.parametrize("kind", ["rows", "groups", "pairs"])
def test_family_error_rates(rng, kind):
    group = np.repeat(np.arange(10), 4)
    options = {"rows": {}, "groups": {"groups": (group, group + 10)}, "pairs": {"paired": True}}

    def smallest():
        x, y = rng.exponential(size=(2, 40, 4)).round(1)
        if kind == "groups":
            x, y = x[group], y[group]
        if kind == "rows":
            x = x[:8]
        columns = by_column(x, y, 19, **options[kind])
        pairs = by_pair(x, y, 19, **options[kind])
        return min(columns.values()), pairs[0][2]

    assert simulate_level(smallest).mean(axis=0) == pytest.approx(0.525, abs=0.05)


@pytest.mark.parametrize(("before", "after"), [(0, 0.5), (-0.3, 0.3), (0.99, 0.95)])
def test_the_pair_whose_correlation_changed_is_named(rng, before, after):
    x, y = rng.normal(size=(2, 400, 12))
    for sample, rho in ((x, before), (y, after)):
        sample[:, 5] = rho * sample[:, 2] + np.sqrt(1 - rho**2) * sample[:, 5]
    pairs = by_pair(x, y)
    assert pairs[0] == ("2", "5", 0.001)
    assert pairs[1][2] > 0.05


def test_a_category_that_lost_its_link_to_a_number_is_named(rng):
    def draw(linked):
        level, noise = rng.integers(3, size=300), rng.normal(size=(2, 300))
        source = level if linked else rng.permutation(level)
        return pd.DataFrame({"kind": level.astype(str), "size": source + noise[0], "z": noise[1]})

    assert by_pair(draw(True), draw(False))[0] == ("kind", "size", 0.001)


def test_copied_and_constant_columns_make_no_pair(rng):
    x, y = rng.normal(size=(2, 100, 1))
    assert by_pair(x * [1, 0], y * [1, 0]) == []
    assert by_pair(x * [1, 2], 2 * y * [1, 2]) == [("0", "1", 1.0)]
