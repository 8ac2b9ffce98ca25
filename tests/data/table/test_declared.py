"""Declared types, columns whose type differs between tables, and how a source held a column."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kernelmean as km
from kernelmean.data.sample import as_sample
from kernelmean.data.table.cells import RawTable
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.declared import checked_types
from kernelmean.data.table.frame import Frame, Notation, stack_frames
from kernelmean.data.table.policy import type_tables
from kernelmean.io.tables.reader import read_tables

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.core.errors.KernelMeanWarning")

DAY = datetime(2024, 1, 31)


def frames(*parts):
    return {n: as_sample(pd.DataFrame({"c": own}), n) for n, own in zip("xy", parts, strict=False)}


def values(column):
    return [column.cell(row) for row in range(len(column.values))]


def test_types_are_checked():
    assert checked_types(None) == {}
    assert checked_types({"zip": " Category", 3: "ID"}) == {"zip": "category", "3": "id"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("zip=category", "types must map"),
        ({"zip": "postcode"}, "'zip' cannot have the type 'postcode'. Choose from 'number'"),
        ({"zip": int}, "cannot have the type"),
    ],
)
def test_bad_types_are_refused(given, message):
    with pytest.raises(km.InputError, match=message):
        checked_types(given)


@pytest.mark.parametrize(
    ("declared", "cells", "expected"),
    [
        ("number", ["1", "2", "few", "many", "3+"], [1, 2, None, None, None]),
        ("number", ["007", "010"], [7, 10]),
        ("number", ["$1", "2 €"], [1, 2]),
        ("number", ["true", "false"], [1, 0]),
        ("number", ["", ""], [None, None]),
        ("category", ["007", "7", "7.50", ""], ["007", "7", "7.50", None]),
        ("category", ["Red", "red"], ["Red", "red"]),
        ("text", ["2024-01-31", "12%"], ["2024-01-31", "12%"]),
        ("id", ["01", "1"], ["01", "1"]),
        ("date", ["45322", "20240131", "31 Jan 2024", "soon"], [DAY, DAY, DAY, None]),
        ("date", [f"1706659200{'000' * i}" for i in range(4)], [DAY] * 4),
        ("date", ["0", "2024"], [datetime(1970, 1, 1), datetime(2024, 1, 1)]),
    ],
)
def test_a_declared_type_overrides_the_rules(declared, cells, expected):
    table = RawTable("a.csv", {"c": pl.Series(cells)}, range(len(cells)), "line", "text")
    [from_file] = type_tables([table], Notation(), types={"c": declared})
    from_frame = typed_alike(frames(cells), types={"c": declared})["x"]
    assert values(from_file["c"]) == values(from_frame["c"]) == expected


@pytest.mark.parametrize("typed_already", [False, True])
@pytest.mark.parametrize(
    ("declared", "x", "y", "expected"),
    [
        ("category", [10001, 2134], [10001.0, 2134.0], ["10001", "2134"]),
        ("number", pd.Categorical([1, 2]), ["1", "2"], [1, 2]),
        ("date", [45322], [1706659200], [DAY]),
        ("id", [DAY], ["2024-01-31"], ["2024-01-31"]),
    ],
)
def test_a_declared_type_converts_stored_types(declared, x, y, expected, typed_already):
    given = {n: Frame(dict(f.columns)) if typed_already else f for n, f in frames(x, y).items()}
    typed = typed_alike(given, types={"c": declared})
    assert values(stack_frames(typed)["c"]) == expected * 2


@pytest.mark.parametrize("declared", ["number", "date"])
def test_a_declared_type_that_no_cell_has_is_refused(declared):
    with pytest.raises(km.InputError, match=f"declared a {declared}.* 'red', at position 0 of x"):
        typed_alike(frames(["red", "blue"], ["red"]), types={"c": declared})


@pytest.mark.parametrize(
    ("x", "y", "kinds"),
    [
        ([0.5, 1.5], ["low", "high"], ["number", "category"]),
        (["low", "high"], [DAY, DAY], ["category", "date"]),
        (["2024-01-31"] * 2, [0, 0], ["date", "number"]),
    ],
)
def test_a_column_of_two_types_is_typed_apart_and_cannot_be_stacked(x, y, kinds):
    typed = typed_alike(frames(x, y))
    assert [frame["c"].kind for frame in typed.values()] == kinds
    message = f"a {kinds[0]} in x but a {kinds[1]} in y: see '(low|0)', at position 0"
    for call in km.mmd, km.two_sample_test:
        with pytest.raises(km.InputError, match=message):
            call(pd.DataFrame({"c": x}), pd.DataFrame({"c": y}))


@pytest.mark.parametrize(
    ("cells", "stored", "unit"),
    [
        ([1.5, 2.5], "numbers", None),
        (["1.5", "2.5"], "text", None),
        (["$1.5", "$2.5"], "text", "$"),
        (["1.5%", "2.5", "3.5"], "text", None),
        ([True, False], "booleans", None),
        ([DAY, DAY], "dates", None),
        ([np.nan, np.nan], None, None),
        (["NA", "NA"], None, None),
    ],
)
def test_a_column_records_how_it_was_stored(cells, stored, unit, tmp_path):
    table = pl.DataFrame({"c": cells, "v": 1})
    table.write_parquet(tmp_path / "a.parquet")
    table.write_csv(tmp_path / "a.csv")
    parquet, text = read_tables([tmp_path / "a.parquet", tmp_path / "a.csv"])
    found = [typed_alike(frames(cells))["x"]["c"], parquet["c"], text["c"]]
    assert [(c.stored, c.unit) for c in found] == [(stored, unit), (stored, unit), (None, unit)]
