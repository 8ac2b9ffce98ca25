"""The unsplit member, and the witness test on small samples."""

from math import comb

import numpy as np
import pandas as pd
import pytest

from kernelmean.design.arguments import design_for
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.witness.unsplit import unsplit_test, varying_columns
from tests.inference.homogeneity.witness.test_procedure import robust
from tests.level import simulate_level


def opposite_with_ties(rng):
    x, y = rng.normal(size=(2, 15, 2)).round(1)
    x[:, 1], y[:, 1] = x[:, 1] > 0, y[:, 1] > 0
    x[:2], y[:2] = [5, 1], [-5, 0]
    return x, y, (2, 2), {}


def pairs_with_ties(rng):
    x, y = (3 * rng.normal(size=(2, 20))).round() + 10 * rng.integers(9, size=20)
    x[:2] += 50
    y[-2:] -= 50
    return x, y, (2, 2), {"paired": True}


def groups_of_unlike_length(rng):
    x, y = (rng.random(size) < 0.15 for size in (20, 60))
    return x, y, (0, 0), {"groups": (np.arange(20), 20 + np.arange(60) // 6)}


@pytest.mark.parametrize("null", [opposite_with_ties, pairs_with_ties, groups_of_unlike_length])
def test_level(null, rng):
    def pvalue():
        x, y, bad, options = null(rng)
        family = Family.of(Samples.of({"x": x, "y": y}, None), None)
        design = design_for(family.samples, **options)
        return unsplit_test(family, varying_columns(family), design, rng)(*bad)

    simulate_level(pvalue)


def test_one_column_gets_its_share_of_the_exact_pvalue():
    """One row of each sample is deleted, and the column has 20/21 of the member's 85%."""
    result = robust(np.arange(10), np.arange(10) + 20)
    assert result.pvalue == pytest.approx(2 / comb(18, 9) / (0.85 * 20 / 21))
    assert result.smallest_pvalue == pytest.approx(result.pvalue)
    assert result.tolerated_contamination == 0.5 - 0.1
    pairs = robust(np.arange(14), 2.0 * np.arange(14) + 1, paired=True)
    assert pairs.pvalue == pytest.approx(2 * 0.5**12 / (0.85 * 20 / 21))


def number(rng):
    x, y = rng.normal(size=(2, 6, 3))
    y[:, 1] += 10
    return x, y, {}


def beside_constants(rng):
    x, y, _ = number(rng)
    return *(np.hstack([own, np.ones((6, 20))]) for own in (x, y)), {}


def category(rng):
    tables = ({"kind": list(own), "size": rng.normal(size=12)} for own in ("ab" * 6, "c" * 12))
    return *map(pd.DataFrame, tables), {}


def emptied(rng):
    x, y = rng.normal(size=(2, 12, 2))
    y[1:, 0] = np.nan
    return pd.DataFrame(x), pd.DataFrame(y), {}


def beside_gaps(rng):
    x, y = rng.normal(size=(2, 12, 2))
    y[:, 0] += 5
    x[:3, 0] = y[:3, 0] = np.nan
    return pd.DataFrame(x), pd.DataFrame(y), {}


def ratings(rng):
    return rng.integers(1, 4, 20), rng.integers(3, 6, 20), {}


def spread(rng):
    x, y = rng.normal(size=(2, 15, 5))
    return x, 3 * y, {}


def correlation(rng):
    x, y = rng.normal(size=(2, 15, 2))
    return x[:, :1] * [1, 1] + x / 5, y[:, :1] * [1, -1] + y / 5, {}


def groups(rng):
    x, y = rng.normal(size=(2, 60, 2))
    y[:, 0] += 3
    y[::10] = -1000
    return x, y, {"groups": np.arange(120).reshape(2, -1) // 10}


def strings(rng):
    return *(
        ["".join(rng.choice(list(own), 40)) for _ in range(8)] for own in ("acgt", "aaaacgt")
    ), {}


@pytest.mark.parametrize(
    "problem",
    [
        number,
        beside_constants,
        category,
        emptied,
        beside_gaps,
        ratings,
        spread,
        correlation,
        groups,
        strings,
    ],
)
def test_a_clear_change_in_few_rows_is_found_with_every_seed(problem, rng):
    x, y, options = problem(rng)
    assert all(robust(x, y, rng=seed, **options).reject for seed in range(3))


def test_the_learned_member_gets_the_whole_level_if_the_other_cannot_reject(rng):
    x, y = rng.normal(size=(2, 6, 30))
    assert robust(x, y + 9).reject


@pytest.mark.parametrize(
    ("name", "value", "by", "levels"),
    [
        ("PlantGrowth", "weight", "group", ["trt1", "trt2"]),
        ("anorexia", "Postwt", "Treat", ["Cont", "FT"]),
    ],
)
def test_classic_experiments_differ_with_every_seed(name, value, by, levels, data):
    table = pd.read_csv(data / "tables" / f"{name}.csv")
    x, y = (table.loc[table[by] == level, [value]] for level in levels)
    assert all(robust(x, y, rng=seed).reject for seed in range(10))
