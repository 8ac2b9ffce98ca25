import pytest
from scipy import stats

from tests.level import RUNS, most_rejections, simulate_level


def test_a_true_level_of_ten_percent_is_caught(rng):
    assert stats.binom.sf(most_rejections(0.05), RUNS, 0.10) >= 0.95
    simulate_level(rng.random)
    with pytest.raises(AssertionError, match=r"at 0\.05"):
        simulate_level(lambda: rng.choice([0.01, 0.9], p=[0.1, 0.9]))
