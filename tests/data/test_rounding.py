import numpy as np
import pytest
from scipy.stats import fisher_exact

from kernelmean.data.digits import to_digits
from kernelmean.data.rounding import _fisher, coarser_rounding

RNG = np.random.default_rng(0)
A, B = RNG.normal(50, 10, (2, 2000))
C, D = RNG.lognormal(3, 2, (2, 2000))


@pytest.mark.parametrize(
    ("fine", "coarse", "description"),
    [
        (A, B.round(1), "1 decimal"),
        (A[:20], B[:20].round(1), "1 decimal"),
        (A.round(3), B.round(2), "2 decimals"),
        (A.round(1), B.round(), "whole numbers"),
        (A, B.round() + 5, "whole numbers"),
        (A.round(), B.round(-1), "multiples of 10"),
        (A.astype(np.float32), B.round(1).astype(np.float32), "1 decimal"),
        (C, to_digits(D, 2), "2 significant digits"),
        (C, D.round(), "whole numbers"),
        (A, np.concatenate([B.round(), A[:20], [np.nan, np.inf, 1e300]]), "whole numbers"),
    ],
)
def test_rounding_is_found_and_described(fine, coarse, description):
    found, swapped = coarser_rounding(fine, coarse), coarser_rounding(coarse, fine)
    assert (found.sample, found.description) == (1, description)
    assert (swapped.sample, swapped.description) == (0, description)


def test_the_finer_sample_is_put_on_the_same_grid():
    assert np.array_equal(coarser_rounding(A, B.round(1)).apply(A), A.round(1))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (A, 0 * B),
        (A, np.where(B < 70, 50, B)),
        (A, np.where(B < 50, 0, B)),
        (A / 100, (B / 100).round()),
        (A.round(), B.round() + 0.5),
        (A.round(), B.round() + 0.3),
        (A.round(2), (100 * B).round()),
        (np.tile([1.0, 2, 3], 99), np.tile([1.5, 2.25, 3.1], 99)),
        (A, np.full(9, np.nan)),
        (A, B.round(10)),
        (A.round(3), B.round(3) + 273.15 - 273.15),
        (A, B.astype(np.float32).astype(str).astype(float)),
        (C, to_digits(D, 7)),
    ],
)
def test_other_changes_are_not_rounding(a, b):
    assert coarser_rounding(a, b) is None


def test_random_halves_are_never_rounded():
    rng = np.random.default_rng(1)
    mixed = np.where(rng.random(2000) < 0.85, A.round(), A)
    for column in A, A.round(), A.round(-1), (A / 5).round() / 2, to_digits(C, 2), mixed:
        for size in [1, 2, 5, 10, 30, 300] * 10:
            assert coarser_rounding(*rng.choice(column, (2, size))) is None


def test_fishers_test_matches_scipy():
    expected = fisher_exact([[9, 3], [4, 16]], alternative="greater").pvalue
    assert _fisher(np.arange(12) < 9, np.arange(20) < 4) == pytest.approx(expected)
