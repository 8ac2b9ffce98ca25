"""A file and the same cells in a dataframe get the same types, values and answers."""

import csv
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kernelmean as km
from kernelmean.data.sample import as_sample, stack
from kernelmean.data.table import policy
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.dataframes import to_polars
from kernelmean.io.tables.reader import read_tables
from tests.io.saving import cells

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.core.errors.KernelMeanWarning")

SPELLINGS = {
    "plain": lambda v: f"{v:.2f}",
    "decimal comma": lambda v: f"{v:.2f}".replace(".", ","),
    "thousands": lambda v: f"{1000 * v:,.2f}",
    "percent": lambda v: f"{v:.1f}%",
    "money": lambda v: f"${10 * v:.2f}",
    "unit": lambda v: f"{v:.0f} kg",
    "grade": lambda v: ["1", "2", "3+"][int(v * 7) % 3],
    "colour": lambda v: ["Red", "red", " RED", "blue", "Blue."][int(v * 7) % 5],
    "region": lambda v: ["EU", "NA", "AS"][int(v * 7) % 3],
    "truth": lambda v: ["true", "FALSE", "True"][int(v * 7) % 3],
    "yes": lambda v: ["yes", "no"][int(v * 7) % 2],
    "iso date": lambda v: f"2024-03-{int(v * 7) % 28 + 1:02}",
    "us date": lambda v: f"3/{int(v * 7) % 28 + 1}/2024",
}
ODD_CELLS = ["", "NA", "n/a", "None", "-", "?", "null", "BDL", "<0.5"]
LIBRARIES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda table: pd.DataFrame(table, dtype=object),
    "Polars": pl.DataFrame,
    "Arrow": pa.table,
}


def save(folder, tables):
    paths = [folder / "x.csv", folder / "y.csv"]
    for path, table in zip(paths, tables, strict=True):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(table), *zip(*table.values(), strict=True)])
    return paths


def typed(x, y):
    return list(typed_alike({"x": as_sample(x, "x"), "y": as_sample(y, "y")}).values())


def outcome(read):
    """The kinds and cells of the frames, or that they were refused."""
    try:
        frames = read()
        stack(dict(zip("xy", frames, strict=True)))
        return [({n: c.kind for n, c in f.columns.items()}, cells(f)) for f in frames]
    except km.InputError:
        return "refused"


def awkward_tables(rng):
    """Two tables. Now and then, a column is spelled in another way in the second."""
    tables = [{"v": [f"{v:.2f}" for v in rng.normal(size=40)]} for _ in "xy"]
    for name in "ab":
        first, other = rng.choice(list(SPELLINGS), 2)
        for table, form in zip(tables, (first, rng.choice([first, first, other])), strict=True):
            odd, share = rng.choice(ODD_CELLS, 2).tolist(), rng.choice([0, 0.03, 0.2])
            table[name] = [
                odd[rng.integers(2)] if rng.random() < share else SPELLINGS[form](v)
                for v in rng.normal(5, 1, 40)
            ]
    return tables


@pytest.mark.parametrize("seed", range(60))
def test_awkward_cells_are_typed_alike_by_every_route(seed, tmp_path):
    tables = awkward_tables(np.random.default_rng(seed))
    paths = save(tmp_path, tables)
    expected = outcome(lambda: read_tables(paths))
    for name, library in LIBRARIES.items():
        assert outcome(lambda make=library: typed(*map(make, tables))) == expected, name
    inferred = [pl.read_csv(path, infer_schema_length=None) for path in paths]
    assert outcome(lambda: typed(*inferred)) == expected
    if expected != "refused":
        assert outcome(lambda: typed(*map(to_polars, read_tables(paths)))) == expected


@pytest.mark.parametrize("form", ["plain", "percent", "money"])
def test_a_shift_is_found_among_words_by_both_routes(form, tmp_path, rng):
    tables = [
        {"v": ["BDL" if i % 5 == 0 else SPELLINGS[form](v) for i, v in enumerate(values)]}
        for values in (rng.normal(5, 1, 150), rng.normal(7, 1, 150))
    ]
    paths = save(tmp_path, tables)
    files, frames = read_tables(paths), [pd.read_csv(path) for path in paths]
    apart = [to_polars(read_tables([path])[0]) for path in paths]
    results = [km.compare(*samples, rng=0) for samples in (files, frames, apart)]
    assert {(r.verdict, r.pvalue, r.mmd) for r in results} == {
        ("different", results[0].pvalue, results[0].mmd)
    }
    assert km.mmd(*frames) == km.mmd(*files) == km.mmd(*apart)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (pd.Categorical([1, 2, 3]), pd.Categorical([1.0, 2.0, 3.0, None])),
        (pd.Categorical([1, 2, 3]), pd.Series([1, 2, 3, None]).astype("category")),
        ([True, False, True], ["true", "false", "TRUE"]),
        ([True, False, True], pd.Categorical([1, 0, 1])),
        (["Red", "blue", "Red"], pd.Categorical(["red", "Blue", "red"])),
        (["a", "NA", "?"], ["a", None, ""]),
        (pd.date_range("2024-01-13", periods=3), ["13/01/2024", "14/01/2024", "15/01/2024"]),
    ],
)
def test_the_same_values_stored_in_two_ways_are_equal(x, y):
    first, second = typed(pd.DataFrame({"c": x}), pd.DataFrame({"c": y}))
    assert cells(first)["c"] == cells(second)["c"][:3]


@pytest.mark.parametrize("values", [pd.Categorical([0.5, 1.5]), [str(i) for i in range(50)]])
def test_a_dataframe_can_declare_numbers_to_be_categories(values):
    table = pd.DataFrame({"c": values})
    assert typed(table, table)[0]["c"].kind == "category"


@pytest.mark.parametrize("levels", [["NA", "red"], ["None", "None"]])
def test_a_categorical_column_keeps_its_levels(levels):
    table = pd.DataFrame({"c": pd.Categorical(levels)})
    assert cells(typed(table, table)[0]) == {"c": levels}


def test_a_table_keeps_the_missing_words_that_it_was_read_with(tmp_path):
    paths = save(tmp_path, [{"c": ["NA", "red", "gone"], "v": [1, 2, 3]}] * 2)
    first, _ = typed(*(km.read(path, missing="gone") for path in paths))
    assert cells(first)["c"] == ["NA", "red", None]


@pytest.mark.parametrize(
    ("x", "y", "kind", "missing"),
    [
        (["None"] * 4, ["None", "Mild"] * 2, "category", [0, 0]),
        ([2**60, 2**61] * 2, [2.0**60, 2.0**61] * 2, "number", [0, 0]),
        (["2024-01-13", "2024-01-14", "never"] * 2, ["2024-01-13"] * 6, "date", [2, 0]),
    ],
)
def test_samples_that_look_different_alone_get_one_type(tmp_path, x, y, kind, missing):
    tables = [{"c": values, "v": range(len(values))} for values in (x, y)]
    for frames in read_tables(save(tmp_path, tables)), typed(*map(pd.DataFrame, tables)):
        assert [frame["c"].kind for frame in frames] == [kind, kind]
        assert [frame["c"].missing.sum() for frame in frames] == missing


def test_a_word_is_not_missing_in_one_sample_and_a_level_in_the_other(tmp_path):
    tables = [{"v": ["1.5", gap, "2"], "c": ["a", "None", "b"]} for gap in ("None", "3")]
    for frames in read_tables(save(tmp_path, tables)), typed(*map(pd.DataFrame, tables)):
        assert [cells(frame)["c"] for frame in frames] == [["a", None, "b"]] * 2


def test_an_ignored_column_is_not_typed(rng):
    table = pd.DataFrame({"v": rng.normal(size=30), "tags": [["a"]] * 30})
    assert km.compare(table, table, ignore="tags", rng=0).verdict == "not-detected"


@pytest.mark.parametrize("call", [km.compare, km.mmd, km.two_sample_test])
def test_a_call_types_its_columns_once(call, monkeypatch, rng):
    decided, decide = [], policy._kind
    monkeypatch.setattr(policy, "_kind", lambda parts: decided.append(len(parts)) or decide(parts))
    call(*(pd.DataFrame({"v": [f"${v:.2f}" for v in rng.normal(9, 1, 40)]}) for _ in "xy"))
    assert decided == [2]


@pytest.mark.parametrize(
    ("training", "later", "value"),
    [
        (["1.5", "2.5", "3.5", "BDL"], "BDL", None),
        (["1.234,5", "7,25"], "1.234", 1234),
        (["10%", "90%"], "2%", 0.02),
        (["10%", "90%", "50"], "2%", 2),
        (["1/31/2024", "2/28/2024"], "1/2/2024", pd.Timestamp("2024-01-02")),
        (["Red", "Red", "red", "blue"], "RED", "Red"),
        (["EU", "NA", "AS"], "NA", "NA"),
        (["low", "high", "1.5"], "1.5", "1.5"),
    ],
)
def test_a_later_frame_is_read_as_the_first_was(training, later, value):
    known, new = (as_sample(pd.DataFrame({"c": c}), "x") for c in (training, [later]))
    assert stack({"landmarks": known[:2], "new": new})["c"].cell(2) == value


@pytest.mark.parametrize("later", ["low", "2%"])
def test_a_later_frame_of_another_type_is_refused(later):
    known, new = (as_sample(pd.DataFrame({"c": c}), "x") for c in ([1.5, 2.5], [later]))
    with pytest.raises(km.InputError, match="a number in known but a category in new"):
        stack({"known": known[:], "new": new})


def test_plain_text_gets_no_warning():
    table = pd.DataFrame({"c": ["a", "b", None], "flag": [True, False, True], "v": [0.5, 1, 2]})
    with warnings.catch_warnings(action="error"):
        typed(table, table)


def test_arrays_and_numeric_dataframes_do_not_load_polars():
    code = (
        "import sys, numpy, pandas, kernelmean as km; x = numpy.arange(9.0)[:, None] / 7;"
        "km.mmd(x, x); km.mmd(pandas.DataFrame(x), pandas.DataFrame(x));"
        "assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
