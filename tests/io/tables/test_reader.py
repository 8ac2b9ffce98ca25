import io
import sys
from datetime import datetime
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from kernelmean.cli.options import with_shared_options
from kernelmean.core.errors import InputError
from kernelmean.io.tables.reader import ReadOptions, find_column, read_tables
from tests.io.saving import column, read, read_saved


def test_files_share_names_and_keep_their_own_spelling_of_cells(tmp_path):
    a, b, notes = read_saved(
        tmp_path,
        "body_mass,when,ok\n1.5,2024-01-13,true\n2,2024-02-01,false\n",
        "OK;When;Body Mass\nTRUE;13.01.2024;1,5\nFALSE;01.02.2024;2\n",
    )
    assert (a, notes) == (b, "")
    assert b["body_mass"] == [1.5, 2]


def test_a_file_without_a_header_takes_the_names_of_the_other(tmp_path):
    a, b, notes = read_saved(tmp_path, "1,2.5,\n3,4,\n", "x,y\n1,2.5\n3,4\n", ignore=["x"])
    assert a == b == {"y": [2.5, 4]}
    assert "take the names" in notes
    with pytest.raises(InputError, match="no header and 2 columns"):
        read_saved(tmp_path, "1,2.5\n3,4\n", "x,y,z\n1,2,3\n")


@pytest.mark.parametrize(
    ("first", "second", "values", "note"),
    [
        (["01", "2", "2"], ["01", "a", "b"], ["01", "2", "2"], "categories"),
        (["1", "2", "3+", "3+"], ["1.0", "2.0"], ["1", "2", "3+", "3+"], "one level"),
        (["", "NA"], ["a", "b"], [None, None], ""),
        (["1", "0"], ["TRUE", "false"], ["true", "false"], "true and false"),
        (["a", "None"], ["a", ""], ["a", None], "--missing"),
        (["12%", "50%"], ["0.1", "0.4"], [0.12, 0.5], "as 0.12"),
        (["12%", "50%"], ["10", "40"], [12, 50], "as 12"),
        (["45293"], ["2024-01-02"], [datetime(2024, 1, 2)], "as dates"),
        (["20240102"], ["2024-01-02"], [datetime(2024, 1, 2)], "as dates"),
    ],
)
def test_a_column_is_typed_across_files(tmp_path, first, second, values, note):
    a, _, notes = read_saved(tmp_path, column(first), column(second))
    assert a["x"] == values
    assert note in notes


@pytest.mark.parametrize(
    ("first", "value"),
    [(["1.5", "2.5"], 1.5), (["2024-01-02", "2024-01-03"], datetime(2024, 1, 2))],
)
def test_types_that_cannot_be_joined_are_kept_apart(tmp_path, first, value):
    a, b, _ = read_saved(tmp_path, column(first), column(["low", "high"]))
    assert (a["x"][0], b["x"]) == (value, ["low", "high"])


def test_text_columns_are_as_written(tmp_path):
    written = ["007", " 7 ", "7.0", "1,234", "TRUE", "true", "None", "Nan", "NA", "7"]
    table, _ = read_saved(tmp_path, column(written), text=["X"], only=["absent"])
    assert table == {"x": [None if cell == "NA" else cell.strip() for cell in written]}
    ids = [*(f"word{i}" for i in range(30)), "null"]
    assert read_saved(tmp_path, column(ids), text=["x"])[0]["x"] == ids


def test_find_column(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Body Mass,ab,AB,other\n1,2,3,4\n")
    [frame] = read_tables([path], ignore=["other"])
    assert find_column(frame, "body_mass", "a.csv") == "Body Mass"
    assert find_column(frame, "AB", "a.csv") == "AB"
    with pytest.raises(InputError, match="could be 'AB', 'ab'"):
        find_column(frame, "Ab", "a.csv")
    with pytest.raises(InputError, match=r"no column 'mass'.*'Body Mass'.*'other'"):
        find_column(frame, "mass", "a.csv")


@pytest.mark.parametrize(("content", "kind"), [(b"x;y\n1;2\n", None), (b'{"x":1,"y":2}', "jsonl")])
def test_standard_input(monkeypatch, content, kind):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read(Path("-"), format=kind) == ({"x": [1], "y": [2]}, "")


def test_paths_that_cannot_be_read(tmp_path):
    for paths, message in [
        ([tmp_path / "absent.csv"], "Cannot read"),
        ([tmp_path], "no Parquet files"),
        ([Path("-")] * 2, "only once"),
    ]:
        with pytest.raises(InputError, match=message):
            read_tables(paths)


def test_commands_take_the_reading_options():
    app, seen = typer.Typer(), []

    @app.command()
    @with_shared_options
    def run(name: str, *, reading: ReadOptions):
        seen.append((name, reading))

    invoke = CliRunner().invoke
    invoke(app, ["a", "--delimiter", "tab", "--no-header", "--missing", "NA,-9"])
    assert seen == [("a", ReadOptions(delimiter="\t", header=0, missing=("NA", "-9")))]
    for wrong in (["--decimal", ";"], ["--header", "2", "--no-header"], ["--delimiter", "ab"]):
        result = invoke(app, ["a", *wrong])
        assert result.exit_code == 2
        assert wrong[0] in result.output
