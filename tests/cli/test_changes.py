"""The command `kernelmean changes`."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app


def run(line):
    return CliRunner().invoke(app, ["changes", *line.split()], catch_exceptions=False)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    table = pl.DataFrame(
        {
            "day": [date(2024, 3, 1) + timedelta(i) for i in range(40)],
            "volts": rng.normal(np.repeat([5, 15], [25, 15])).round(2),
            "line": rng.choice(["a", "b"], 40),
        }
    )
    table.write_csv("log.csv")
    return table


def test_the_summary_says_when_and_what(tmp_path):
    done = run("log.csv --time day --report page.html")
    assert done.exit_code == 0
    assert done.stdout.startswith("1 change: the distribution of log.csv changes at 2024-03-26.")
    assert "  volts: median" in done.stdout
    assert "2024-03-26" in (tmp_path / "page.html").read_text("utf-8")


def test_the_json_is_that_of_python(table):
    expected = km.change_points(table, time="day", min_length=8, alpha=0.1, rng=3).to_dict()
    found = json.loads(run("log.csv --time day --min-length 8 --alpha 0.1 --seed 3 --json").stdout)
    assert found["positions"] == [25]
    for key in "changes", "min_length", "alpha", "seed":
        assert found[key] == expected[key]


@pytest.mark.parametrize("choice", ["--ignore volts", "--columns line"])
def test_columns_can_be_chosen(choice):
    assert run(f"log.csv --time day {choice}").stdout.startswith("No change")


def test_a_file_saved_differently_gives_the_same_change(table):
    table.reverse().write_csv("other.csv", separator=";", decimal_comma=True)
    first, second = (
        json.loads(run(f"{name} --time day --json").stdout)["changes"][0]
        for name in ("log.csv", "other.csv")
    )
    assert (first["time"], first["summary"]) == (second["time"], second["summary"])
    assert (first["row"], second["row"]) == (26, 15)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv", "absent.csv"),
        ("log.csv --time when", "'when'"),
        ("log.csv --time line", "numbers or dates"),
        ("log.csv --min-length 0", "--min-length"),
        ("log.csv --report log.csv", "log.csv"),
    ],
)
def test_bad_input_exits_with_2(line, message):
    done = run(line)
    assert done.exit_code == 2
    assert message in done.stderr
