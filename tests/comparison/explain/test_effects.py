import numpy as np
import pytest

import kernelmean as km

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([0.3] * 100, [0.1 + 0.2] * 100),
        ([0.1, 0.2, 0.3] * 100, np.float32([0.1, 0.2, 0.3] * 100)),
        ([1 / 3, 2 / 3] * 50, [float(f"{third:.15g}") for third in [1 / 3, 2 / 3] * 50]),
        (["a"] * 10 + ["b"] * 10, ["a"] * 10 + ["b"] * 10),
    ],
)
def test_numerical_noise_and_identical_samples_have_no_effect(x, y):
    for seed in range(3):
        result = km.compare(x, y, rng=seed)
        assert (result.verdict, result.effect, result.findings) == ("not-detected", 0, ())


def test_a_round_trip_through_other_units_is_no_paired_change(rng):
    celsius = rng.normal(20, 5, 300).round(1)
    result = km.compare(celsius, (celsius * 9 / 5 + 32 - 32) * 5 / 9, paired=True, rng=0)
    assert (result.verdict, result.effect, result.paired_effect) == ("not-detected", 0, 0)


@pytest.mark.parametrize("judged_rows", [100_000, 300])
def test_rounding_is_a_finding_with_an_effect_near_zero(rng, monkeypatch, judged_rows):
    monkeypatch.setattr("kernelmean.comparison.inputs.study._ROUNDING_ROWS", judged_rows)
    x, y = rng.normal(50, 10, (2, 2000))
    result = km.compare(x, y.round(1), rng=0)
    assert result.effect < 0.04
    assert [finding.message for finding in result.findings] == [
        "'0' changed: rounded to 1 decimal only in y."
    ]


@pytest.mark.parametrize(
    ("share", "fault", "start"),
    [
        (0.05, lambda v: 9999, "the value 9999: 0% → 5% of rows"),
        (0.03, lambda v: 100 * v, "values above "),
        (0.03, lambda v: -v, "values below "),
    ],
)
def test_a_tail_is_described_as_a_tail_and_its_share_is_the_effect(share, fault, start):
    x, y = np.random.default_rng(1).normal(50, 10, (2, 1000))
    y[: round(1000 * share)] = fault(y[: round(1000 * share)])
    (column,) = km.compare(x, y, rng=0).columns
    assert column.summary.startswith(start)
    assert column.effect == pytest.approx(share, abs=0.015)


def test_a_shift_is_not_described_as_a_tail_but_does_not_hide_one(rng):
    x, y = rng.normal(size=(2, 1000))
    assert "rows" not in km.compare(x, y + 1, rng=0).columns[0].summary
    y[:50] = 9998
    summary = km.compare(x, y + 1, rng=0).columns[0].summary
    assert summary.startswith("median")
    assert summary.endswith("the value 9999: 0% → 5% of rows")


def test_pairs_that_all_move_a_little_have_a_paired_effect_near_one(rng):
    before = rng.normal(80, 15, 200)
    result = km.compare(before, before - rng.normal(0.2, 0.05, 200), paired=True, rng=0)
    assert result.effect < 0.05
    assert result.paired_effect == result.columns[0].paired_effect == 1
    assert "down in 100% of pairs" in result.findings[0].message
    assert km.compare(before, before + 1, rng=0).paired_effect is None


def test_paired_strings_have_a_paired_effect(rng):
    x = ["".join(word) for word in rng.choice(list("ACGT"), (60, 40))]
    assert km.compare(x, [word + "TTTTTT" for word in x], paired=True, rng=0).paired_effect > 0.9


def test_merged_copies_blame_no_column_and_leave_the_effects_alone(rng):
    x, y = (np.column_stack([rng.integers(0, 2, 1500), rng.normal(size=1500)]) for _ in "xy")
    x[:, 1] = np.where(x[:, 0] == 1, x[:, 1].round(2), x[:, 1])  # copies where the flag is 1
    result = km.compare(x, y, rng=0)
    assert result.rows_used[0] < 1200
    flag = next(column for column in result.columns if column.name == "0")
    assert (flag.changed, flag.effect) == (False, 0)
