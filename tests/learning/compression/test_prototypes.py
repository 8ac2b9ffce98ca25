"""`prototypes`, against the Gram matrix and `mmd`."""

import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from kernelmean import kernels
from kernelmean.learning.compression import search, witness


def subset_mmd(gram, rows):
    contrast = np.full(len(gram), 1 / len(gram))
    contrast[list(rows)] -= 1 / len(rows)
    return np.sqrt(max(contrast @ gram @ contrast, 0))


@pytest.fixture
def few_candidates(monkeypatch):
    """Take the routes of a large sample from 200 rows on."""
    monkeypatch.setattr(search, "MOST_CANDIDATES", 200)
    monkeypatch.setattr(witness, "_LANDMARKS", 100)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=12), st.data())
def test_the_rows_are_distinct_and_the_mmd_is_theirs(x, data):
    count = data.draw(st.integers(1, len(x)))
    criticisms = data.draw(st.integers(0, len(x) - count))
    kernel = data.draw(st.sampled_from([kernels.Gaussian(), kernels.Linear(), kernels.Energy()]))
    result = km.prototypes(x, count, kernel, criticisms=criticisms)
    assert (len(result.positions), len(result.criticisms)) == (count, criticisms)
    assert len({*result.positions, *result.criticisms}) == count + criticisms
    assert result.mmd_exact
    assert result.mmd == pytest.approx(subset_mmd(result.kernel(x), result.positions), abs=1e-6)


def test_no_swap_lowers_the_mmd(rng):
    gram = kernels.Gaussian(1)(rng.normal(size=(30, 2)))
    chosen = set(search.closest_subset(gram, gram.mean(axis=0), 6).tolist())
    swaps = (chosen - {old} | {new} for old in chosen for new in set(range(30)) - chosen)
    assert subset_mmd(gram, chosen) <= min(subset_mmd(gram, swap) for swap in swaps)


def test_the_random_mmd_is_the_root_mean_square_over_all_subsets(rng):
    x = rng.normal(size=(8, 2))
    result = km.prototypes(x, 3)
    gram = result.kernel(x)
    squares = [subset_mmd(gram, rows) ** 2 for rows in combinations(range(8), 3)]
    assert result.random_mmd == pytest.approx(np.sqrt(np.mean(squares)))


def test_clusters_get_their_shares_and_small_ones_become_criticisms(rng):
    cluster = np.repeat(np.arange(5), [150, 90, 48, 7, 5])
    x = 20 * np.eye(5)[cluster] + rng.normal(0, 0.2, (300, 5))
    result = km.prototypes(x, 6, kernels.Gaussian(5), criticisms=2)
    assert np.bincount(cluster[result.positions]).tolist() == [3, 2, 1]
    assert cluster[result.criticisms].tolist() == [3, 4]
    assert result.mmd < result.random_mmd / 5


def test_a_small_cluster_of_bad_rows_gets_no_prototype(rng):
    x = rng.normal(size=(400, 50))
    x[:7] = 30
    result = km.prototypes(x, 25, criticisms=1)
    assert result.positions.min() >= 7 > result.criticisms[0]
    gram = result.kernel(x)
    assert search.closest_subset(gram, gram.mean(axis=0), 25).min() < 7  # by the MMD alone


def test_positions_count_the_rows_that_were_left_out(rng):
    x = rng.normal(size=(40, 2))
    clean = km.prototypes(x, 4, criticisms=2)
    with pytest.warns(km.KernelMeanWarning, match="Left out 2 rows"):
        result = km.prototypes(np.vstack([[np.nan, 0], [0, np.inf], x]), 4, criticisms=2)
    assert result.positions.tolist() == (clean.positions + 2).tolist()
    assert result.criticisms.tolist() == (clean.criticisms + 2).tolist()
    assert (result.size, result.mmd, len(result.notes)) == (40, clean.mmd, 1)


@pytest.mark.usefixtures("few_candidates")
@pytest.mark.parametrize("kernel", [kernels.Gaussian(), kernels.Energy()], ids=repr)
def test_a_large_sample_has_an_exact_mmd_or_a_close_lower_bound(kernel, rng, monkeypatch):
    x = rng.normal(100, 1, size=(1000, 3))
    x[-30:] += 12
    exact = km.prototypes(x, 8, kernel, criticisms=1, rng=0)
    assert exact.mmd_exact
    assert exact.mmd == pytest.approx(km.mmd(x, x[exact.positions], exact.kernel))
    assert exact.criticisms[0] >= 970
    monkeypatch.setattr(witness, "_EXACT_ROWS", 500)
    bound = km.prototypes(x, 8, kernel, rng=0)
    assert bound.positions.tolist() == exact.positions.tolist()
    assert not bound.mmd_exact
    assert "at least" in repr(bound)
    assert 0.97 * exact.mmd < bound.mmd <= exact.mmd


def ring(size):
    return np.roll(np.eye(size, dtype=int), 1, 0) + np.roll(np.eye(size, dtype=int), -1, 0)


@pytest.mark.parametrize(
    ("x", "kernel"),
    [
        (pl.DataFrame({"w": [1.5, None, 1.2, 9.5, 9.1, 9.9], "c": list("aaabbb")}), None),
        (["AAAAAC", "AAAACA", "AAAAAA", "GTGTGT", "GTGTGG", "TGTGTG"], None),
        (
            [ring(4), ring(5), ring(6), *(1 - np.eye(n, dtype=int) for n in (5, 5, 6))],
            kernels.WeisfeilerLehman(),
        ),
        (list("aaabbb"), kernels.Delta()),
    ],
    ids=["table", "strings", "graphs", "labels"],
)
def test_each_half_of_a_sample_of_any_kind_gets_a_prototype(x, kernel):
    result = km.prototypes(x, 2, kernel, criticisms=1)
    assert (result.positions // 3).tolist() == [0, 1]
    assert json.loads(json.dumps(result.to_dict()))["type"] == "prototypes"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (5, {"count": 0}, "count must be a whole number"),
        (5, {"count": 2, "criticisms": -1}, "criticisms must be a whole number"),
        (5, {"count": 4, "criticisms": 2}, "5 usable rows, which is too few"),
        (4001, {"count": 2001}, "at most 2,000"),
    ],
)
def test_impossible_counts_are_refused(rows, options, message):
    with pytest.raises(km.InputError, match=message):
        km.prototypes(np.arange(rows), kernel=kernels.Linear(), **options)
