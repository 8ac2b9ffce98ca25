import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch, rng):
    """Two tables. b.csv has an outlier, and only a.csv spells the column names in lower case."""
    monkeypatch.chdir(tmp_path)
    a, b = (
        pl.DataFrame({"v": rng.normal(mean, 1, 60).round(3), "w": rng.normal(size=60).round(3)})
        for mean in (0, 1)
    )
    b[2, "w"] = 50.0
    a.with_columns(day=pl.lit("2024-02-13")).write_csv("a.csv")
    saved = b.rename(str.upper).with_columns(Day=pl.lit("14.02.2024"))
    Path("b.csv").write_text("Export\n\n" + saved.write_csv(separator=";", decimal_comma=True))
    return a, b


def assert_same_as_command(a, b, flags="", **options):
    printed = CliRunner().invoke(app, ["compare", a, b, "--json", *flags.split()])
    result = km.compare(Path(a), Path(b), rng=0, **options)
    assert json.loads(json.dumps(result.to_dict())) == json.loads(printed.stdout)
    return result


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--columns w,day", {"columns": ["w", "day"]}),
        ("--ignore DAY,v", {"ignore": ["DAY", "v"]}),
        ("--columns v,w --run-length 2", {"columns": ("v", "w"), "run_length": 2}),
    ],
)
def test_two_tables_give_the_commands_answer(flags, options):
    result = assert_same_as_command("a.csv", "b.csv", flags, **options)
    assert result.names == ("a.csv", "b.csv")
    assert "Export" in result.notes[0]


def test_two_files_of_items_give_the_commands_answer(rng):
    for name, letters in ("a.fa", "ACGT"), ("b.fa", "AACG"):
        reads = ["".join(rng.choice(list(letters), 30)) for _ in range(30)]
        Path(name).write_text("".join(f">r{i}\n{read}\n" for i, read in enumerate(reads)))
    result = assert_same_as_command("a.fa", "b.fa")
    assert {row.id == f"r{row.row - 1}" for row in result.typical} == {True}


def test_a_file_can_be_compared_with_itself():
    assert assert_same_as_command("a.csv", "a.csv").names == ("a.csv (a)", "a.csv (b)")


def test_a_path_can_stand_beside_a_sample_in_memory(tables):
    a, b = tables
    result = km.compare(Path("a.csv"), b, ignore="day", rng=0)
    assert (result.names, result.mmd) == (("a.csv", "y"), km.compare(a, b, rng=0).mmd)
    a.write_csv("x")
    assert km.compare(b, Path("x"), rng=0).names == ("x (a)", "x (b)")


def test_a_list_of_paths_has_an_item_in_each_file(rng):
    texts = [" ".join(rng.choice(["red", "green", "blue,\n"][: 2 + i % 2], 20)) for i in range(40)]
    paths = [Path(f"{i}.txt") for i in range(40)]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    result = km.compare(paths[::2], iter(paths[1::2]), rng=0)
    stripped = [text.strip() for text in texts]
    assert result.mmd == km.compare(stripped[::2], stripped[1::2], rng=0).mmd
    assert {row.id for row in result.typical} <= {path.name for path in paths}
    assert result.typical


def test_strings_are_never_read_as_paths():
    assert km.compare(["a.csv", "b.csv"] * 3, np.array(["a.csv"] * 5), rng=0).sizes == (6, 5)
    with pytest.raises(km.InputError, match="got a str"):
        km.compare("a.csv", "b.csv")
    with pytest.raises(km.InputError, match="x mixes paths"):
        km.compare([Path("a.csv"), "b.csv"], ["a", "b"])


def test_an_error_says_how_to_pass_a_reading_option():
    Path("c.csv").write_bytes("v,é\n1,2\n".encode("cp1252"))
    with pytest.raises(km.InputError, match=r"km.read\(path, encoding=..."):
        km.compare(Path("a.csv"), Path("c.csv"))
