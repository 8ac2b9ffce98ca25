import numpy as np
import pytest

from kernelmean.core.errors import InputError
from kernelmean.design.arguments import design_for
from kernelmean.inference.homogeneity.allowance import Allowance, allowed
from tests.pooling import pool


def allowance_of(samples, contamination, groups=None):
    return Allowance.of(samples, design_for(samples, groups=groups), contamination)


def spoiled(rows, n=100, m=300):
    y = np.arange(m, dtype=float)
    y[rows] = np.nan
    return pool(np.arange(n), y, None, drop_nonfinite=True)


@pytest.mark.parametrize(
    ("share", "size", "count"), [(0.07, 100, 7), (0.071, 100, 8), (0.01, 18, 1), (0, 50, 0)]
)
def test_the_count_is_rounded_up_but_not_by_floating_point(share, size, count):
    assert allowed(share, size) == count


def test_dropped_rows_come_off_their_own_sample():
    allowance = allowance_of(spoiled([4, 9]), (0.01, 0.01))
    assert allowance.left((0.01, 0.01)) == (1, 1)
    assert allowance.left((0.05, 0.0)) == (5, 0)


def test_past_the_allowance_the_error_names_a_share_that_works():
    samples = spoiled(np.arange(7, 17))
    with pytest.raises(InputError, match=r"y has .* 10 of its 300 rows, first at row 7.*=0\.034 "):
        allowance_of(samples, (0.01, 0.01))
    assert allowance_of(samples, (0.034, 0.034)).dropped == (0, 10)


def test_no_share_is_offered_when_half_the_rows_are_gone():
    with pytest.raises(InputError, match="too many"):
        allowance_of(spoiled(np.arange(200)), (0.4, 0.4))


def test_a_group_counts_once_however_many_rows_it_loses():
    groups = (np.arange(100) // 10, 10 + np.arange(300) // 10)
    allowance = allowance_of(spoiled([0, 1, 2, 35]), (0.1, 0.1), groups)
    assert (allowance.sizes, allowance.left((0.1, 0.1))) == ((10, 30), (1, 1))
    with pytest.raises(InputError, match="2 of its 30 groups"):
        allowance_of(spoiled([0, 35]), (0.01, 0.01), groups)
