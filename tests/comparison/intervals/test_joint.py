from itertools import combinations

import numpy as np
import polars as pl
import pytest

from kernelmean.comparison.intervals.cells import table_cells
from kernelmean.comparison.intervals.joint import farthest_pair
from kernelmean.comparison.intervals.rows import WeightedRows
from kernelmean.data.table.frame import Column
from tests.pooling import study_of


def test_the_farthest_pair_equals_its_definition(rng):
    def table(n):
        numbers = {name: rng.normal(size=n) for name in "abc"}
        roles = {"site": rng.choice(["p", "q"], n), "weight": rng.random(n)}
        return pl.DataFrame({**numbers, "d": rng.choice(list("uvwxyz"), n), **roles})

    study = study_of(table(150), table(90), strata="site", weights="weight")
    samples, columns = study.described, list(study.cells.columns.values())
    rows = WeightedRows.of(samples.rows, samples.labels, study.weights, study.design)
    cells = [table_cells(column.take(rows.rows)) for column in columns]
    gaps = np.where(rows.rows < 150, 1 / 150, -1 / 90) * study.weights[rows.rows]

    def distance(i, j):
        keys = np.unique([cells[i], cells[j], rows.strata], axis=1, return_inverse=True)[1]
        return np.abs(np.bincount(keys.ravel(), gaps)).sum() / 2

    expected = max((distance(i, j), i, j) for i, j in combinations(range(4), 2))
    assert farthest_pair(columns, rows) == pytest.approx(expected)


@pytest.mark.parametrize("ones", [1, 30, 50, 99])
def test_flags_and_missing_values_keep_their_own_cells(ones):
    values = np.append(np.arange(100) < ones, np.nan)
    assert len(np.unique(table_cells(Column("number", values)))) == 3
