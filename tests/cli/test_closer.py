import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kernelmean.cli.app import app

FILES = "real.csv", "<b>$a$.csv", "b.csv"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for name, shift in zip(FILES, (0, 2, 0), strict=True):
        rows = (f"{a + shift};{b}".replace(".", ",") for a, b in rng.normal(size=(60, 2)))
        Path(name).write_text("\n".join(["u;v", *rows]))


def run(*arguments):
    return CliRunner().invoke(app, ["closer", *arguments], catch_exceptions=False)


def test_the_answer_comes_first_and_the_report_escapes_names():
    done = run(*FILES, "--report", "page.html")
    assert done.stdout.startswith("Closer: b.csv is closer to real.csv than <b>$a$.csv is.\n")
    page = Path("page.html").read_text()
    assert "&lt;b&gt;$a$.csv" in page
    assert "<b>$a" not in page
    assert page.count("<img") == 2


def test_json_and_options():
    options = "--json", "--columns", "V", "--delimiter", ";", "--contamination", "0"
    found = json.loads(run(*FILES, *options).stdout)
    assert (found["closer"], found["names"], found["seed"]) == (None, list(FILES), 0)
    assert found["pvalue"] == found["ordinary_pvalue"]


def test_a_report_may_not_replace_an_input():
    assert run(*FILES, "--report", "b.csv").exit_code == 2
    assert Path("b.csv").read_text().startswith("u;v")
