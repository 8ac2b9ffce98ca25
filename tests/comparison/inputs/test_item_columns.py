import numpy as np
import pandas as pd
import polars as pl
import pytest

import kernelmean as km
from kernelmean.comparison.inputs.sources import sources_of, wanted_columns
from kernelmean.comparison.inputs.study import Study

WORDS = ["card", "fee", "my", "the", "is", "late", "why", "cash", "app", "help"]


def table(rng, word="", shift=0.0, rows=120):
    """A third of the rows get the word and the shift."""
    changed = np.arange(rows) < rows // 3
    texts = [" ".join([*rng.choice(WORDS, 5), *[word] * int(own)]).strip() for own in changed]
    vectors = (rng.normal(size=(rows, 3)) + shift * changed[:, None]).round(3)
    return pl.DataFrame({"note": texts, "price": rng.normal(size=rows), "v": vectors.tolist()})


def items(x, y, **choices):
    """What the tests are given for the columns of text and vectors."""
    wanted = wanted_columns(choices.get("columns"), None, choices.get("types"))
    study = Study.of(*sources_of(x, y, wanted), None, (0, 0), np.random.default_rng(0))
    return [own.values[np.argsort(own.rows)].tolist() for own in study.family.members[1:]]


def test_a_change_in_a_text_column_decides_the_verdict_and_is_explained(rng):
    x, y = table(rng).drop("v"), table(rng, word="refund").drop("v")
    result = km.compare(x, y, types={"note": "text"}, rng=0)
    first, [changed] = result.features[0], [own for own in result.columns if own.changed]
    assert result.verdict == "different"
    assert (first.column, first.name, first.title) == ("note", "refund", "note: refund")
    assert changed.name == "note"
    assert changed.summary.startswith("'refund', present in 0% → 33% of rows")
    assert [(own.columns, "refund" in own.message) for own in result.findings] == [
        (("note",), True)
    ]


def test_a_change_in_a_vector_column_is_explained_by_a_cluster_and_its_rows(rng):
    result = km.compare(table(rng), table(rng, shift=6), columns=["v", "price"], rng=0)
    assert result.verdict == "different"
    assert [own.name for own in result.columns if own.changed] == ["v"]
    grown = next(own for own in result.features if own.values[1] > own.values[0])
    assert (grown.column, grown.kind) == ("v", "cluster")
    assert all(row.sample == "b" and row.row <= 40 for row in grown.typical)
    assert f"rows like row {grown.typical[0].row} of y" in grown.summary


@pytest.mark.parametrize("choices", [{"columns": ["v", "price"]}, {"types": {"v": "vector"}}])
def test_vectors_are_read_alike_from_every_source(rng, tmp_path, choices):
    x, y = (table(rng, rows=30).drop("note") for _ in range(2))
    expected = [[*x["v"].to_list(), *y["v"].to_list()]]
    writers = {
        "parquet": pl.DataFrame.write_parquet,
        "jsonl": pl.DataFrame.write_ndjson,
        "csv": lambda own, path: own.to_pandas().to_csv(path, index=False),
    }
    for extension, write in writers.items():
        paths = [tmp_path / f"{name}.{extension}" for name in "xy"]
        for own, path in zip((x, y), paths, strict=True):
            write(own, path)
        assert items(*paths, **choices) == expected
    assert items(x, y, **choices) == expected
    assert items(x.to_pandas(), y.cast({"v": pl.Array(pl.Float64, 3)}), **choices) == expected


@pytest.mark.parametrize("form", [list, tuple])
def test_a_vector_may_hold_numpy_numbers_and_none(form):
    x = pd.DataFrame({"v": [form(np.array([1.5, 2])), form([None, np.int8(4)])], "n": [1, 2]})
    with pytest.warns(km.KernelMeanWarning, match="missing in 2 vectors"):
        assert items(x, x, types={"v": "vector"}) == [[[1.5, 2], [1.5, 4]] * 2]


def test_a_null_in_a_json_vector_is_a_missing_number(tmp_path):
    path = tmp_path / "x.jsonl"
    path.write_text('{"v": [1.5, 2], "n": 1}\n{"v": [null, 4], "n": 2}\n')
    with pytest.warns(km.KernelMeanWarning, match="missing in 2 vectors"):
        assert items(path, path, types={"v": "vector"}) == [[[1.5, 2], [1.5, 4]] * 2]


@pytest.mark.parametrize(
    "labels",
    [["[0, 9]", "[10, 19]"], ["[1, 2]", "[1, 2, 3]"], [f"({i}, {i + 1}]" for i in range(60)]],
)
def test_bins_and_a_few_repeated_lists_are_categories(labels):
    x = pl.DataFrame({"v": labels * 10, "n": np.arange(10 * len(labels)) / 7})
    assert items(x, x, columns=["v", "n"]) == []


def test_cells_that_are_all_distinct_do_not_make_an_effect(rng):
    x, y, z = (table(rng, rows=40).drop("note") for _ in range(3))
    choices = {"types": {"v": "vector"}, "contamination": 0, "rng": 0}
    many = km.compare_many({"x": x, "y": y, "z": z}, **choices)
    paired = km.compare(x, y, paired=True, margin=0.5, **choices)
    assert many.effect < 0.3
    assert paired.paired_effect < 0.5
    assert (paired.equivalence.outcome, paired.equivalence.columns) == ("not-compared", ("v",))


def test_a_missing_vector_or_number_is_put_at_the_median():
    x = pl.DataFrame({"v": [[1.0, 1.0], None, [2.0, np.inf]], "n": [1, 2, 3]})
    y = pl.DataFrame({"v": [[9.0, 3.0], [], [3.0, 8.0]], "n": [1, 2, 3]})
    with pytest.warns(km.KernelMeanWarning, match="missing in 1 vector of 'v'"):
        found = items(x, y, types={"v": "vector"})
    assert found == [[[1, 1], [2.5, 3], [2, 3], [9, 3], [2.5, 3], [3, 8]]]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("[1, 2, 3]", "vectors of 2 numbers and of 3"), ("[1 ... 2]", r"but it has '\[1 \.\.\. 2\]'")],
)
def test_a_cell_that_is_no_such_vector_is_refused(cell, message):
    x = pl.DataFrame({"v": ["[1, 2]", "[3, 4]", cell]})
    with pytest.raises(km.InputError, match=message):
        km.compare(x, x, types={"v": "vector"})


def test_a_monitor_says_that_it_cannot_watch_vectors(rng):
    with pytest.raises(km.InputError, match="cannot watch the vectors in 'v'"):
        km.Monitor.learn([table(rng)] * 5, types={"v": "vector"})
