import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean.data.table.frame import Frame
from kernelmean.design.design import Units
from kernelmean.design.relabellings import Splits
from kernelmean.embedding.samples import pool
from kernelmean.inference.homogeneity.columns.far import far_statistic, squared_distances


def far(x, y, rng):
    pooled = pool(x, y, None)
    splits = Splits.of(pooled, Units.of(pooled.sizes), 199, rng)
    squares = squared_distances(Frame.of_matrix(pooled.sample), splits.movable_rows())
    return far_statistic(squares, splits)


@pytest.mark.parametrize("wild", [30, 1e300])
@pytest.mark.parametrize("table", [False, True])
def test_a_few_rows_with_one_wild_cell_each_are_found(rng, wild, table):
    x, y = rng.normal(size=(2, 150, 12))
    y[range(12), range(12)] = wild
    if table:
        x[0, 0] = y[20, 1] = np.nan
        x, y = pd.DataFrame(x), pd.DataFrame(y)
    assert km.two_sample_test(x, y, rng=0).pvalue <= 0.01


def test_only_a_clear_gap_sets_rows_apart(rng):
    for draw in rng.standard_normal, rng.standard_cauchy:
        assert not any(far(*draw((2, 200, 4)), rng)[1] for _ in range(5))
    x, y = rng.normal(size=(2, 200, 4))
    x[:6] += 20
    y[:6] += 20
    statistic, apart = far(x, y, rng)
    assert apart
    assert statistic.pvalue == 1


def test_no_cut_parts_equal_rows(rng):
    x, y = rng.integers(2, size=(2, 200, 1))
    assert far(x, y, rng) is None
