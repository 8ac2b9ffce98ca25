"""Comparisons of Dask collections, of which the client holds a bounded number of rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kernelmean as km
from kernelmean.comparison.inputs import subset_shares, subsets
from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.subsets import Subsets
from kernelmean.io.contents import Wanted
from tests.lazy import LOADS, anywhere, brought, dd, lazy  # noqa: F401 (fixtures)

da = pytest.importorskip("dask.array")
quiet = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")


@pytest.fixture
def at_most_200(monkeypatch):
    monkeypatch.setattr(subsets, "MOST_ROWS", 200)


def table(rows, shift=0):
    rng = np.random.default_rng(rows)
    return pd.DataFrame({"a": rng.normal(shift, size=rows), "b": rng.choice(["u", "v"], rows)})


def drawn(x, y, wanted=None, **study):
    return Subsets.of({"x": x, "y": y}, wanted or Wanted(), np.random.default_rng(0), **study)


def test_small_tables_give_the_result_in_memory_without_a_warning(brought):  # noqa: F811
    x, y = table(60).assign(note="a"), table(50, 1).assign(note="b")
    found = km.compare(lazy(x), lazy(y), ignore="note", rng=0)
    assert found.to_dict() == km.compare(x, y, ignore="note", rng=0).to_dict()
    assert found.notes == ()
    assert brought == [(60, 2), (50, 2)]


@quiet
@pytest.mark.usefixtures("anywhere", "at_most_200")
def test_a_subset_is_described_in_terms_of_the_whole(brought):  # noqa: F811
    x, y = table(900), table(3000, 2)
    y.loc[::50, "a"] = 1e6 + np.arange(60) ** 3
    x["place"], y["place"] = np.arange(900), np.arange(3000)
    result = km.compare(lazy(x), lazy(y), contamination=0.02, rng=0)
    assert list(LOADS.values()) == [2] * 8
    assert brought == [(200, 3)] * 2
    assert (result.verdict, result.sizes, result.rows_used) == (
        "different",
        (900, 3000),
        (200, 200),
    )
    assert "200 of the 900 rows of x and 200 of the 3,000 rows of y" in result.notes[0]
    assert {column.name for column in result.columns} == {"a", "b"}
    assert "x has 900 rows, under half of the 3,000 in y." in [f.message for f in result.findings]
    assert len(result.outliers_y) > 0
    assert not any(result.outliers_y % 50)
    assert sorted(own.row - 1 for own in result.outliers) == result.outliers_y.tolist()
    assert result.contamination == 0.02
    assert "so up to 7.5% may be bad" in result.notes[0]
    assert (
        0.02 <= result.tolerated_contamination < result.robust_test.tolerated_contamination - 0.05
    )


@quiet
@pytest.mark.usefixtures("at_most_200")
def test_repeats_are_compared_only_if_equal_shares_were_drawn():
    def kinds(x, y):
        findings = km.compare(lazy(x), lazy(y), rng=0).findings
        return {own.kind: "rows that were drawn" in own.message for own in findings}

    assert kinds(pd.concat([table(100)] * 2), pd.concat([table(5000)] * 2)) == {"rows": False}
    assert kinds(table(300), pd.concat([table(90)] * 3)) == {"duplicates": True}


@quiet
@pytest.mark.usefixtures("at_most_200")
def test_many_samples_and_closer_draw_from_arrays(brought, rng):  # noqa: F811
    x, y, z = (da.from_array(rng.normal(mean, size=(500, 1)), chunks=150) for mean in (0, 0, 2))
    many, near = km.compare_many({"x": x, "y": y, "z": z}, rng=0), km.closer(x, y, z, rng=0)
    assert (many.stand_out, many.sizes, many.contamination) == (("z",), (500,) * 3, 0.01)
    assert (near.closer, near.sizes) == ("x", (500,) * 3)
    assert set(brought) == {(200, 1)}


@pytest.mark.usefixtures("at_most_200")
def test_the_rows_do_not_depend_on_the_partitions():
    x = table(1000)
    first, second = drawn(lazy(x, 1), x), drawn(lazy(x, 7), lazy(x[:20]["a"].to_frame())["a"])
    for own in first, second:
        pd.testing.assert_series_equal(own.data["x"]["a"], x["a"].iloc[first.drawn["x"].rows])
    assert isinstance(second.data["y"], pd.Series)


@pytest.mark.usefixtures("at_most_200")
def test_pairs_and_runs_are_drawn_whole(monkeypatch):
    x = table(1003)
    pairs = drawn(lazy(x, 2), lazy(x, 5), paired=np.True_).data
    pd.testing.assert_frame_equal(pairs["x"], pairs["y"])
    monkeypatch.setattr(subsets, "_FEWEST_RUNS", 99)
    for subset in drawn(lazy(x), lazy(x), run_length=10).drawn.values():
        runs = np.bincount(np.minimum(subset.rows // 10, 99))
        assert sorted(runs) in ([0] + [10] * 98 + [13], [10] * 99)


@pytest.mark.usefixtures("at_most_200")
@pytest.mark.parametrize(
    ("study", "reason"),
    [
        ({"groups": [np.arange(300)] * 2}, "split the groups"),
        ({"roles": Roles(counts="a")}, "different numbers of observations"),
        ({"roles": Roles(strata=[np.zeros(300)] * 2)}, "strata is given as arrays"),
        ({"paired": True}, "two Dask collections of one length"),
    ],
)
def test_other_studies_are_gathered_with_the_reason(study, reason):
    with pytest.warns(km.KernelMeanWarning, match=f"'x' are gathered .*{reason}"):
        assert len(drawn(lazy(table(300)), table(300), **study).data["x"]) == 300


def test_only_the_columns_in_use_are_brought():
    x = table(9).assign(c=1, d=2)
    found = drawn(lazy(x), x, Wanted(columns=["a"]), roles=Roles(strata="c"))
    assert list(found.data["x"]) == ["a", "c"]
    with pytest.raises(km.InputError, match="no column 'e'; it has 'a', 'b', 'c', 'd'"):
        km.compare(lazy(x), lazy(x), columns=["a", "e"])
    with pytest.raises(km.InputError, match="Cannot ignore 'e'"):
        km.compare(lazy(x), lazy(x), ignore=["a", "e"])


def test_a_partition_that_changes_is_refused():
    lengths = iter([5, 6])
    x = dd.from_map(lambda _: table(next(lengths)), [0], meta=table(0))
    with pytest.raises(km.InputError, match="5 rows when it was first computed, and 6"):
        km.compare(x, table(9))


def test_the_allowance_covers_the_bad_rows_of_a_subset(rng, monkeypatch):
    monkeypatch.setattr(subset_shares, "CHANCE", 0.01)
    subset = subset_shares.Subset(np.arange(500), 20_000, 20_000, 500)
    most, bad = round(500 * subset.share_within(0.05)), rng.hypergeometric(1000, 19_000, 500, 10**5)
    assert np.mean(bad > most) <= 0.01 < np.mean(bad > most - 1)
    assert 0.05 <= subset.share_of_whole(most / 500) < 0.052
    assert subset.share_within(0) == 0


@pytest.mark.parametrize("other", [lazy, pl.from_pandas])
def test_a_column_that_numbers_the_rows_of_only_one_table_is_compared(other, rng, monkeypatch):
    monkeypatch.setattr(subsets, "MOST_ROWS", 1000)
    x = pd.DataFrame({"rank": rng.permutation(3000), "size": rng.normal(size=3000)})
    y = pd.DataFrame({"rank": rng.normal(size=3000), "size": rng.normal(size=3000)})
    with pytest.warns(km.KernelMeanWarning):
        result = km.compare(lazy(x), other(y), rng=0)
    assert (result.verdict, result.columns[0].name) == ("different", "rank")
