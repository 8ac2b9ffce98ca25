import numpy as np
import pytest

import kernelmean as km


def test_one_block_is_the_mean_and_one_for_each_value_the_median(rng):
    values = rng.lognormal(size=40)
    assert km.median_of_means(values, blocks=1) == pytest.approx(values.mean())
    assert km.median_of_means(values, blocks=40) == pytest.approx(np.median(values))


@pytest.mark.parametrize("bad", [1e12, -1.7e308, np.inf, np.nan])
def test_a_minority_of_bad_blocks_does_not_move_it(rng, bad):
    values = np.sort(rng.normal(3, 1, 2000))
    values[::400] = bad
    assert km.median_of_means(values, blocks=21, rng=0) == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, 2], "3 blocks.*values has 2"), ([], "empty"), (np.eye(3), "flat"), (["a"] * 3, "flat")],
)
def test_bad_input(values, message):
    with pytest.raises(km.InputError, match=message):
        km.median_of_means(values, blocks=3)
