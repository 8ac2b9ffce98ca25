import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kernelmean as km
from kernelmean.core.errors import InputError
from kernelmean.kernels import Kendall, Mallows, Ranking
from tests.kernels.domains import assert_works_everywhere, gram

PARTIAL = [
    Ranking("abcd"),
    Ranking(["d", {"a", "b"}, "c"]),
    Ranking("c", alternatives="abcd"),
    Ranking([], alternatives="dcba"),
    Ranking([("b", "c")], alternatives="abcd"),
]
PLACES = [[0, 1, 2, 3], [1, 1, 2, 0], [1, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 1]]


def signs(row):
    return np.array([int(a > b) - int(a < b) for a, b in combinations(row.tolist(), 2)])


@pytest.mark.parametrize("kernel", [Kendall(), Mallows()], ids=repr)
def test_works_everywhere(kernel, rng):
    for items in PARTIAL, rng.integers(4, size=(20, 5)), rng.integers(50, size=(6, 300)):
        assert_works_everywhere(kernel, items)


@pytest.mark.parametrize("count", [2, 7, 256, 257])
@pytest.mark.parametrize("levels", [3, 10**6])
def test_kernels_match_their_definitions(count, levels, rng):
    scores = rng.integers(levels, size=(4, count))
    pairs = list(map(signs, scores))
    np.testing.assert_allclose(Kendall()(scores), gram(np.dot, pairs) / len(pairs[0]), atol=1e-14)
    distances = gram(lambda a, b: np.sum((a - b) ** 2) / 4, pairs)
    np.testing.assert_allclose(Mallows(count**2)(scores), np.exp(-distances / count**2))


def test_kendall_without_ties_is_tau(rng):
    scores = rng.normal(size=(2, 2000))
    assert Kendall()(scores)[0, 1] == pytest.approx(stats.kendalltau(*scores).statistic)


def test_mallows_counts_discordant_pairs():
    items = [[1, 2, 3], [2, 1, 3], [3, 2, 1]]
    assert Mallows().fit(items) == Mallows(2.0)
    np.testing.assert_allclose(Mallows(1).rescaled(2)(items)[0], np.exp(-np.array([0, 1, 3]) / 2))
    assert Mallows().fit(items[:1] * 2).scale == 1


def test_the_scale_ignores_the_order_of_many_rows(rng):
    scores = rng.normal(size=(1000, 30))
    assert Mallows().fit(scores) == Mallows().fit(rng.permutation(scores))


def test_alternatives_left_out_tie_for_last_place():
    np.testing.assert_array_equal(Kendall()(PARTIAL), Kendall()(PLACES))


def test_scores_of_any_type_and_layout():
    expected = [[1, -1], [-1, 1]]
    for scores in [[2**62, 2**62 + 1], [1, 0]], np.uint8([[0, 255], [1, 0]]), np.eye(2, order="F"):
        np.testing.assert_array_equal(Kendall()(scores), expected)
    table = pd.DataFrame({"a": [1, 2], "b": [2, 1]})
    np.testing.assert_array_equal(Kendall()(table, table[["b", "a"]]), expected)


def test_rankings_are_equal_by_value():
    same = [
        Ranking(["a", {"b", "c"}]),
        Ranking(np.array(["a"]), alternatives="cba"),
        Ranking([["a"], [], ("c", "b")]),
    ]
    assert len({*same, pickle.loads(pickle.dumps(same[0]))}) == 1
    assert same[0] not in (Ranking("abc"), Ranking("a", alternatives="abd"))
    assert repr(same[1]) == "Ranking(['a', {'b', 'c'}])"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Ranking("aba"), "'a' more than once"),
        (lambda: Ranking("ab", alternatives="a"), "'b', which alternatives lacks"),
        (lambda: Ranking({"a", "b"}), "best first"),
        (lambda: Ranking([[["a"]]]), "hashable"),
        (lambda: Mallows(0), "scale"),
        (lambda: Kendall()([Ranking("ab")], [Ranking("abc")]), "Row 0 of y.*only one has 'c'"),
        (lambda: Kendall()([Ranking("a")]), "at least 2 alternatives"),
        (lambda: Kendall()([1, 2, 3]), "only 1 column"),
        (lambda: Kendall()([[1, 2]], [[1, 2, 3]]), "2 columns but y has 3"),
        (lambda: Kendall()([[1, 2], [1, 2, 3]]), "all of one length"),
        (lambda: km.mmd([Ranking("ab")], [[1, 2]], Kendall()), "row 0 of y"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
