"""The rank tests of many scores, against their definitions and by enumeration."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from kernelmean.inference.homogeneity.witness import many_ranks
from tests.inference.homogeneity.witness.test_proof import is_valid

ONE = np.ones(1)


def slow_ranks(x, y, kx, ky):
    x, y = np.sort(x)[::-1][kx:], np.sort(y)[ky:]
    if not len(x) or not len(y):
        return 1
    return stats.mannwhitneyu(x, y + 1e-9, alternative="greater", method="exact").pvalue


def slow_counts(x, y, kx, ky):
    x, y = np.sort(x)[::-1][kx:], np.sort(y)[ky:]
    return stats.fisher_exact([[sum(s > 0), sum(s < 0)] for s in (x, y)], "greater").pvalue


def slow_signed_ranks(differences, k):
    kept = np.sort(differences[np.abs(differences) > 0])[::-1][k:]
    kept = kept - 1e-9 - 1e-12 * np.arange(len(kept))
    return stats.wilcoxon(kept, alternative="greater", method="exact").pvalue if len(kept) else 1


def slow_signs(differences, k):
    kept = np.sort(differences[np.abs(differences) > 0])[::-1][k:]
    return stats.binom.cdf(sum(kept < 0), len(kept), 0.5)


@pytest.mark.parametrize(("kx", "ky"), [(0, 0), (1, 1), (0, 3), (4, 2), (12, 0)])
def test_unpaired_tests_match_their_definitions(kx, ky, rng):
    in_x = rng.permutation(22) < 12
    for _ in range(6):
        scores = rng.normal(size=(4, 22)) + rng.normal(size=(4, 1)) * in_x
        scores[:3], scores[3] = scores[:3].round(1), np.where(scores[3] > 0, 1, -1)
        scores[2:][rng.random((2, 22)) < 0.2] = np.nan
        weights, tests = rng.dirichlet(np.ones(4)), [slow_ranks] * 3 + [slow_counts]
        expected = []
        for own, weight, slow in zip(scores, weights, tests, strict=True):
            x, y = (own[side & ~np.isnan(own)] for side in (in_x, ~in_x))
            expected.append(2 * min(slow(x, y, kx, ky), slow(-x, -y, kx, ky)) / weight)
            alone = many_ranks.unpaired(own[None], ONE, in_x)(kx, ky)
            assert alone == pytest.approx(expected[-1] * weight, abs=1e-8)
        found = many_ranks.unpaired(scores, weights, in_x)(kx, ky)
        assert found == pytest.approx(min(expected), rel=1e-3)


@pytest.mark.parametrize(("kx", "ky"), [(0, 0), (1, 1), (0, 5), (9, 9)])
def test_paired_tests_match_their_definitions(kx, ky, rng):
    for _ in range(6):
        scores = rng.normal(size=(3, 16)) + rng.normal(size=(3, 1))
        scores[:2], scores[2] = scores[:2].round(1), np.sign(scores[2].round())
        scores[1:][rng.random((2, 16)) < 0.1] = np.nan
        for own, slow in zip(scores, [slow_signed_ranks] * 2 + [slow_signs], strict=True):
            expected = 2 * min(slow(own, kx + ky), slow(-own, kx + ky))
            assert many_ranks.paired(own[None], ONE)(kx, ky) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    "good",
    [[1, 2, 2, 3, 4, 5, 5, 6], [0, 0, 0, 1, 1, 2, 2, 2], [1, 2, 3, 4, 5, 6, np.nan, np.nan]],
)
def test_unpaired_tests_are_valid_beside_any_two_bad_units(good):
    for bad in [9, -9], [2, 2], [np.nan, 0]:
        scores, pvalues = np.append(good, bad)[None], []
        for chosen in combinations(range(8), 4):
            in_x = np.isin(np.arange(10), [*chosen, 8])
            pvalues.append(many_ranks.unpaired(scores, ONE, in_x)(1, 1))
        assert is_valid(pvalues)
        assert min(pvalues) < 0.6


@pytest.mark.parametrize("sizes", [[0, 1, 2, 2, 3, 4, 5], [1, 1, 1, 1, 1, 2, np.nan]])
def test_paired_tests_are_valid_beside_any_bad_pair(sizes):
    for bad in 9, 2:
        pvalues = [
            many_ranks.paired(np.append(np.multiply(signs, sizes), bad)[None], ONE)(1, 0)
            for signs in product([-1, 1], repeat=7)
        ]
        assert is_valid(pvalues)
        assert min(pvalues) == pytest.approx(2 / 64)


def test_the_cut_of_a_tied_score_ignores_the_order_of_the_units():
    scores, in_x = np.repeat([0.0, 1, 2], 8)[None], np.arange(24) < 9
    forward = many_ranks.unpaired(scores, ONE, in_x)(1, 1)
    assert forward == many_ranks.unpaired(scores[:, ::-1], ONE, in_x[::-1])(1, 1)
