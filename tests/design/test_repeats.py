import numpy as np
import pytest

from kernelmean.design.repeats import Repeats
from tests.level import simulate_level


def test_shares_and_shared_rows_count_what_they_say():
    repeats = Repeats.of([np.array([5, 5, 7, 8]), np.array([5, 5, 5, 8, 9])])
    assert repeats.shares == pytest.approx([1 / 4, 2 / 5])
    assert repeats.shared_rows == 4


@pytest.mark.parametrize("sizes", [(20, 20), (300, 300), (100, 2000)])
@pytest.mark.parametrize("values", [10, 500, 20_000])
def test_values_that_repeat_by_chance_keep_both_levels(rng, sizes, values):
    def pvalues():
        repeats = Repeats.of([(values * rng.random(size) ** 3).astype(int) for size in sizes])
        return repeats.change_pvalue(), repeats.sharing_pvalue(0)

    simulate_level(pvalues)


def test_records_that_are_copied_alike_keep_the_level_at_any_sizes(rng):
    def pvalue():
        sides = [np.repeat(rng.random(size), rng.geometric(0.5, size)) for size in (100, 500)]
        return Repeats.of(sides).change_pvalue()

    simulate_level(pvalue)


def test_bad_rows_explain_as_many_copies_as_are_allowed(rng):
    a, b = rng.random((2, 1000))
    b[:50], b[50:100] = a[:50], b[100:150]
    repeats = Repeats.of([a, b])
    assert repeats.change_pvalue() < 1e-6
    assert repeats.change_pvalue((0, 53)) == repeats.sharing_pvalue(50) == 1
    assert Repeats.of([a, np.append(a[:50], b[150:])]).sharing_pvalue(10) < 1e-6
