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
    return far_statistic(robust_distances(samples.columns), relabellings)


@pytest.mark.parametrize("wild", [30, 1e300])
@pytest.mark.parametrize("table", [False, True])
def test_a_few_rows_with_one_wild_cell_each_are_found(rng, wild, table):
    x, y = rng.normal(size=(2, 150, 12))
    y[range(12), range(12)] = wild
    if table:
        x[0, 0] = y[20, 1] = np.nan
        x, y = pd.DataFrame(x), pd.DataFrame(y)
    assert km.two_sample_test(x, y, rng=0).pvalue <= 0.01


def test_the_rows_are_cut_at_a_clear_gap(rng):
    x, y = rng.normal(size=(2, 200, 4))
    x[:6] += 20
    y[:6] += 20
    assert far(x, y, rng).pvalue == 1  # a cut elsewhere would find the samples a little uneven


def test_no_cut_parts_equal_rows(rng):
    x, y = rng.integers(2, size=(2, 200, 1))
    assert far(x, y, rng) is None
