import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import kernelmean as km
from kernelmean import kernels

quiet = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")


def test_a_real_difference_and_its_figures(rng):
    x, y = rng.normal(size=(300, 3)), rng.normal(0.8, size=(200, 3))
    result = km.compare(x, y, rng=0)
    assert (result.verdict, result.sizes) == ("different", (300, 200))
    assert result.tolerated_contamination > 0.1
    assert result.mmd == result.robust_mmd == pytest.approx(km.mmd(x, y))
    assert str(result).startswith("Different: x and y differ, even if up to")
    assert json.loads(json.dumps(result.to_dict())) == km.compare(x, y, rng=0).to_dict()


def test_bad_rows_alone_are_inconclusive(rng):
    x, y = rng.normal(size=(2, 500, 5))
    y[:25] = 1000
    result = km.compare(x, y, contamination=0.05, rng=0)
    assert result.verdict == "inconclusive"
    assert result.pvalue <= 0.05 < result.robust_pvalue
    assert result.robust_mmd == pytest.approx(km.mmd(x, y[25:], result.kernel))
    assert (list(result.outliers_x), list(result.outliers_y)) == ([], list(range(25)))
    assert "contamination" in " ".join(result.advice)
    assert km.compare(x, y, contamination=0, rng=0).verdict == "different"


def test_one_distribution_is_not_detected(rng):
    result = km.compare(*rng.normal(size=(2, 200, 3)), rng=0)
    assert (result.verdict, result.tolerated_contamination) == ("not-detected", None)
    assert "does not show that they are the same" in result.advice[0]


@quiet
@pytest.mark.parametrize("size", [2, 3])
def test_tiny_samples_are_inconclusive(size):
    result = km.compare(np.arange(size), np.arange(size) + 10, rng=0)
    assert (result.verdict, result.too_small) == ("inconclusive", True)


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1, 1e9)])
def test_units_do_not_change_the_verdict(scale, shift, rng):
    x, y = rng.normal(size=(150, 2)), rng.normal(0.7, size=(150, 2))
    plain, moved = km.compare(x, y, rng=0), km.compare(x * scale + shift, y * scale + shift, rng=0)
    assert plain.verdict == moved.verdict == "different"
    assert moved.columns[0].effect == pytest.approx(plain.columns[0].effect, abs=0.01)


def test_nan_rows_in_arrays_are_bad_rows(rng):
    x, y = rng.normal(size=(300, 2)), rng.normal(0.6, size=(300, 2))
    x[10:40, 1] = np.nan
    result = km.compare(x, y, contamination=0.1, rng=0)
    assert (result.verdict, result.rows_used) == ("different", (270, 300))
    assert list(result.outliers_x) == list(range(10, 40))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["outliers"][0]["row"] == 11
    with pytest.raises(km.InputError, match=r"contamination=0\.1 "):
        km.compare(x, y)


def test_a_row_that_overflows_the_kernel_is_a_bad_row(rng):
    x, y = rng.normal(size=(2, 200)) / 2
    x[7] = 2000
    result = km.compare(x, y, kernels.Exponential(), rng=0)
    assert list(result.outliers_x) == [7]
    assert result.mmd == pytest.approx(km.mmd(np.delete(x, 7), y, kernels.Exponential()))


def test_large_samples_get_an_approximate_mmd(rng, monkeypatch):
    monkeypatch.setattr("kernelmean.comparison.explain.distance._EXACT_ROWS", 512)
    x, y = rng.normal(size=(1500, 3)), rng.normal(0.3, size=(1500, 3))
    result = km.compare(x, y, rng=0)
    assert not result.mmd_exact
    assert result.mmd == pytest.approx(km.mmd(x, y), rel=0.01)


def test_copies_of_records_are_merged(rng):
    records = rng.normal(size=(400, 3))
    x, y = (rng.permutation(np.repeat(half, 3, axis=0)) for half in np.split(records, 2))
    with pytest.warns(km.KernelMeanWarning, match="Merged 800 duplicate rows"):
        result = km.compare(x, y, rng=0)
    assert (result.sizes, result.rows_used) == ((600, 600), (200, 200))
    assert result.verdict == "not-detected"
    assert "Merged" in result.notes[0]


@quiet
def test_white_wine_dealt_with_its_duplicates_does_not_differ(data):
    wine = pd.read_csv(data / "tables" / "winequality-white.csv", sep=";")[:1500]
    record, verdicts = wine.groupby(list(wine)).ngroup(), []
    for seed in range(12):
        side = np.random.default_rng(seed).random(len(wine))[record] < 0.5
        verdicts.append(km.compare(wine[side], wine[~side], rng=seed).verdict)
    assert verdicts.count("different") <= 1


def autoregressive(rng, rows):
    return lfilter([1], [1, -0.9], rng.normal(size=(2, rows + 100)))[:, 100:]


def test_rows_in_time_order_get_a_warning_with_a_length(rng):
    x, y = autoregressive(rng, 3000)
    with pytest.warns(km.KernelMeanWarning, match=r"set run_length=(\d\d|1\d\d) "):
        km.compare(x, y, rng=0)
    with pytest.warns(km.KernelMeanWarning, match="run_length"):
        km.compare(x, y, run_length=10, rng=0)
    assert km.compare(x, y + 3, run_length=100, rng=0).verdict == "different"


@quiet
def test_long_runs_restore_the_level(rng):
    results = [km.compare(*autoregressive(rng, 1500), run_length=100, rng=i) for i in range(30)]
    assert sum(result.pvalue <= 0.05 for result in results) <= 4
    assert sum(result.verdict == "different" for result in results) <= 3


def test_pairs_reveal_a_shift_that_is_small_beside_the_spread(rng):
    x = rng.normal(0, 10, size=(100, 2))
    y = x + rng.normal([0.3, 0], 0.2, size=(100, 2))
    result = km.compare(x, y, paired=True, rng=0)
    assert (result.verdict, result.typical) == ("different", ())
    assert km.compare(x, y, rng=0).verdict == "not-detected"


@quiet
def test_groups_count_as_single_units(rng):
    subjects = np.repeat([0, 1, 2], 10)
    x, y = subjects + rng.normal(0, 0.01, (2, 30)) + [[0], [10]]
    result = km.compare(x, y, groups=(subjects, subjects + 3), rng=0)
    assert result.pvalue == pytest.approx(0.1)
    assert result.summary == "Inconclusive: x and y have too few groups to tell."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contamination": 5}, "0.05"),
        ({"alpha": 0}, "alpha"),
        ({"columns": ["c"]}, "x has no column 'c'; it has 'a', 'b'"),
        ({"ignore": "c"}, "Cannot ignore 'c'"),
        ({"ignore": ["a", "b"]}, "No column is left"),
        ({"run_length": 0}, "run_length"),
        ({"run_length": 2, "paired": True}, "only one"),
        ({"groups": ([1, 2, 3], [3, 4, 5])}, "Group 3 occurs in both.*paired"),
        ({"groups": ([1, 2, 3], [4, 5])}, "groups for y"),
        ({"groups": ([1, 2, None], [4, 5, 6])}, "missing at row 2"),
        ({"rng": "seed"}, "rng"),
    ],
)
def test_bad_input_is_named(options, message):
    table = pd.DataFrame({"a": [1.5, 2, 3], "b": [0, 1, 0]})
    with pytest.raises(km.InputError, match=message):
        km.compare(table, table, **options)
