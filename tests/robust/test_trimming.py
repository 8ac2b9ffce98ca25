import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.robust.centre import centre_distances
from kernelmean.robust.trimming import far_rows, recentred
from tests.pooling import pool

LINEAR = kernels.Linear()


@pytest.fixture
def pair(rng):
    return rng.normal(size=(300, 3)), rng.normal(size=(200, 3)) + 0.5


def plain_rule(distances):
    rest = sorted(distances, reverse=True)
    while True:
        count, top = len(rest), len(rest) // 5
        sigma = max(np.sqrt(np.mean(np.square(rest[top:]))), rest[count // 2])
        pulls = [sum(rest[:k]) / (sigma * np.sqrt(k * count)) for k in range(1, top + 1)]
        if max(pulls) <= 6:
            return distances > rest[0]
        rest = rest[np.argmax(pulls) + 1 :]


def test_the_rule_is_its_definition(rng):
    for spread in np.linspace(1, 3, 12):
        distances = rng.lognormal(0, spread, 200)
        assert np.array_equal(far_rows(distances), plain_rule(distances))


@pytest.mark.parametrize("kernel", [None, LINEAR, kernels.Polynomial(), kernels.Energy()])
def test_on_clean_data_it_is_the_mmd(pair, kernel):
    result = km.robust_mmd(*pair, kernel, rng=0)
    assert result.value == result.untrimmed == km.mmd(*pair, kernel)
    assert result.flagged_share == 0


@pytest.mark.parametrize("kernel", [None, LINEAR])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(size=500),
        lambda rng: rng.exponential(size=500) * (rng.random(500) < 0.25),
        lambda rng: rng.permutation(np.arange(1000) < 202),
    ],
    ids=["lognormal", "mostly zero", "binary, just over a fifth"],
)
def test_skewed_data_is_left_alone(rng, draw, kernel):
    shares = [km.robust_mmd(draw(rng), draw(rng), kernel, rng=rng).flagged_share for _ in range(40)]
    assert np.count_nonzero(shares) <= 2


def test_one_hot_data_is_left_alone_with_a_warning_if_the_kernel_is_unbounded(rng):
    x, y = (np.eye(2)[(rng.random(1000) < share).astype(int)] for share in (0.02, 0.1))
    assert km.robust_mmd(x, y, rng=0).value == km.mmd(x, y)
    with pytest.warns(km.KernelMeanWarning, match="coincide"):
        assert km.robust_mmd(x, y, LINEAR, rng=0).value == km.mmd(x, y, LINEAR)


@pytest.mark.parametrize(("kernel", "size"), [(LINEAR, 20_000), (None, 3000)])
def test_a_tenth_of_the_rows_far_away(rng, kernel, size):
    x, y = rng.normal(size=(2, size, 2))
    x[: size // 10] = 1e4
    result = km.robust_mmd(x, y, kernel, rng=0)
    assert np.array_equal(result.outliers_x, np.arange(size // 10))
    assert result.flagged_share == 0.05
    assert result.value == pytest.approx(km.mmd(x[size // 10 :], y, kernel), rel=1e-6)
    assert result.untrimmed == pytest.approx(km.mmd(x, y, result.kernel))


@pytest.mark.parametrize("kernel", [None, LINEAR, kernels.Exponential(0.1), kernels.Polynomial()])
def test_bad_rows_of_every_magnitude(pair, kernel):
    x, y = pair
    expected = km.mmd(x[5:], y[1:], kernel)
    x[:5, 0], y[0, 2] = [1e4, -1e30, 1.7e308, np.inf, 1e150], np.nan
    result = km.robust_mmd(x, y, kernel, rng=0)
    assert (result.outliers_x.tolist(), result.outliers_y.tolist()) == ([0, 1, 2, 3, 4], [0])
    assert result.value == pytest.approx(expected)
    assert result.witness.norm() == pytest.approx(1)
    assert result.witness(x[5:]).mean() - result.witness(y[1:]).mean() == pytest.approx(expected)


def test_an_overflow_is_an_error_for_mmd_and_infinite_when_untrimmed(pair):
    x, y = pair
    x[0] = 2000
    with pytest.raises(km.InputError, match="robust_mmd"):
        km.mmd(x, y, kernels.Exponential(0.1))
    assert km.robust_mmd(x, y, kernels.Exponential(0.1)).untrimmed == np.inf
    with pytest.raises(km.InputError, match="too many to be outliers"):
        km.robust_mmd(x + 2000, y, kernels.Exponential())


@pytest.mark.parametrize("offsets", [(1e9, 1e9), (0, 1e9)])
def test_an_offset_hides_nothing(pair, offsets):
    x, y = (sample + offset for sample, offset in zip(pair, offsets, strict=True))
    x[3] += 1e4
    y[4] += 1e4
    result = km.robust_mmd(x, y, LINEAR, rng=0)
    assert (result.outliers_x.tolist(), result.outliers_y.tolist()) == ([3], [4])
    assert result.value == pytest.approx(km.mmd(np.delete(x, 3, 0), np.delete(y, 4, 0), LINEAR))


def test_in_a_table_missing_is_not_bad(rng):
    x, y = (
        pd.DataFrame({"a": rng.normal(size=200), "b": rng.choice(["u", "v"], 200)}) for _ in "xy"
    )
    x.loc[10:70, "a"] = np.nan
    x.loc[[2, 5], "a"] = [1e6, np.inf]
    result = km.robust_mmd(x, y, rng=0)
    assert result.outliers_x.tolist() == [2, 5]
    assert result.value == pytest.approx(km.mmd(x.drop([2, 5]), y))


def test_a_bounded_kernel_without_numbers_flags_nothing():
    x, y = ["a"] * 50 + ["odd"], ["a", "b"] * 20
    result = km.robust_mmd(x, y, kernels.Delta())
    assert (result.value, result.flagged_share) == (km.mmd(x, y, kernels.Delta()), 0)


def test_single_rows_and_equal_samples():
    assert km.robust_mmd([0], [3], LINEAR).value == 3
    same = km.robust_mmd([1, 1], [1, 1], LINEAR)
    assert same.value == same.witness.norm() == 0


def test_recentred_are_from_the_centre_of_each_sample(pair, rng):
    x, y = pair
    x[0] = 1e200
    distances = np.concatenate(
        [
            centre_distances(LINEAR, recentred(own).items, rng)
            for own in pool(x, y + 100, LINEAR).each
        ]
    )
    assert distances[0] == np.inf
    assert distances[1:] == pytest.approx(np.linalg.norm([*x[1:], *(y - 0.5)], axis=1), abs=0.35)
