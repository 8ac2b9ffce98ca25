import numpy as np
import pytest

from kernelmean import kernels
from kernelmean.data.sample import objects


def named(sample):
    return {own.name: own.values.tolist() for own in kernels.Kendall()._dictionary(sample).features}


@pytest.mark.parametrize(
    "rankings",
    [
        [kernels.Ranking("BAC"), kernels.Ranking("C", alternatives="ABC")],
        [{"C": 3, "B": 1, "A": 2}, {"A": 5, "B": 5, "C": 0}],
    ],
)
def test_ranks_and_preferences(rankings):
    features = named(objects(rankings))
    assert features["rank of A"] == [2, 2]
    assert features["C first"] == [False, True]
    assert features["A > C"] == [True, False]
    assert (features["A > B"], features["B > A"]) == ([False, False], [True, False])
    assert "C > A" not in features  # without ties, it says no more than A > C


def test_of_many_alternatives_the_best_are_used(rng):
    features = named(np.arange(600) + rng.normal(size=(5, 600)))
    assert len(features) <= 2000
    assert "0 > 1" in features
    assert "rank of 599" not in features
