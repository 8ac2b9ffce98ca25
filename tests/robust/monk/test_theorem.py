import math

import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels


@pytest.mark.parametrize(("bad_rows", "eta"), [(0, 0.05), (1, 0.5), (50, 0.05), (3000, 0.001)])
def test_the_count_is_the_smallest_odd_one_that_meets_the_conditions(bad_rows, eta):
    def holds(count):
        return bad_rows < count * (0.5 - math.sqrt(72 * math.log(1 / eta) / count))

    count = km.monk_blocks(10**6, bad_rows=bad_rows, eta=eta)
    assert count % 2 == 1
    assert holds(count)
    assert not holds(count - 2)


def test_too_few_rows_are_refused_with_the_number_needed():
    assert km.monk_blocks(1727) == 863
    with pytest.raises(km.InputError, match=r"863 blocks.*1,727 rows"):
        km.monk_blocks(1726)
    with pytest.raises(km.InputError, match="does not hold"):
        km.monk_bound(np.arange(500), np.arange(5000))


def test_the_bound_is_the_formula(rng):
    x, y = rng.normal(size=(2, 3000, 2)) * [1, 2] + 1e9
    for eta in 0.5, 0.01:
        log, spreads = math.log(1 / eta), x.var(axis=0) + y.var(axis=0)
        delta = math.sqrt(72 * log / km.monk_blocks(3000, eta=eta))
        terms = math.sqrt(spreads.max() * log / delta), 2 * math.sqrt(spreads.sum())
        expected = 12 / delta * max(terms) / math.sqrt(3000)
        assert km.monk_bound(x, y, kernels.Linear(), eta=eta, rng=0) == pytest.approx(expected, 0.1)


def test_the_bound_covers_the_error_and_ignores_the_bad_rows(rng):
    options = {"bad_rows": 10, "eta": 0.3}
    for _ in range(3):
        x, y = rng.standard_t(3, (2, 20_000, 2))
        x[:10] = 1e7
        blocks = km.monk_blocks(20_000, **options)
        value = km.monk_mmd(x, y + np.array([3, 4]), kernels.Linear(), blocks=blocks, rng=rng).value
        assert abs(value - 5) <= km.monk_bound(x, y, kernels.Linear(), rng=rng, **options) < 2
