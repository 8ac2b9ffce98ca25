import csv
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.reweight import reweight

app = typer.Typer()
app.command()(reweight)
HEADER = ["zip", "<b>x", "Weight", "remark"]


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    numbers = [f"{own:.3f}".replace(".", ",") for own in rng.normal(size=80)]
    rows = [[f"{i:05}", own, "NA", "a, b" if i else "=1+1"] for i, own in enumerate(numbers)]
    Path("a.csv").write_text("\n".join(map(";".join, [HEADER, *rows])))
    pl.DataFrame({"<b>x": rng.normal(0.4, 0.7, 60)}).write_csv("b.csv")
    return rows


def run(*arguments, **options):
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def written():
    return list(csv.reader(Path("out.csv").read_text().splitlines()))


def test_the_cells_are_kept_and_the_answer_comes_first(source):
    done = run("a.csv", "b.csv", "--out", "out.csv", "--report", "page.html")
    assert done.stdout.startswith("Matched: the weighted a.csv looks like b.csv. Its effective")
    assert "apostrophe before 1 cell" in done.stderr
    header, *rows = written()
    source[0][-1] = "'=1+1"
    assert header == [*HEADER, "weight_2"]
    assert [row[:-1] for row in rows] == source
    expected = km.match_weights(km.read("a.csv", columns="<b>x"), km.read("b.csv"))
    np.testing.assert_allclose([float(row[-1]) for row in rows], expected, atol=1e-4)
    page = Path("page.html").read_text()
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


def test_json_a_limit_and_standard_input():
    options = "--out", "out.csv", "--json", "--columns", "<B>X", "--max-weight", "1.1"
    found = json.loads(run("-", "b.csv", *options, input=Path("a.csv").read_text()).stdout)
    weights = np.array([float(row[-1]) for row in written()[1:]])
    assert (found["type"], found["matched"], found["sizes"]) == ("reweighting", False, [80, 60])
    assert found["effective_size"] == pytest.approx(80**2 / (weights @ weights))
    assert found["largest_weight"] == weights.max() == 1.1
    assert found["balance"][0]["smd_after"] < found["balance"][0]["smd_before"]
    assert any("could not balance" in note for note in found["notes"])


def test_items_are_written_with_their_ids():
    Path("a.fa").write_text(">p\nAAAAAA\n>q\nCCCCCC\n")
    Path("b.fa").write_text(">r\nAAAAAA\n>s\nAAAAAA\n>t\nCCCCCC\n")
    run("a.fa", "b.fa", "--out", "out.csv")
    header, first, _ = written()
    assert (header, first[:3]) == (["row", "id", "item", "weight"], ["1", "p", "AAAAAA"])
    assert float(first[3]) == pytest.approx(4 / 3, abs=0.03)


@pytest.mark.parametrize("options", ["a.csv", "out.parquet", "out.csv --max-weight 0.5"])
def test_bad_options_write_nothing(options):
    assert run("a.csv", "b.csv", "--out", *options.split()).exit_code == 2
    assert Path("a.csv").read_text().startswith("zip;")
    assert not list(Path().glob("out.*"))


def test_columns_keep_their_names_under_a_kernel_on_vectors():
    done = run("a.csv", "b.csv", "--out", "out.csv", "--kernel", "laplace", "--json")
    assert [own["name"] for own in json.loads(done.stdout)["balance"]] == ["<b>x"]
    assert "hold a comma" in done.stderr
