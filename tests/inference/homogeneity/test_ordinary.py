from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from kernelmean import kernels
from kernelmean.core.errors import InputError
from kernelmean.design.design import Design
from kernelmean.design.order import in_canonical_order
from kernelmean.design.relabellings import BINS
from tests.level import simulate_level
from tests.pooling import pool, relabel

GAUSSIAN = kernels.Gaussian(1.0)
pytestmark = pytest.mark.filterwarnings("ignore:.*(too small|Rows repeat)")


def u_statistic(gram, in_x):
    def within(rows):
        block = gram[np.ix_(rows, rows)]
        return (block.sum() - block.trace()) / (len(block) * (len(block) - 1))

    return within(in_x) + within(~in_x) - 2 * gram[np.ix_(in_x, ~in_x)].mean()


def every_split(gram, n):
    rows = np.arange(len(gram))
    return np.array([u_statistic(gram, np.isin(rows, own)) for own in combinations(rows, n)])


@given(st.integers(2, 5), st.integers(2, 5), st.integers(0, 99))
def test_enumeration_equals_the_definition(n, m, seed):
    z = np.random.default_rng(seed).integers(4, size=(n + m, 2)).astype(float)
    expected = every_split(GAUSSIAN(z), n)
    for method in ("permutation", "nystrom"):
        result = km.two_sample_test(z[:n], z[n:], GAUSSIAN, method=method, rng=seed)
        assert result.method == method
        assert result.statistic == pytest.approx(expected[0], abs=1e-9)
        assert np.sort(result.null_distribution) == pytest.approx(np.sort(expected), abs=1e-9)
        assert result.pvalue == np.mean(expected >= expected[0] - 1e-11)


def test_groups_count_once_each_whatever_their_size(rng):
    sizes = np.array([1, 600, 3, 2, 1, 40, 7])
    group = np.repeat(np.arange(7), sizes)
    order = np.concatenate([rng.permutation(604), 604 + rng.permutation(50)])
    z, group = rng.normal(size=(654, 2)), group[order]
    means = (group[:, None] == np.arange(7)) / sizes
    expected = every_split(means.T @ GAUSSIAN(z) @ means, 3)
    result = km.two_sample_test(z[:604], z[604:], GAUSSIAN, groups=(group[:604], group[604:]))
    assert result.statistic == pytest.approx(expected[0])
    assert np.sort(result.null_distribution) == pytest.approx(np.sort(expected))


def test_pairs_swap_within_pairs(rng):
    x, y = rng.normal(size=(2, 6, 2))
    gram = GAUSSIAN(np.vstack([x, y]))
    swaps = map(np.array, product([True, False], repeat=6))
    expected = [u_statistic(gram, np.concatenate([kept, ~kept])) for kept in swaps]
    result = km.two_sample_test(x, y, GAUSSIAN, paired=True)
    assert np.sort(result.null_distribution) == pytest.approx(np.sort(expected))
    assert result.smallest_pvalue == 2 / 64


@pytest.mark.parametrize("sizes", [(1511, 1013), (20, 3000)])
def test_binned_statistics_are_u_statistics_of_their_splits(rng, sizes):
    x, y = rng.normal(size=sizes[0]), rng.normal(size=sizes[1])
    result = km.two_sample_test(x, y, GAUSSIAN, n_resamples=2, rng=1)
    samples = pool(x, y, GAUSSIAN)
    samples, design = in_canonical_order(samples, Design.of_rows(samples))
    relabellings = design.relabellings(samples, 2, np.random.default_rng(1))
    gram = GAUSSIAN(samples.values)
    expected = [
        u_statistic(gram, in_x[relabellings.bins.labels]) for in_x in relabellings.labels == 0
    ]
    assert [result.statistic, *result.null_distribution] == pytest.approx(expected)
    assert result.statistic == pytest.approx(km.unbiased_mmd_squared(x, y, GAUSSIAN))


@pytest.mark.parametrize("sizes", [(20, 200_000), (3001, 100_003), (50_021, 50_021)])
def test_bins_are_few_and_of_one_size(rng, sizes):
    samples = pool(np.zeros(sizes[0]), np.zeros(sizes[1]), kernels.Linear())
    relabellings = relabel(samples, 9, rng)
    assert relabellings.bins.count <= 4 * BINS
    assert len(set(relabellings.counts[:-2])) == 1
    assert np.sum(relabellings.labels[0] == 0) > min(sizes[0], 32) - 1
    assert set((relabellings.labels == 0) @ relabellings.counts) == {sizes[0]}


@pytest.mark.parametrize("kernel", [GAUSSIAN, None, [GAUSSIAN, kernels.Linear()]])
def test_smallest_pvalues_by_enumeration(kernel):
    result = km.two_sample_test([0, 1, 2], [10, 11, 12], kernel)
    assert (result.pvalue, result.smallest_pvalue, result.reject) == (0.1, 0.1, False)
    subject = np.repeat([0, 1, 2], 10)
    grouped = km.two_sample_test(subject, subject + 10, kernel, groups=(subject, subject + 3))
    assert grouped.pvalue == 0.1


@pytest.mark.parametrize("method", ["permutation", "nystrom"])
@pytest.mark.parametrize(
    ("x", "y"), [([1, 1, 1, 1], [1, 1, 1, 9]), ([0] * 5, [0, 0, 1]), ([0.1] * 1503, [0.1] * 907)]
)
def test_ties_count(x, y, method):
    assert km.two_sample_test(x, y, GAUSSIAN, method=method, rng=0).pvalue == 1


def null_rows(n, m):
    return lambda rng: (rng.normal(size=(n, 2)), rng.normal(size=(m, 2)), {})


def null_discrete(rng):
    return rng.integers(2, size=(30, 2)), rng.integers(2, size=(12, 2)), {}


def null_groups(count):
    def draw(rng):
        group = np.repeat(np.arange(2 * count), rng.integers(1, 8, size=2 * count))
        z = rng.normal(size=2 * count)[group] + 0.2 * rng.normal(size=len(group))
        in_x = group < 0.8 * count
        return z[in_x], z[~in_x], {"groups": (group[in_x], group[~in_x])}

    return draw


def null_pairs(count):
    def draw(rng):
        x, y = rng.normal(size=(count, 2)) + 0.3 * rng.normal(size=(2, count, 2))
        return x, y, {"paired": True}

    return draw


QUADRATIC = kernels.Polynomial()


@pytest.mark.parametrize(
    ("draw", "kernel", "method"),
    [
        (null_rows(200, 20), GAUSSIAN, "auto"),
        (null_rows(340, 100), QUADRATIC, "auto"),
        (null_rows(5, 600), QUADRATIC, "auto"),
        (null_rows(30, 10), GAUSSIAN, "nystrom"),
        (null_rows(30, 10), [GAUSSIAN, QUADRATIC], "auto"),
        (null_groups(10), GAUSSIAN, "auto"),
        (null_groups(80), QUADRATIC, "auto"),
        (null_pairs(30), GAUSSIAN, "auto"),
        (null_pairs(220), QUADRATIC, "auto"),
        (null_rows(25, 6), None, "auto"),
        (null_discrete, None, "auto"),
        (null_groups(6), None, "auto"),
        (null_pairs(15), None, "auto"),
    ],
)
def test_level(rng, draw, kernel, method, monkeypatch):
    # With these limits the larger cases are binned, and the most unequal one leaves bins fixed.
    monkeypatch.setattr("kernelmean.inference.homogeneity.statistics._UNBINNED_ROWS", 250)
    monkeypatch.setattr("kernelmean.inference.homogeneity.statistics.BINS", 64)

    def pvalue():
        x, y, options = draw(rng)
        test = km.two_sample_test(x, y, kernel, method=method, n_resamples=19, rng=rng, **options)
        return test.pvalue

    assert 0.48 < np.mean(simulate_level(pvalue)) < 0.6


def test_sorted_rows_keep_their_power(rng):
    x, y = np.sort(rng.normal(size=(2, 1500)))
    assert km.two_sample_test(x, y + 0.25, GAUSSIAN, rng=0).pvalue == 0.001


@pytest.mark.parametrize("kernel", [GAUSSIAN, None])
def test_pairing_shows_a_shift_that_is_small_beside_the_spread(rng, kernel):
    x = rng.normal(size=(60, 2))
    y = x + 0.02 + 0.01 * rng.normal(size=x.shape)
    assert km.two_sample_test(x, y, kernel, paired=True, rng=0).pvalue == 0.001
    assert km.two_sample_test(x, y, kernel, rng=0).pvalue > 0.5


def test_a_list_reports_the_kernel_that_saw_the_change(rng):
    x, y = rng.normal(size=(2, 200))
    result = km.two_sample_test(x, 2 * y, [kernels.Linear(), GAUSSIAN], rng=0)
    assert (result.pvalue, result.kernel) == (0.001, GAUSSIAN)


def test_auto_turns_to_landmarks_on_large_samples_without_features(rng):
    x, y = rng.normal(size=(2, 30_000))
    result = km.two_sample_test(x, y + 0.1, GAUSSIAN, rng=0)
    assert (result.method, result.pvalue) == ("nystrom", 0.001)
    assert result.statistic == pytest.approx(
        2 / 3**0.5 * (1 - np.exp(-((y.mean() + 0.1 - x.mean()) ** 2) / 6)), rel=0.25
    )
    assert km.two_sample_test(x, y, kernels.Linear(), rng=0).method == "permutation"


@pytest.mark.parametrize("method", ["permutation", "nystrom"])
def test_overflow_points_to_robust_mmd(method):
    with pytest.raises(InputError, match="robust_mmd"):
        km.two_sample_test([0, 1, 2000], [0, 1, 2], kernels.Exponential(), method=method)


def test_one_unit_is_refused_with_the_numbers():
    with pytest.raises(InputError, match="2 rows in each sample; x has 1 and y has 3"):
        km.two_sample_test([0], [0, 1, 2])
    with pytest.raises(InputError, match="2 groups in each sample; x has 2 and y has 1"):
        km.two_sample_test([0, 1], [2, 3], groups=([0, 1], [2, 2]))


@pytest.mark.parametrize("paired", ["no", None, 2, np.arange(3)])
def test_paired_must_be_true_or_false(paired):
    with pytest.raises(InputError, match="paired must be True or False"):
        km.two_sample_test([0, 1, 2], [1, 2, 3], paired=paired)


def test_contamination_may_be_an_array_of_two(rng):
    x, y = rng.normal(size=(2, 40))
    as_array, as_tuple = (
        km.two_sample_test(x, y + 2, method="dc", contamination=shares, rng=0)
        for shares in (np.array([0, 0.05]), (0, 0.05))
    )
    assert np.array_equal(as_array.null_distribution, as_tuple.null_distribution)
