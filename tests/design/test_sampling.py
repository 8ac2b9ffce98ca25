import numpy as np
import pytest

import kernelmean as km
from kernelmean.design import sampling

X, Y = np.arange(6.0), np.arange(6.0) + 0.5
ONES = np.ones(6)


@pytest.mark.parametrize("contamination", [0, 0.01])
def test_counts_give_the_answer_of_repeated_rows(rng, contamination):
    counts = rng.integers(0, 30, size=(2, 6))
    found = km.two_sample_test(X, Y, counts=counts, contamination=contamination, rng=0)
    repeated = np.repeat(X, counts[0]), np.repeat(Y, counts[1])
    expected = km.two_sample_test(*repeated, contamination=contamination, rng=0)
    assert (found.statistic, found.pvalue) == (expected.statistic, expected.pvalue)


def test_equal_weights_and_a_single_stratum_change_nothing():
    found = km.two_sample_test(X, Y, weights=(2 * ONES, 5 * ONES), strata=(ONES, ONES), rng=0)
    assert found.pvalue == km.two_sample_test(X, Y, rng=0).pvalue


def test_huge_counts_are_thinned_with_a_warning(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_COUNTED", 2000)
    with pytest.warns(km.KernelMeanWarning, match="drawn at random"):
        result = km.two_sample_test([0, 1], [0, 1], counts=([4e12, 6e12], [6e12, 4e12]), rng=0)
    assert result.reject


def test_strata_with_one_sample_are_left_out():
    strata = list("aabbcc"), list("aabbdd")
    with pytest.warns(km.KernelMeanWarning, match="4 rows in 2 of 4 strata.*'c', 'd'"):
        found = km.two_sample_test(X, Y, strata=strata, rng=0)
    expected = km.two_sample_test(X[:4], Y[:4], strata=[list("aabb")] * 2, rng=0)
    assert found.pvalue == expected.pvalue


def test_standardised_weights_give_each_stratum_its_pooled_share():
    labels, strata = np.repeat([0, 1], [4, 6]), np.array([0, 0, 0, 1, 0, 1, 1, 1, 1, 2])
    weights = sampling.standardised(np.ones(10), labels, strata)
    shares = [np.bincount(strata[labels == i], weights[labels == i], 3) for i in (0, 1)]
    np.testing.assert_allclose(shares, np.outer([4, 6], [4 / 9, 5 / 9, 0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": ONES}, "must hold 2 arrays"),
        ({"weights": (ONES, ONES[:5])}, "weights for y must be one value for each of its 6 rows"),
        ({"weights": (ONES, 2 - X)}, r"in y, row 3 \(counted from 0\), it is -1"),
        ({"weights": (ONES, [1, 1, None, 1, 1, 1])}, "row 2 .* it is missing"),
        ({"weights": (ONES, ONES * np.inf)}, "it is inf"),
        ({"weights": (ONES, 0 * ONES)}, "Every row of y has a weight or a count of 0"),
        ({"weights": (list("abcdef"),) * 2}, "must be numbers"),
        ({"weights": (np.ones((6, 2)),) * 2}, "must be one column"),
        ({"counts": (ONES, Y)}, "whole numbers.*pass them as weights"),
        ({"strata": (X, Y)}, "No stratum .* use adjust"),
        ({"strata": (X % 2, X % 2), "paired": True}, "paired cannot be combined with strata"),
        ({"weights": (X + 1, 9 - X), "paired": True}, "their weights must be equal"),
        ({"strata": (X % 2, X % 2), "groups": (X // 2, X // 2 + 9)}, "rows in several strata"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(km.InputError, match=message):
        km.two_sample_test(X, Y, **arguments)
