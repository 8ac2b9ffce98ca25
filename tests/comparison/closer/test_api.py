import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kernelmean import InputError, KernelMeanWarning, kernels
from kernelmean.comparison.closer.api import closer
from kernelmean.embedding.discrepancy import unbiased_mmd_squared


@pytest.fixture
def three(rng):
    return [rng.normal(shift, size=(n, 2)) for n, shift in ((90, 0), (60, 0.6), (70, 1.8))]


def test_the_answer_and_its_figures(three):
    reference, x, y = three
    result = closer(reference, x, y, rng=0)
    squares = [unbiased_mmd_squared(reference, own, result.kernel) for own in (x, y)]
    assert (result.closer, result.sizes) == ("x", (90, 60, 70))
    assert result.ordinary_pvalue < result.pvalue < 1e-3
    assert np.square(result.mmd) == pytest.approx(squares)
    low, high = result.difference_interval
    assert low < result.difference < high < 0
    assert repr(result).startswith("Closer: x is closer to the reference than y is.\n")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["type"] == "closeness"


def test_the_order_of_the_rows_and_of_the_candidates_does_not_matter(three, rng):
    reference, x, y = three
    result, swapped = closer(reference, x, y, rng=0), closer(reference, y, x, rng=1)
    assert closer(*map(rng.permutation, three), rng=0).to_dict() == result.to_dict()
    assert (swapped.closer, swapped.pvalue) == ("y", pytest.approx(result.pvalue))


def test_the_interval_reaches_zero_at_the_pvalue(three):
    alpha = closer(*three).pvalue
    assert closer(*three, alpha=alpha).difference_interval[1] == pytest.approx(0, abs=1e-7)


def test_equal_or_constant_candidates_are_undecided(three):
    reference, x, _ = three
    for result in closer(reference, x, x), closer(*np.full((3, 20), 0.1)):
        assert (result.closer, result.pvalue) == (None, pytest.approx(1, abs=1e-3))
        assert result.summary.startswith("Undecided")


def test_a_few_constant_rows_claim_no_more_than_their_number_allows():
    result = closer([0] * 4, [0] * 4, [1] * 4, contamination=0, alpha=0.01)
    assert (result.closer, result.pvalue) == (None, pytest.approx(2 / 70))
    assert result.difference_interval[1] == 0


def test_bad_rows_alone_give_no_answer(rng):
    reference, x, y = rng.normal(size=(3, 300))
    y[:60] = 3
    result = closer(reference, x, y, contamination=0.2)
    assert result.closer is None
    assert result.summary.startswith("Inconclusive: x looks closer")
    assert closer(reference, x, y, contamination=0).closer == "x"


def test_strings(rng):
    def words(letters):
        return ["".join(rng.choice(list(letters), 30)) for _ in range(30)]

    assert closer(words("ACGT"), words("AAAACGT"), words("ACGT")).closer == "y"


def test_tables_and_files_are_typed_jointly(rng, tmp_path):
    def table(size, codes):
        return pd.DataFrame({"size": rng.normal(size, size=80), "zip": rng.choice(codes, 80)})

    tables = table(0, [10, 20]), table(2, [10, 20]), table(0, [11, 21])[["zip", "size"]]
    paths = [tmp_path / f"{name}.csv" for name in ("real", "a", "b")]
    for own, path in zip(tables, paths, strict=True):
        own.to_csv(path, index=False)
    for data in tables, paths, (tables[0], *paths[1:]):
        assert closer(*data, ignore="zip").closer == "y"
        assert closer(*data, columns="zip", types={"zip": "category"}).closer == "x"
    assert closer(*paths, columns="size").names == ("real.csv", "a.csv", "b.csv")
    assert closer(paths[0], paths[1], paths[1]).names[1:] == ("a.csv (2)", "a.csv (3)")


def test_copies_of_the_reference_are_warned_of_unless_chance_explains_them(three, rng):
    reference, x, y = three
    with pytest.warns(KernelMeanWarning, match=r"30 rows of y \(30%\) are copies of rows of ref"):
        closer(reference, x, np.vstack([y, reference[:30]]))
    assert not closer(*rng.poisson(3, (3, 200, 2))).notes


def test_an_answer_that_a_narrower_kernel_reverses_is_warned_of(rng):
    reference, x, y = rng.normal(size=(3, 300))
    with pytest.warns(KernelMeanWarning, match="x is closer in its broad shape, but y is closer"):
        closer(reference, np.sign(x) + 0.05 * x, y + 0.8)


def test_rows_that_are_not_finite_count_as_bad(three):
    three[1][3, 0] = np.nan
    with pytest.warns(KernelMeanWarning, match="Left out 1 row of x"):
        assert closer(*three).closer == "x"
    with pytest.raises(InputError, match=r"x has a NaN .* in 1 of its 60 rows, first at row 4"):
        closer(*three, contamination=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.eye(4, 2)}, "y has 4 rows, and the test needs 4 in each sample besides the 1"),
        ({"y": np.eye(9, 3)}, "y has 3"),
        ({"y": Path("absent.csv")}, "absent.csv"),
        ({"kernel": [kernels.Gaussian()]}, "must be a kernel"),
        ({"contamination": 0.5}, "contamination"),
        ({"alpha": 0}, "alpha"),
        ({"y": 1e120 * np.tri(9, 2), "kernel": kernels.Linear()}, "overflows"),
    ],
)
def test_bad_input(three, change, message):
    with pytest.raises(InputError, match=message):
        closer(**dict(zip(("reference", "x", "y"), three, strict=True)) | change)
