import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean.inference.homogeneity.columns.far import far_statistic
from kernelmean.robust.centre import robust_distances
from tests.pooling import pool, relabel


def far(x, y, rng):
    samples = pool(x, y, None)
    relabellings = relabel(samples, 199, rng)
    squares = robust_distances(samples.columns) ** 2
    return far_statistic(squares, relabellings)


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
