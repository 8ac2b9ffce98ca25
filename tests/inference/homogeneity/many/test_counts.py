import numpy as np
import pytest
from scipy import stats

from kernelmean.inference.homogeneity.many import counts
from kernelmean.inference.homogeneity.many.counts import RankTests
from kernelmean.inference.homogeneity.many.tails import fisher_pvalues, mann_whitney_tail
from kernelmean.inference.homogeneity.witness.tails import RankLaw
from tests.level import simulate_level


def all_pairs(bad):
    return RankTests(*np.triu_indices(len(bad), 1), np.array([bad]))


def of_numbers(samples, bad):
    labels = np.repeat(np.arange(len(samples)), [len(own) for own in samples])
    table = counts.number_counts(np.concatenate(samples)[None], labels, len(samples), len(labels))
    return all_pairs(bad).of_numbers(table[:, :, :-1])[0, 0]


def test_a_shift_gets_the_exact_rank_test_of_the_rows_that_are_left(rng):
    samples = [rng.normal(shift, size=n) for shift, n in [(0, 25), (1.5, 40), (3, 18)]]
    bad = [1, 2, 0]
    found = of_numbers([np.append(own, np.nan) for own in samples], bad)
    for pvalue, low, high in zip(found, *np.triu_indices(3, 1), strict=True):
        x, y = np.sort(samples[low])[bad[low] :], np.sort(samples[high])[::-1][bad[high] :]
        expected = stats.mannwhitneyu(x, y, method="exact").pvalue / counts.LOCATION_SHARE
        assert pvalue == pytest.approx(expected, rel=0.02, abs=1e-7)


def test_a_change_of_spread_is_found_far_from_the_other_samples(rng):
    samples = [rng.normal(0, 1, 500), rng.normal(100, 1, 80), rng.normal(100, 4, 80)]
    assert of_numbers(samples, [0, 0, 0])[2] < 1e-4


def test_a_flag_gets_fishers_test():
    x, y = np.repeat([0.0, 1.0], [95, 5]), np.repeat([0.0, 1.0], [40, 20])
    expected = 2 * stats.fisher_exact([[95 - 1, 5], [40, 20 - 2]], "greater").pvalue
    assert of_numbers([x, y], [1, 2]) == pytest.approx(expected / counts.LOCATION_SHARE)
    table = counts.level_counts(np.append(x, y), np.repeat([0, 1], [100, 60]), 2)
    assert all_pairs([1, 2]).of_levels(table)[0] == pytest.approx(expected)


def test_bad_rows_can_explain_all_of_a_gap():
    a, b, size, bad = np.array([[3, 0], [0, 3], [100, 100], [3, 3]])
    assert np.all(fisher_pvalues(a, b, size, size, bad, bad) >= 1)


@pytest.mark.parametrize(("n", "m"), [(1, 30), (4, 900), (32, 32), (32, 150), (33, 40)])
def test_the_tail_of_small_samples_is_exact(rng, n, m):
    x, y = rng.normal(size=n), rng.normal(size=m)
    for shift in 2, 3, 50:
        test = stats.mannwhitneyu(x - shift, y, alternative="less", method="exact")
        found = mann_whitney_tail(np.array([test.statistic]), np.array(n), np.array(m))
        assert found == pytest.approx(test.pvalue, rel=1e-6, abs=1e-7 * (n > 32))


@pytest.mark.parametrize(("n", "m"), [(1500, 1200), (40, 2000)])
def test_the_tail_of_large_samples_is_a_bound(n, m):
    counts_ = (n * m / 2 - np.array([1.5, 2.5, 3.5]) * np.sqrt(n * m * (n + m + 1) / 12)).round()
    exact = RankLaw(n, m).tail(counts_, np.array(n), np.array(m))
    found = mann_whitney_tail(counts_, np.array(n), np.array(m))
    assert np.all(0.99 * exact <= found)
    assert np.all(found <= 40 * exact)


def test_the_level_with_ties_unequal_sizes_bad_rows_and_a_sample_that_differs(rng):
    def pvalues():
        x, y, z = rng.normal(size=12), rng.normal(size=60), rng.normal(2, 3, 40)
        x[:1], y[:3] = 9, -9
        labels = np.repeat(np.arange(3), [12, 60, 40])
        table = counts.level_counts(np.concatenate([x, y, z]).round(), labels, 3)
        return (
            of_numbers([x[1:].round(), y[3:].round(), z.round()], [0, 0, 0])[0],
            all_pairs([1, 3, 2]).of_levels(table)[0, 0],
        )

    simulate_level(pvalues)
