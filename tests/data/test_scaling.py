import numpy as np
import pytest

from kernelmean.data.scaling import robust_scale


@pytest.mark.parametrize("size", [1, 2, 3, 10, 11, 1000, 1001])
@pytest.mark.parametrize("decimals", [0, 8])
def test_the_centre_is_the_median_and_the_values_are_left_alone(size, decimals):
    values = np.random.default_rng(size).normal(size=size).round(decimals)
    given = values.copy()
    assert robust_scale(values)[0] == np.median(given)
    np.testing.assert_array_equal(values, given)
