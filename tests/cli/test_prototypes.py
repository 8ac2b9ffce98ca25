"""The command `kernelmean prototypes`."""

import csv
import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.prototypes import prototypes

app = typer.Typer()
app.command()(prototypes)

TABLE = """code,row,weight,remark
007,a,1.0,x

008,a,1.10,"=1+1 <script>"
009,a,1.2,x
010,b,9.0,x
011,b,9.10,
012,b,9.2,x
"""


def run(line, **options):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False, **options)


def rows_of(line, **options):
    return json.loads(run(f"{line} --json", **options).stdout)["rows"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)


def test_rows_are_shown_and_written_as_they_are_in_the_file():
    done = run("t.csv --count 2 --criticisms 1 --columns WEIGHT --out o.csv --report p.html")
    assert done.stdout.startswith("2 prototypes of 6 rows")
    assert "line 4  008   a    1.10" in done.stdout
    header, *rows = csv.reader(Path("o.csv").read_text().splitlines())
    assert header == ["role", "row_", "place", "code", "row", "weight", "remark"]
    assert rows[0] == ["prototype", "2", "line 4", "008", "a", "1.10", "'=1+1 <script>"]
    assert rows[1] == ["prototype", "5", "line 7", "011", "b", "9.10", ""]
    assert rows[2][0] == "criticism"
    page = Path("p.html").read_text("utf-8")
    assert "=1+1 &lt;script&gt;" in page
    assert "<script" not in page


def test_a_pipe_gives_the_answer_of_the_library():
    found = json.loads(run("- --count 2 --ignore code,remark --json", input=TABLE).stdout)
    table = pl.DataFrame({"row": list("aaabbb"), "weight": [1.0, 1.1, 1.2, 9, 9.1, 9.2]})
    expected = km.prototypes(table, 2)
    assert found["positions"] == expected.positions.tolist()
    assert found["mmd"] == pytest.approx(expected.mmd)
    assert found["rows"][0]["cells"]["code"] == "008"


def test_typed_columns_are_written_as_text():
    table = {"x": [1.0, 2, 3], "key": [2**60 + 1] * 3, "wait": [timedelta(minutes=5)] * 3}
    pl.DataFrame(table).write_parquet("t.parquet")
    [row] = rows_of("t.parquet --count 1 --columns x --kernel energy")
    assert row["cells"] == {"x": "2", "key": str(2**60 + 1), "wait": "0:05:00"}


def test_items_are_shown_with_their_names():
    Path("s.fasta").write_text(">a\nAAAAAAC\n>b\nAAAAACC\n>c\nAAAACCC\n")
    [row] = rows_of("s.fasta --count 1")
    assert (row["place"], row["cells"]) == ("item 2", {"id": "b", "item": "AAAAACC"})


def test_rows_keep_their_places_after_others_are_left_out():
    np.save("x.npy", [[np.nan, 0], [1, 1], [2, 2], [3, 3]])
    [row] = rows_of("x.npy --count 1")
    assert (row["row"], row["cells"]) == (3, {"0": "2.0", "1": "2.0"})


def test_other_items_are_described():
    Path("t.nwk").write_text("((a,b),c);\n((a,b),c);\n((a,c),b);\n")
    assert "3 leaves: a, b, c" in run("t.nwk --count 1 --report p.html").stdout
    assert "3 leaves: a, b, c" in Path("p.html").read_text("utf-8")


def test_a_wide_table_shows_the_columns_in_use(rng):
    pl.DataFrame(rng.normal(size=(5, 30))).write_csv("wide.csv")
    printed = run("wide.csv --count 1 --columns column_29").stdout
    assert "column_29" in printed
    assert "more columns, which --out and --json give" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--count 0", "--count must be"),
        ("--count 7", "t.csv has 6 usable rows"),
        ("--count 1 --out t.csv", "one of the input files"),
        ("--count 1 --kernel gaussian", "holds categories"),
    ],
)
def test_bad_options_are_explained(options, message):
    done = run(f"t.csv {options}")
    assert done.exit_code == 2
    assert message in done.stderr


def test_the_output_is_not_misnamed():
    assert "End its name in .csv" in run("t.csv --count 1 --out c.xlsx").stderr
