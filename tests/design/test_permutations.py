import itertools
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kernelmean.design.permutations import permutations


def every_arrangement(labels, strata):
    orders = map(list, itertools.permutations(range(len(labels))))
    return {tuple(labels[order]) for order in orders if np.array_equal(strata[order], strata)}


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=3, max_size=6))
def test_an_enumeration_lists_each_arrangement_once(rows):
    labels, strata = np.array(rows).T
    found, enumerated = permutations(labels, strata, 999, np.random.default_rng(0))
    assert enumerated
    assert np.array_equal(found[0], labels)
    assert Counter(map(tuple, found)) == dict.fromkeys(every_arrangement(labels, strata), 1)


def test_random_arrangements_are_uniform_within_strata(rng):
    labels, strata = np.array([0, 1, 2, 0, 1, 0, 1]), np.array([0, 1, 0, 1, 0, 2, 2])
    draws = [permutations(labels, strata, 23, rng) for _ in range(200)]
    assert not any(enumerated for _, enumerated in draws)
    counts = Counter(tuple(row) for found, _ in draws for row in found[1:])
    assert set(counts) == every_arrangement(labels, strata)
    assert stats.chisquare(list(counts.values())).pvalue > 0.001
