"""The commands `kernelmean monitor learn`, `check` and `scan`."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app


def run(line):
    return CliRunner().invoke(app, ["monitor", *line.split()], catch_exceptions=False)


def readings(day, **changes):
    rng = np.random.default_rng(day)
    table = {"day": f"2024-03-{day:02}", "volts": rng.normal(5, 1, 100).round(2)}
    return pl.DataFrame(table | {"line": rng.choice(["a", "b"], 100)}).with_columns(**changes)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.concat(readings(day) for day in range(1, 21)).write_csv("history.csv")
    readings(21).write_csv("good.csv")
    readings(22, volts=pl.col("volts") + 3).write_csv("bad.csv")
    done = run("learn history.csv --time day --every 1d --out m.km --missing -999")
    assert done.exit_code == 0
    assert "2 columns, from 20 reference batches (2024-03-01 to 2024-03-20)" in done.stdout
    return tmp_path


def test_check_exits_with_1_on_an_alarm():
    good, bad = run("check m.km good.csv"), run("check m.km bad.csv --json")
    assert (good.exit_code, bad.exit_code) == (0, 1)
    assert good.stdout.startswith("No alarm: good.csv")
    result = json.loads(bad.stdout)
    assert (result["type"], result["alarm"], result["updated"]) == ("check", True, False)
    assert (result["columns"][0]["name"], result["columns"][0]["unusual"]) == ("volts", True)


def test_update_adds_only_a_quiet_batch_and_accept_adds_any(folder):
    before = (folder / "m.km").read_bytes()
    refused = run("check m.km bad.csv --update")
    assert (refused.exit_code, (folder / "m.km").read_bytes()) == (1, before)
    assert "use --accept" in refused.stdout
    assert run("check m.km good.csv --update").exit_code == 0
    assert run("check m.km bad.csv --accept").exit_code == 0
    assert km.Monitor.load("m.km").batches[-2:] == ("good.csv", "bad.csv")
    assert run("check m.km bad.csv").exit_code == 0


def test_a_batch_that_is_already_in_the_reference_gets_a_note():
    readings(20).write_csv("stale.csv")
    [note] = json.loads(run("check m.km stale.csv --json").stdout)["notes"]
    assert "exactly the figures of the reference batch '2024-03-20'" in note
    assert json.loads(run("check m.km good.csv --json").stdout)["notes"] == []


def test_two_updates_at_once_are_both_kept():
    readings(23).write_csv("other.csv")
    command = [sys.executable, "-m", "kernelmean", "monitor", "check", "m.km", "--update"]
    running = [subprocess.Popen([*command, name]) for name in ("good.csv", "other.csv")]
    assert [own.wait() for own in running] == [0, 0]
    assert set(km.Monitor.load("m.km").batches[20:]) == {"good.csv", "other.csv"}


def test_the_words_for_a_missing_value_are_remembered():
    readings(21, volts=pl.lit(-999)).write_csv("coded.csv")
    assert "volts is missing in 100% of rows" in run("check m.km coded.csv").stdout


def test_scan_lists_the_alarms_of_files_or_of_one_table():
    pl.concat(pl.read_csv(name) for name in ("good.csv", "bad.csv")).write_csv("both.csv")
    files, table = run("scan m.km good.csv bad.csv"), run("scan m.km both.csv --check --json")
    assert (files.exit_code, table.exit_code) == (0, 1)
    assert files.stdout.startswith("1 alarm in 2 batches.")
    checks = json.loads(table.stdout)["checks"]
    assert [(own["name"], own["alarm"]) for own in checks] == [
        ("2024-03-21", False),
        ("2024-03-22", True),
    ]


@pytest.mark.parametrize("content", ["", "day,volts,line\n"])
def test_an_empty_file_is_an_alarm(folder, content):
    (folder / "empty.csv").write_text(content)
    done = run("check m.km empty.csv")
    assert (done.exit_code, "The batch is empty." in done.stdout) == (1, True)


def test_sequences_are_learned_from_files(folder, rng):
    for day in range(21):
        reads = rng.choice(list("ACGT" if day < 20 else "AAAT"), (30, 20))
        (folder / f"{day}.fa").write_text("".join(f">r\n{''.join(read)}\n" for read in reads))
    learned = run(f"learn {' '.join(f'{day}.fa' for day in range(20))} --out dna.km --json")
    assert json.loads(learned.stdout)["type"] == "monitor"
    assert "The items are more like" in run("check dna.km 20.fa").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn good.csv bad.csv --out new.km", "at least 5 reference batches"),
        ("learn history.csv --out new.km", "--time"),
        ("learn history.csv --time hour --out new.km", "no column 'hour'"),
        ("learn history.csv --time day --out history.csv", "history.csv"),
        ("learn history.csv --time day --out -", "cannot go to standard output"),
        ("check good.csv m.km --update", "not a saved monitor"),
        ("check absent.km good.csv --update", "Cannot read the monitor"),
        ("check m.km absent.csv", "absent.csv"),
        ("check m.km good.csv --report m.km", "m.km"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(folder, line, message):
    def contents():
        return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}

    before, done = contents(), run(line)
    assert (done.exit_code, contents()) == (2, before)
    assert message in done.stderr
