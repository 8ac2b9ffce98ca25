import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels
from tests.robust.plain import Counting, block_means, brute_force_monk, lower_median

SOLVERS = ["exact", "local", "bcd", "bcd-fast"]
LINEAR, QUADRATIC = kernels.Linear(), kernels.Polynomial()


@pytest.fixture
def pair(rng):
    return rng.normal(size=(110, 2)), rng.normal(size=(83, 2)) + 0.8


def dealt(pair, count):
    return tuple(np.arange(len(sample)) % count for sample in pair)


@pytest.mark.parametrize("count", [3, 4, 7])
def test_it_is_the_brute_force_search(pair, count):
    (x, y), blocks = pair, dealt(pair, count)
    result = km.monk_mmd(x, y, LINEAR, blocks=blocks)
    expected = brute_force_monk(block_means(x, blocks[0]) - block_means(y, blocks[1]))
    assert result.value == pytest.approx(expected)
    assert (result.blocks, result.exact, result.solver) == (count, True, "exact")


@pytest.mark.parametrize("solver", ["exact", "local", "bcd"])
@pytest.mark.parametrize("kernel", [None, QUADRATIC])
def test_the_witness_has_unit_norm_and_attains_the_value(pair, kernel, solver):
    (x, y), blocks = pair, dealt(pair, 9)
    result = km.monk_mmd(x, y, kernel, blocks=blocks, solver=solver)
    gaps = block_means(result.witness(x), blocks[0]) - block_means(result.witness(y), blocks[1])
    assert result.witness.norm() == pytest.approx(1)
    assert lower_median(gaps) == pytest.approx(result.value)
    assert result.value <= km.monk_mmd(x, y, kernel, blocks=blocks).value + 1e-9


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_block_is_the_mmd(pair, solver):
    assert km.monk_mmd(*pair, blocks=1, solver=solver).value == pytest.approx(km.mmd(*pair))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("blocks", ["auto", 5])
def test_a_seed_repeats_and_an_offset_changes_nothing(pair, solver, blocks):
    plain = km.monk_mmd(*pair, LINEAR, blocks=blocks, solver=solver, rng=1)
    moved = km.monk_mmd(*(s + 1e9 for s in pair), LINEAR, blocks=blocks, solver=solver, rng=1)
    assert moved.value == pytest.approx(plain.value, rel=1e-5)
    assert moved.witness.norm() == pytest.approx(1)


@pytest.mark.parametrize("kernel", [None, LINEAR])
@pytest.mark.parametrize("blocks", ["auto", 7])
def test_identical_constant_samples_give_zero(kernel, blocks):
    assert km.monk_mmd(np.full(61, 3.3), np.full(47, 3.3), kernel, blocks=blocks).value == 0


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_overflow_corrupts_only_its_own_block(rng, solver):
    x, y = rng.normal(0, 0.3, 550), rng.normal(0.5, 0.3, 550)
    clean = km.mmd(x, y, kernels.Exponential())
    x[7] = 2000
    result = km.monk_mmd(x, y, kernels.Exponential(), blocks=11, solver=solver, rng=0)
    assert result.corrupted_blocks == 1
    assert result.value == pytest.approx(clean, rel=0.3)
    assert result.witness.norm() == pytest.approx(1)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_majority_of_overflows_is_an_error(rng, solver):
    x, y = rng.normal(size=(2, 60))
    x[:30] = 2000
    with pytest.raises(km.InputError, match=r"of 5 blocks overflow.*robust_mmd"):
        km.monk_mmd(x, y, kernels.Exponential(), blocks=5, solver=solver, rng=0)


def test_rows_that_are_not_finite_are_left_out(pair):
    x, y = pair
    spoiled = np.vstack([x, [[np.nan, 0], [1, np.inf]]])
    result = km.monk_mmd(spoiled, y, rng=0)
    assert (result.value, result.nonfinite_rows) == (km.monk_mmd(x, y, rng=0).value, 2)


def test_a_given_block_with_no_finite_row_is_corrupted(pair):
    (x, y), blocks = pair, dealt(pair, 5)
    x[blocks[0] == 2] = np.nan
    gaps = np.delete(block_means(x, blocks[0]) - block_means(y, blocks[1]), 2, axis=0)
    result = km.monk_mmd(x, y, LINEAR, blocks=blocks)
    assert result.corrupted_blocks == 1
    assert result.value == pytest.approx(brute_force_monk(gaps))


def test_the_default_takes_few_blocks_on_clean_data_and_enough_on_bad():
    errors, counts = [], []
    truth = np.hypot(0.29 - 1.3, 0.5 * 2**0.5)
    for seed in range(30):
        x, y = np.random.default_rng(seed).normal((0.2, 0.7), (0.5, 0.9), (400, 2)).T
        counts.append(km.monk_mmd(x, y, QUADRATIC, rng=seed).blocks)
        oracle = km.mmd(x[5:], y[5:], QUADRATIC)
        x[:5], y[:5] = 2000, 4000
        errors.append([km.monk_mmd(x, y, QUADRATIC, rng=seed).value - truth, oracle - truth])
    ours, oracle = np.median(np.abs(errors), axis=0)
    assert np.median(counts) == 3
    assert ours <= 4 * oracle


def test_the_default_sees_a_rare_category():
    x, y = np.arange(500) < 10, np.arange(500) < 50
    assert km.monk_mmd(x, y, rng=0).value == pytest.approx(km.mmd(x, y), rel=0.4)


@pytest.mark.parametrize("kernel", [None, LINEAR])
def test_the_default_warns_when_no_count_of_blocks_is_enough(rng, kernel):
    x, y = rng.normal(size=(2, 3000))
    x[:300] = 1e4
    with pytest.warns(km.KernelMeanWarning, match=r"300 in all.*robust_mmd"):
        km.monk_mmd(x, y, kernel, rng=0)


def test_the_costs_in_kernel_values(rng):
    kernel, (x, y) = Counting(), rng.normal(size=(2, 1980))
    km.mmd(x, y, kernel)
    one_pass = kernel.used()
    km.monk_mmd(x, y, kernel, rng=0)
    assert kernel.used() < 1.2 * one_pass
    km.monk_mmd(x, y, kernel, blocks=33, solver="bcd-fast", rng=0)
    assert kernel.used() < 5 * one_pass / 33


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": 84}, "84 blocks need as many finite rows, but y has 83"),
        ({"blocks": 0}, "whole number"),
        ({"blocks": 2.5}, "whole number"),
        ({"blocks": "many"}, "'auto'"),
        ({"blocks": [3, 5]}, "a pair of arrays"),
        ({"blocks": (np.zeros(110, int), np.zeros(5, int))}, "each of its 83 rows; got 5"),
        ({"blocks": (np.zeros(110), np.zeros(83))}, "one integer"),
        ({"blocks": (np.arange(110) % 4, np.arange(83) % 3)}, "Block 3 has no row of y"),
        ({"blocks": 29, "solver": "exact"}, "at most 27 blocks"),
        ({"solver": "best"}, "solver must be one of"),
    ],
)
def test_bad_options(pair, options, message):
    with pytest.raises(km.InputError, match=message):
        km.monk_mmd(*pair, **options)


def test_too_many_blocks_are_refused():
    with pytest.raises(km.InputError, match="at most 5,000"):
        km.monk_mmd(np.arange(6000), np.arange(6000), LINEAR, blocks=5001)


@pytest.mark.parametrize(("size", "exact"), [(1e3, True), (1e10, False), (1e100, False)])
def test_outliers_that_cancel_are_not_called_exact(size, exact):
    # The first three rows are the best majority: their hull comes nearest to 0 at (0, 5).
    x, rows = np.array([[size, 5], [-size, 5], [0, 6], [0, -1], [0, -1]]), np.arange(5)
    result = km.monk_mmd(x, 0 * x, LINEAR, blocks=(rows, rows))
    assert result.exact is exact
    assert result.value == pytest.approx(5) if exact else result.value <= 5


@pytest.mark.parametrize(
    "far", [[[1], [-1]], [[1, 0], [1, 1]], [[1, 0], [-1, 1], [-1, -1]]], ids=str
)
def test_other_huge_outliers_leave_it_exact(rng, far):
    x, rows = rng.normal(3, 1, (7, len(far[0]))), np.arange(7)
    x[: len(far)] = 1e12 * np.array(far)
    assert km.monk_mmd(x, 0 * x, LINEAR, blocks=(rows, rows)).exact
